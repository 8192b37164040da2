"""Why a call is refused. Services raise these, and the web edge turns them into HTTP."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from app.core.text import plural


@dataclass(frozen=True)
class Problem:
    field: str
    message: str
    row: int | None = None


class Refusal(Exception):
    """The input is wrong, or asks for the impossible."""

    status = 422
    needs_reason = False

    def __init__(self, detail: str, *, field: str | None = None, problems: Sequence[Problem] = ()) -> None:
        super().__init__(detail)
        self.detail = detail
        self.problems = [Problem(field, detail)] if field else list(problems)

    @classmethod
    def of(cls, problems: Sequence[Problem]) -> Self:
        detail = problems[0].message
        if len(problems) > 1:
            detail += f" ({plural(len(problems) - 1, 'more problem')}.)"
        return cls(detail, problems=problems)

    @classmethod
    def of_validation(cls, errors: Iterable[Mapping[str, Any]]) -> Self:
        """Reads pydantic's errors, without echoing the input, which may be a password."""
        problems = []
        for error in errors:
            path = list(error["loc"])
            if len(path) > 1 and path[0] in ("body", "query", "path", "header"):
                del path[0]
            field = "body" if error["type"] == "json_invalid" else ".".join(map(str, path))
            cause = error["msg"].removeprefix("Value error, ").rstrip(".")
            problems.append(Problem(field, f"{field}: {cause}." if field else f"{cause}."))
        return cls.of(problems)


class ReasonNeeded(Refusal):
    """The step is irregular. It is accepted, as a deviation, once a reason is given."""

    needs_reason = True


class NotSignedIn(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class Unavailable(Refusal):
    status = 503


class NoRoom(Refusal):
    status = 507
