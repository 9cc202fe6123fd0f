"""Charts of clusters."""
