"""Run DuckDB's SQL on Spark. Nothing here is imported until a cluster is asked for."""
