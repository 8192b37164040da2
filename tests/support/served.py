"""The `fruitlab` command as a real process, used as a person at a terminal would use it."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import httpx
import psutil

from tests.support.lab import eventually, ok
from tests.support.visitor import Visitor

FRUITLAB = [sys.executable, "-c", "import sys; from app.cli import main; sys.exit(main())"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def environment(**added):
    return {name: value for name, value in os.environ.items() if name != "DATABASE_URL"} | added


def fruitlab(*words, **env):
    argv = [*FRUITLAB, *map(str, words)]
    return subprocess.run(argv, env=environment(**env), capture_output=True, text=True, timeout=120)


def finished_run(api, run_id, *, within_s=300):
    def ended():
        run = ok(api.get(f"/runs/{run_id}"))
        return run if run["status"] not in ("queued", "running") else None

    return eventually(ended, within_s=within_s)


class ServedLab:
    """`fruitlab serve` or `fruitlab demo`. Within `with`, it can be stopped and started again."""

    def __init__(self, command, folder, *, workers):
        self.data_dir, self.log, self.port = folder / "my lab", folder / "output.txt", free_port()
        self.address = f"http://127.0.0.1:{self.port}"
        self.argv = [*FRUITLAB, command, "--data-dir", self.data_dir, f"--port={self.port}"]
        self.argv.append(f"--workers={workers}")
        self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process:
            self.interrupt()

    def start(self):
        if self.process is None:
            with self.log.open("wb") as log:
                self.process = psutil.Popen(self.argv, env=environment(), stdout=log, stderr=log)
            eventually(lambda: "Ctrl-C" in self.output or self.process.poll() is not None, within_s=180)
        assert self.process.poll() is None, self.output
        return self

    def interrupt(self):
        """Presses Ctrl-C. Gives the exit status, and every process that the lab had."""
        process, self.process = self.process, None
        family = process.children(recursive=True)
        process.send_signal(signal.SIGINT)
        return process.wait(60), family

    @property
    def output(self):
        return self.log.read_text("utf-8")

    @property
    def errors(self):
        """From the logs, since the terminal shows no tracebacks."""
        lines = (line for log in self.data_dir.glob("logs/*.jsonl") for line in log.read_text().splitlines())
        return [line for line in lines if '"level": "error"' in line or '"level": "critical"' in line]

    def printed(self, pattern):
        found = re.search(pattern, self.output)
        assert found, self.output
        return found[1]

    def children(self, subcommand):
        found = []
        for child in self.process.children():
            with suppress(psutil.NoSuchProcess):
                found += [child] if subcommand in child.cmdline() else []
        return found

    def command(self, *words):
        done = fruitlab(*words, "--data-dir", self.data_dir)
        assert done.returncode == 0, done.stderr
        return done.stdout.removesuffix("\n")

    def api(self, token):
        headers = {"authorization": f"Bearer {token}"}
        return httpx.Client(base_url=f"{self.address}/api/v1", headers=headers, timeout=120, trust_env=False)

    def visitor(self):
        return Visitor(
            httpx.Client(base_url=self.address, follow_redirects=True, timeout=60, trust_env=False)
        )
