"""A request for each call. They name the study and fruit that `fruitlab demo` makes."""

from app.core.database import JsonObject
from app.protocols.shipped import shipped

GRASP_ID = "0b9c2f0e-5c1d-4a57-9a51-7d3e8f6a2b14"
ISSUED_AT = "2027-01-15T08:30:00Z"

_BY_NAME: JsonObject = {
    "slug": "citrus-demo",
    "code": "M001",
    "fruit": "M001",
    "step": "cut",
    "name": "maria",
    "reason": "The label was misread",
    "issued_at": ISSUED_AT,
    "user_id": 2,
    "streams": {"pressure": {"values": [[0, 1], [4, 6], [9, 12]], "rate_hz": 100}},
}
_BY_FORMAT = {"uuid": GRASP_ID, "date-time": ISSUED_AT}
_BY_TYPE: JsonObject = {"integer": 1, "number": 1.5, "boolean": True, "object": {}}
_TWO_FRUIT = {"fruit": ["M001", "M002"]}
# By operation id: what a call needs beyond its required keys, or in place of the values above.
PARAMETERS: dict[str, JsonObject] = {
    "import_bundle": {"slug": "from-elsewhere"},
    "import_log": {"step": "frost"},
    "preview_log": {"step": "frost"},
    "list_fruit": {"group": "frost", "limit": 50},
    "download_exhibit": {"name": "predictions"},
}
BODIES: dict[str, JsonObject] = {
    "create_study": {"slug": "frost-2027", "name": "Mandarins after frost", "protocol": "citrus-frost"},
    "import_folder": {"slug": "from-a-folder"},
    "amend_protocol": {"protocol": shipped()["citrus-frost"].model_dump(mode="json", exclude_none=True)},
    "register_fruit": {"code": "A-12", "mass_g": 182.4, "diameter_mm": 71},
    "register_many_fruit": {"code": "A-13", "mass_g": 176.1},
    "number_next_fruit": {"count": 40},
    "allocate": {"seed": 7},
    "assign_fruit": _TWO_FRUIT | {"group": "frost"},
    "move_fruit": _TWO_FRUIT | {"step": "frost", "direction": "in"},
    "place_fruit": _TWO_FRUIT | {"onto": "T1"},
    "record_step": {"fields": {"frost_damage": "damaged"}},
    "withdraw_fruit": _TWO_FRUIT | {"reason": "Mould"},
    "add_note": _TWO_FRUIT | {"reason": "The peel is scratched"},
    "settle_label": {"label": "damaged", "reason": "Agreed from the photo"},
    "correct_entry": {"fields": {"mass_g": 184.2}},
    "swap_fruit": {"other": "M002", "steps": ["cut"]},
    "request_grasp": {"fruit": "M001"},
    "prepare_repeat": {"reason": "The fruit slipped"},
    "start_run": {"models": ["auto", "transformer"], "splits": 10},
    "send_trial": {"simulated": True},
    "send_many_trials": {"simulated": True},
    "make_token": {"label": "my notebook", "access": "read", "studies": ["citrus-demo"], "days": 90},
    "enrol_station": {"name": "cold-room"},
    "connect_folder": {"folder": "spectra"},
}


def example_of(
    schema: JsonObject, shapes: JsonObject, name: str = "", given: JsonObject | None = None
) -> object:
    """An object gets its required keys, and those `given`."""
    if "$ref" in schema:
        return example_of(shapes[shape_name(schema)], shapes, name, given)
    if choices := schema.get("examples") or schema.get("enum"):
        return choices[0]
    if "anyOf" in schema:
        return example_of(schema["anyOf"][0], shapes, name, given)
    if "properties" in schema:
        required = schema.get("required", ())
        return {key: example_of(schema["properties"][key], shapes, key) for key in required} | (given or {})
    if schema.get("type") == "array":
        return [example_of(schema["items"], shapes, name, given)] * schema.get("minItems", 1)
    if name in _BY_NAME:
        return _BY_NAME[name]
    return _BY_FORMAT.get(schema.get("format", "")) or _BY_TYPE.get(schema.get("type", ""), name)


def shape_name(reference: JsonObject) -> str:
    return str(reference["$ref"]).rpartition("/")[2]
