"""Packs records as an RO-Crate 1.2, in the form that both eLabFTW's and SampleDB's importers take."""

import re
from collections.abc import Iterator
from importlib.metadata import version
from tempfile import TemporaryFile
from typing import IO

import orjson
from pydantic import Field

from app.core.call import Call
from app.core.database import JsonObject
from app.core.errors import TooLarge
from app.core.schema import Input
from app.core.text import Line
from app.eln.records import Record, records_of
from app.exports.pipe import Entry, Packed, zipped
from app.fruit.listing import count_fruit
from app.fruit.schemas import FruitFilter
from app.protocols.fields import show_value
from app.studies.access import OpenStudy, open_study
from app.web.downloads import file_stem, media_type_of
from app.web.rendering import templates

MOST_FRUIT = 50_000
_SPECIFICATION = "https://w3id.org/ro/crate/1.2"
_METADATA = "ro-crate-metadata.json"


class Terms(Input):
    license: Line = Field(default="No licence is stated.", description="Such as a Creative Commons address.")


def pack(call: Call, slug: str, terms: Terms, lab_address: str) -> tuple[OpenStudy, IO[bytes]]:
    """Into a temporary file, so that a slow download holds no database connection."""
    study = open_study(call, slug)
    if count_fruit(study, FruitFilter(), up_to=MOST_FRUIT + 1) > MOST_FRUIT:
        raise TooLarge(f"An archive takes at most {MOST_FRUIT:,} fruit. Download a dataset instead.")
    packed: dict[str, Packed] = {}
    file = TemporaryFile()  # noqa: SIM115 (the reply closes it)
    file.writelines(zipped(_entries(study, terms, lab_address, packed), packed))
    return study, file


def _entries(study: OpenStudy, terms: Terms, lab_address: str, packed: dict[str, Packed]) -> Iterator[Entry]:
    top, nodes, folders = file_stem(study, ""), list[bytes](), list[str]()
    people: dict[str, str] = {}
    for record in records_of(study):
        folders.append(folder := f"./{_plain(record.folder)}/")
        parts = []
        for name, data in record.files:
            parts.append(path := folder + _plain(name))
            yield (entry := top + path[1:]), [data]
            nodes.append(orjson.dumps(_file_node(path, packed.pop(entry))))
        author = people.setdefault(record.author, f"#user-{len(people) + 1}")
        nodes += map(orjson.dumps, _record_nodes(study, record, folder, author, parts))
    mark = " The data is simulated." * study.row.simulated
    head = [
        {
            "@id": _METADATA,
            "@type": "CreativeWork",
            "about": {"@id": "./"},
            "conformsTo": {"@id": _SPECIFICATION},
            "sdPublisher": {"@id": "#publisher"},
            "version": "1.0",
        },
        {
            "@id": "./",
            "@type": "Dataset",
            "name": study.row.name,
            "description": f"A study by the protocol “{study.protocol.name}”.{mark}",
            "datePublished": study.call.now().isoformat(timespec="seconds"),
            "license": terms.license,
            "hasPart": _links(folders),
        },
        {
            "@id": "#publisher",
            "@type": "Organization",
            "name": f"fruitlab {version('fruitlab')}",
            "url": lab_address,
            # Without it, eLabFTW takes the text for that of an old export, and unescapes it.
            "areaServed": "Worldwide",
        },
        *({"@id": link, "@type": "Person", "name": name} for name, link in people.items()),
    ]
    graph = [orjson.Fragment(node) for node in (*map(orjson.dumps, head), *nodes)]
    yield f"{top}/{_METADATA}", [orjson.dumps({"@context": f"{_SPECIFICATION}/context", "@graph": graph})]


def _record_nodes(
    study: OpenStudy, record: Record, folder: str, author: str, parts: list[str]
) -> Iterator[JsonObject]:
    ids = [f"#{folder[2:-1]}-{one.key}" for one in record.values]
    keywords = [study.row.slug, *record.keywords, *["simulated"] * study.row.simulated]
    yield {
        "@id": folder,
        "@type": "Dataset",
        "name": record.name,
        "genre": record.genre,
        "author": {"@id": author},
        "dateCreated": record.created_at.isoformat(timespec="seconds"),
        "temporal": record.created_at.isoformat(timespec="seconds"),
        "keywords": ",".join(word.replace(",", " ") for word in keywords),
        # eLabFTW makes no fields of the values, so the text repeats them.
        "text": templates.get_template("eln/record.html").render(record=record, study=study),
        "hasPart": _links(parts),
        "variableMeasured": _links(ids),
    }
    for link, one in zip(ids, record.values, strict=True):
        value = show_value(one.value) if isinstance(one.value, list) else one.value
        node = {
            "@id": link,
            "@type": "PropertyValue",
            "propertyID": one.key,
            "name": one.name,
            "value": value,
        }
        yield node | ({"unitText": one.unit} if one.unit else {})


def _file_node(path: str, packed: Packed) -> JsonObject:
    return {
        "@id": path,
        "@type": "File",
        "name": path.rpartition("/")[2],
        "encodingFormat": media_type_of(path.rpartition(".")[2].lower()),
        "contentSize": str(packed.size_bytes),
        "sha256": packed.sha256,
    }


def _links(ids: list[str]) -> list[JsonObject]:
    return [{"@id": one} for one in ids]


def _plain(name: str) -> str:
    """Both importers take an id for a path as it stands. Each name starts with what makes it unique."""
    plain = re.sub(r"[^A-Za-z0-9._-]+", "_", name).rstrip(".")
    return plain if len(plain) <= 100 else plain[:90] + plain[-10:]
