"""Finds the fruit and the position in a file's name, such as `T012_3.jpg` or `tomato t012 pos3 0001.TXT`."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from app.core.errors import Refusal
from app.protocols.schema import Capture

_WORD = re.compile(r"[^\s_\-./\\()\[\],;+]+")
_POSITION = re.compile(
    r"(?:p|pos|position|s|side|spot|v|view)?0*([1-9]\d?)|([a-x])", re.IGNORECASE | re.ASCII
)
_FILLERS = frozenset(["p", "pos", "position", "side", "spot", "view", "photo", "image", "img", "spectrum"])
_REFERENCES = {"dark": "dark", "drk": "dark", "white": "white", "ref": "white", "reference": "white"}
_MOST_WORDS = 24


def possible_codes(name: str) -> list[str]:
    return [code for code, _, _ in _spans(name)]


def reference_in(name: str) -> str | None:
    """`dark` or `white`, if the name says so."""
    words = re.findall(r"[a-z]+", PurePosixPath(name).name.lower())
    found = {_REFERENCES[word] for word in words if word in _REFERENCES}
    return "dark" if "dark" in found else next(iter(found), None)


def references_first(name: str) -> tuple[bool, str]:
    """A sort key, since a spectrum needs its references stored before it."""
    return reference_in(name) is None, name


def fruit_and_position(name: str, step: Capture, codes: Mapping[str, str]) -> tuple[str, int]:
    """`codes` gives the study's own spelling of each of the `possible_codes` that is a fruit."""
    fillers = _FILLERS | {step.key, step.streams[0].lower(), step.label.lower()}
    readings, named = set(), []
    for code, before, after in _spans(name):
        if code not in codes or (code.isdecimal() and _counts_something_else(before, after)):
            continue
        named.append(codes[code])
        following = next((word for word in _WORD.findall(after) if word.lower() not in fillers), "")
        if position := 1 if step.positions == 1 else position_of(following, step):
            readings.add((codes[code], position))
    if not named:
        raise Refusal("The name matches no fruit of this study. Start it with the fruit's code.")
    if not readings:
        raise Refusal(
            f"The name gives {named[-1]} no position from 1 to {step.positions}, as {named[-1]}_1 would."
        )
    if len(readings) > 1:
        either = " or ".join(f"{code} at position {position}" for code, position in sorted(readings))
        raise Refusal(f"The name could mean {either}. Rename the file.")
    return readings.pop()


def position_of(word: str, step: Capture) -> int | None:
    """Positions count from 1, or from A."""
    found = _POSITION.fullmatch(word.strip())
    position = found and (int(found[1]) if found[1] else ord(found[2].lower()) - ord("a") + 1)
    return position if position and position <= step.positions else None


def _counts_something_else(before: str, after: str) -> bool:
    """A number after another, as in a date or `7_1_2`, or in a folder's longer name, as in `day 1/`."""
    in_its_part = before.rpartition("/")[2]
    rest, is_folder, _ = after.partition("/")
    return bool(re.search(r"\d", in_its_part) or (is_folder and (in_its_part or rest)))


def _spans(name: str) -> list[tuple[str, str, str]]:
    """Each run of whole words, with the text before it and after it."""
    stem = re.sub(r"\.[A-Za-z][A-Za-z0-9]{1,4}$", "", name).replace("\\", "/")
    words = list(_WORD.finditer(stem))[-_MOST_WORDS:]
    return [
        (stem[first.start() : last.end()], stem[: first.start()], stem[last.end() :])
        for at, first in enumerate(words)
        for last in words[at:]
    ]
