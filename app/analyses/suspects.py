"""Which of a dataset's columns a model is set against, and which should tell nothing of the label."""

import re
from collections.abc import Sequence

from app.protocols.schema import Protocol
from app.training.splitting import Labelled
from ml.baselines import Column
from ml.bundle import Table
from ml.signals import Sample

# By name, since a bundle from elsewhere has no protocol to say what its columns are.
_CONDITION = re.compile(r"temperature|out.of.storage|emissivity", re.IGNORECASE)
_UNIT = re.compile(r"_(c|min)$")


def rivals(table: Table) -> dict[str, dict[str, Column]]:
    """Each baseline's columns. It is named for what it really has: one may be unrecorded, or the target."""
    found: dict[str, dict[str, Column]] = {
        "Majority class" if isinstance(table.label[0], str) else "The mean": {}
    }
    conditions = _conditions(table)
    for words in (
        {"group": "group"},
        {"mass_g": "mass", "diameter_mm": "diameter"},
        dict.fromkeys(conditions, "conditions at capture") | ({"group": "group"} if conditions else {}),
    ):
        if known := [key for key in words if key in table.fields]:
            name = " and ".join(dict.fromkeys(words[key] for key in known))
            found[f"{name.capitalize()} alone"] = {key: table.fields[key] for key in known}
    return found


def shortcuts(data: Labelled, table: Table, samples: Sequence[Sample]) -> dict[str, Column]:
    """The columns for the confound check, by the names that people know them by."""
    protocol, fields = Protocol.model_validate(table.meta["protocol"]), table.fields
    found: dict[str, Column] = {key: fields[key] for key in fields if key.casefold() == "station"}
    for key in _conditions(table):
        measure = protocol.measures.get(key)
        name = measure.label if measure else _UNIT.sub("", key).replace("_", " ").capitalize()
        found[key if name in found else name] = fields[key]
    # A treatment is meant to change what is recorded after it, but can't change a variety.
    if "group" in fields and data.dataset.target in (measure.key for measure in protocol.fields):
        found[" and ".join(factor.label for factor in protocol.factors) or "group"] = fields["group"]
    streams = data.dataset.streams
    if not all(stream["everywhere"] for stream in streams):
        found["which streams a row has"] = [" ".join(sorted(sample)) for sample in samples]
    if table.captured_unix_s:
        is_grasped = all(stream["kind"] == "series" for stream in streams)
        found["grasp order" if is_grasped else "capture order"] = table.captured_unix_s
        found["day"] = [row.day or "" for row in data.rows]
    return found


def _conditions(table: Table) -> list[str]:
    return list(filter(_CONDITION.search, table.fields))
