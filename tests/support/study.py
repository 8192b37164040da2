"""A citrus study, taken to any step through the REST API."""

from uuid import uuid4

from devices.simulators.instant import record_grasp
from devices.station.messages import GraspSettings, Specimen
from tests.support.lab import ok, unique


class ScriptedStation:
    """Plays a station's side by hand, so that a test can stop at any point of a grasp."""

    def __init__(self, lab, admin, *, simulated=True):
        enrolled = ok(admin.api.post("/stations", json={"name": unique("rig")}))
        self.id, self.name, self.token = enrolled["id"], enrolled["name"], enrolled["token"]
        self.simulated = simulated
        self.api = lab.client("/api/v1/station", headers={"authorization": f"Bearer {self.token}"})

    def report(self, gripper="open"):
        return ok(self.api.post("/status", json={"simulated": self.simulated, "gripper": gripper}))

    def claim(self):
        return ok(self.api.post("/claim"))

    def upload(self, order, **changes):
        specimen = Specimen(**order["specimen"] or {"seed": 1})
        recording = record_grasp(specimen, GraspSettings(hold_s=1)).model_dump(mode="json")
        body = recording | {"simulated": self.simulated} | changes
        return self.api.put(f"/grasps/{order['id']}/trial", json=body)


class CitrusStudy:
    def __init__(self, lab, admin, **options):
        self.lab, self.admin, self.api, self.slug = lab, admin, admin.api, unique("study")
        self.url = f"/studies/{self.slug}"
        new = {"slug": self.slug, "name": "Mandarins", "protocol": "citrus-frost", "simulated": True}
        ok(self.api.post("/studies", json=new | options))
        self.station = ScriptedStation(lab, admin, simulated=(new | options)["simulated"])

    def post(self, what, **body):
        return self.api.post(f"{self.url}/{what}", json=body)

    def member(self, *roles, blind=False):
        person = self.lab.person(*roles)
        ok(self.post("members", name=person.name, blind=blind))
        return person

    def fruit(self, code):
        return ok(self.api.get(f"{self.url}/fruit/{code}"))

    def page_of(self, code):
        return f"/fruit/{self.fruit(code)['id']}"

    def register(self, *codes, group="control", **fields):
        ok(
            self.api.post(
                f"{self.url}/fruit/bulk", json=[{"code": code, "group": group, **fields} for code in codes]
            )
        )

    def move(self, *codes, step, hours_ago=0, **more):
        at = {"at": self.lab.clock.ago(hours=hours_ago)} if hours_ago else {}
        return self.post("moves", fruit=codes, step=step, **at, **more)

    def ready_to_grasp(self, *codes, group="control"):
        self.register(*codes, group=group)
        if group == "frost":
            ok(self.move(*codes, step="frost", hours_ago=37))
        ok(self.move(*codes, step="equilibration", hours_ago=25))
        for code in codes:
            fields = {"grasp_mass_g": 180, "fruit_temperature_c": 22}
            ok(self.post("records", fruit=code, step="weighing", fields=fields))

    def grasp_request(self, code, **more):
        self.station.report()
        issued_at = self.lab.clock().isoformat()
        return {"id": str(uuid4()), "issued_at": issued_at, "station": self.station.id, "fruit": code} | more

    def request_grasp(self, code, **more):
        return self.post("grasps", **self.grasp_request(code, **more))

    def grasp(self, code, **more):
        ok(self.request_grasp(code, **more))
        ok(self.station.upload(self.station.claim()["grasp"]))

    def cut(self, code, label="normal", **more):
        return self.post("records", fruit=code, step="cut", fields={"frost_damage": label}, **more)

    def finish(self, *codes, group="control"):
        self.ready_to_grasp(*codes, group=group)
        for code in codes:
            self.grasp(code)
            ok(self.cut(code, "damaged" if group == "frost" else "normal"))
