"""What a bundle may hold. docs/bundle.md states the same figures."""

MIB = 1 << 20

MAX_BYTES = 4096 * MIB
# Sensor data deflates 2 to 20 times, and a run of zeros 1,000 times. Padded text is nearly all
# zeros, so the ratio counts only what comes on top of an allowance.
MAX_EXPANSION = 200
EXPANSION_ALLOWANCE_BYTES = 64 * MIB

MAX_ROWS = 200_000
MAX_ROW_BYTES = 64 * MIB
MAX_STREAMS = 32
MAX_FIELDS = 256

# The per-row columns are held in memory, where no value takes less than a Python float in a list.
MAX_TABLE_BYTES = 256 * MIB
MIN_CELL_BYTES = 32

MAX_NAME_CHARS = 64
MAX_CODE_CHARS = 64
MAX_LABEL_CHARS = 200
MAX_TEXT_CHARS = 10_000
MAX_META_CHARS = 8_000_000
MAX_META_DEPTH = 32
