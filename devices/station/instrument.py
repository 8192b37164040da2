"""What a lab writes to add an instrument to its station. docs/station.md has an example."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from devices.port import Wire


class Instrument(ABC):
    """The station makes one each time that it opens the port, and reads it on a thread of its own."""

    streams: ClassVar[Mapping[str, int]]
    """The name of each stream that it adds to a trial, and how many counts a reading has."""

    def __init__(self, wire: Wire) -> None:
        self.wire = wire

    @abstractmethod
    def read(self) -> Mapping[str, Sequence[int]]:
        """The next reading of any of its streams, as 16-bit signed counts, or {} if none has come yet.

        It must move nothing, and return within a second. Raise `DeviceError` to tell the operator of a fault.
        """
