"""What a heading says: a name in plain words, and maybe a unit."""

import re
import unicodedata
from dataclasses import dataclass
from enum import StrEnum

from app.protocols.fields import Measure
from app.sheets.units import unit_named


class Use(StrEnum):
    CODE = "code"
    POSITION = "position"
    GROUP = "group"
    BATCH = "batch"
    TRAY = "tray"
    SLOT = "slot"
    TIME = "time"
    SIMULATED = "simulated"
    ATTRIBUTE = "attribute"
    SKIP = "skip"


# The columns that the export of the fruit, and of a record step, starts with.
FRUIT_EXPORT = (Use.CODE, Use.GROUP, Use.BATCH, Use.TRAY, Use.SLOT)
RECORD_EXPORT = (Use.CODE, Use.TIME)
# An export puts this before the name of an attribute that would be taken for something else.
ATTRIBUTE_PREFIX = "attribute: "
# And this before a derived value of a later step, which an import of the fruit leaves out.
RESULT_PREFIX = "worked out: "

NAMES = {
    Use.CODE: ("code", "fruit code", "fruit id", "sample id", "sample code", "id", "编号", "果实编号"),
    Use.POSITION: ("position", "pos", "side"),
    Use.GROUP: ("group", "treatment group", "组别", "分组"),
    Use.BATCH: ("batch", "batch no", "batch id", "批次"),
    Use.TRAY: ("tray", "tray no", "tray id"),
    Use.SLOT: ("slot",),
    Use.TIME: ("time", "date", "date time", "datetime", "timestamp", "when", "at"),
    Use.SIMULATED: ("simulated",),
}
# These are taken for the code only if they tell all the rows apart.
LIKELY_CODES = (
    *("barcode", "fruit", "fruit no", "fruit number", "sample", "sample no", "sample number", "sample name"),
    *("specimen", "name", "label", "tag", "no", "nr", "number", "tree"),
)
# These are taken for the group only if they hold one of the study's groups.
LIKELY_GROUPS = ("treatment", "trt", "处理")
_SYNONYMS = (
    {"mass", "weight", "wt", "wgt", "gewicht", "masse", "poids", "peso", "masa", "重量", "质量", "单果重"},
    {"diameter", "diam", "dia", "size", "durchmesser", "diametre", "diametro", "calibre", "直径", "横径"},
    {"temperature", "temp"},
    {"brix", "ssc", "tss", "soluble solids"},
)
_FILLER = re.compile(r"^((fruit|fresh|equatorial) )+")
_BRACKETED = re.compile(r"(.+?)[(\[]([^()\[\]]*)[)\]]")
_COPY_MARK = re.compile(r" \[[A-Z]{1,2}\]$")


@dataclass(frozen=True)
class Heading:
    words: str
    name: str
    """Its words without the unit."""
    unit: str | None

    @classmethod
    def of(cls, text: str) -> "Heading":
        text = unicodedata.normalize("NFKC", _COPY_MARK.sub("", text[:300]))
        words = words_of(text)
        if bracketed := _BRACKETED.fullmatch(text):
            return cls(words, words_of(bracketed[1]), bracketed[2].strip() or None)
        name, _, last = words.rpartition(" ")
        if name and unit_named(last):
            return cls(words, re.sub(" (in|deg)$", "", name), last)
        return cls(words, words, None)

    def distance_to(self, measure: Measure) -> int | None:
        """0 for its own name, 1 for a synonym, 2 for a synonym of one word of its name."""
        own = {Heading.of(measure.key).name, words_of(measure.key), words_of(measure.label)}
        if self.name in own or self.words in own or self.words == words_of(measure.heading):
            return 0
        name = _FILLER.sub("", self.name)
        alike = next((group for group in _SYNONYMS if name in group), set())
        if name in own or alike & own:
            return 1
        return 2 if any(alike.intersection(one.split()) for one in own) else None


def words_of(text: str) -> str:
    """“fruitID”, “Fruit_id” and “FRUIT  ID.” are all “fruit id”."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text).casefold()
    bare = "".join(one for one in unicodedata.normalize("NFKD", spaced) if not unicodedata.combining(one))
    return " ".join(re.findall(r"[^\W_]+|%", bare))
