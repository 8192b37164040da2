from datetime import timedelta

import pytest

from tests.support.jobs import take_jobs, work_off
from tests.support.lab import ok
from tests.support.stocked import stock, stock_files


@pytest.fixture(scope="session")
def stocked(shared_lab):
    """A citrus study with a model in service, a tomato study with files, and values for paths."""
    shared_lab.clock.offset = timedelta()
    take_jobs(shared_lab)
    admin = shared_lab.person("admin")
    study, existing = stock(shared_lab, admin, trained=True)
    ok(admin.api.put(f"{study.url}/model", json={"run": existing["run_id"], "model": "auto"}))
    study.finish("M012")
    work_off(shared_lab)
    [grasp] = ok(admin.api.get(f"{study.url}/grasps?fruit=M012"))["items"]
    tomatoes, of_files = stock_files(study)
    link = ok(admin.api.post(f"/users/{existing['user_id']}/link"))["link"]
    more = {"trial_id": grasp["trial_id"], "number": 0, "secret": link.rpartition("/")[2]}
    return study, tomatoes, existing | of_files | more
