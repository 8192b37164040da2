"""How a supervised child starts: `python -m app.runtime.child ARGV...` runs `fruitlab ARGV...`.

Its standard input is a pipe from the supervisor, on which nothing is ever written. The pipe closes when
the supervisor wants the child to stop, and also when the supervisor dies, on every system.
"""

import os
import signal
import sys
import threading
import time

GRACE_S = 4.0


def end_with_supervisor() -> None:
    lifeline = os.dup(0)
    # Nothing else may touch the pipe: on Windows, that blocks for as long as the read below does.
    with open(os.devnull) as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
    threading.Thread(target=_end_at_eof, args=(lifeline,), name="lifeline", daemon=True).start()


def _end_at_eof(lifeline: int) -> None:
    os.read(lifeline, 1)
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGTERM)
        time.sleep(GRACE_S)
        os._exit(1)
    else:
        # The child leads a process group, which holds whatever it has started in turn.
        os.killpg(os.getpid(), signal.SIGTERM)
        time.sleep(GRACE_S)
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    end_with_supervisor()
    from app.cli import main

    sys.exit(main(sys.argv[1:]))
