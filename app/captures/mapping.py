"""The form that says which columns make which stream."""

from collections.abc import Iterable

from app.captures.readers.streams import SUCCESSIVE, ColumnUse
from app.web.forms import TypedForm


def shown_uses(of_each_file: Iterable[Iterable[ColumnUse]]) -> list[ColumnUse]:
    return list({use.key: use for uses in of_each_file for use in uses}.values())


def typed_streams(form: TypedForm) -> str | None:
    """The inputs of `captures/columns.html`, as the option `streams`."""
    keys = [name.removeprefix("stream.") for name in form.data if name.startswith("stream.")]
    entries = (
        f"{key}={form.text(f'stream.{key}').strip()}"
        + f":{SUCCESSIVE}" * bool(form.text(f"{SUCCESSIVE}.{key}"))
        for key in keys
    )
    return ",".join(entries) or form.text("streams") or None
