"""Clients write while the lab's processes are killed, and through an outage. Exits with 1 on a breach."""

import argparse
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.conditions import print_conditions
from tests.support.kills import LONGEST_REQUEST_S, run_kills


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"clients": 20, "kills": 50, "outage-s": 60, "fits": 20, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    with TemporaryDirectory() as folder:
        report = run_kills(Path(folder), **vars(parser.parse_args()))
    report.expect(report.longest_request_s < LONGEST_REQUEST_S, "a request hung")

    print(f"{'fault':20}{'times':>6}  seconds until every client wrote again: median, most")
    for fault, spans_s in sorted(report.returns_s.items()):
        print(f"{fault:20}{len(spans_s):6}{median(spans_s):7.1f}{max(spans_s):7.1f}")
    print(f"Requests: {dict(report.outcomes)}. The longest took {report.longest_request_s:.1f} s.")
    print(f"Fits: {dict(report.fits)}.", report.verified, sep="\n")
    print(f"Breaches: {len(report.breaches)}", *report.breaches[:20], sep="\n")
    print_conditions()
    return bool(report.breaches)


if __name__ == "__main__":
    sys.exit(main())
