"""`fruitlab serve`, through its REST API with httpx, in a citrus study with all its guards."""

from datetime import UTC, datetime, timedelta

from benchmarks.peers import jobs
from tests.support.lab import ok


class Fruitlab(jobs.Contender):
    def __init__(self, lab, user, slug=None):
        self.api, self.url = lab.api(lab.command("token", "create", user)), f"/studies/{slug}"

    def begin(self, name):
        new = {"slug": name, "name": name, "protocol": "citrus-frost", "simulated": True}
        self.url = f"/studies/{ok(self.api.post('/studies', json=new))['slug']}"

    def register(self, fruit):
        return self._post("fruit", **fruit)["code"]

    def before_storing(self, codes):
        self._post("assignments", fruit=codes, group="control")
        yesterday = datetime.now(UTC) - timedelta(hours=25)
        self._post("moves", fruit=codes, step="equilibration", at=yesterday.isoformat())
        self._record(codes, "weighing", grasp_mass_g=180, fruit_temperature_c=22)

    def store(self, code, values):
        file = jobs.npz(fruit=[code], pressure=values[None], pressure_rate_hz=jobs.RATE_HZ)
        assert ok(self.api.post(f"{self.url}/trials/import", files={"file": file}))["stored"] == 1

    def before_downloading(self, codes, stack):
        self._record(codes, "cut", frost_damage="normal")

    def download(self, codes):
        """Freezing is what stacks them, so it counts here."""
        self.dataset = self._post("datasets")["id"]
        return self.download_stacked()

    def download_stacked(self):
        reply = jobs.checked(self.api.get(f"/datasets/{self.dataset}/download?format=npz"))
        return jobs.arrays_in(reply.content)["pressure"]

    def list_page(self):
        return ok(self.api.get(f"{self.url}/fruit?limit={jobs.PAGE}"))["items"]

    def _record(self, codes, step, **fields):
        for code in codes:
            self._post("records", fruit=code, step=step, fields=fields)

    def _post(self, what, **body):
        return ok(self.api.post(f"{self.url}/{what}", json=body))
