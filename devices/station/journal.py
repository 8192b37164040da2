"""Every order that this station has ever taken, as an empty file named by its id."""

from pathlib import Path
from uuid import UUID

from devices.station.disk import move_durably, write_durably


class Journal:
    def __init__(self, state_dir: Path) -> None:
        self._open = state_dir / "journal" / "open"
        self._settled = state_dir / "journal" / "settled"
        for folder in (self._open, self._settled):
            folder.mkdir(parents=True, exist_ok=True)

    def begin(self, grasp: UUID) -> bool:
        """False if the order was taken before. Otherwise it is on the disk when this returns."""
        # An entry only ever moves from open to settled, so looking in this order can't miss it.
        if (self._open / str(grasp)).exists() or (self._settled / str(grasp)).exists():
            return False
        write_durably(self._open / str(grasp), b"")
        return True

    def settle(self, grasp: UUID) -> None:
        """The server has heard how it ended."""
        if (entry := self._open / str(grasp)).exists():
            move_durably(entry, self._settled / entry.name)

    def unsettled(self) -> list[UUID]:
        return [UUID(entry.name) for entry in self._open.glob("????????-????-????-????-????????????")]
