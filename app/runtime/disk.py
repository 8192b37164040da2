"""Whether the database lies in the data folder, where its disk can be watched."""

import os
from pathlib import Path

# `serve` gives its children the database's URL, and tells them by this that it is not an outside one.
DATA_DISK = "FRUITLAB_DATA_DISK"


def data_disk(data_dir: Path | None = None) -> Path | None:
    if told := os.environ.get(DATA_DISK):
        return Path(told)
    return None if os.environ.get("DATABASE_URL") else data_dir
