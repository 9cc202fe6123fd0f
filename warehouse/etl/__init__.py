"""The load: sources are stored as text in `raw`, and the star is derived from those rows alone."""
