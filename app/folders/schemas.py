from typing import Literal
from uuid import UUID

from pydantic import Field

from app.core.schema import Input, Output
from app.core.text import Code, Id


class FolderChoice(Input):
    station: Id
    folder: Code


class FilesWanted(Input):
    files: Literal["refused", "earlier"] = Field(
        description="`earlier` are those from before the connection."
    )


class FolderView(Output):
    station: int
    station_name: str
    folder: str
    online: bool
    is_taken: bool = Field(description="It feeds another study.")
    connection: UUID | None = Field(default=None, description="Set if it feeds this study.")
    acts_for: str | None = None
    problem: str | None = None
    is_heard: bool = Field(default=False, description="The station has taken the connection up.")
    sent: int = Field(default=0, description="Like the other counts, of the files in the folder now.")
    waiting: int = 0
    earlier: int = 0
    refused: int = 0
    refusals: list[str] = Field(default_factory=list, description="The latest few, each with its cause.")
