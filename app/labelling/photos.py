"""Photos of a fruit, kept as they came from the camera."""

import io

from PIL import Image

from app.blobs import store
from app.core.call import Call, Role
from app.core.errors import NotFound, Refusal
from app.fruit import finding, ledger
from app.fruit.events import Kind, in_force
from app.fruit.ledger import Draft
from app.fruit.models import Fruit
from app.fruit.schemas import Done
from app.fruit.steps import apply_to_all
from app.studies.access import OpenStudy, open_owner

MAX_BYTES = 30 * 2**20
_MOST_PIXELS = 64_000_000


def add_photo(call: Call, fruit_id: int, data: bytes) -> Done:
    study, _ = open_owner(call, Fruit, fruit_id, Role.TECHNICIAN, even_blind=True)
    fruit = finding.lock_where(study, Fruit.id == fruit_id)
    step = next(
        (step.key for step in reversed(study.protocol.records) if step.key in fruit[0].readings), None
    )
    return apply_to_all(
        study, fruit, photo_draft(study, step, data), f"Added a photo of {fruit[0].code}", None
    )


def photo_draft(study: OpenStudy, step: str | None, data: bytes) -> Draft:
    try:
        with Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "WEBP")) as image:
            # A phone's JPEG may hold a second picture, which Pillow calls MPO.
            media_type = "image/jpeg" if image.format == "MPO" else image.get_format_mimetype()
            # A JPEG is decoded at an eighth of its size, which still finds a file that was cut short.
            image.draft(None, (1, 1))
            if image.width * image.height > _MOST_PIXELS:
                raise Image.DecompressionBombError
            if image.format == "PNG":
                image.verify()
            else:
                image.load()
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise Refusal(
            "The photo is not a whole JPEG, PNG or WebP of a camera's size.", field="photo"
        ) from error
    return Draft(
        Kind.PHOTOGRAPHED, step, {"sha256": store.put(study.call.db, data), "media_type": media_type}
    )


def photos_of(study: OpenStudy, fruit: Fruit) -> dict[str, str]:
    """Media types by hash. An entry's number would tell a blind labeller how long the history is."""
    events = in_force(ledger.histories(study.call.db, [fruit.id])[fruit.id])
    return {
        event.data["sha256"]: event.data["media_type"] for event in events if event.kind is Kind.PHOTOGRAPHED
    }


def get_photo(call: Call, fruit_id: int, sha256: str) -> tuple[bytes, str]:
    """Open to blind labellers, who may give their reading from it."""
    photos = photos_of(*open_owner(call, Fruit, fruit_id, even_blind=True))
    if sha256 not in photos:
        raise NotFound("This fruit has no such photo.")
    return store.get(call.db, sha256), photos[sha256]
