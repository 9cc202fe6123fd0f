"""The star beyond one machine: exports of a warehouse, and models over the tables of a Spark catalog."""
