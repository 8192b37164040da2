"""Makes a dataset: chooses its rows, writes its bundle once, and notes what changed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from tempfile import TemporaryFile

from sqlalchemy import func, select

from app.blobs import store
from app.chambers import flagging
from app.chambers.service import fruit_to_check
from app.core.call import Call, Role
from app.core.database import JsonObject, insert_rows
from app.core.errors import Refusal
from app.core.text import plural
from app.datasets.changes import changes_since
from app.datasets.models import Dataset, DatasetRow
from app.datasets.schemas import DatasetView, NewDataset
from app.datasets.selection import Row, choose
from app.datasets.service import view_of
from app.datasets.tabling import table_of
from app.protocols.fields import show_value
from app.studies.access import OpenStudy, open_study
from app.trials import storage
from ml.bundle import BundleError, Table, write_bundle


def freeze(call: Call, slug: str, wanted: NewDataset) -> DatasetView:
    studies = [open_study(call, one, Role.RESEARCHER) for one in dict.fromkeys([slug, *wanted.other_studies])]
    (study, *others), db = studies, call.db
    _require_alike(studies)
    for one in filter(fruit_to_check, studies):
        # Times that were entered after a chamber's log must not escape its excursions.
        flagging.reconcile(one, "Checked the fruit against the chamber logs")
    target = wanted.target or study.protocol.target
    choice = choose(studies, wanted, target)
    _refuse_copies(choice.rows)
    table = table_of(studies, choice.rows, target)
    with TemporaryFile() as bundle:
        try:
            written = write_bundle(bundle, table, storage.samples_of(db, [row.trials for row in choice.rows]))
        except BundleError as error:
            raise Refusal(f"These trials do not fit in one dataset. {error}", field=error.key) from error
        bundle_bytes, bundle_sha256 = bundle.seek(0, 2), store.put_file(db, bundle)
    db.execute(select(func.pg_advisory_xact_lock(study.row.id)))
    last = db.scalar(select(func.max(Dataset.number)).where(Dataset.study_id == study.row.id)) or 0
    dataset = Dataset(
        study_id=study.row.id,
        other_study_ids=sorted(other.row.id for other in others),
        number=last + 1,
        created_at=call.now(),
        target=target,
        rows=len(choice.rows),
        classes=dict(Counter(table.label)) if isinstance(table.label[0], str) else None,
        streams=[asdict(stream) for stream in written.streams],
        selection=wanted.model_dump(),
        left_out={cause: some.count for cause, some in choice.left_out.items()},
        left_out_codes={cause: some.codes for cause, some in choice.left_out.items()},
        content_hash=written.content_hash,
        bundle_sha256=bundle_sha256,
        bundle_bytes=bundle_bytes,
    )
    index = [_index_row(study, table, number, row) for number, row in enumerate(choice.rows)]
    dataset.changes = _changes(study, dataset, index)
    db.add(dataset)
    db.flush()
    insert_rows(db, DatasetRow, [row | {"dataset_id": dataset.id} for row in index])
    # The trail is also read by those who are in this study alone.
    extent = "of several studies" if others else f"with {plural(dataset.rows, 'row')}"
    study.log(f"Froze dataset {dataset.number}, {extent}")
    for other in others:
        other.log("Took its fruit into a dataset of several studies")
    return view_of(study, dataset)


def _require_alike(studies: Sequence[OpenStudy]) -> None:
    if len({study.row.simulated for study in studies}) > 1:
        raise Refusal("Simulated and real fruit can't be in one dataset.", field="other_studies")
    kinds: dict[str, tuple[bool, str | None]] = {}
    for study in studies:
        for key, measure in study.protocol.measures.items():
            if kinds.setdefault(key, kind := (measure.type == "number", measure.unit)) != kind:
                raise Refusal(
                    f"{study.row.name} has {key} in another unit, or of another type.", field="other_studies"
                )


def _refuse_copies(rows: Sequence[Row]) -> None:
    """A study imported from another's download would put the same fruit on both sides of a split."""
    firsts: dict[str, Row] = {}
    for row in rows:
        for trial in row.trials:
            if (first := firsts.setdefault(trial.signals_sha256, row)).fruit.study_id != row.fruit.study_id:
                raise Refusal(f"{row.code} has the very same signals as {first.code}.", field="other_studies")


def _index_row(study: OpenStudy, table: Table, number: int, row: Row) -> JsonObject:
    return {
        "number": number,
        "fruit_id": row.fruit.id,
        "code": row.code,
        "label": str(table.label[number]),
        "split": table.split[number] if table.split else None,
        **{name: show_value(row.values.get(name)) or None for name in ("group", "batch", "position")},
        "day": f"{at.astimezone(study.zone):%Y-%m-%d}" if (at := row.trials[0].captured_at) else None,
        "trial_ids": [trial.id for trial in row.trials],
    }


def _changes(study: OpenStudy, dataset: Dataset, index: Sequence[JsonObject]) -> JsonObject | None:
    db = study.call.db
    alike = select(Dataset).filter_by(
        study_id=study.row.id, target=dataset.target, other_study_ids=dataset.other_study_ids
    )
    if (previous := db.scalar(alike.order_by(Dataset.number.desc()).limit(1))) is None:
        return None
    its_rows = db.execute(select(DatasetRow.__table__).filter_by(dataset_id=previous.id)).mappings()
    return changes_since(previous, map(dict, its_rows), index, dataset.content_hash).model_dump()
