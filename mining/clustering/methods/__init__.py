"""The clustering methods. `search` runs the chosen one."""
