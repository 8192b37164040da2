"""What can go wrong between a simulated device and its host."""

import random
import socket
from collections import deque
from collections.abc import Callable
from contextlib import suppress

_GARBAGE_SIZE = 40


class Cable:
    def __init__(self) -> None:
        self._connection: socket.socket | None = None
        self._is_plugged_in = True
        self._is_silent = False
        self._mishaps: deque[Callable[[bytes], bytes]] = deque()
        self._noise = random.Random(0)

    def unplug(self) -> None:
        self._is_plugged_in = False
        if self._connection:
            with suppress(OSError):
                self._connection.shutdown(socket.SHUT_RDWR)

    def fall_silent(self) -> None:
        """The device still hears and obeys, but nothing that it says arrives."""
        self._is_silent = True

    def garble(self) -> None:
        """Noise lands in the middle of the next message."""
        noise = self._noise.randbytes(_GARBAGE_SIZE)
        self._mishaps.append(lambda data: data[:5] + noise + data[5:])

    def cut_short(self) -> None:
        """The next message loses its last bytes."""
        self._mishaps.append(lambda data: data[:-4])

    def mend(self) -> None:
        self._is_plugged_in, self._is_silent = True, False
        self._mishaps.clear()

    def attach(self, connection: socket.socket) -> None:
        self._connection = connection
        if not self._is_plugged_in:
            raise ConnectionResetError

    def send(self, connection: socket.socket, data: bytes) -> None:
        with suppress(IndexError):
            data = self._mishaps.popleft()(data)
        if not self._is_silent:
            connection.sendall(data)
