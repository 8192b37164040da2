"""What an installation holds. `python -m benchmarks.installing` installs and uses it for real."""

import re
import subprocess
import sys
import tomllib
from functools import cache
from importlib.metadata import packages_distributions, requires
from pathlib import Path
from zipfile import ZipFile

from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

CHECKOUT = Path(__file__).parents[1]
PACKAGES = ("app", "devices", "migrations", "ml", "templates")
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
owners_of_modules = cache(packages_distributions)


def product_files():
    paths = (path for package in PACKAGES for path in (CHECKOUT / package).rglob("*"))
    return [path for path in paths if path.is_file() and "__pycache__" not in path.parts]


def found(pattern):
    sources = (path.read_text("utf-8") for path in product_files() if path.suffix == ".py")
    return {match for source in sources for match in re.findall(pattern, source, re.MULTILINE)}


def imported():
    # Ruff keeps each import on a line of its own.
    return found(r"^ *(?:import |from (?=[\w.]+ import ))(\w+)")


def beyond(requirements):
    """The top-level modules that are installed here, but would not be with only those requirements."""
    brought, waiting = {"fruitlab"}, [Requirement(line) for line in requirements]
    while waiting:
        one = waiting.pop()
        brought.add(canonicalize_name(one.name))
        for needed in map(Requirement, requires(one.name) or ()):
            applies = not needed.marker or any(
                needed.marker.evaluate({"extra": e}) for e in ("", *one.extras)
            )
            if applies and canonicalize_name(needed.name) not in brought:
                waiting.append(needed)
    owners = owners_of_modules()
    return {name for name in owners if not brought & set(map(canonicalize_name, owners[name]))}


def test_the_wheel_holds_every_file_of_the_product_and_no_other(tmp_path):
    [wheel] = WheelBuilder(str(CHECKOUT)).build(directory=str(tmp_path), versions=["standard"])
    held = {name for name in ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert held == {path.relative_to(CHECKOUT).as_posix() for path in product_files()}


def test_the_lab_imports_nothing_that_only_developers_install():
    absent = beyond([*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["lab"]])
    assert "pytest" in absent
    assert imported() & {*absent, "tests", "benchmarks"} == set()


def test_a_station_imports_nothing_of_the_extra():
    absent = beyond(PROJECT["dependencies"])
    assert absent > {"tensorflow", "fastapi"}
    script = f"""
import importlib, pkgutil, sys
sys.modules.update(dict.fromkeys({absent!r}))
import app.cli, devices
for module in pkgutil.walk_packages(devices.__path__, "devices."):
    # The lab reads instruments' files. A station imports the simulators that it needs by itself.
    if not module.name.startswith(("devices.instruments", "devices.simulators")):
        importlib.import_module(module.name)
app.cli.main(["station", "--help"])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.startswith("usage: fruitlab station"), done.stderr


def test_nothing_in_the_product_can_unpickle():
    assert imported() & {"pickle", "_pickle", "cloudpickle", "dill", "joblib", "marshal", "shelve"} == set()
    # NumPy's readers refuse a pickle unless they are told otherwise.
    assert found(r"allow_pickle=(\w+)") == {"False"}
    assert found(r"\b(read_pickle|models\.load_model|saving\.load_model|torch\.load)\(") == set()
