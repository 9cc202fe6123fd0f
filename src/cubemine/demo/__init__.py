"""A seeded retail data set, and a walk through it."""
