"""What the web server's routes share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Engine
from sqlalchemy.orm import Session
from starlette.requests import HTTPConnection

from app.core.call import Clock, Work
from app.live.hub import Hub


@dataclass(frozen=True)
class Lab:
    engine: Engine
    hub: Hub
    clock: Clock

    def session(self) -> Session:
        """It takes a connection only at its first query."""
        return Session(self.engine, expire_on_commit=False)

    @contextmanager
    def transaction(self) -> Iterator[Work]:
        with self.session() as db, db.begin():
            yield Work(db, self.clock)

    @contextmanager
    def glance(self) -> Iterator[Work]:
        """For statements that each stand alone. It saves the round trips of BEGIN and COMMIT."""
        with self.engine.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            with Session(connection) as db:
                yield Work(db, self.clock)


def lab_of(connection: HTTPConnection) -> Lab:
    lab: Lab = connection.app.state.lab
    return lab
