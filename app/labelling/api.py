from fastapi import Response, UploadFile

from app.core.call import Role
from app.core.text import Code, Id
from app.fruit import steps
from app.fruit.schemas import Done
from app.labelling import agreement, bench, photos
from app.labelling.agreement import Agreement, Settlement
from app.labelling.bench import AtTheBench
from app.protocols.schema import step_or_raise
from app.studies.access import open_study
from app.web.downloads import FILE
from app.web.routing import Caller, accepts_up_to, api_router

router = api_router("labelling")


@router.get("/studies/{slug}/bench")
def scan_at_the_bench(call: Caller, slug: Code, step: Code, code: Code) -> AtTheBench:
    """What is still to be entered for a fruit at a step. It is open to a blind labeller."""
    study = open_study(call, slug, Role.TECHNICIAN, even_blind=True)
    return bench.scan(study, step_or_raise(steps.recordable(study.protocol, blind=study.blind), step), code)


@router.get("/studies/{slug}/agreement")
def get_agreement(call: Caller, slug: Code) -> Agreement:
    return agreement.agreement(call, slug)


@router.post("/studies/{slug}/settlements", status_code=201)
def settle_label(call: Caller, slug: Code, settlement: Settlement) -> Done:
    return agreement.settle(call, slug, settlement)


@router.post("/fruit/{fruit_id}/photos", status_code=201)
@accepts_up_to(photos.MAX_BYTES)
def add_photo(call: Caller, fruit_id: Id, file: UploadFile) -> Done:
    return photos.add_photo(call, fruit_id, file.file.read())


@router.get("/fruit/{fruit_id}/photos/{sha256}", **FILE)
def get_photo(call: Caller, fruit_id: Id, sha256: Code) -> Response:
    data, media_type = photos.get_photo(call, fruit_id, sha256)
    return Response(data, media_type=media_type)
