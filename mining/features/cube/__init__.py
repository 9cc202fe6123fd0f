"""Raw values from a cube: for the members of a level, or for its facts."""
