"""Chooses what a download holds, and the writer of its format."""

import pkgutil
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from tempfile import TemporaryFile
from typing import Annotated, BinaryIO, Literal, cast

from pydantic import BeforeValidator, Field
from sqlalchemy import Engine, select

from app.blobs import store
from app.blobs.file import BlobFile
from app.core.call import Call
from app.core.errors import Refusal
from app.core.schema import Input
from app.core.text import Code, Id
from app.datasets.models import Dataset
from app.datasets.names import unused
from app.datasets.service import open_dataset
from app.studies.access import OpenStudy
from app.training import outputs
from app.training.models import Fit, Run
from app.training.schemas import Recipe
from app.training.scoring import parts_of
from app.training.service import finished_fit, open_run
from app.training.splitting import Labelled
from ml.bundle import Bundle, BundleError, open_bundle, write_bundle
from ml.splits import PARTS

# Imported when asked for: a lab that never downloads Parquet never spends memory on its library.
_WRITERS = {
    "parquet": "app.exports.parquet:write",
    "csv": "app.exports.csv_zip:write",
    "mat": "app.exports.matlab:write",
}


class Wanted(Input):
    format: Literal["npz", "parquet", "csv", "mat", "xlsx"] = "npz"
    ready: bool = Field(default=False, description="Time series come as the networks read them, in 50 steps.")
    run: Annotated[Id | None, BeforeValidator(lambda typed: None if typed == "" else typed)] = Field(
        default=None, description="Adds this run's splits; for xlsx, by default the latest run."
    )
    model: Code | None = Field(
        default=None, description="Whose predictions the xlsx has; by default the run's first."
    )


@dataclass(frozen=True)
class Download:
    study: OpenStudy
    name: str
    extension: str
    pieces: Generator[bytes]
    sha256: str | None = None
    size_bytes: int | None = None
    """These two are known for the dataset's own npz."""


def download(call: Call, engine: Engine, dataset_id: int, wanted: Wanted) -> Download:
    """The pieces are made after the transaction has ended, through `engine`."""
    study, dataset = open_dataset(call, dataset_id)
    run = None if wanted.run is None else open_run(call, wanted.run)[1]
    if run and run.dataset_id != dataset.id:
        raise Refusal(f"Run {run.id} is of another dataset.", field="run")
    if wanted.ready and wanted.format == "xlsx":
        wanted = wanted.model_copy(update={"ready": False})  # The sheet holds no signals.
    name = f"{dataset.number}{'-ready' * wanted.ready}{f'-run-{run.id}' if run else ''}"
    if wanted.format == "npz" and not (run or wanted.ready):
        pieces = store.stream(engine, dataset.bundle_sha256)
        return Download(study, name, "npz", pieces, dataset.bundle_sha256, dataset.bundle_bytes)
    if wanted.format == "xlsx":
        pieces = _written(
            _workbook_writer(study, dataset, run, wanted.model), engine, dataset, {}, ready=False
        )
    else:
        write = _npz if wanted.format == "npz" else pkgutil.resolve_name(_WRITERS[wanted.format])
        pieces = _written(write, engine, dataset, _splits_of(study, run) if run else {}, ready=wanted.ready)
    return Download(study, name, "zip" if wanted.format == "csv" else wanted.format, pieces)


def _written(
    write: Callable[[Bundle], Iterator[bytes]],
    engine: Engine,
    dataset: Dataset,
    splits: dict[str, list[str]],
    *,
    ready: bool,
) -> Generator[bytes]:
    with ExitStack() as files:
        try:
            stored = cast(BinaryIO, BlobFile(engine, dataset.bundle_sha256, dataset.bundle_bytes))
            bundle = files.enter_context(open_bundle(stored, is_ours=True))
            if ready:
                bundle = files.enter_context(_readied(bundle))
        except BundleError as error:
            raise Refusal(f"This dataset can be had only as its own npz. {error}", field="format") from error
        table = bundle.table
        described = {"dataset": dataset.number, "dataset_hash": dataset.content_hash, "model_ready": ready}
        # Such as those of an earlier run, in a download that was imported again.
        earlier = [name for name in table.fields if splits and re.fullmatch(r"split_\d{1,4}", name)]
        fields = {
            unused(f"own_{name}", table.fields) if name in earlier else name: values
            for name, values in table.fields.items()
        }
        first = splits.get("split_1", table.split)
        bundle.table = replace(table, split=first, fields=fields | splits, meta=table.meta | described)
        yield from write(bundle)


@contextmanager
def _readied(raw: Bundle) -> Iterator[Bundle]:
    from ml.readying import model_ready

    with TemporaryFile() as file:
        write_bundle(file, raw.table, model_ready(raw.samples))
        with open_bundle(file, is_ours=True) as bundle:
            yield bundle


def _npz(bundle: Bundle) -> Iterator[bytes]:
    with TemporaryFile() as file:
        write_bundle(file, bundle.table, bundle.samples())
        file.seek(0)
        yield from iter(partial(file.read, store.PART_BYTES), b"")


def _splits_of(study: OpenStudy, run: Run) -> dict[str, list[str]]:
    data, recipe = Labelled.of(study.call.db, run.dataset_id), Recipe.model_validate(run.recipe)
    return {
        f"split_{number}": [PARTS[part] for part in parts_of(data.split(recipe, number), len(data.rows))]
        for number in range(1, recipe.splits + 1)
    }


def _workbook_writer(
    study: OpenStudy, dataset: Dataset, run: Run | None, model: str | None
) -> Callable[[Bundle], Iterator[bytes]]:
    from app.exports import workbook

    db = study.call.db
    has_result = select(Fit.id).where(Fit.run_id == Run.id, Fit.status == "done").exists()
    latest = select(Run).where(Run.dataset_id == dataset.id, has_result).order_by(Run.id.desc()).limit(1)
    if (run := run or db.scalar(latest)) is None:
        return partial(workbook.write, results=[], predictor="")
    model = finished_fit(study, run, model).model
    return partial(
        workbook.write, results=outputs.row_results(db, run, model), predictor=f"{model}, run {run.id}"
    )
