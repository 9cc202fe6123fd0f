"""Time cubemine beside its peers: `uv run python -m benchmarks [SUITE ...]`."""
