"""The cube: an immutable query, its compiler to SQL, and results."""
