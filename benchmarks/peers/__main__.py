"""Times each contender in turn, alone on the machine, and prints fruitlab's ratio to the best peer.

The peers' environments and their rows are made once, and kept in the temp folder.
"""

import argparse
import json
import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from app.runtime.cluster import Cluster
from benchmarks import large_lab
from benchmarks.conditions import print_conditions
from benchmarks.peers import floor, jobs
from benchmarks.peers.ours import Fruitlab
from tests.support.lab import ok
from tests.support.served import ServedLab

CACHE = Path(tempfile.gettempdir()) / "fruitlab-peers"
# By name: the requirements, and the Python that they need. SampleDB imports minisign without declaring it.
PEERS = {
    "Tiled": ("tiled[server,client]==0.2.23", "3.11"),
    "SampleDB": ("sampledb==0.33.1 py-minisign", "3.13"),
    "MLflow": ("mlflow==3.19.0", "3.11"),
}
# Nothing may leave the machine, or run in the background while a peer is timed.
_SETTINGS = {
    "NO_PROXY": jobs.HOST,
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "SAMPLEDB_MAIL_SERVER": "mail.invalid",
    "SAMPLEDB_MAIL_SUPPRESS_SEND": "true",
    "SAMPLEDB_MAIL_SENDER": "lab@example.org",
    "SAMPLEDB_CONTACT_EMAIL": "lab@example.org",
    "SAMPLEDB_BUILD_TRANSLATIONS": "false",
    "SAMPLEDB_ENABLE_BACKGROUND_TASKS": "false",
}


def python_of(name):
    requirements, version = PEERS[name]
    environment = CACHE / name.lower() / "env"
    if not environment.exists():
        subprocess.run(["uv", "venv", "--quiet", "--python", version, environment], check=True)
    subprocess.run(
        ["uv", "pip", "install", "--quiet", "--python", environment, *requirements.split()], check=True
    )
    return environment / ("Scripts" if os.name == "nt" else "bin") / "python"


def time_peer(name, database_url, rows, count):
    folder = CACHE / name.lower()
    argv = [python_of(name), "-m", f"benchmarks.peers.{name.lower()}_peer", folder]
    env = os.environ | _SETTINGS | {"PEER_POSTGRESQL": database_url}
    with tempfile.TemporaryDirectory() as scratch, (folder / "output.txt").open("wb") as log:
        done = subprocess.run([*argv, scratch, str(rows), str(count)], env=env, stdout=log, stderr=log)
        if done.returncode:
            raise SystemExit(f"{name} failed: see {log.name}.")
        return json.loads((Path(scratch) / "seconds.json").read_text())


def time_fruitlab(rows, count, *, is_small):
    """It writes, as the peers do, in a lab that holds `rows` fruit already."""
    with tempfile.TemporaryDirectory() as folder, ServedLab("serve", Path(folder), workers=0) as lab:
        lab.start().command("user", "add", "admin", "--role", "admin")
        ours = Fruitlab(lab, "admin")
        ours.begin("listed")
        ok(ours.api.post(f"{ours.url}/fruit/bulk", json=jobs.fruit(rows)))
        seconds = jobs.time_list(ours) | jobs.time_rounds(ours, count)
    if not is_small:
        with large_lab.large_lab() as lab:
            seconds |= jobs.time_list(Fruitlab(lab.start(), large_lab.ADMIN, large_lab.LARGE))
    return seconds


def print_table(seconds, rows, own_rows, count):
    titles = {
        "register": f"register {count}, one at a time",
        "store": f"store {count} trials, one at a time",
        "download": f"download those {count} (fruitlab: freeze too)",
        "stacked": "download them, stacked beforehand",
        "list": f"list {jobs.PAGE} of {rows:,} (fruitlab: {own_rows:,})",
    }
    print("| Job |", " | ".join(seconds), "| Best peer ÷ fruitlab | fruitlab ÷ floor |")
    print("|---" * (len(seconds) + 3) + "|")
    for job, title in titles.items():
        times = {name: own[job] for name, own in seconds.items() if job in own}
        best = min((times[name] for name in PEERS if name in times), default=None)
        cells = [_shown(times[name]) if name in times else "" for name in seconds]
        cells += [
            f"{best / times['fruitlab']:.1f}" if best else "",
            f"{times['fruitlab'] / times['floor']:.1f}",
        ]
        print(f"| {title} |", " | ".join(cells), "|")


def _shown(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--small", action="store_true", help="24 trials, and lists of 200 rows, to try it out"
    )
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    options = parser.parse_args()
    rows, own_rows, count = (200, 200, 24) if options.small else (5000, 1_000_000, 240)
    seconds = {"fruitlab": time_fruitlab(rows, count, is_small=options.small)}
    with ExitStack() as running:
        cluster = Cluster(CACHE / "database")
        cluster.start()
        running.callback(cluster.stop)
        with floor.serving(cluster.url, rows) as bare:
            seconds["floor"] = jobs.time_list(bare) | jobs.time_rounds(bare, count)
        seconds |= {name: time_peer(name, cluster.url, rows, count) for name in options.peers}
    print_table(seconds, rows, own_rows, count)
    print("Peers:", ", ".join(PEERS[name][0] for name in options.peers))
    print_conditions()


if __name__ == "__main__":
    main()
