"""fruitlab beside Tiled, SampleDB, MLflow and a bare endpoint: `uv run python -m benchmarks.peers`."""
