"""What has become of each file of a connected folder, kept across restarts."""

from pathlib import Path
from typing import Literal, NamedTuple
from uuid import UUID

from pydantic import BaseModel, ValidationError

from devices.station.disk import write_durably
from devices.station.folder import Version
from devices.station.messages import Connection

Fate = Literal["earlier", "sent", "refused"]


class Answer(NamedTuple):
    version: Version
    fate: Fate
    cause: str | None = None


class Answers(BaseModel):
    """A file that is gone is not forgotten: an unmounted drive looks like an empty folder."""

    connection: UUID
    folder: str
    resends: int
    sweeps: int
    by_name: dict[str, Answer]

    def fate_of(self, name: str, version: Version) -> Fate | None:
        answer = self.by_name.get(name)
        return answer.fate if answer and answer.version == version else None

    def heed(self, connection: Connection) -> bool:
        """Forgets the files that someone has asked for, so that they are sent. Tells whether any were."""
        asked = {"refused": connection.resends != self.resends, "earlier": connection.sweeps != self.sweeps}
        if any(asked.values()):
            self.by_name = {name: each for name, each in self.by_name.items() if not asked.get(each.fate)}
            self.resends, self.sweeps = connection.resends, connection.sweeps
        return any(asked.values())

    def save(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        write_durably(path, self.model_dump_json().encode())


def load_answers(path: Path) -> Answers | None:
    """Without them, the files since the connection are sent again, which doubles nothing."""
    try:
        return Answers.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
