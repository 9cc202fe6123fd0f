-- Merging rows into a fact table. `incoming` holds them, typed and judged.

-- name: repeated_keys
SELECT __file, __line, {{keys}}
FROM incoming
SEMI JOIN (
    SELECT {{keys}} FROM incoming WHERE __outcome <> {{rejected}} GROUP BY ALL HAVING count(*) > 1
) AS repeated ON {{same_key}}
WHERE __outcome <> {{rejected}};

-- name: conflicting_keys
-- One file gives one key two rows that differ in any column.
WITH rows AS (
    SELECT repeated_keys.*, ({{source_columns}}) AS __cells
    FROM repeated_keys JOIN (SELECT * FROM {{raw}} WHERE {{files}}) AS source USING (__file, __line)
)
SELECT __file, min(__line), max(__line), {{keys}}
FROM (SELECT __file, {{keys}}, min(__line) AS __line FROM rows GROUP BY __file, {{keys}}, __cells)
GROUP BY __file, {{keys}}
HAVING count(*) > 1
ORDER BY 1, 2
LIMIT 1;

-- name: mark_superseded
UPDATE incoming SET __outcome = {{replaced}}
FROM (
    SELECT __file, __line FROM repeated_keys
    QUALIFY row_number() OVER (PARTITION BY {{keys}} ORDER BY __file DESC, __line DESC) > 1
) AS superseded
WHERE incoming.__file = superseded.__file AND incoming.__line = superseded.__line;

-- name: shared_days
-- Days on which a new file meets another file.
SELECT {{day}} AS day, count(*) AS rows FROM {{fact}}
WHERE {{near_new_rows}}
GROUP BY 1
HAVING min(__file) <> max(__file) AND max(__file) >= {{first_new}};

-- name: rows_on_shared_days
-- Sampling by hash keeps or drops all copies of a row together.
SELECT day, file, row_hash, count(*) AS copies
FROM (SELECT {{day}} AS day, __file AS file, hash({{columns}}) AS row_hash FROM {{fact}} WHERE {{near_new_rows}})
WHERE day IN (SELECT day FROM shared_days) AND row_hash % {{one_in}} = 0
GROUP BY ALL;

-- name: overlaps
-- Pairs of files in which most rows recur, over all the days they share or on any one busy day.
WITH repeats AS (
    SELECT day, file, lag(file) OVER by_row AS earlier, least(copies, lag(copies) OVER by_row) AS copies
    FROM rows_on_shared_days
    WINDOW by_row AS (PARTITION BY day, row_hash ORDER BY file)
), recurring AS (
    SELECT earlier, file, day, sum(copies) AS rows FROM repeats
    WHERE earlier IS NOT NULL AND file >= {{first_new}}
    GROUP BY ALL
), sizes AS (
    SELECT file, day, sum(copies) AS rows FROM rows_on_shared_days GROUP BY ALL
), compared AS (
    SELECT pair.earlier, pair.file, old.day, least(old.rows, new.rows) AS rows, coalesce(recurring.rows, 0) AS recur
    FROM (SELECT DISTINCT earlier, file FROM recurring) AS pair
    JOIN sizes AS old ON old.file = pair.earlier
    JOIN sizes AS new ON new.file = pair.file AND new.day = old.day
    LEFT JOIN recurring ON (recurring.earlier, recurring.file, recurring.day) = (pair.earlier, pair.file, old.day)
)
SELECT earlier, file, min(day) FILTER (recur > 0), max(day) FILTER (recur > 0), sum(recur) / sum(rows)
FROM compared
GROUP BY earlier, file
HAVING 2 * sum(recur) > sum(rows) OR bool_or(recur >= {{busy_day}} AND 2 * recur > rows)
ORDER BY earlier, file;

-- name: sets_files_apart
-- Whether two files never share a value in a column, other than by numbering or dating their own rows.
WITH cells AS (
    SELECT __file AS file, {{column}} AS text FROM {{raw}} WHERE __file IN ({{earlier}}, {{later}})
), per_file AS (
    SELECT count(text) AS filled,
        count(DISTINCT text) = count(*) AND max(TRY_CAST(text AS BIGINT)) <= count(*) AS is_counter,
        count(DISTINCT text) = 1 AND regexp_matches(min(text), '\d[-/.]\d\d?[-/.]\d|\d:\d\d') AS is_stamp
    FROM cells GROUP BY file
)
SELECT bool_and(filled > 0) AND NOT coalesce(bool_and(is_counter), false) AND NOT bool_and(is_stamp)
    AND NOT EXISTS (SELECT 1 FROM cells WHERE text IS NOT NULL GROUP BY text HAVING min(file) <> max(file))
FROM per_file;
