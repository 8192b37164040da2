from fastapi import Request, Response

from app.core.text import Code, Id
from app.datasets import download, importing, service
from app.datasets.importing import BundleImport
from app.datasets.schemas import NewDataset
from app.studies.access import open_study
from app.training.schemas import Recipe
from app.training.service import list_runs, models_for, paper_for
from app.web.forms import Form
from app.web.rendering import redirect, render
from app.web.routing import Caller, accepts_up_to, page_router
from ml.bundle import MAX_BYTES

router = page_router()


@router.post("/studies/import")
@accepts_up_to(MAX_BYTES)
def import_bundle(request: Request, call: Caller, form: Form) -> Response:
    study = importing.import_bundle(call, form.parse(BundleImport), form.file_or_raise("file").file)
    return redirect(request, f"{study.url}/datasets", "Imported the bundle. Freeze a dataset to train on it.")


@router.get("/studies/{slug}/datasets")
def datasets_page(request: Request, call: Caller, slug: Code) -> Response:
    datasets, runs = service.list_datasets(call, slug), list_runs(call, slug)
    return render(request, "datasets/list.html", study=open_study(call, slug), datasets=datasets, runs=runs)


@router.post("/studies/{slug}/datasets")
def freeze_dataset(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    dataset = service.freeze(
        call, slug, form.parse(NewDataset, with_deviations=bool(form.text("with_deviations")))
    )
    return redirect(request, f"/datasets/{dataset.id}", f"Froze dataset {dataset.number}.")


@router.get("/datasets/{dataset_id}")
def dataset_page(request: Request, call: Caller, dataset_id: Id) -> Response:
    study, dataset = service.open_dataset(call, dataset_id)
    return render(
        request,
        "datasets/dataset.html",
        study=study,
        dataset=dataset,
        runs=list_runs(call, study.row.slug, dataset_id=dataset.id),
        models=models_for(dataset),
        usual=Recipe(),
        paper=paper_for(dataset),
    )


@router.get("/datasets/{dataset_id}/download")
def download_dataset(request: Request, call: Caller, dataset_id: Id) -> Response:
    return download.npz_response(request, call, dataset_id)
