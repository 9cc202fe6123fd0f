-- The warehouse's own records: format version 1.

-- name: create
CREATE SCHEMA meta;
CREATE SCHEMA raw;
CREATE TABLE meta.warehouse (format_version INTEGER, model VARCHAR, star VARCHAR);
CREATE TABLE meta.loads (load INTEGER, finished VARCHAR, model VARCHAR, receipt VARCHAR, undone BOOLEAN);
CREATE TABLE meta.inputs (input VARCHAR, address VARCHAR);
-- One row per part of each version of a file. A higher number is a later load, then a later path.
CREATE TABLE meta.files (
    file INTEGER, input VARCHAR, path VARCHAR, part VARCHAR, digest VARCHAR,
    columns VARCHAR[], ignored VARCHAR[], typed VARCHAR[], habits VARCHAR, rows BIGINT, skipped BIGINT,
    loaded_in INTEGER, replaced_in INTEGER, purged BOOLEAN
);
-- Where the source rows are: each chunk is a Parquet file, in the table raw.shelf_N.
CREATE TABLE meta.chunks (
    chunk INTEGER, first_file INTEGER, last_file INTEGER, first_line BIGINT, last_line BIGINT, size BIGINT, shelf INTEGER
);
CREATE TABLE meta.held (input VARCHAR, path VARCHAR, digest VARCHAR);
CREATE TABLE meta.spellings (file INTEGER, reading VARCHAR, spelling VARCHAR);
CREATE TABLE meta.rejects (fact VARCHAR, file INTEGER, line BIGINT, reason VARCHAR);
CREATE TABLE meta.results (name VARCHAR, rows BIGINT, stale BOOLEAN);
CREATE VIEW rejects AS
SELECT fact, path AS file, part, line, reason, loaded_in AS load
FROM meta.rejects JOIN meta.files USING (file);

-- name: files
SELECT * FROM meta.files ORDER BY file;

-- name: add_files
-- One JSON text binds far faster than thousands of values.
INSERT INTO meta.files BY NAME
SELECT unnest(from_json($files, '[{
    "file": "INTEGER", "input": "VARCHAR", "path": "VARCHAR", "part": "VARCHAR", "digest": "VARCHAR",
    "columns": ["VARCHAR"], "ignored": ["VARCHAR"], "typed": ["VARCHAR"], "habits": "VARCHAR", "rows": "BIGINT", "skipped": "BIGINT",
    "loaded_in": "INTEGER", "replaced_in": "INTEGER", "purged": "BOOLEAN"
}]'), max_depth := 2);

-- name: spellings
SELECT reading, spelling, list(file) FROM meta.spellings GROUP BY ALL;

-- name: add_spellings
INSERT INTO meta.spellings
SELECT unnest(each.files), each.reading, each.spelling
FROM unnest(from_json($spellings, '[{"reading": "VARCHAR", "spelling": "VARCHAR", "files": ["INTEGER"]}]')) AS listed(each);

-- name: has_copies
SELECT count(*) FROM duckdb_tables()
WHERE (database_name, schema_name, table_name) = (current_database(), 'meta', 'copies');

-- name: write_copies
CREATE OR REPLACE TABLE meta.copies AS SELECT unnest($paths) AS path, unnest($contents) AS content;

-- name: release_held
DELETE FROM meta.held
WHERE EXISTS (
    FROM meta.files
    WHERE loaded_in = $load AND files.input = held.input AND (files.path = held.path OR files.digest = held.digest)
);

-- name: shelve
CREATE TABLE IF NOT EXISTS {{shelf}} (chunk INTEGER, parquet BLOB USING COMPRESSION uncompressed);
INSERT INTO meta.chunks VALUES {{record}};
INSERT INTO {{shelf}} VALUES ({{chunk}}, $content);

-- name: chunks_at
SELECT DISTINCT chunk
FROM (SELECT *, unnest(range(first_file, last_file + 1)) AS __file FROM meta.chunks)
JOIN (SELECT __file, min(__line) AS first, max(__line) AS last FROM {{places}} GROUP BY __file, __line // 10000)
    USING (__file)
WHERE first <= last_line AND last >= first_line;

-- name: with_since
SELECT stored.* REPLACE (coalesce(place.since, stored.__since) AS __since)
FROM (FROM {{rows}} UNION ALL BY NAME SELECT NULL::INTEGER AS __since WHERE false) AS stored
LEFT JOIN {{places}} AS place USING (__file, __line);

-- name: superseded_rows
SELECT __file, __line
FROM {{rows}} JOIN (SELECT file AS __file, path AS __path FROM meta.files WHERE loaded_in <= $settled) USING (__file)
QUALIFY __file < max(__file) OVER (PARTITION BY __path, {{keys}});

-- name: file_paths
SELECT unnest($files) AS __file, unnest($paths) AS __path, unnest($loads) AS __load;

-- name: recurring_rows
-- The nth copy of a row in a new version pairs with the nth in the earlier ones.
WITH copies AS (
    SELECT __file, __line, __path, coalesce(__since, __load) AS since, row({{cells}}) AS cells, {{new}} AS is_new,
        row_number() OVER (PARTITION BY {{new}}, __path, row({{cells}}) ORDER BY __file, __line) AS copy
    FROM {{rows}} JOIN file_paths USING (__file)
)
SELECT new.__file, new.__line, old.since, old.__file AS old_file, old.__line AS old_line
FROM copies AS new JOIN copies AS old USING (__path, cells, copy)
WHERE new.is_new AND NOT old.is_new;

-- name: kept_join_dates
SELECT __file, __line, since FROM recurring_rows ANTI JOIN meta.rejects ON (file, line) = (old_file, old_line);

-- name: ignore_column
UPDATE meta.files
SET columns = list_filter(columns, lambda name: name <> $column), ignored = list_append(ignored, $column)
WHERE input = $input AND list_contains(columns, $column);
