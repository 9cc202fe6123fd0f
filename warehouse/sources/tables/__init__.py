"""Sources that are not files: database tables and DataFrames."""
