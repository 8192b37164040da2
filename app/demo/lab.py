"""What `fruitlab demo` adds to a lab: a login, a seeded study and a simulated station."""

import json
import secrets
from pathlib import Path

from sqlalchemy import exists, select

from app.accounts import passwords, users
from app.accounts.models import User
from app.accounts.schemas import NewUser
from app.core.call import Actor, Call, Role, Work
from app.demo import citrus, pineapple, tomato
from app.runtime.errors import StartupError
from app.runtime.serving import Opening, Options
from app.runtime.supervisor import Child
from app.stations import service as stations
from app.stations.schemas import NewStation
from app.studies.models import Study

NAME = "demo"
_STUDIES = {"citrus-frost": citrus, "tomato-maturity": tomato, "pineapple-thermal": pineapple}


def demo_lab(work: Work, options: Options, *, protocol: str) -> Opening:
    """The protocol's study is added to those that the demo already has."""
    is_empty = not work.db.scalar(select(exists().select_from(User)))
    slugs = [study.SLUG for study in _STUDIES.values()]
    is_seeded = work.db.scalar(select(exists().where(Study.slug.in_(slugs), Study.simulated)))
    user = users.find(work, NAME)
    if not (is_empty or (is_seeded and user)):
        raise StartupError(
            "This is a real lab, and the demo would add an admin to it. "
            "Give the demo another --data-dir, and unset DATABASE_URL."
        )
    user = user or users.create(work, NewUser(name=NAME, roles=list(Role)))
    call = Call(work.db, work.now, Actor(user.id, user.name, frozenset(Role)))
    if not work.db.scalar(select(exists().where(Study.slug == _STUDIES[protocol].SLUG))):
        _STUDIES[protocol].seed(call)
    token = stations.enrol(call, NewStation(name=citrus.STATION)).token
    config = options.data_dir / "station.toml"
    _write_private(
        config, f"server = {json.dumps(options.address)}\ntoken = {json.dumps(token)}\nsimulated = true\n"
    )
    password = _password_of(user, options.data_dir / "demo-password")
    lines = [f"  Name:     {NAME}", f"  Password: {password}", "Its fruit and its station are simulated."]
    return Opening(lines, [Child("The simulated station", ["station", "--config", str(config)])])


def _password_of(user: User, file: Path) -> str:
    """It is kept, so that each start prints the same login."""
    password = file.read_text("utf-8") if file.exists() else ""
    if not passwords.has_password(user, password):
        password = secrets.token_hex(8)
        passwords.set_password(user, password)
        _write_private(file, password)
    return password


def _write_private(file: Path, text: str) -> None:
    file.touch(mode=0o600)
    file.write_text(text, "utf-8")
