-- Joined sources: one row per key, so that a join can never multiply rows.

-- name: distinct_rows
SELECT {{keys}}, {{values}} __file, min(__line) AS __line
FROM {{table}}
WHERE __problem IS NULL
GROUP BY ALL;

-- name: conflict
SELECT __file, row({{keys}}), min(__line), max(__line)
FROM {{rows}}
WHERE {{has_key}}
GROUP BY __file, {{keys}}
HAVING count(*) > 1
ORDER BY 1, 3
LIMIT 1;

-- name: current_rows
SELECT * FROM {{rows}}
QUALIFY row_number() OVER (PARTITION BY {{keys}} ORDER BY __file DESC, __line DESC) = 1;

-- name: rows_by_load
-- The loads for which each row stood. A source added to the model later also serves the earlier loads.
SELECT joined.*,
    CASE WHEN loaded_in = {{first_load}} THEN 0 ELSE loaded_in END AS __from_load,
    least(lead(loaded_in) OVER (PARTITION BY {{keys}} ORDER BY __file, __line), replaced_in, 2147483647) AS __to_load
FROM {{rows}} AS joined
JOIN (SELECT file AS __file, loaded_in, replaced_in FROM meta.files) USING (__file)
QUALIFY __to_load > loaded_in;
