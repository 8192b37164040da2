from datetime import timedelta

from sqlalchemy import delete

from app.core.errors import NotFound
from app.core.text import printable
from app.studies.access import OpenStudy
from app.uploads.models import Upload

_KEPT_FOR = timedelta(days=1)


def keep(study: OpenStudy, name: str, data: bytes) -> int:
    db, now = study.call.db, study.call.now()
    db.execute(delete(Upload).where(Upload.created_at < now - _KEPT_FOR))
    upload = Upload(
        study_id=study.row.id,
        user_id=study.call.actor.id,
        name=printable(name, 120),
        data=data,
        created_at=now,
    )
    db.add(upload)
    db.flush()
    return upload.id


def fetch(study: OpenStudy, upload_id: int) -> Upload:
    upload = study.call.db.get(Upload, upload_id)
    if upload is None or (upload.study_id, upload.user_id) != (study.row.id, study.call.actor.id):
        raise NotFound("That file is no longer waiting. Upload it again.")
    return upload
