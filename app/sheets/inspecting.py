"""`fruitlab inspect`: prints what an import would read, without a database."""

import json
import re
from argparse import Namespace
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from app.core.errors import Problem, Refusal
from app.runtime.errors import StartupError
from app.sheets.limits import MAX_BYTES

Options = TypeVar("Options", bound=BaseModel)
_OWN_ARGUMENTS = ("command", "kind", "file", "protocol")
_MOST_PROBLEMS_PRINTED = 1000


def inspect_file(arguments: Namespace) -> None:
    try:
        with arguments.file.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        rows = _fruit(data, arguments) if arguments.kind == "fruit" else _log(data, arguments)
    except OSError as error:
        raise StartupError(f"{arguments.file} can't be read: {error.strerror}.") from error
    except Refusal as refusal:
        lines = [_explained(problem, arguments) for problem in refusal.problems[:_MOST_PROBLEMS_PRINTED]]
        raise StartupError("\n".join(lines) or refusal.detail) from refusal
    with suppress(BrokenPipeError):
        print(json.dumps({"rows": rows}), flush=True)


def _fruit(data: bytes, arguments: Namespace) -> list[dict[str, Any]]:
    from app.protocols.shipped import shipped_or_raise
    from app.sheets.meanings import Subject
    from app.sheets.options import SheetOptions
    from app.sheets.reading import Reading

    protocol = shipped_or_raise(arguments.protocol)
    reading = Reading.of(data, Subject(protocol), _options(SheetOptions, arguments))
    reading.read()
    reading.refuse_bad_cells()
    blanks = dict.fromkeys(measure.key for measure in protocol.fields)
    return [
        {"code": entry.code, **blanks, **entry.fields, **entry.uses, "attributes": entry.attributes}
        for entry in reading.entries
    ]


def _log(data: bytes, arguments: Namespace) -> list[dict[str, Any]]:
    from app.chambers.logger_file import LogOptions, read_log

    return read_log(data, _options(LogOptions, arguments)).as_rows()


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
