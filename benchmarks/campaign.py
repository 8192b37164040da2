"""Times what a technician waits for, over HTTP against `fruitlab serve`. Takes the mandarin sheet's path."""

import io
import os
import statistics
import sys
import time
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.support.lab import ok, unique
from tests.support.served import ServedLab


def sheet_of(rows):
    rng = np.random.default_rng(rows)
    lines = (f"F{n:06},{rng.normal(185, 23):.1f},{rng.normal(73, 3):.1f},north" for n in range(rows))
    return "\n".join(["Code,Weight (g),Diameter (mm),Orchard", *lines]).encode()


def zip_bomb():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
        with archive.open("xl/worksheets/sheet1.xml", "w") as member:
            for _ in range(1024):
                member.write(bytes(2**20))
    return file.getvalue()


def campaign(api, pages, sheet, timed):
    url = new_study(api)
    timed("import the sheet", lambda: ok(api.post(f"{url}/fruit/import", files={"file": sheet})))
    timed("allocate", lambda: ok(api.post(f"{url}/allocations", json={})))
    codes = [fruit["code"] for fruit in ok(api.get(f"{url}/fruit?limit=10000"))["items"]]
    moved = timed("move all", lambda: ok(api.post(f"{url}/moves", json={"fruit": codes, "step": "storage"})))
    timed("undo that", lambda: ok(api.post(f"/actions/{moved['action']}/undo")))
    listed = pages.get(f"{url}/fruit?do=move")
    form = listed.typed("Move the fruit") | {"_panel": "move"}
    timed("move all, from the page", lambda: pages.client.post(f"{url}/moves", data=form).raise_for_status())
    timed("labels as PDF", lambda: api.get(f"{url}/print/labels").raise_for_status())
    for name in ("", "/fruit", "/summary", "/allocation", "/trail", "/export?format=xlsx"):
        timed(f"GET {name or '/ (board)'}", lambda name=name: pages.client.get(url + name).raise_for_status())


def new_study(api):
    slug = unique("study")
    ok(api.post("/studies", json={"slug": slug, "name": slug, "protocol": "citrus-frost"}))
    return f"/studies/{slug}"


def main(mandarins):
    with TemporaryDirectory() as folder, ServedLab("demo", Path(folder), workers=0) as lab:
        lab.start()
        api, pages = lab.api(lab.command("token", "create", "demo")), lab.visitor()
        pages.submit("/login", "Sign in", {"name": "demo", "password": lab.printed(r"Password: (\S+)")})
        seconds = {}

        def timer(size):
            def timed(job, do):
                started = time.perf_counter()
                result = do()
                seconds.setdefault(job, {}).setdefault(size, []).append(time.perf_counter() - started)
                return result

            return timed

        def upload(data, query=""):
            return api.post(f"{new_study(api)}/fruit/import{query}", files={"file": data})

        for rows, repeats in ((240, 5), (2400, 3)):
            for _ in range(repeats):
                campaign(api, pages, sheet_of(rows), timer(f"{rows} fruit"))
        once, data, bomb = timer("once"), mandarins.read_bytes(), zip_bomb()
        once("mandarins, as 13,915 fruit", lambda: ok(upload(data)))
        once("mandarins, as 41,745 fruit", lambda: ok(upload(data, "?code=position_id")))
        for name, refused in (("a 1 GiB zip bomb", bomb), ("a 200 MB file", bytes(200_000_000))):
            assert once(f"refuse {name}", lambda refused=refused: upload(refused)).is_client_error
        for job, sizes in seconds.items():
            print(
                f"{job:30}", *(f"{size}: {statistics.median(times):.3f} s " for size, times in sizes.items())
            )
        status = Path(f"/proc/{lab.children('web')[0].pid}/status").read_text()
        print(
            "web server's peak:",
            int(status.split("VmHWM:")[1].split()[0]) // 1000,
            "MB; load",
            os.getloadavg()[0],
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
