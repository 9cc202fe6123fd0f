"""Sales lines from a cube, a table, a file or lists, in the one form that the basket miners read."""
