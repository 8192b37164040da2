"""What to train and for how long. Light enough for the web server to import."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from ml.errors import Untrainable
from ml.images.weights import BACKBONES
from ml.signals import Kind

AUTO = "auto"
# Its time grows with the cube of the rows, and its memory with their square.
MOST_AUTO_ROWS = 8000
CITRUS_NETWORKS = ("transformer", "lstm", "rnn", "cnn")
SPECTRUM_CNN, HAPTIC_LSTM = "spectrum_cnn", "haptic_lstm"
TOMATO_FUSION, PINEAPPLE_FUSION = "tomato_fusion", "pineapple_fusion"
_PLURALS: dict[Kind, str] = {"series": "time series", "spectrum": "spectra", "image": "images"}
_KINDS_READ: dict[str, tuple[Kind, ...]] = {
    AUTO: tuple(_PLURALS),
    **dict.fromkeys((*CITRUS_NETWORKS, HAPTIC_LSTM), ("series",)),
    SPECTRUM_CNN: ("spectrum",),
    **dict.fromkeys(BACKBONES, ("image",)),
    TOMATO_FUSION: tuple(_PLURALS),
    PINEAPPLE_FUSION: ("image",),
}
FAMILIES = tuple(_KINDS_READ)
PRESSURE = "pressure"
VIBRATION = "vibration"


@dataclass(frozen=True)
class ModelSpec:
    family: str
    stream: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `transformer`, or `transformer:pressure` to keep one stream."""
        family, colon, stream = text.partition(":")
        if family not in FAMILIES:
            raise Untrainable(f"There is no model {family!r}. Choose from {', '.join(FAMILIES)}.")
        if colon and not stream:
            raise Untrainable(f"{text!r} names no stream after the colon. Try {family}:{PRESSURE}.")
        return cls(family, stream or None)

    def streams(self, available: Mapping[str, Kind]) -> list[str]:
        """The stream named, else all of the kinds that it reads. A citrus network prefers its paper's."""
        if not available:
            raise Untrainable("The dataset has no streams to learn from.")
        if self.stream is not None and self.stream not in available:
            raise Untrainable(
                f"The dataset has no stream {self.stream!r}. It has {', '.join(sorted(available))}."
            )
        kinds = _KINDS_READ[self.family]
        offered = [self.stream] if self.stream else sorted(available)
        names = [name for name in offered if available[name] in kinds]
        if not names:
            lack = f"the stream {self.stream} is not one" if self.stream else "the dataset has none"
            raise Untrainable(f"{self.family} reads {_PLURALS[kinds[0]]}, and {lack}.")
        if self.family == TOMATO_FUSION and len({available[name] for name in names}) < 2:
            raise Untrainable(
                f"{self.family} joins at least two of images, spectra and time series, "
                f"and would have only {_PLURALS[available[names[0]]]}."
            )
        if self.family in CITRUS_NETWORKS:
            return [name for name in (PRESSURE, VIBRATION) if name in names] or names
        return names

    @property
    def backbones(self) -> tuple[str, ...]:
        """Those that read each of its images."""
        fused = {TOMATO_FUSION: ("vgg16",), PINEAPPLE_FUSION: tuple(BACKBONES)}
        return (self.family,) if self.family in BACKBONES else fused.get(self.family, ())


@dataclass(frozen=True)
class Schedule:
    """Training stops after `patience` epochs without a lower validation loss, or at `max_epochs`."""

    max_epochs: int = 300
    patience: int = 20
    fine_tune: bool = False
    """Whether a backbone's last block is trained too."""

    def __post_init__(self) -> None:
        if self.max_epochs < 1 or self.patience < 1:
            raise Untrainable(
                f"max_epochs and patience must be at least 1, not {self.max_epochs} and {self.patience}."
            )
