"""The protocols that ship with fruitlab, a file each."""

import tomllib
from functools import cache
from pathlib import Path

from app.core.errors import Refusal
from app.protocols.schema import Protocol


@cache
def shipped() -> dict[str, Protocol]:
    files = sorted(Path(__file__).parent.glob("*.toml"))
    return {file.stem: Protocol.model_validate(tomllib.loads(file.read_text("utf-8"))) for file in files}


def shipped_or_raise(key: str) -> Protocol:
    if key not in shipped():
        raise Refusal(f"There is no protocol “{key}”. Choose from: {', '.join(shipped())}.", field="protocol")
    return shipped()[key]
