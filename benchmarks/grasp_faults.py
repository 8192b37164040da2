"""Grasps of which half meet a fault at a random moment. Exits with 1 if any breaks a rule."""

import argparse
import sys
from collections import Counter
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.conditions import print_conditions
from tests.support.faults import FAULTS, HOLD_S, OUTAGES, SERVER_OUTAGES, at_random_moments, run_campaign

OUTCOMES = ("good", "flagged", "failed", "cancelled", "unknown", "refused")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grasps", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    # An outage has more moments that matter than a broken cable has, so each comes four times as often.
    faults = list(islice(cycle([*FAULTS, *OUTAGES * 3]), options.grasps // 2))
    attempts = at_random_moments(faults, undisturbed=options.grasps - len(faults), seed=options.seed)
    with TemporaryDirectory() as folder:
        for number, attempt in enumerate(run_campaign(attempts, Path(folder)), 1):
            if attempt.breaches or number % 20 == 0:
                print(f"{number}/{len(attempts)}", attempt if attempt.breaches else "", flush=True)

    print(f"{'fault':22}", *(f"{name:>9}" for name in (*OUTCOMES, "breaches")))
    for fault in (None, *FAULTS):
        ours = [attempt for attempt in attempts if attempt.fault == fault]
        outcomes, breaches = Counter(one.outcome for one in ours), sum(len(one.breaches) for one in ours)
        print(f"{fault or 'none':22}", *(f"{outcomes[name] or '':>9}" for name in OUTCOMES), f"{breaches:9}")
    for title, kinds in (("undisturbed", [None]), ("with no server", SERVER_OUTAGES)):
        spans_s = [one.closed_for_s for one in attempts if one.fault in kinds and one.closed_for_s]
        print(f"Closing to opening byte, {title}: at most {max(spans_s, default=0):.2f} s (hold {HOLD_S} s)")
    stalled = Counter(attempt.outcome for attempt in attempts if attempt.stalled)
    print(
        f"Grasps in which a busy machine stalled the simulators, and which need not be good: {dict(stalled)}"
    )
    print_conditions()
    return any(attempt.breaches for attempt in attempts)


if __name__ == "__main__":
    sys.exit(main())
