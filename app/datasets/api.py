from typing import Annotated, Literal

from fastapi import Query, Request, Response, UploadFile

from app.core.text import Code, Id
from app.datasets import download, importing, service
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
    return service.freeze(call, slug, wanted or NewDataset())


@router.get("/studies/{slug}/datasets")
def list_datasets(call: Caller, slug: Code) -> list[DatasetView]:
    return service.list_datasets(call, slug)


@router.get("/datasets/{dataset_id}")
def get_dataset(call: Caller, dataset_id: Id) -> DatasetView:
    return service.view_of(*service.open_dataset(call, dataset_id))


@router.get("/datasets/{dataset_id}/download")
def download_dataset(
    request: Request, call: Caller, dataset_id: Id, format: Literal["npz"] = "npz"
) -> Response:
    return download.npz_response(request, call, dataset_id)
