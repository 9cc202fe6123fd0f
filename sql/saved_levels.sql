-- A saved level keeps its members by natural keys, since a load or a model change may give them new codes.

-- name: create
CREATE TABLE IF NOT EXISTS meta.levels (name VARCHAR, definition VARCHAR, stale BOOLEAN);

-- name: has_table
SELECT count(*) FROM duckdb_tables()
WHERE database_name = current_database() AND schema_name = 'meta' AND table_name = $table;

-- name: groups
-- Code 0 is the empty member, which holds whatever has no group.
CREATE TABLE {{level_table}} AS
SELECT name AS {{name}}, if(code = 0, '', CAST(code AS VARCHAR)) AS {{id}}, CAST(code AS INTEGER) AS {{code}}
FROM (SELECT unnest($names) AS name, unnest(range(len($names))) AS code);

-- name: dimension
-- Every key has exactly one row, so no fact is lost or doubled by the join.
CREATE TABLE {{dimension_table}} AS
SELECT DISTINCT {{keys}}, groups.*
FROM {{base}} AS base
LEFT JOIN {{assigned}} AS assigned ON {{same_member}}
JOIN {{level_table}} AS groups ON groups.{{code}} = coalesce(assigned.code, 0);

-- name: forget_gone_rows
-- After an undo, another file may take a file's number.
DELETE FROM {{assigned}} WHERE id_0 NOT IN (SELECT DISTINCT __file FROM {{base}});

-- name: add_newcomers
INSERT INTO {{assigned}}
SELECT *, false FROM labelled ANTI JOIN {{assigned}} USING ({{ids}});

-- name: labelled_ids
SELECT {{ids}}, min(label) AS code FROM labelled JOIN {{members}} AS members USING (code) GROUP BY ALL;
