"""A fitted `auto`: raw signals in, class probabilities or a number out."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ml import archive
from ml.auto import features
from ml.auto.ensemble import Ensemble
from ml.auto.layout import Layout
from ml.errors import UnreadableModel
from ml.signals import Sample


@dataclass(frozen=True, eq=False)
class AutoModel:
    KIND: ClassVar[str] = "auto"

    classes: list[str] | None
    layout: Layout
    ensemble: Ensemble

    def predict(self, samples: Sequence[Sample]) -> NDArray[np.float32]:
        self.layout.check(samples)
        return self.ensemble.predict(features.extract(samples, self.layout).table)

    def save(self) -> bytes:
        fields = {"features": features.VERSION, "classes": self.classes, "layout": asdict(self.layout)}
        return archive.pack(self.KIND, fields, self.ensemble.arrays())

    @classmethod
    def restore(cls, fields: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        if fields["features"] != features.VERSION:
            raise UnreadableModel(
                f"it reads features of version {fields['features']}, and this fruitlab makes version "
                f"{features.VERSION}"
            )
        return cls(fields["classes"], Layout.from_json(fields["layout"]), Ensemble.from_arrays(arrays))
