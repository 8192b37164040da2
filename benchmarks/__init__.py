"""One command for each figure in the manual: `uv run python -m benchmarks.NAME`."""
