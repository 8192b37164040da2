"""`fruitlab inspect`: prints what an import would read, without a database."""

import json
import re
from argparse import Namespace
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ValidationError

from app.core.errors import Problem, Refusal
from app.runtime.errors import StartupError
from app.sheets.limits import MAX_INSTRUMENT_BYTES

if TYPE_CHECKING:
    from app.captures.reading import Reading

Options = TypeVar("Options", bound=BaseModel)
_OWN_ARGUMENTS = ("command", "kind", "file", "protocol")
_MOST_PROBLEMS_PRINTED = 1000


def inspect_file(arguments: Namespace) -> None:
    try:
        with arguments.file.open("rb") as file:
            data = file.read(MAX_INSTRUMENT_BYTES + 1)
        read = {"fruit": _fruit, "logger": _log, "spectrum": _spectrum, "thermal": _thermal}
        found = read[arguments.kind](data, arguments)
    except OSError as error:
        raise StartupError(f"{arguments.file} can't be read: {error.strerror}.") from error
    except Refusal as refusal:
        lines = [_explained(problem, arguments) for problem in refusal.problems[:_MOST_PROBLEMS_PRINTED]]
        raise StartupError("\n".join(lines) or refusal.detail) from refusal
    with suppress(BrokenPipeError):
        print(json.dumps(found), flush=True)


def _fruit(data: bytes, arguments: Namespace) -> dict[str, Any]:
    from app.protocols.shipped import shipped_or_raise
    from app.sheets.meanings import Subject
    from app.sheets.options import SheetOptions
    from app.sheets.reading import Reading as SheetReading

    protocol = shipped_or_raise(arguments.protocol)
    reading = SheetReading.of(data, Subject(protocol), _options(SheetOptions, arguments))
    reading.read()
    reading.refuse_bad_cells()
    blanks = dict.fromkeys(measure.key for measure in protocol.fields)
    rows = [
        {"code": entry.code, **blanks, **entry.fields, **entry.uses, "attributes": entry.attributes}
        for entry in reading.entries
    ]
    return {"rows": rows}


def _log(data: bytes, arguments: Namespace) -> dict[str, Any]:
    from app.chambers.logger_file import LogOptions, read_log

    return {"rows": read_log(data, _options(LogOptions, arguments)).as_rows()}


def _spectrum(data: bytes, arguments: Namespace) -> dict[str, Any]:
    """The first scan, and under `scans` every scan of a file that holds several."""
    first, *others = readings = _readings(data, arguments)
    return _scan(first) | ({"scans": list(map(_scan, readings))} if others else {})


def _scan(reading: "Reading") -> dict[str, Any]:
    has_references = reading.dark is not None or reading.white is not None
    arrays = {
        "wavelength_nm": reading.signal.wavelength_nm,
        "values": reading.shown,
        "sample": reading.signal.values[:, 0] if has_references else None,
        "dark": reading.dark,
        "white": reading.white,
    }
    return {name: array.tolist() for name, array in arrays.items() if array is not None} | _described(reading)


def _thermal(data: bytes, arguments: Namespace) -> dict[str, Any]:
    (reading,) = _readings(data, arguments)
    return {"celsius": reading.signal.values[..., 0].astype(float).round(4).tolist()} | _described(reading)


def _readings(data: bytes, arguments: Namespace) -> list["Reading"]:
    from app.captures.reading import FileOptions, read_file

    return read_file(data, arguments.kind, options=_options(FileOptions, arguments), name=arguments.file.name)


def _described(reading: "Reading") -> dict[str, Any]:
    stated = {
        "taken_at": reading.taken_at and reading.taken_at.isoformat(),
        "is_reference": reading.is_reference,
        "code": reading.code,
        "position": reading.position,
        "fields": reading.values or None,
        "facts": reading.facts,
    }
    return {name: value for name, value in stated.items() if value is not None}


def _options(schema: type[Options], arguments: Namespace) -> Options:
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    try:
        return schema.model_validate({name: given[name] for name in given.keys() - _OWN_ARGUMENTS})
    except ValidationError as error:
        raise Refusal.of_validation(error.errors()) from error


def _explained(problem: Problem, arguments: Namespace) -> str:
    flags = {name: "--" + name.replace("_", "-") for name in vars(arguments) if name != "file"}
    # A message that offers several answers names their options in brackets.
    message = re.sub(r"(?<= \()\w+(?=\))", lambda name: flags.get(name[0], name[0]), problem.message)
    if problem.row:
        return f"Row {problem.row}, {problem.field}: {message}"
    flag = flags.get(problem.field, "")
    return message if flag in message else f"{message} Use {flag}."
