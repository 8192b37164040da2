import shutil
from datetime import timedelta

import pytest

from app.runtime.cluster import Cluster
from app.runtime.schema import migrated
from tests.support.jobs import take_jobs
from tests.support.lab import running_lab
from tests.support.study import CitrusStudy


@pytest.fixture(scope="session")
def database_url(tmp_path_factory):
    """Built by the migrations, and shared by all tests, each of which makes a study of its own."""
    cluster = Cluster(tmp_path_factory.mktemp("lab"))
    cluster.start()
    try:
        migrated(cluster.url).dispose()
        yield cluster.url
    finally:
        cluster.stop()


@pytest.fixture(scope="session")
def shared_lab(database_url):
    with running_lab(database_url) as lab:
        yield lab


@pytest.fixture
def lab(shared_lab):
    shared_lab.clock.offset = timedelta()
    take_jobs(shared_lab)
    return shared_lab


@pytest.fixture
def admin(lab):
    return lab.person("admin")


@pytest.fixture
def study(lab, admin):
    return CitrusStudy(lab, admin)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def open_tab(browser):
    """Opens a tab, signed in as a person if one is given. A script error or a blocked load fails the test."""
    contexts, complaints = [], []

    def note(message):
        # Chromium logs each 4xx, which is how a refused form is answered.
        if message.type == "error" and "status of 4" not in message.text:
            complaints.append(message.text)

    def open_one(address, person=None, **options):
        contexts.append(context := browser.new_context(base_url=address, **options))
        for name, value in person.pages.client.cookies.items() if person else ():
            context.add_cookies([{"name": name, "value": value, "url": address}])
        context.on("console", note)
        context.on("weberror", lambda error: complaints.append(str(error.error)))
        return context.new_page()

    yield open_one
    for context in contexts:
        context.close()
    assert complaints == []
