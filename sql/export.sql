-- Writing the star as Parquet.

-- name: tables
SELECT table_name FROM duckdb_tables()
WHERE database_name = current_database() AND schema_name = 'main' AND NOT starts_with(table_name, 'result_')
ORDER BY 1;

-- name: state
-- Differs after any load, undo or change of model.
SELECT model, star, (SELECT list((load, finished, undone) ORDER BY load)::VARCHAR FROM meta.loads)
FROM meta.warehouse;

-- name: contents
-- The order of rows does not change a sum. Another version may hash otherwise, which only costs a rewrite.
SELECT {{month}} AS month, count(*), sum(hash(hash({{columns}}))), version()
FROM {{table}}
GROUP BY 1
ORDER BY 1;

-- name: write
COPY (SELECT {{columns}} FROM {{table}} {{chosen}}) TO {{path}} (FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false);
