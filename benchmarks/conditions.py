import time

import psutil

_BEGAN_S = time.monotonic()


def print_conditions():
    loads = " ".join(f"{load:.1f}" for load in psutil.getloadavg())
    print(f"Took {time.monotonic() - _BEGAN_S:.0f} s. Load average {loads} on {psutil.cpu_count()} cores.")
