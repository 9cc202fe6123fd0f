-- Tables in Spark's catalog, seen as a star. Nothing is stored: facts are a view, and members a temporary table.

-- name: sizes
-- The most digits before and after the point among plain numbers, and how many texts have an exponent.
SELECT coalesce(max(len(regexp_replace(plain, '^[-+]?0*(\d*)\.?\d*$', '\1'))), 0),
    coalesce(max(len(regexp_replace(plain, '^[-+]?\d*\.?(\d*)$', '\1'))), 0),
    count_if(contains(text, 'E'))
FROM (
    SELECT text, CASE WHEN regexp_full_match(text, {{number}}) THEN text END AS plain
    FROM (SELECT DISTINCT {{text}} AS text FROM {{table}})
);

-- name: largest
SELECT min({{value}}), max({{value}}) FROM {{table}};

-- name: kinds
-- How many texts there are, and how many are plain numbers, ISO dates, or like neither a number nor a date.
SELECT count(*), count_if(regexp_full_match(text, {{number}})), count_if(regexp_full_match(text, {{date}})),
    count_if(NOT regexp_full_match(text, '.*\d.*') OR regexp_full_match(text, '[A-Za-z]{1,2}-?\d+'))
FROM (SELECT DISTINCT {{text}} AS text FROM {{table}})
WHERE text IS NOT NULL;

-- name: repeated
SELECT {{keys}} FROM {{rows}} WHERE {{known}} GROUP BY ALL HAVING count(*) > 1 LIMIT 1;

-- name: contents
-- One pass over a fact's rows. Grouping by years tells which the calendar needs.
SELECT __problem IS NULL AS is_sound, __outcome, {{years}} count(*), min(__problem) {{extremes}}
FROM {{rows}}
GROUP BY ALL;

-- name: first_problem
SELECT count(*), min(__problem) FROM source_members WHERE __problem IS NOT NULL;

-- name: with_placeholders
SELECT * EXCLUDE (__kept, __problem), false AS is__placeholder FROM source_members WHERE __kept
UNION ALL BY NAME
SELECT natural__key, {{placeholder_columns}}
FROM (SELECT DISTINCT natural__key FROM ({{needed}}))
ANTI JOIN (SELECT natural__key FROM source_members WHERE __kept) USING (natural__key);

-- name: versions
-- The first version also covers all earlier facts.
SELECT *,
    coalesce(CAST(epoch_us(valid__from) AS VARCHAR), '') || '@' || natural__key AS __key,
    valid__from AS __recency,
    CASE WHEN lag(valid__from) OVER in_order IS NOT NULL THEN valid__from END AS __since,
    lead(valid__from) OVER in_order AS valid__to
FROM ({{rows}})
WINDOW in_order AS (PARTITION BY natural__key ORDER BY valid__from);

-- name: spans
SELECT {{key}} AS __key, natural__key, __since, valid__to FROM {{dimension}};

-- name: named_by_facts
SELECT {{key}} AS __key, {{columns}}, max(__recency) AS __recency FROM ({{rows}}) GROUP BY ALL;

-- name: name
-- The latest that is not empty. A table's rows have no order, so of two as late, the greater wins.
coalesce(arg_max(nullif({{seen}}, ''), CASE WHEN {{seen}} <> '' THEN (__recency, {{seen}}) END)
    OVER (PARTITION BY {{ids}}), {{id}});

-- name: members
SELECT DISTINCT __key AS {{key}}, {{own}} {{levels}} FROM (SELECT *, {{derived}} FROM ({{rows}}));
