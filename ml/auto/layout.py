"""Which streams a model reads, and how."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

from ml.auto.images import ImageLayout
from ml.auto.series import Recording, SeriesLayout
from ml.auto.spectra import SpectrumLayout
from ml.checks import require_sound, series_fault, spectrum_fault
from ml.errors import Untrainable
from ml.images.regions import is_thermal
from ml.signals import Sample
from ml.splits import Rows


@dataclass(frozen=True)
class Layout:
    recording: Recording
    spectra: tuple[SpectrumLayout, ...]
    images: tuple[ImageLayout, ...]

    @classmethod
    def fit(cls, samples: Sequence[Sample], names: Sequence[str], known: Rows) -> Self:
        """A stream is of the kind that it has in the first known row."""
        rows = [samples[row] for row in known]
        series, spectra, images = [], [], []
        for name in names:
            signals = [row[name] for row in rows if name in row]
            if (kind := signals[0].kind) == "series":
                require_sound(samples, name, series_fault)
                series.append(name)
            elif kind == "spectrum":
                require_sound(samples, name, spectrum_fault)
                spectra.append(SpectrumLayout.fit(name, signals))
            else:
                images.append(ImageLayout(name, is_thermal(signals[0].values)))
        layout = cls(Recording.fit(rows, series), tuple(spectra), tuple(images))
        layout.check(samples)
        return layout

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        spectra = fields.get("spectra", [])
        return cls(
            Recording(tuple(SeriesLayout(**one) for one in fields["streams"]), fields["align_on_contact"]),
            tuple(
                SpectrumLayout(one["name"], tuple(one["wavelength_nm"]), tuple(one["usual"]))
                for one in spectra
            ),
            tuple(ImageLayout(**one) for one in fields.get("images", [])),
        )

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self)
        recording: dict[str, Any] = fields.pop("recording")
        return recording | fields

    @property
    def streams(self) -> list[SeriesLayout | SpectrumLayout | ImageLayout]:
        return [*self.recording.streams, *self.spectra, *self.images]

    @property
    def names(self) -> list[str]:
        return [stream.name for stream in self.streams]

    @property
    def readers(self) -> list[tuple[Recording | SpectrumLayout | ImageLayout, list[str]]]:
        """With the streams that each reads: the time series together, and every other by itself."""
        series = [stream.name for stream in self.recording.streams]
        others: list[SpectrumLayout | ImageLayout] = [*self.images, *self.spectra]
        return [(self.recording, series), *((one, [one.name]) for one in others)]

    def held(self, samples: Sequence[Sample]) -> list[frozenset[str]]:
        """Each row's streams, of those that the model reads."""
        names = frozenset(self.names)
        return [names.intersection(sample) for sample in samples]

    def check(self, samples: Sequence[Sample]) -> None:
        if not samples:
            raise Untrainable("There are no rows.")
        for row, held in enumerate(self.held(samples), start=1):
            if not held:
                wanted = " and ".join(f"the stream {name!r}" for name in self.names)
                raise Untrainable(f"Row {row} lacks {wanted}, so the model has nothing to read.")
        for stream in self.streams:
            require_sound(samples, stream.name, stream.fault)
