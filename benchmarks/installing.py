"""Installs the last commit as users would, away from the checkout, and uses each installation.

    python -m benchmarks.installing

It resolves afresh, so it needs the package index, and about 5 GB in the temporary folder.
"""

import json
import os
import subprocess
import sys
import time
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.lab import eventually, ok
from tests.support.served import FRUITLAB, ServedLab, finished_run

CHECKOUT = Path(__file__).resolve().parents[1]
STUDY = "/studies/citrus-demo"


def run(*words):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def install(folder, *requirement):
    run("uv", "venv", "--quiet", "--python", sys.executable, folder)
    run("uv", "pip", "install", "--quiet", "--python", folder, *requirement)
    return folder / "bin" / "fruitlab"


def demo_to_a_heatmap(fruitlab, station, folder):
    with ServedLab("demo", folder, workers=1) as demo:
        demo.argv[: len(FRUITLAB)] = [fruitlab]
        api = demo.start().api(run(fruitlab, "token", "create", "demo", "--data-dir", demo.data_dir))
        api.post("/runs/1/cancel")
        station_comes_up(station, demo, api, folder)
        dataset = ok(api.post(f"{STUDY}/datasets", json={}))
        recipe = {"dataset": dataset["id"], "models": ["transformer"], "splits": 1, "max_epochs": 2}
        trained = finished_run(api, ok(api.post("/runs", json=recipe))["id"], within_s=900)
        assert trained["status"] == "done", trained
        visitor = demo.visitor()
        visitor.submit("/login", "Sign in", {"name": "demo", "password": demo.printed(r"Password: (\S+)")})
        heatmap = f"/runs/{trained['id']}/rows/0"
        eventually(lambda: visitor.get(heatmap).html.select("[aria-label$=attribution] image"), within_s=120)
        assert not demo.errors, demo.errors


def station_comes_up(fruitlab, demo, api, folder):
    enrolled, config = ok(api.post("/stations", json={"name": "bench"})), folder / "station.toml"
    config.write_text(
        f"server = {json.dumps(demo.address)}\ntoken = {json.dumps(enrolled['token'])}\nsimulated = true\n"
    )

    def is_ready():
        [bench] = [one for one in ok(api.get("/stations")) if one["name"] == "bench"]
        return bench["online"] and not bench["problem"]

    with subprocess.Popen([fruitlab, "station", "--config", config]) as process:
        try:
            eventually(is_ready, within_s=60)
        finally:
            process.terminate()


def main():
    with TemporaryDirectory() as name:
        os.chdir(top := Path(name))
        top.chmod(0o755)  # Run as root, PostgreSQL is another user's.
        run("git", "clone", "--quiet", CHECKOUT, "clone")
        run("uv", "build", "--quiet", "--out-dir", "dist", "clone")
        [wheel] = top.glob("dist/*.whl")
        station = install(top / "station", wheel)
        names = {one.name for one in distributions(path=map(str, top.glob("station/lib/*/site-packages")))}
        assert "numpy" in names and not names & {"tensorflow", "fastapi"}, names
        print(f"A station installs {len(names)} packages, without TensorFlow.", flush=True)
        for source, requirement in {
            "wheel": [f"{wheel}[lab]"],
            "git": [f"fruitlab[lab] @ git+{(top / 'clone').as_uri()}"],
        }.items():
            started_s = time.monotonic()
            demo_to_a_heatmap(install(top / source, *requirement), station, top / source)
            print(f"From {source} to a heatmap: {time.monotonic() - started_s:.0f} s.", flush=True)


if __name__ == "__main__":
    main()
