"""A dataset in each of the formats that it downloads in."""

import os

# Read when Arrow is first imported. Its own allocator would hold on to 25 MB more.
os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
