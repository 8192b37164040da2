"""Whether other signals can be given to a model, as far as their descriptions tell."""

from collections.abc import Sequence

import numpy as np

from app.core.database import JsonObject
from app.core.errors import Refusal
from app.core.text import some_of
from app.datasets.models import Dataset
from app.training.service import streams_read
from ml.images.regions import is_thermal
from ml.recipe import AUTO, ModelSpec


def require_readable(model: str, own: Dataset, offered: Sequence[JsonObject], field: str) -> None:
    """`offered` describes streams as a dataset does. `own` is the dataset that the model learned from."""
    learnt, given = ({stream["name"]: stream for stream in one} for one in (own.streams, offered))
    read = list(streams_read(model, own, field=field))
    missing = [name for name in read if name not in given]
    makes_do = ModelSpec.parse(model).family == AUTO
    # A stream under a wrong name would be passed over in silence.
    strangers = sorted(given.keys() - learnt.keys())
    if missing and (not makes_do or missing == read or strangers):
        hint = f" It knows no stream {some_of(strangers)}." if strangers else ""
        raise Refusal(f"The model reads the stream {missing[0]}, which is missing.{hint}", field=field)
    for name in (name for name in read if name in given):
        if not (makes_do or given[name]["everywhere"]):
            raise Refusal(f"The model reads the stream {name}, which some rows lack.", field=field)
        wanted, found = _described(learnt[name]), _described(given[name])
        if wanted != found:
            raise Refusal(f"The model reads {name} as {wanted}, and this is {found}.", field=field)


def _described(stream: JsonObject) -> str:
    if stream["kind"] == "image":
        if is_thermal(np.empty(stream["width"], stream["dtype"])):
            return "a thermal image"
        return "a grey photo" if stream["width"] < 3 else "a colour photo"
    return f"a time series {stream['width']} wide" if stream["kind"] == "series" else "a spectrum"
