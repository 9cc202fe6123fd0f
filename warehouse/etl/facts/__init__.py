"""Build the fact tables."""
