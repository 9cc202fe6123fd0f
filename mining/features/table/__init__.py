"""Raw values from a plain table: a file, a DataFrame, an Arrow table or one that DuckDB stores."""
