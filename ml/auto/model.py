"""A fitted `auto`: raw signals in, class probabilities or a number out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ml import archive
from ml.auto import features
from ml.auto.blocks import Block, Columns
from ml.auto.ensemble import Ensemble
from ml.auto.layout import Layout
from ml.errors import UnreadableModel
from ml.signals import Sample


@dataclass(frozen=True, eq=False)
class AutoModel:
    KIND: ClassVar[str] = "auto"

    classes: list[str] | None
    layout: Layout
    columns: Columns
    """Empty in a model of the first release, whose rows have every block."""
    ensemble: Ensemble

    def predict(self, samples: Sequence[Sample]) -> NDArray[np.float32]:
        self.layout.check(samples)
        for spectrum in self.layout.spectra:
            spectrum.check_units(samples)
        found = features.extract(samples, self.layout)
        table = features.tabulate(found, self.columns or features.columns_of(found), len(samples))
        return self.ensemble.predict(table, self.layout.held(samples))

    def save(self) -> bytes:
        fields = {"features": features.VERSION, "classes": self.classes, "layout": self.layout.to_json()}
        columns = [[*block, span.start, span.stop] for block, span in self.columns.items()]
        return archive.pack(self.KIND, fields | {"columns": columns}, self.ensemble.arrays())

    @classmethod
    def restore(cls, fields: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        if fields["features"] != features.VERSION:
            raise UnreadableModel(
                f"it reads features of version {fields['features']}, and this fruitlab makes version "
                f"{features.VERSION}"
            )
        layout = Layout.from_json(fields["layout"])
        columns = {
            Block(kind, stream, tuple(beside), role): slice(*span)
            for kind, stream, beside, role, *span in fields.get("columns", [])
        }
        return cls(fields["classes"], layout, columns, Ensemble.from_arrays(arrays, frozenset(layout.names)))
