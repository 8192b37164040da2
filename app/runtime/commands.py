"""What each subcommand does."""

import os
from argparse import Namespace
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from app.accounts import credentials, users
from app.accounts.schemas import NewUser
from app.backups.taking import Shelf
from app.core.errors import Refusal
from app.runtime import serving
from app.runtime.cluster import Cluster, database_url
from app.runtime.errors import StartupError
from app.runtime.schema import connected, migrated, transaction


def run(arguments: Namespace) -> None:
    try:
        match arguments.command:
            case "serve":
                serving.serve(_options(arguments), serving.real_lab)
            case "demo":
                from app.demo.lab import demo_lab

                serving.serve(_options(arguments), partial(demo_lab, protocol=arguments.study))
            case "web":
                from app.web.server import serve

                serve(os.environ["DATABASE_URL"], arguments.host, arguments.port)
            case "worker":
                _work(arguments.data_dir, arguments.queue)
            case "backup" | "restore" | "verify":
                from app.backups.commands import run_command

                print(run_command(arguments))
            case "backups":
                _keep_backing_up(arguments.data_dir)
            case _:
                print(_administer(arguments))
    except Refusal as refusal:
        raise StartupError(refusal.detail) from refusal
    except ValidationError as error:
        raise StartupError(Refusal.of_validation(error.errors()).detail) from error


def _options(arguments: Namespace) -> serving.Options:
    return serving.Options(
        arguments.data_dir, arguments.host, arguments.port, arguments.workers, arguments.backup_dir
    )


def _work(data_dir: Path, queue: str) -> None:
    from app.jobs.worker import work

    url = os.environ.get("DATABASE_URL")
    if not url and not Cluster(data_dir).is_running():
        raise StartupError(f"No lab is running in {data_dir}. Start `fruitlab serve`, or set DATABASE_URL.")
    with database_url(data_dir) as url:
        migrated(url, Shelf.of(data_dir)).dispose()
        work(url, queue)


def _keep_backing_up(data_dir: Path) -> None:
    shelf = Shelf.of(data_dir)
    assert shelf
    with connected(os.environ["DATABASE_URL"]) as engine:
        shelf.keep_up(engine)


def _administer(arguments: Namespace) -> str:
    """Whoever can read the data folder, or has the database's URL, needs no account."""
    with database_url(arguments.data_dir) as url, transaction(url, Shelf.of(arguments.data_dir)) as work:
        if arguments.verb == "add":
            user = users.create(work, NewUser(name=arguments.name, roles=arguments.roles))
        else:
            user = users.named_or_raise(work, arguments.name)
        if not user.active:
            raise Refusal(f"{user.name} is deactivated. An admin can change that on the Users page.")
        if arguments.command == "token":
            return credentials.issue(work, "token", user.id, "made on the command line")
        return serving.last_address(arguments.data_dir) + credentials.issue_link(work, user.id)
