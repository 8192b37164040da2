"""`fruitlab backup`, `restore` and `verify`."""

from argparse import Namespace
from pathlib import Path

from sqlalchemy.orm import Session

from app.backups.restoring import restore
from app.backups.taking import Shelf, back_up
from app.backups.verifying import Findings, verify
from app.runtime.cluster import database_url, require_lab
from app.runtime.disk import data_disk
from app.runtime.errors import StartupError
from app.runtime.schema import connected, migrated

_FAULTS_SHOWN = 50


def run_command(arguments: Namespace) -> str:
    if arguments.command == "verify":
        return _verify(arguments.data_dir)
    return (_back_up if arguments.command == "backup" else _restore)(arguments.data_dir, arguments.file)


def _back_up(data_dir: Path, path: Path) -> str:
    """Of the lab as it is, which may have yet to be migrated."""
    require_lab(data_dir)
    with database_url(data_dir) as url, connected(url) as engine:
        size_bytes = back_up(engine, path, data_disk(data_dir))
    return f"Saved the lab in {path} ({size_bytes / 1e6:,.1f} MB)."


def _restore(data_dir: Path, path: Path) -> str:
    with database_url(data_dir) as url, connected(url) as engine:
        manifest, found = restore(engine, path)
    done = f"Restored the lab as it was on {manifest.taken_at:%Y-%m-%d at %H:%M} UTC."
    return f"{done} {_verdict(found, f'{done} It already had these faults then:')}"


def _verify(data_dir: Path) -> str:
    require_lab(data_dir)
    with database_url(data_dir) as url:
        engine = migrated(url, Shelf.of(data_dir))
        with Session(engine.execution_options(isolation_level="REPEATABLE READ")) as db:
            return _verdict(verify(db), "The lab has faults. Restore a backup from before them.")


def _verdict(found: Findings, bad_news: str) -> str:
    if more := found.faults[_FAULTS_SHOWN:]:
        found.faults[_FAULTS_SHOWN:] = [f"And {len(more):,} more."]
    if found.faults:
        raise StartupError("\n".join([bad_news, *found.faults]))
    return f"The hashes of {found.checked} are right."
