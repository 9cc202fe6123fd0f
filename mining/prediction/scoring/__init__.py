"""Use a model on new rows: in SQL where it has a formula, and otherwise in batches."""
