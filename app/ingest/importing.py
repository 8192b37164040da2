"""A folder becomes a study of data gathered elsewhere, from a request's files or from those that wait."""

from collections.abc import Iterator, Sequence
from functools import partial

from starlette.datastructures import UploadFile

from app.blobs import store
from app.captures import waiting
from app.captures.opening import in_utc, origin_of
from app.captures.reading import open_streams
from app.captures.service import limit_files
from app.core.call import Call, Role
from app.core.errors import Problem, Refusal
from app.core.text import printable
from app.datasets.importing import Gathered, create_study
from app.ingest.folder import Folder
from app.ingest.planning import Plan
from app.ingest.schemas import FolderImport, FolderOptions, FolderReport
from app.studies.access import OpenStudy
from app.trials.storage import NewTrial
from ml.bundle.limits import MAX_STREAMS


def uploaded(files: Sequence[UploadFile]) -> Folder:
    limit_files(len(files))
    by_name = {printable(file.filename or "", 200): file.file for file in files}
    if len(by_name) < len(files):
        raise Refusal("Two files have the same name. Name each with its subfolder.", field="files")

    def data_of(name: str) -> bytes:
        by_name[name].seek(0)
        return by_name[name].read()

    return Folder(sorted(by_name), data_of)


def dropped(call: Call) -> Folder:
    files = {file.name: file for file in waiting.files_of(call, None)}
    looks = {name: file.preview for name, file in files.items()}
    return Folder(sorted(files), lambda name: waiting.data_of(call, files[name]), looks)


def plan(call: Call, folder: Folder, options: FolderOptions) -> Plan:
    call.actor.must_be(Role.RESEARCHER)
    return Plan(folder, options)


def preview_dropped(call: Call, options: FolderOptions) -> None:
    looks = plan(call, dropped(call), options).looks
    waiting.note(
        call, [(file, looks[file.name]) for file in waiting.files_of(call, None) if file.name in looks]
    )


def import_folder(call: Call, folder: Folder, wanted: FolderImport) -> FolderReport:
    planned = plan(call, folder, wanted)
    for name, look in planned.looks.items():
        # Labels from elsewhere must not quietly stand in for the sheet's.
        if look.is_sheet and look.message and not wanted.label:
            raise Refusal(f"{name}: {look.message}", field=look.asks or "label")
    if not (ready := planned.ready):
        causes = [one for one in planned.outcomes.values() if one.status == "refused"][:100]
        problems = [Problem(one.asks or "files", f"{one.name}: {one.message}") for one in causes]
        raise Refusal.of(problems or [Problem("files", "The folder holds no trial.")])
    if len(planned.streams) > MAX_STREAMS:
        raise Refusal(f"A study may have {MAX_STREAMS} streams. Leave some columns out.", field="streams")
    gathered = Gathered(
        fruit=[one.fruit or "" for one in ready],
        label=[one.label for one in ready],
        fields=planned.other_columns(),
        streams=planned.streams,
        simulated=wanted.simulated or any(planned.looks[one.name].simulated for one in ready),
    )
    trials = partial(_trials, folder, [one.name for one in ready], wanted)
    create_study(call, wanted.slug, wanted.name, gathered, trials, "a folder", time_zone=wanted.time_zone)
    report = planned.report()
    for one in ready:
        one.status = "stored"
    return report


def _trials(
    folder: Folder, names: Sequence[str], options: FolderOptions, study: OpenStudy
) -> Iterator[NewTrial]:
    for name in names:
        reading, signals = open_streams(data := folder.data_of(name), options).read()
        store.put(study.call.db, data)
        yield NewTrial(
            signals, in_utc(study, reading.taken_at), reading.facts | {"file": origin_of(name, data)}
        )
