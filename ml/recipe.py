"""What to train and for how long. Light enough for the web server to import."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from ml.errors import Untrainable

AUTO = "auto"
# Its time grows with the cube of the rows, and its memory with their square.
MOST_AUTO_ROWS = 8000
FAMILIES = (AUTO, "transformer", "lstm", "rnn", "cnn")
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

    def streams(self, available: Sequence[str]) -> list[str]:
        """What the model reads: the stream named, else for a network the citrus paper's, else all."""
        if not available:
            raise Untrainable("The dataset has no streams to learn from.")
        if self.stream is None and self.family == AUTO:
            return sorted(available)
        if self.stream is None:
            return [name for name in (PRESSURE, VIBRATION) if name in available] or sorted(available)
        if self.stream not in available:
            raise Untrainable(
                f"The dataset has no stream {self.stream!r}. It has {', '.join(sorted(available))}."
            )
        return [self.stream]


@dataclass(frozen=True)
class Schedule:
    """Training stops after `patience` epochs without a lower validation loss, or at `max_epochs`."""

    max_epochs: int = 300
    patience: int = 20

    def __post_init__(self) -> None:
        if self.max_epochs < 1 or self.patience < 1:
            raise Untrainable(
                f"max_epochs and patience must be at least 1, not {self.max_epochs} and {self.patience}."
            )
