from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, any_, select
from sqlalchemy.orm import Session

from app.core.call import Call, Role
from app.core.schema import Page, Paging
from app.datasets.models import Dataset, DatasetRow
from app.datasets.schemas import DatasetView
from app.studies.access import OpenStudy, open_owner, open_study
from app.studies.models import Study
from app.studies.service import ids_in_sight


def list_datasets(call: Call, slug: str, paging: Paging) -> Page[DatasetView]:
    """Newest first."""
    study = open_study(call, slug)
    query = select(Dataset).where(Dataset.study_id == study.row.id, in_sight(call))
    rows, following = paging.fetch(call.db, query, Dataset.id)
    return Page(items=[view_of(study, row.Dataset) for row in rows], next=following)


def other_datasets(call: Call, study: OpenStudy) -> list[tuple[int, str]]:
    """The id and name of the latest datasets in the caller's other studies."""
    query = (
        select(Dataset.id, Study.name, Dataset.number)
        .join(Study)
        .where(Study.id != study.row.id, in_sight(call))
    )
    found = call.db.execute(query.order_by(Dataset.id.desc()).limit(100))
    return [(row.id, f"{row.name}, dataset {row.number}") for row in found]


def in_sight(call: Call) -> ColumnElement[bool]:
    """The datasets whose studies the caller may all see."""
    ids = ids_in_sight(call)
    return (Dataset.study_id == any_(ids)) & Dataset.other_study_ids.bool_op("<@")(ids)


def open_dataset(call: Call, dataset_id: int, role: Role = Role.VIEWER) -> tuple[OpenStudy, Dataset]:
    study, dataset = open_owner(call, Dataset, dataset_id, role)
    for study_id in dataset.other_study_ids:
        open_study(call, study_id)
    return study, dataset


def rows_of(db: Session, dataset_id: int) -> Sequence[DatasetRow]:
    query = (
        select(DatasetRow.__table__).where(DatasetRow.dataset_id == dataset_id).order_by(DatasetRow.number)
    )
    rows: Sequence[Any] = db.execute(query).all()
    return rows


def view_of(study: OpenStudy, dataset: Dataset) -> DatasetView:
    own = {name: getattr(dataset, name) for name in DatasetView.model_fields.keys() - {"study", "simulated"}}
    return DatasetView.model_validate(own | {"study": study.row.slug, "simulated": study.row.simulated})
