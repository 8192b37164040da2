"""The rig's delays as a real browser sees them, and four stations at once, while every worker trains."""

import argparse
import shutil
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.conditions import print_conditions
from tests.support.bundles import frozen, npz, series
from tests.support.faults import is_whole
from tests.support.lab import eventually, ok
from tests.support.rigs import grasping_study, signed_in_lab, station_process

HOLD_S = 1
# So many readings of a noisy film are found in only one place.
FINGERPRINT = 8
# What is drawn before a frame's callback is on the screen with that frame.
WATCH_THE_PAGE = """
window.seen = { frames: [] };
const onScreen = (note) => requestAnimationFrame(() => note(Date.now() / 1000));
addEventListener("click", () => (seen.click = Date.now() / 1000), true);
document.addEventListener("frame", ({ detail }) => {
  onScreen((at) => seen.frames.push([at, detail.traces.vibration?.channels[0] ?? []]));
});
new MutationObserver(() => {
  if (document.querySelector("#review a[href^='/trials/']")) onScreen((at) => (seen.stored ??= at));
  if (document.querySelector("#verdict")) onScreen((at) => (seen.verdict ??= at));
}).observe(document, { childList: true, subtree: true });
"""


def wall_s(monotonic_s):
    return monotonic_s + time.time() - time.monotonic()


def log_calls(owner, name):
    """Gives a list that gains the first argument and the result of each call."""
    calls, method = [], getattr(owner, name)

    def logged(first, *rest, **options):
        calls.append((first, result := method(first, *rest, **options)))
        return result

    setattr(owner, name, logged)
    return calls


class Console:
    def __init__(self, tab, station):
        self.tab, self.station, self.gripper = tab, station, station.simulation.gripper
        self.strokes = log_calls(station.simulation.hand, "move")
        self.film = log_calls(station.simulation.hand, "vibration")

    def open(self, study, code):
        self.station.until_ready()
        self.tab.goto(f"{study}/grasp?station={self.station.id}&fruit={code}")
        # An operator takes longer than this to place the fruit.
        time.sleep(0.5)

    def press(self, name):
        """Gives the time from the click until the gripper has the whole command."""
        before = len(self.gripper.motions)
        self.tab.get_by_role("button", name=name, exact=True).click()
        motion = eventually(lambda: self.gripper.motions[before:])[0]
        return wall_s(motion.monotonic_s) - self.tab.evaluate("seen.click")

    def time_grasp(self, study, code):
        self.open(study, code)
        self.strokes.clear()
        self.film.clear()
        first_byte_s = self.press("Grasp")
        eventually(lambda: len(self.strokes) == 2)
        seen = eventually(lambda: self.tab.evaluate("seen.stored && seen"))
        travel_s = sum(end_s - start_s for start_s, (end_s, _) in self.strokes)
        overhead_s = seen["stored"] - seen["click"] - travel_s - HOLD_S
        return first_byte_s, overhead_s, self._sample_ages_s(seen["frames"])

    def time_stop(self, study, code):
        self.open(study, code)
        self.press("Grasp")
        time.sleep(0.3)
        stop_s = self.press("Stop")
        self.station.command("release")
        eventually(lambda: self.gripper.motions[-1].kind == "open")
        return stop_s

    def _sample_ages_s(self, frames):
        """Of every film reading from the closing byte on, and not only the newest of each frame."""
        taken_s, counts = (np.concatenate(column) for column in zip(*self.film, strict=True))
        windows = np.lib.stride_tricks.sliding_window_view(counts, FINGERPRINT)
        ages_s, shown = [], []
        for shown_s, readings in (frame for frame in frames if frame[1]):
            shown += readings
            [start] = np.flatnonzero((windows == shown[-FINGERPRINT:]).all(axis=1))
            ours_s = taken_s[: start + FINGERPRINT][-len(readings) :]
            ages_s += list(shown_s - wall_s(ours_s[ours_s >= self.strokes[0][0]]))
        return ages_s


def open_console(playwright, served, pages, station):
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    context = browser.new_context(base_url=served.address)
    cookies = pages.client.cookies.items()
    context.add_cookies([{"name": name, "value": value, "url": served.address} for name, value in cookies])
    context.add_init_script(WATCH_THE_PAGE)
    return Console(context.new_page(), station)


def start_training(api):
    touch = np.random.default_rng(0).normal(size=(240, 200, 36)).astype(np.float32)
    dataset = frozen(api, npz(**series(240, touch=touch)))
    recipe = {"models": ["transformer"], "splits": 10, "max_epochs": 5000, "patience": 5000}
    run_id = ok(api.post("/runs", json=recipe | {"dataset": dataset["id"]}))["id"]

    def epochs():
        return sum(fit["epochs"] for fit in ok(api.get(f"/runs/{run_id}"))["fits"])

    eventually(lambda: time.sleep(1) or epochs(), within_s=300)
    return epochs


def time_console(served, pages, station, rounds):
    codes = [f"F{number}" for number in range(rounds + 1)]
    brief, endless = (grasping_study(station.api, codes, hold_s=hold, speed_mm_s=50) for hold in (HOLD_S, 60))
    with sync_playwright() as playwright:
        console = open_console(playwright, served, pages, station)
        # The first grasp of a server's life compiles its queries, and is shown by itself.
        first, *grasps = [console.time_grasp(brief, code) for code in codes]
        stops_s = [console.time_stop(endless, code) for code in codes[1:]]
    first_bytes_s, overheads_s, ages_s = zip(*grasps, strict=True)
    print(f"{'ms':28} {'n':>6} {'p50':>6} {'p95':>6} {'max':>6} {'target':>6}")
    for name, times_s, target_ms in (
        ("click to first gripper byte", first_bytes_s, 150),
        ("the same, on a new server", first[:1], ""),
        ("Stop to its byte", stops_s, 150),
        ("sample to screen", np.concatenate(ages_s), 150),
        ("overhead per grasp", overheads_s, 300),
    ):
        figures = (f"{ms:6.0f}" for ms in np.percentile(times_s, [50, 95, 100]) * 1000)
        print(f"{name:28} {len(times_s):6}", *figures, f"{target_ms:>6}", flush=True)


def count_frames(api, stations, rounds=3, hold_s=5):
    codes = [[f"F{number}-{station.id}" for station in stations] for number in range(rounds)]
    study = grasping_study(api, np.ravel(codes).tolist(), hold_s=hold_s, speed_mm_s=50)
    trials = []
    for row in codes:
        for station in stations:
            station.until_ready()
        requested = [
            (station, station.request(study, code)) for station, code in zip(stations, row, strict=True)
        ]
        time.sleep(hold_s)
        endings = [station.ending_of(grasp_id) for station, grasp_id in requested]
        trials += [ok(api.get(f"/trials/{ending['trial_id']}")) for ending in endings if ending["trial_id"]]
    frames = sum(
        len(trial["streams"][name]["values"]) for trial in trials for name in ("pressure", "vibration")
    )
    whole = sum(trial["good"] and is_whole(trial["streams"], hold_s) for trial in trials)
    print(
        f"{len(stations)} stations at once: {whole} of {rounds * len(stations)} trials whole and good, "
        f"{frames} frames, {sum(trial['details']['lost_frames'] for trial in trials)} lost"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--workers", type=int, default=2, help="0 measures without training")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        served, api, pages = stack.enter_context(signed_in_lab(folder, workers=options.workers))
        epochs = start_training(api) if options.workers else lambda: 0
        stations = [stack.enter_context(station_process(api, served.address, folder))]
        before = epochs()
        time_console(served, pages, stations[0], options.rounds)
        stations += [stack.enter_context(station_process(api, served.address, folder)) for _ in range(3)]
        count_frames(api, stations)
        print(f"Meanwhile, {options.workers} workers trained {epochs() - before} epochs.")
        print_conditions()


if __name__ == "__main__":
    main()
