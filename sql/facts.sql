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
    FROM repeated_keys JOIN {{raw}} AS source USING (__file, __line)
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

-- name: retried_rows
SELECT file AS __file, line AS __line, $load AS since FROM meta.rejects WHERE {{files}};

-- name: bad_rows
SELECT __file, __line, __problem, NOT EXISTS (FROM meta.rejects WHERE file = __file AND line = __line) AS is_new
FROM incoming WHERE __outcome = {{rejected}};

-- name: forget_judged
DELETE FROM meta.rejects WHERE (file, line) IN (SELECT __file, __line FROM incoming);

-- name: set_aside
INSERT INTO meta.rejects SELECT $fact, __file, __line, __problem FROM bad_rows;

-- name: comes_in_order
-- The last group holds what each thread had left over, so it may span all the days.
SELECT sum(last - first) <= 3 * (max(last) - min(first))
FROM (
    SELECT min({{day}}) AS first, max({{day}}) AS last
    FROM incoming GROUP BY (rowid - (SELECT min(rowid) FROM incoming)) // {{group}}
);
