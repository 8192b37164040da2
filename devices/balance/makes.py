"""How each make is asked for its weight, and what its lines mean. None has met a real balance.

Only a line that is plainly a stable net weight becomes a number. Padding varies by model.
"""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from devices.port import DeviceError

MakeName = Literal["mt-sics", "and", "ohaus", "sbi"]

_GRAMS_IN = {
    "g": "1",
    "mg": "0.001",
    "kg": "1000",
    "ct": "0.2",
    "oz": "28.349523125",
    "lb": "453.59237",
    "ozt": "31.1034768",
    "dwt": "1.55517384",
    "GN": "0.06479891",
}
# Some makes print the sign apart from the digits, and an A&D may be set to a decimal comma.
_NUMBER = r"(?P<sign>[-+]?) *(?P<digits>[0-9]{1,9}(?:\.[0-9]{1,7})?)"
_NUMBER_OR_COMMA = _NUMBER.replace(r"\.", "[.,]")
_UNIT = r"(?P<unit>[A-Za-z%]{1,5})"


class UnsteadyError(DeviceError):
    """Asking again may give a weight."""


@dataclass(frozen=True)
class Make:
    label: str
    request: bytes
    """For the present weight, stable or not. It is all that is ever sent."""
    baud: int
    framing: str
    stable: str
    unsteady: str
    overload: str
    underload: str

    def grams(self, line: str) -> float:
        line = line.strip(" ")
        if re.fullmatch(self.unsteady, line):
            raise UnsteadyError("The balance did not settle. Shield it from draughts, and weigh again.")
        if re.fullmatch(self.overload, line):
            raise DeviceError("The balance is overloaded. Take the load off.")
        if re.fullmatch(self.underload, line):
            raise DeviceError("The balance is below its range. Check that its pan is in place.")
        if not (found := re.fullmatch(self.stable, line)):
            raise DeviceError(
                f"The balance answered {line[:40]!a}, which is no stable net weight in the {self.label} "
                "format. Check its display, its print format, and the make and serial settings."
            )
        if found["unit"] not in _GRAMS_IN:
            raise DeviceError(
                f"The balance shows “{found['unit']}”, which is no known mass. Set it to grams."
            )
        return float(
            Decimal(found["sign"] + found["digits"].replace(",", ".")) * Decimal(_GRAMS_IN[found["unit"]])
        )


MAKES: dict[MakeName, Make] = {
    "mt-sics": Make(
        "Mettler MT-SICS",
        b"SI\r\n",
        9600,
        "8N1",
        stable=rf"S +S +{_NUMBER} +{_UNIT}",
        unsteady=r"S +(D .*|I)",
        overload=r"S +\+",
        underload=r"S +-",
    ),
    "and": Make(
        "A&D",
        b"Q\r\n",
        2400,
        "7E1",
        stable=rf"ST[,;](?=[-+]){_NUMBER_OR_COMMA} *{_UNIT}",
        unsteady=r"US[,;].*",
        overload=r"OL[,;]\+.*",
        underload=r"OL[,;]-.*",
    ),
    "ohaus": Make(
        "Ohaus",
        b"P\r\n",
        9600,
        "8N1",
        # Any other legend marks another quantity, such as a tare or a total.
        stable=rf"{_NUMBER} +{_UNIT}(?: +(?:N|NET|Net))?(?: +[0-9]{{2}}:[0-9]{{2}}:[0-9]{{2}})?",
        unsteady=rf"{_NUMBER} +{_UNIT} *\?.*",
        # What it prints out of range is not documented, and is refused like any other strange line.
        overload="(?!)",
        underload="(?!)",
    ),
    "sbi": Make(
        "Sartorius SBI",
        b"\x1bP\r\n",
        1200,
        "7O1",
        stable=rf"(?:N +)?{_NUMBER} +{_UNIT}",
        # It leaves the unit out until the weight is stable.
        unsteady=rf"(?:N +)?{_NUMBER}",
        overload=r"(Stat +)?(High|H)",
        underload=r"(Stat +)?(Low|L)",
    ),
}
