from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from tempfile import TemporaryFile
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.blobs import store
from app.chambers import flagging
from app.chambers.service import fruit_to_check
from app.core.call import Call, Role
from app.core.database import insert_rows
from app.core.errors import Refusal
from app.core.text import plural
from app.datasets import selection
from app.datasets.models import Dataset, DatasetRow
from app.datasets.schemas import DatasetView, NewDataset
from app.protocols.fields import show_value
from app.studies.access import OpenStudy, open_owner, open_study
from app.studies.service import list_studies
from app.trials import storage
from ml.bundle import BundleError, write_bundle


def freeze(call: Call, slug: str, wanted: NewDataset) -> DatasetView:
    study, db = open_study(call, slug, Role.RESEARCHER), call.db
    # Times that were entered after a chamber's log must not escape its excursions.
    if fruit_to_check(study):
        flagging.reconcile(study, "Checked the fruit against the chamber logs")
    target = wanted.target or study.protocol.target
    rows, left_out = selection.choose_rows(study, wanted, target)
    table = selection.table_of(study, rows, target)
    with TemporaryFile() as bundle:
        try:
            written = write_bundle(bundle, table, storage.samples_of(db, [row.trials for row in rows]))
        except BundleError as error:
            raise Refusal(f"These trials do not fit in one dataset. {error}", field=error.key) from error
        bundle_bytes, bundle_sha256 = bundle.seek(0, 2), store.put_file(db, bundle)
    db.execute(select(func.pg_advisory_xact_lock(study.row.id)))
    last = db.scalar(select(func.max(Dataset.number)).where(Dataset.study_id == study.row.id)) or 0
    dataset = Dataset(
        study_id=study.row.id,
        number=last + 1,
        created_at=call.now(),
        target=target,
        rows=len(rows),
        classes=dict(Counter(table.label)) if isinstance(table.label[0], str) else None,
        streams=[asdict(stream) for stream in written.streams],
        left_out=dict(left_out),
        content_hash=written.content_hash,
        bundle_sha256=bundle_sha256,
        bundle_bytes=bundle_bytes,
    )
    db.add(dataset)
    db.flush()
    index = [
        {
            "dataset_id": dataset.id,
            "number": number,
            "fruit_id": row.fruit.id,
            "code": row.fruit.code,
            "label": str(table.label[number]),
            "split": table.split[number] if table.split else None,
            **{name: show_value(row.values.get(name)) or None for name in ("group", "batch", "position")},
            "day": f"{at.astimezone(study.zone):%Y-%m-%d}" if (at := row.trials[0].captured_at) else None,
            "trial_ids": [trial.id for trial in row.trials],
        }
        for number, row in enumerate(rows)
    ]
    insert_rows(db, DatasetRow, index)
    study.log(f"Froze dataset {dataset.number}, with {plural(len(rows), 'row')}")
    return view_of(study, dataset)


def list_datasets(call: Call, slug: str) -> list[DatasetView]:
    study = open_study(call, slug)
    query = select(Dataset).where(Dataset.study_id == study.row.id).order_by(Dataset.number.desc())
    return [view_of(study, dataset) for dataset in call.db.scalars(query)]


def other_datasets(call: Call, study: OpenStudy) -> list[tuple[int, str]]:
    """The id and name of the latest datasets in the caller's other studies."""
    names = {other.id: other.name for other in list_studies(call, sighted=True) if other.id != study.row.id}
    query = select(Dataset.id, Dataset.study_id, Dataset.number).where(Dataset.study_id.in_(names))
    found = call.db.execute(query.order_by(Dataset.id.desc()).limit(100))
    return [(row.id, f"{names[row.study_id]}, dataset {row.number}") for row in found]


def open_dataset(call: Call, dataset_id: int, role: Role = Role.VIEWER) -> tuple[OpenStudy, Dataset]:
    return open_owner(call, Dataset, dataset_id, role)


def rows_of(db: Session, dataset_id: int) -> Sequence[DatasetRow]:
    query = (
        select(DatasetRow.__table__).where(DatasetRow.dataset_id == dataset_id).order_by(DatasetRow.number)
    )
    rows: Sequence[Any] = db.execute(query).all()
    return rows


def view_of(study: OpenStudy, dataset: Dataset) -> DatasetView:
    own = {name: getattr(dataset, name) for name in DatasetView.model_fields.keys() - {"study", "simulated"}}
    return DatasetView(study=study.row.slug, simulated=study.row.simulated, **own)
