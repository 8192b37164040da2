import io
from importlib.resources import files
from typing import Annotated

from fastapi import Query, Response

from app.core.text import Code, Id
from app.datasets.models import Dataset
from app.reports.comparing import compare
from app.reports.exhibits import Exhibits
from app.reports.tables import Table
from app.sheets.writing import write_csv
from app.training.service import open_run
from app.web.downloads import FILE, attachment
from app.web.rendering import templates
from app.web.routing import Caller, api_router

router = api_router("training")
RunIds = Annotated[list[Id], Query(min_length=1, max_length=20)]


@router.get("/runs/{run_id}/exhibits")
def list_exhibits(call: Caller, run_id: Id, model: Code | None = None) -> list[str]:
    exhibits = Exhibits(*open_run(call, run_id), model)
    return [*exhibits.of_run, *exhibits.of_model]


@router.get("/runs/{run_id}/exhibits/{name}", **FILE)
def download_exhibit(call: Caller, run_id: Id, name: Code, model: Code | None = None) -> Response:
    """A table as CSV, or a figure as SVG."""
    study, run = open_run(call, run_id)
    exhibits = Exhibits(study, run, model)
    exhibit = exhibits.named(name)
    stem = f"run-{run.id}-{name}" if name in exhibits.of_run else f"run-{run.id}-{exhibits.model}-{name}"
    if not isinstance(exhibit, Table):
        return attachment(
            study, stem, "svg", templates.get_template("frame/figure.svg").render(p=exhibit, study=study)
        )
    rows = (["" if cell is None else cell for cell in row] for row in exhibit.rows)
    write_csv(file := io.BytesIO(), exhibit.header, rows, untyped_from=len(exhibit.header))
    return attachment(study, stem, "csv", file.getvalue())


@router.get("/runs/{run_id}/report", **FILE)
def download_report(call: Caller, run_id: Id) -> Response:
    """One HTML file with every table and figure of every model."""
    study, run = open_run(call, run_id)
    static = files("app.web") / "static"
    html = templates.get_template("reports/report.html").render(
        study=study,
        dataset=call.db.get_one(Dataset, run.dataset_id),
        models=[Exhibits(study, run, model) for model in run.recipe["models"]],
        styles=[(static / f"{sheet}.css").read_text("utf-8") for sheet in ("frame", "data")],
    )
    return attachment(study, f"run-{run.id}-report", "html", html)


@router.get("/comparison")
def compare_runs(call: Caller, run: RunIds) -> Table:
    return compare(call, run)
