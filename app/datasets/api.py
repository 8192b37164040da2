from typing import Annotated

from fastapi import Query, UploadFile

from app.core.schema import Page, Paging
from app.core.text import Code, Id
from app.datasets import freezing, importing, service
from app.datasets.importing import BundleImport
from app.datasets.schemas import DatasetView, NewDataset
from app.studies.schemas import StudyDetail
from app.studies.service import describe
from app.web.routing import Caller, accepts_up_to, api_router
from ml.bundle import MAX_BYTES

router = api_router("datasets")


@router.post("/studies/import", status_code=201)
@accepts_up_to(MAX_BYTES)
def import_bundle(call: Caller, wanted: Annotated[BundleImport, Query()], file: UploadFile) -> StudyDetail:
    return describe(importing.import_bundle(call, wanted, file.file))


@router.post("/studies/{slug}/datasets", status_code=201)
def freeze_dataset(call: Caller, slug: Code, wanted: NewDataset | None = None) -> DatasetView:
    return freezing.freeze(call, slug, wanted or NewDataset())


@router.get("/studies/{slug}/datasets")
def list_datasets(call: Caller, slug: Code, paging: Annotated[Paging, Query()]) -> Page[DatasetView]:
    return service.list_datasets(call, slug, paging)


@router.get("/datasets/{dataset_id}")
def get_dataset(call: Caller, dataset_id: Id) -> DatasetView:
    return service.view_of(*service.open_dataset(call, dataset_id))
