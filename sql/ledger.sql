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
    columns VARCHAR[], typed VARCHAR[], habits VARCHAR, rows BIGINT, skipped BIGINT,
    loaded_in INTEGER, replaced_in INTEGER, purged BOOLEAN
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
    "columns": ["VARCHAR"], "typed": ["VARCHAR"], "habits": "VARCHAR", "rows": "BIGINT", "skipped": "BIGINT",
    "loaded_in": "INTEGER", "replaced_in": "INTEGER", "purged": "BOOLEAN"
}]'), max_depth := 2);

-- name: spellings
SELECT spelling, list(file) FROM meta.spellings WHERE reading = $reading AND file IN {{files}}
GROUP BY spelling ORDER BY max(file);

-- name: release_held
DELETE FROM meta.held
WHERE EXISTS (
    FROM meta.files
    WHERE loaded_in = $load AND files.input = held.input AND (files.path = held.path OR files.digest = held.digest)
);

-- name: drop_superseded
DELETE FROM {{table}}
WHERE (__file, __line) IN (
    SELECT __file, __line
    FROM {{rows}} JOIN (SELECT file AS __file, path AS __path FROM meta.files WHERE loaded_in <= $settled) USING (__file)
    QUALIFY __file < max(__file) OVER (PARTITION BY __path, {{keys}})
);
