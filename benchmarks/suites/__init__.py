"""Each module has `run(size)`, and is named for what it times."""
