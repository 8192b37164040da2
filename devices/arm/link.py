"""The Elfin's text: `Name,argument,...,;` is answered by `Name,OK,value,...,;` or `Name,Fail,code,;`."""

import math
from collections.abc import Callable

from devices.port import DeviceError, Wire

_REPLY_TIMEOUT_S = 2.0
_LONGEST_REPLY = 1024
_ROBOT_ID = 0
_REFUSALS = {"20018": "it can't do that in its present state (code 20018)"}


def encode(*fields: str | float) -> bytes:
    return "".join(f"{_text(field)}," for field in fields).encode("ascii") + b";"


def decode(message: bytes) -> list[str]:
    return [field.strip() for field in message.decode("ascii", "replace").rstrip(",;").split(",")]


def _text(field: str | float) -> str:
    # Adding zero turns -0 into 0.
    return field if isinstance(field, str) else f"{round(field, 3) + 0:.3f}".rstrip("0").rstrip(".")


class Link:
    """Each request is sent once."""

    def __init__(self, wire: Wire, clock: Callable[[], float]) -> None:
        self._wire = wire
        self._clock = clock
        self._is_owed_a_reply = False

    def ask(self, name: str, *arguments: str | float, values: int = 0) -> list[float]:
        """Returns the reply's first `values` numbers."""
        if self._is_owed_a_reply:
            # Replies carry no number, so a late one would pass for the answer to this request.
            raise DeviceError("The arm left a request unanswered. Connect to it again.")
        fields = self.insist(name, *arguments)
        try:
            numbers = [float(field) for field in fields[:values]]
        except ValueError:
            numbers = []
        if len(numbers) < values or not all(map(math.isfinite, numbers)):
            raise DeviceError(f"The arm's reply to {name} was garbled ({','.join(fields)[:60]!r}).")
        return numbers

    def insist(self, name: str, *arguments: str | float) -> list[str]:
        """Sends the request even if an earlier one went unanswered."""
        was_owed, self._is_owed_a_reply = self._is_owed_a_reply, True
        self._wire.write(encode(name, _ROBOT_ID, *arguments))
        verdict, *fields = self._reply_to(name)
        self._is_owed_a_reply = was_owed
        if verdict == "Fail":
            code = "".join(fields[:1])[:20]
            reason = _REFUSALS.get(code, f"code {code}")
            raise DeviceError(f"The arm refused {name}: {reason}. Look at its pendant.")
        return fields

    def _reply_to(self, name: str) -> list[str]:
        deadline_s = self._clock() + _REPLY_TIMEOUT_S
        heard = b""
        while True:
            # Judged by when we began to listen, so that a stall of the host is not blamed on the arm.
            is_overdue = self._clock() > deadline_s
            byte = self._wire.read(1)
            heard += byte
            if byte == b";":
                echoed, *reply = decode(heard[:-1].rpartition(b";")[2])
                if echoed == name and reply[:1] in (["OK"], ["Fail"]):
                    return reply
            if (is_overdue and not byte) or len(heard) > _LONGEST_REPLY:
                said = f"answered {name} with {heard[-60:]!r}" if heard else f"did not answer {name}"
                raise DeviceError(f"The arm {said}, and may be moving. Check its cable and its dialect.")
