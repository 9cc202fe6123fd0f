-- Aggregate tables: learning what they can hold, and keeping them exact.

-- name: rows_with_ids
SELECT * FROM (SELECT {{id}} AS id, {{keys}}, __file FROM {{fact}}) WHERE id IS NOT NULL;

-- name: shared_keys
-- For each key column, whether all the rows of an id always agree on it.
SELECT coalesce(bool_and(COLUMNS(* EXCLUDE (id))), true)
FROM (SELECT id, {{agreements}} FROM ({{rows}}) GROUP BY id);

-- name: id_periods
SELECT {{counts}} FROM sampled_ids JOIN dim_time USING (time__key);

-- name: rows_with_same_ids
SELECT {{id}} AS id, {{keys}} FROM {{fact}} WHERE {{id}} IN (SELECT id FROM changed_ids);

-- name: period_starts
SELECT {{code}} AS __period, min(time__key) AS time__key FROM dim_time GROUP BY 1;

-- name: recoded_keys
-- Rows of a dimension that now belong to another member of some level.
SELECT {{key}} AS key, {{changes}} FROM codes_before AS before JOIN {{dimension}} AS after USING ({{key}})
WHERE {{any_change}};

-- name: regrouped_days
SELECT DISTINCT {{day}} FROM {{fact}} WHERE {{key}} IN ({{keys}});
