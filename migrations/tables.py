"""All the tables that the models declare, for comparing with a migrated database."""

from importlib import import_module
from importlib.resources import files

from app.core.database import Base

for package in files("app").iterdir():
    if package.joinpath("models.py").is_file():
        import_module(f"app.{package.name}.models")

METADATA = Base.metadata


def is_ours(name: str | None, kind: str, parents: object) -> bool:
    return not (kind == "table" and str(name).startswith("procrastinate_"))
