from fastapi import Request, Response

from app.core.schema import Paging
from app.core.text import Code, Id
from app.datasets import freezing, importing, service
from app.datasets.importing import BundleImport
from app.datasets.schemas import NewDataset
from app.studies.access import open_study
from app.studies.service import list_studies
from app.training.schemas import Recipe, RunFilter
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
def datasets_page(
    request: Request, call: Caller, slug: Code, cursor: Id | None = None, runs_from: Id | None = None
) -> Response:
    study = open_study(call, slug)
    alike = (one for one in list_studies(call, sighted=True) if one.simulated == study.row.simulated)
    return render(
        request,
        "datasets/list.html",
        study=study,
        datasets=service.list_datasets(call, slug, Paging(limit=20, cursor=cursor)),
        runs=list_runs(call, slug, RunFilter(limit=20, cursor=runs_from)),
        other_studies=[(one.slug, one.name) for one in alike if one.id != study.row.id],
    )


@router.post("/studies/{slug}/datasets")
def freeze_dataset(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    lines = {name: list(filter(str.strip, form.text(name).splitlines())) for name in ("labels", "batches")}
    wanted = form.parse(NewDataset, with_deviations=bool(form.text("with_deviations")), **lines)
    dataset = freezing.freeze(call, slug, wanted)
    return redirect(request, f"/datasets/{dataset.id}", f"Froze dataset {dataset.number}.")


@router.get("/datasets/{dataset_id}")
def dataset_page(request: Request, call: Caller, dataset_id: Id, runs_from: Id | None = None) -> Response:
    study, dataset = service.open_dataset(call, dataset_id)
    return render(
        request,
        "datasets/dataset.html",
        study=study,
        dataset=dataset,
        runs=list_runs(call, study.row.slug, RunFilter(limit=20, cursor=runs_from, dataset=dataset.id)),
        models=models_for(dataset),
        usual=Recipe(),
        paper=paper_for(dataset),
    )
