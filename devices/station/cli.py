"""`fruitlab station`: the only place where a station may meet the simulators."""

import argparse
import gc
import logging
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from devices.port import DeviceError
from devices.simulators.balance import simulated_balance
from devices.simulators.rig import simulated_rig
from devices.station.config import StationConfig, load_config
from devices.station.errors import StationError
from devices.station.inspection import describe_ports, inspect
from devices.station.release import release
from devices.station.rig import Rig
from devices.station.station import running_station

# On Windows, Ctrl-C does not interrupt a wait; it is only noticed afterwards.
_WAKE_S = 0.2
_END_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def main(argv: list[str], keep_log_in: Callable[[Path], None] = lambda state_dir: None) -> int:
    parser = argparse.ArgumentParser(
        prog="fruitlab station", description="Runs the devices and watches the folders of one bench."
    )
    parser.add_argument(
        "action",
        nargs="?",
        choices=["check", "release"],
        help="check: list the ports and test each device, moving nothing; release: open the gripper",
    )
    parser.add_argument("--config", type=Path, default=Path("station.toml"), metavar="FILE")
    arguments = parser.parse_args(argv)
    logging.basicConfig(format="%(asctime)s station: %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("devices").setLevel(logging.INFO)
    usual_handlers = {number: signal.signal(number, signal.default_int_handler) for number in _END_SIGNALS}
    try:
        if arguments.action == "check":
            print(*describe_ports(), sep="\n", flush=True)
        config = load_config(arguments.config)
        with _devices(config) as (rig, config):
            if arguments.action == "check":
                return _check(rig, config)
            if arguments.action == "release":
                if not rig:
                    raise StationError("This station has no gripper.")
                release(rig, config.state_dir)
                print("The gripper is open.")
            else:
                keep_log_in(config.state_dir)
                _run(rig, config)
    except KeyboardInterrupt:
        return 130 if arguments.action else 0
    except (StationError, DeviceError, OSError) as error:
        print(f"fruitlab station: {error}", file=sys.stderr)
        return 1
    finally:
        for number, handler in usual_handlers.items():
            signal.signal(number, handler)
    return 0


def _check(rig: Rig | None, config: StationConfig) -> int:
    has_problem = False
    for finding in inspect(config, rig):
        print(finding, flush=True)
        has_problem |= finding.is_problem
    return int(has_problem)


def _run(rig: Rig | None, config: StationConfig) -> None:
    # A collection halts every thread, so it is spared the objects of the imported modules.
    gc.freeze()
    with running_station(
        rig,
        str(config.server),
        config.token,
        config.state_dir,
        balance=config.balance,
        folders=config.folders,
        simulated=config.simulated,
    ) as crashed:
        try:
            while not crashed.wait(_WAKE_S):
                pass
        finally:
            # The gripper may still have to open, and a second signal must not cut that short.
            for number in _END_SIGNALS:
                signal.signal(number, signal.SIG_IGN)
    raise StationError("It ended because of the error above.")


@contextmanager
def _devices(config: StationConfig) -> Iterator[tuple[Rig | None, StationConfig]]:
    if config.runs_simulators:
        with simulated_rig() as simulation, simulated_balance("mt-sics") as balance:
            yield simulation.rig, config.model_copy(update={"balance": balance.config})
    else:
        yield config.rig, config
