from fastapi import Request, Response

from app.fruit.schemas import Done
from app.web.forms import TypedForm, local_path
from app.web.rendering import redirect


def back(request: Request, form: TypedForm, done: Done, *, undoable: bool = True) -> Response:
    """Returns to the form's page, or to the one that it names in `_then`, and says what was done."""
    address = local_path(form.text("_then") or form.text("_page"))
    return redirect(request, address, f"{done.summary}.", undo=done.action if undoable else None)
