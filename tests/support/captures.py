"""Tomato and pineapple studies, ready for their files."""

from tests.support.lab import ok, unique


class FileStudy:
    def __init__(self, lab, admin, protocol, codes, *, simulated=True):
        self.lab, self.admin, self.api, self.slug = lab, admin, admin.api, unique("study")
        self.url = f"/studies/{self.slug}"
        new = {"slug": self.slug, "name": "Files", "protocol": protocol, "simulated": simulated}
        ok(self.api.post("/studies", json=new | {"time_zone": "UTC"}))
        is_tomato = protocol == "tomato-maturity"
        fruit = [{"code": code} | ({} if is_tomato else {"group": "5C"}) for code in codes]
        ok(self.api.post(f"{self.url}/fruit/bulk", json=fruit))
        hold = "acclimation" if is_tomato else "storage_5"
        for direction, hours in (("in", 30), ("out", 10)):
            ok(self.post("moves", fruit=codes, step=hold, direction=direction, at=lab.clock.ago(hours=hours)))
        conditions = {"out_of_storage_min": 5, "room_temperature_c": 21, "emissivity": 0.95}
        for code in () if is_tomato else codes:
            ok(
                self.post(
                    "records", fruit=code, step="conditions", fields=conditions, at=lab.clock.ago(hours=9)
                )
            )

    def post(self, what, **body):
        return self.api.post(f"{self.url}/{what}", json=body)

    def send(self, files, **form):
        """Takes bytes by name, and gives outcomes by name."""
        parts = [("files", named) for named in files.items()]
        return {one["name"]: one for one in ok(self.api.post(f"{self.url}/captures", files=parts, data=form))}

    def fruit(self, code):
        return ok(self.api.get(f"{self.url}/fruit/{code}"))

    def trial(self, outcome):
        return ok(self.api.get(f"/trials/{outcome['trial']}"))
