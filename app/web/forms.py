"""Reads a page's form into the same schemas that the REST API takes."""

from collections.abc import Iterable
from typing import Annotated, Any, TypeVar, get_origin

from fastapi import Depends, Request
from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData, UploadFile

from app.core.errors import Refusal
from app.protocols.fields import Measure

Schema = TypeVar("Schema", bound=BaseModel)


class TypedForm:
    def __init__(self, data: FormData) -> None:
        self.data = data

    def texts(self, name: str) -> list[str]:
        return [value for value in self.data.getlist(name) if isinstance(value, str) and value.strip()]

    def text(self, name: str) -> str:
        return next(reversed(self.texts(name)), "")

    def of_panel(self) -> "TypedForm":
        """One form can hold several actions: inputs named `PANEL:NAME` go with their panel's button."""
        prefix = f"{self.text('_panel')}:"
        return TypedForm(
            FormData([(name.removeprefix(prefix), value) for name, value in self.data.multi_items()])
        )

    def file(self, name: str) -> UploadFile | None:
        upload = self.data.get(name)
        return upload if isinstance(upload, UploadFile) and upload.filename else None

    def file_or_raise(self, name: str) -> UploadFile:
        if upload := self.file(name):
            return upload
        raise Refusal("Choose a file.", field=name)

    def measured(self, measures: Iterable[Measure]) -> dict[str, Any]:
        """The inputs of a protocol's fields are named `fields.KEY`, apart from the form's own."""
        return {
            measure.key: (self.texts if measure.type == "choices" else self.text)(f"fields.{measure.key}")
            for measure in measures
        }

    def parse(self, schema: type[Schema], **known: object) -> Schema:
        """A blank input counts as one that was not given."""
        typed = {
            name: self.texts(name) if get_origin(field.annotation) is list else self.text(name)
            for name, field in schema.model_fields.items()
            if self.texts(name)
        }
        return validated(schema, typed | known)


def validated(schema: type[Schema], value: object) -> Schema:
    try:
        return schema.model_validate(value)
    except ValidationError as error:
        raise Refusal.of_validation(error.errors()) from error


def from_query(request: Request, schema: type[Schema]) -> Schema:
    return validated(schema, {name: value for name, value in request.query_params.items() if value.strip()})


def local_path(address: str, fallback: str = "/") -> str:
    """Keeps a redirect on this site. Browsers read `/\\host` as `//host`, and drop tabs."""
    is_local = address.startswith("/") and address[1:2] not in ("/", "\\") and address.isprintable()
    return address if is_local else fallback


async def _form(request: Request) -> TypedForm:
    return TypedForm(request.state.form)


Form = Annotated[TypedForm, Depends(_form)]
