"""The memory of station code over many grasps, with the shortest hold and the fastest stroke.

To keep this to minutes, four stations share the measured process, so that whatever a grasp leaves behind
adds up four times as fast. Their simulators and a stand-in for the server run outside it.
"""

import argparse
import multiprocessing
import threading
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.conditions import print_conditions
from devices.simulators.rig import simulated_rig
from devices.station import sensors
from devices.station.rig import Rig
from devices.station.station import running_station

STATIONS = 4


def run_stations(rigs, folder):
    # The usual ring of samples takes three minutes to fill, which would hide a leak behind its growth.
    sensors.KEPT_SAMPLES = 2000
    with ExitStack() as stack:
        for number, (rig, server) in enumerate(rigs):
            crashed = stack.enter_context(running_station(rig, server, "secret", folder / str(number)))
        crashed.wait()


def main():
    # Imported here, so that the measured process does not load pytest.
    from tests.devices.station.conftest import Server

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grasps", type=int, default=1000)
    grasps, good = parser.parse_args().grasps, 0
    with ExitStack() as stack:
        folder, rigs = Path(stack.enter_context(TemporaryDirectory())), []
        servers = [stack.enter_context(Server()) for _ in range(STATIONS)]
        for server in servers:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            wired = stack.enter_context(simulated_rig()).rig
            rigs.append((Rig(wired.gripper, wired.board, is_simulated=True), server.url))
        child = multiprocessing.get_context("spawn").Process(target=run_stations, args=(rigs, folder))
        child.start()
        stack.callback(child.kill)
        process = psutil.Process(child.pid)
        for server in servers:
            server.until_ready()
        print("grasps   good  resident MB  threads")
        for done in range(STATIONS, grasps + 1, STATIONS):
            for server, grasp in [(server, server.order()) for server in servers]:
                good += not server.until_trial(grasp).flags
                server.trials.clear()
                server.live.clear()
            if done == STATIONS or done % 100 == 0:
                resident_mb = process.memory_info().rss / 1e6
                print(f"{done:6} {good:6} {resident_mb:12.1f} {process.num_threads():8}", flush=True)
    print_conditions()


if __name__ == "__main__":
    main()
