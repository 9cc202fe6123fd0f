"""Sources: every kind of input becomes parts, each a stream of Arrow batches of text."""
