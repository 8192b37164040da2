"""A simulated lab of 1,000,000 fruit and 100,000 trials, made once and kept in the temp folder (7 GB).

A batch at each step is taken through the product, and copied in SQL with its events and actions.
"""

import shutil
import tempfile
from datetime import timedelta
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from filelock import FileLock
from sqlalchemy import text

from app.accounts import users
from app.accounts.schemas import NewUser
from app.chambers import service as chambers
from app.chambers.schemas import NewLog
from app.core.call import Actor, Call, Role
from app.datasets.freezing import freeze
from app.datasets.schemas import NewDataset
from app.demo import citrus
from app.fruit import ledger, registering, steps
from app.fruit.events import Kind
from app.fruit.ledger import Draft
from app.fruit.schemas import Numbering, Remark
from app.runtime.cluster import database_url
from app.runtime.schema import migrated, transaction
from app.stations import service as stations
from app.stations.schemas import NewStation
from app.studies import service as studies
from app.studies.schemas import NewStudy
from app.trials import storage
from app.trials.models import Trial
from devices.station.messages import BOARD_RATES_HZ
from ml.signals import Signal
from tests.support.served import ServedLab

ADMIN = "admin"
LARGE, SMALL = "large", citrus.SLUG
"""The slugs of the study of 940,000 fruit, whose first dataset has all its trials, and of one of 480."""
TRIALS = 100_000
_BATCH = 80
_SMALL_STUDIES = 250
_NUMBERED_AT_ONCE = 40_000
# By the last step that a batch has begun: how many hours ago its frost began.
_HOURS_AGO = {"cut": 114, "weighing": 39, "equilibration": 14, "frost": 2, "storage": -10, "registered": -20}
_UNFINISHED = ["weighing"] * 3 + ["equilibration"] * 2 + ["frost"] + ["storage"] * 8 + ["registered"] * 6
# A grasp of 6.7 s is 12.6 kB.
_GRASP_S = 6.7
_RATES_HZ = BOARD_RATES_HZ | {"position": 20.0}

_COPYING = """
CREATE TEMP TABLE lot AS
SELECT study_id, original, number, (:batches - number) * CAST(:apart AS interval) AS earlier,
    (SELECT max(id) FROM action) + 32 * place AS action_base,
    (SELECT max(id) FROM fruit) + :size * (place - 1) AS fruit_base
FROM unnest(CAST(:studies AS bigint[]), CAST(:originals AS text[]), CAST(:numbers AS int[]))
    WITH ORDINALITY AS given (study_id, original, number, place);

CREATE TEMP TABLE original AS
SELECT *, row_number() OVER (PARTITION BY batch ORDER BY id) AS place,
    row_number() OVER (PARTITION BY batch ORDER BY grasp_order) AS turn,
    dense_rank() OVER (PARTITION BY batch ORDER BY tray) AS tray_number,
    min(first_action) OVER (PARTITION BY batch) AS batch_action
FROM (
    SELECT id, batch, grasp_order, tray, (SELECT min(action_id) FROM event WHERE fruit_id = id) first_action
    FROM fruit WHERE study_id = :small
) AS found;

CREATE TEMP TABLE twin AS
SELECT fruit_base + place AS id, original.id AS original_id, study_id, earlier,
    action_base - batch_action AS action_shift,
    'M' || lpad(CAST(:size * number + place AS text), 7, '0') AS code, 'B' || number + 1 AS batch,
    'T' || 6 * number + tray_number AS tray, :size * number + turn AS grasp_order,
    :first_trial + :size * number + place - 1 AS trial_id
FROM lot JOIN original ON original.batch = lot.original ORDER BY 1;

INSERT INTO action (id, study_id, user_id, entered_at, summary, reason)
SELECT action_base + action.id - batch_action, lot.study_id, user_id, entered_at - earlier, summary, reason
FROM lot
JOIN (SELECT DISTINCT batch, batch_action, action_id FROM original JOIN event ON fruit_id = id) AS done
    ON done.batch = lot.original
JOIN action ON action.id = action_id ORDER BY 1;

INSERT INTO fruit (id, study_id, code, "group", batch, grasp_order, tray, slot, place, stage, inside,
    next_step, due_at, overdue_at, fields, attributes, hold_hours, readings, trials, deviations, version,
    lacks_captures)
SELECT twin.id, twin.study_id, twin.code, "group", twin.batch, twin.grasp_order, twin.tray, slot, place,
    stage, inside, next_step, due_at - earlier, overdue_at - earlier, fields, attributes, hold_hours,
    readings, jsonb_set(trials, '{0,id}', to_jsonb(trial_id), false), deviations, version,
    lacks_captures
FROM twin, LATERAL (SELECT * FROM fruit WHERE id = original_id OFFSET 0) AS fruit;

-- Checking the foreign keys of millions of copies would take longer than writing them.
SET session_replication_role = replica;

INSERT INTO event (fruit_id, seq, action_id, kind, step, at, protocol_version, explains, data)
SELECT id, seq, action_id + action_shift, kind, step, at - earlier, protocol_version, explains,
    CASE
        WHEN kind = 'registered' THEN data || jsonb_build_object('code', code)
        WHEN data ? 'grasp_order' THEN data || jsonb_build_object('batch', batch, 'grasp_order', grasp_order)
        WHEN data ? 'batch' THEN data || jsonb_build_object('batch', batch)
        WHEN data ? 'tray' THEN data || jsonb_build_object('tray', tray)
        WHEN kind = 'captured' THEN data || jsonb_build_object('trial', trial_id)
        ELSE data
    END
FROM twin, LATERAL (SELECT * FROM event WHERE fruit_id = original_id OFFSET 0) AS event;

RESET session_replication_role;

INSERT INTO grasp (id, study_id, station_id, fruit_id, user_id, step, position, settings, status,
    requested_at, deadline, claimed_at, trial_id, sorting)
SELECT gen_random_uuid(), twin.study_id, (SELECT id FROM station), twin.id, (SELECT id FROM account), 'grasp',
    1, details -> 'settings', 'stored', captured_at, captured_at, captured_at, trial.id, false
FROM twin JOIN trial ON trial.id = trial_id AND trial.study_id = twin.study_id;

SELECT setval('fruit_id_seq', (SELECT max(id) FROM fruit)), setval('action_id_seq', max(id)) FROM action;

DROP TABLE lot, original, twin
"""


def large_lab(*, workers=0):
    """Not yet started. Only one program at a time can serve it, and what one adds to it stays."""
    folder = Path(tempfile.gettempdir()) / "fruitlab-large-lab"
    lab, finished = ServedLab("serve", folder, workers=workers), folder / "finished"
    with FileLock(f"{folder}.lock"):
        if not finished.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        with database_url(lab.data_dir) as url:
            engine = migrated(url)
            if not finished.exists():
                _fill(url)
                with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
                    connection.execute(text("VACUUM ANALYZE"))
                finished.touch()
            engine.dispose()
    return lab


def _fill(url):
    with transaction(url) as work:
        user = users.create(work, NewUser(name=ADMIN, roles=[Role.ADMIN]))
        call = Call(work.db, work.now, Actor(user.id, user.name, frozenset(user.roles)))
        stations.enrol(call, NewStation(name=citrus.STATION))
        small, large = (_new_study(call, slug) for slug in (SMALL, LARGE))
        _take_through_the_product(call)
        first_trial = storage.save(call.db, large, _varied_trials(call))[0]
        finished = [(large, "cut", number) for number in range(TRIALS // _BATCH)]
        _copy(call, small, first_trial, finished, apart=timedelta(hours=12))
        freeze(call, LARGE, NewDataset(with_deviations=True))
        for slug in (SMALL, LARGE):
            chambers.import_log(call, slug, _frost_log(call), NewLog(step="frost"))
        others = [_new_study(call, f"small-{number}") for number in range(_SMALL_STUDIES)]
        lots = [(study, step, number) for study in others for number, step in enumerate(_UNFINISHED[4:7])]
        left = (1_000_000 - _NUMBERED_AT_ONCE) // _BATCH - len(finished) - len(lots)
        lots += [(large, step, n) for n, step in enumerate(islice(cycle(_UNFINISHED), left), len(finished))]
        _copy(call, small, first_trial, lots, apart=timedelta(seconds=8))
        registering.number_next(call, LARGE, Numbering(count=_NUMBERED_AT_ONCE))


def _new_study(call, slug):
    new = NewStudy(slug=slug, name=f"Simulated study {slug}", protocol="citrus-frost", simulated=True)
    return studies.create(call, new).row.id


def _take_through_the_product(call):
    rng = np.random.default_rng(0)
    for number, (step, hours_ago) in enumerate(_HOURS_AGO.items()):
        codes = [f"M{n + 1:07}" for n in range(number * _BATCH, (number + 1) * _BATCH)]
        batch = citrus._Batch(call, rng, step, codes, call.now() - timedelta(hours=hours_ago))
        batch.run_to(step)
        study, fruit = batch.locked(hours_ago)
        flag = Draft(Kind.FLAGGED, data={"key": "dropped", "message": "was dropped"})
        ledger.append(study, {one: [flag] for one in fruit[:2]}, summary="Flagged 2 fruit", reason="A slip")
        if step != "cut":
            steps.withdraw(call, SMALL, Remark(fruit=codes[-1:], reason="Mouldy"))
            continue
        labels = {one: {"frost_damage": one.fields["frost_damage"]} for one in fruit[::10]}
        drafts = {
            one: [Draft(Kind.READ_AGAIN, "cut", {"fields": label, "by": "second reader", "blind": True})]
            for one, label in labels.items()
        }
        ledger.append(study, drafts, summary=f"Read {len(drafts)} fruit again")


def _frost_log(call):
    """Of the last finished batch."""
    start = call.now() - timedelta(hours=_HOURS_AGO["cut"])
    lines = (f"{start + timedelta(minutes=minute):%Y-%m-%d %H:%M},-5" for minute in range(720))
    return chambers.Original("frost.csv", "\n".join(["Time,Temperature (°C)", *lines]).encode())


def _varied_trials(call):
    """Each is the grasp of the fruit that its own copies, at fixed rates and with noise of its own."""
    rng = np.random.default_rng(1)
    linked = text("SELECT CAST(trials #>> '{0,id}' AS bigint) FROM fruit WHERE batch = 'cut' ORDER BY id")
    rows = [call.db.get(Trial, one) for one in call.db.scalars(linked).all()]
    grasps = [
        {name: _resampled(signal, _RATES_HZ[name]) for name, signal in signals.items()}
        for signals in storage.signals_of(call.db, rows)
    ]
    start = call.now() - timedelta(days=5)
    for number, (row, grasp) in enumerate(islice(cycle(zip(rows, grasps, strict=True)), TRIALS)):
        signals = {
            name: Signal(values + rng.integers(2, size=values.shape, dtype=np.int16), _RATES_HZ[name])
            for name, values in grasp.items()
        }
        yield storage.NewTrial(signals, start + timedelta(seconds=number), row.details)


def _resampled(signal, rate_hz):
    steps = np.searchsorted(signal.times(), np.arange(round(_GRASP_S * rate_hz)) / rate_hz)
    return signal.values.take(steps, axis=0, mode="clip")


def _copy(call, small, first_trial, lots, *, apart):
    """A lot is a study, the batch that is copied into it, and the copy's number there."""
    given = dict(zip(("studies", "originals", "numbers"), map(list, zip(*lots, strict=True)), strict=True))
    given |= {"small": small, "first_trial": first_trial, "size": _BATCH, "batches": max(given["numbers"])}
    call.db.flush()
    for statement in _COPYING.split(";"):
        call.db.execute(text(statement), given | {"apart": apart})
    call.db.execute(text("ANALYZE fruit, event, trial"))


if __name__ == "__main__":
    print(large_lab().data_dir)
