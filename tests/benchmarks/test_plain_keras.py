import json
import subprocess
import sys

import numpy as np

from tests.support.bundles import npz, series


def test_the_command_trains_each_job_and_reports_its_test_accuracy(tmp_path):
    arrays = series(rows=60)
    arrays["touch"][np.array(arrays["label"]) == "a"] += 3
    (bundle := tmp_path / "bundle.npz").write_bytes(npz(**arrays))
    job = {"model": "cnn", "seed": 1, "epochs": 3}
    command = [sys.executable, "-m", "benchmarks.plain_keras", bundle, json.dumps([job])]
    report = json.loads(subprocess.check_output(command))
    assert report["fits"] == [job | {"accuracy": 1.0, "seconds": report["seconds"]}]
