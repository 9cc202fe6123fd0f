"""Compare the sources with what was loaded, and decide which files to add, replace or leave."""
