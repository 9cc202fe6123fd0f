-- Finding rows that two files would bring into a fact without a key.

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

-- name: paired_rows
-- Two files' rows on some of the days that they share, with their source cells.
SELECT hash({{columns}}) AS __modelled, hash({{undated_columns}}) AS __undated, source.*
FROM (SELECT * FROM {{fact}} WHERE __file IN {{files}} AND {{days}}) AS fact
JOIN (SELECT __file, __line {{unused}} FROM {{raw}}) AS source USING (__file, __line);

-- name: column_kind
-- What a column that the model leaves out says about two files.
WITH per_file AS (
    SELECT count(DISTINCT {{column}}) AS kinds, count(*) AS rows, min({{column}}) AS first,
        max(TRY_CAST({{column}} AS BIGINT)) AS highest
    FROM {{raw}} GROUP BY __file
)
SELECT CASE
    WHEN bool_and(kinds = rows AND coalesce(highest <= rows, false)) THEN 'row counter'
    WHEN max(kinds) > 1 THEN 'detail'
    WHEN bool_and(regexp_matches(first, '\d[-/.]\d\d?[-/.]\d|\d:\d\d')) THEN 'export date'
    WHEN min(first) <> max(first) THEN 'label'
END
FROM per_file;

-- name: restated_rows
-- How many rows of two files are alike but for their numbers, and how many the larger has.
SELECT sum(least(old, new)), greatest(sum(old), sum(new)) FROM (
    SELECT count(*) FILTER (__file = {{earlier}}) AS old, count(*) FILTER (__file <> {{earlier}}) AS new
    FROM (SELECT __file, __line, hash({{columns}}) AS __modelled FROM {{fact}} WHERE __file IN {{files}})
    JOIN (SELECT __file, __line, hash({{words}}) AS __words FROM {{raw}}) USING (__file, __line)
    GROUP BY __modelled, __words
);

-- name: evidence
-- How many rows recur as the model sees them, how many with their details too, and how varied they are.
WITH detailed AS (
    SELECT __modelled, count(*) FILTER (__file = {{earlier}}) AS old, count(*) FILTER (__file <> {{earlier}}) AS new
    FROM paired_rows GROUP BY __modelled {{details}}
), modelled AS (
    SELECT least(sum(old), sum(new)) AS recur FROM detailed GROUP BY __modelled
)
SELECT (SELECT sum(recur) FROM modelled), (SELECT sum(least(old, new)) FROM detailed),
    (SELECT count(DISTINCT __undated) / count(*) FROM paired_rows WHERE __file <> {{earlier}});
