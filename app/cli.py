"""The `fruitlab` command. Each subcommand imports what it needs, so a bench PC can lack the rest."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_data_path

from app.runtime import logs
from app.runtime.errors import StartupError

# Workers run side by side, each on one core, which also makes their numbers repeatable.
_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
)
_DEMO_STUDIES = {"citrus": "citrus-frost", "tomato": "tomato-maturity", "pineapple": "pineapple-thermal"}
ROLES = ("viewer", "technician", "operator", "researcher", "admin")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["station"]:
        from devices.station.cli import main as station

        return station(words[1:], lambda state_dir: logs.to_disk(state_dir / "logs", "station"))
    arguments = _parser().parse_args(words)
    _start_logs(arguments)
    os.environ.update(dict.fromkeys(_THREAD_COUNTS, "1"))
    try:
        if find_spec("fastapi") is None:
            raise StartupError(
                "This installation runs only a station. Install fruitlab with the extra `lab`."
            )
        if arguments.command == "inspect":
            from app.sheets.inspecting import inspect_file

            inspect_file(arguments)
        else:
            from app.runtime import commands

            commands.run(arguments)
    except StartupError as error:
        print(f"fruitlab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _start_logs(arguments: argparse.Namespace) -> None:
    logs.to_terminal()
    if arguments.command in ("serve", "demo", "web", "worker", "backups"):
        # The children of `serve` inherit it.
        folder = os.environ.setdefault(logs.FOLDER_VARIABLE, str(arguments.data_dir / "logs"))
        logs.to_disk(Path(folder), getattr(arguments, "queue", arguments.command))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "fruitlab", description="Fruit studies, from the first label to a model."
    )
    parser.add_argument("--version", action="version", version=version("fruitlab"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    demo = commands.add_parser("demo", help="run a simulated lab, with a station and a study")
    demo.add_argument(
        "--study",
        type=lambda name: _DEMO_STUDIES.get(name, name),
        choices=list(_DEMO_STUDIES.values()),
        default="citrus",
        help="the study to seed; its first word will do (default: %(default)s)",
    )
    _add_server_options(demo, "demo")
    _add_server_options(commands.add_parser("serve", help="run a real lab"), "lab")
    worker = commands.add_parser("worker", help="run one more training worker")
    worker.add_argument(
        "--queue", choices=("training", "verdicts"), default="training", help="default: %(default)s"
    )
    _add_data_dir(worker, "lab")
    commands.add_parser("station", help="run the device worker beside a rig")
    _add_inspect_options(commands.add_parser("inspect", help="print as JSON what an import would read"))

    user = commands.add_parser("user", help="manage users").add_subparsers(dest="verb", required=True)
    add = user.add_parser("add", help="add a user, and print a one-time link for setting the password")
    add.add_argument(
        "--role", action="append", required=True, choices=ROLES, dest="roles", help="can be repeated"
    )
    link = user.add_parser("link", help="print a new one-time link, for a forgotten password")
    token = commands.add_parser("token", help="manage API tokens").add_subparsers(dest="verb", required=True)
    create = token.add_parser("create", help="print a new API token for a user")
    for command in (add, link, create):
        command.add_argument("name", metavar="NAME")
        _add_data_dir(command, "lab")

    for name, does in (
        ("backup", "save the whole lab in one file, while it is in use or not"),
        ("restore", "fill an empty lab from a backup, and check it"),
    ):
        command = commands.add_parser(name, help=does)
        command.add_argument("file", metavar="FILE", type=_path)
        _add_data_dir(command, "lab")
    _add_data_dir(commands.add_parser("verify", help="check every stored hash"), "lab")

    # What `serve` runs as its children. Without help text, they stay off the list.
    _add_data_dir(commands.add_parser("backups"), "lab")
    _add_server_options(commands.add_parser("web"), "lab")
    return parser


def _add_inspect_options(parser: argparse.ArgumentParser) -> None:
    kinds = ("fruit", "logger", "spectrum", "thermal")
    parser.add_argument("--as", dest="kind", required=True, choices=kinds)
    parser.add_argument("file", metavar="FILE", type=Path)
    parser.add_argument("--encoding", help="of a text file, such as cp1252 or gbk")
    parser.add_argument("--sheet", help="the name of a workbook's sheet")
    parser.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma")
    parser.add_argument("--unit", help="of a logger's or a thermal image's temperatures: C, F or K")

    table = parser.add_argument_group("tables", "A column is named by its heading or its letter.")
    table.add_argument("--header-row", metavar="N", help="0 if there are no headings")
    table.add_argument("--last-row", metavar="N")
    table.add_argument("--code", action="append", metavar="COLUMN", help="repeat it for a code of several")

    fruit = parser.add_argument_group("fruit")
    fruit.add_argument("--protocol", default="citrus-frost", help="a shipped one (default: %(default)s)")
    fruit.add_argument("--number-rows", metavar="PREFIX", help="makes the codes: F gives F001, F002, ...")
    fruit.add_argument(
        "--number-repeats", action="store_const", const=True, help="rows that repeat a code are positions"
    )
    fruit.add_argument(
        "--column", action="append", metavar="COLUMN=MEANING", help="as in Weight=mass_g:kg or F=skip"
    )

    logger = parser.add_argument_group("logger")
    logger.add_argument("--date-order", choices=("dmy", "mdy", "ymd"))
    logger.add_argument("--time-zone", help="the logger's clock, as Europe/Madrid or UTC+01:00")
    for column in ("time", "temperature", "rh"):
        logger.add_argument(f"--{column}-column", metavar="LETTER")


def _add_server_options(parser: argparse.ArgumentParser, folder: str) -> None:
    parser.add_argument(
        "--host", default="127.0.0.1", help="the address to listen on (default: this machine only)"
    )
    parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")
    workers = min(os.cpu_count() or 1, 4)
    parser.add_argument(
        "--workers", type=int, default=workers, help="training workers (default: %(default)s)"
    )
    parser.add_argument(
        "--backup-dir", type=_path, help="for the daily backups, best on another disk; it is remembered"
    )
    _add_data_dir(parser, folder)


def _add_data_dir(parser: argparse.ArgumentParser, folder: str) -> None:
    default = user_data_path("fruitlab", appauthor=False) / folder
    parser.add_argument(
        "--data-dir",
        type=_path,
        default=default,
        help="default: %(default)s",
    )


def _path(text: str) -> Path:
    return Path(text).expanduser().resolve()
