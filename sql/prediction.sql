-- Learning to predict. A model's own formula varies in shape, and is built in mining/prediction/scoring/in_sql.py.

-- name: in_drawn_order
-- The order is random but seeded, so any first rows are a sample too.
SELECT {{columns}} FROM {{rows}} ORDER BY draw, code;

-- name: sorts_by_time
-- Texts that start with the year and have one length sort in order of time, as 2024-03 and FY2024-Q1 do.
SELECT bool_and(regexp_matches({{time}}, '^(FY)?\d{4}\b')) AND count(DISTINCT length({{time}})) = 1
FROM {{rows}}
WHERE {{time}} <> '';

-- name: fairly_scored
SELECT
    scored.* REPLACE (coalesce(held_out.p0, scored.p0) AS p0, coalesce(held_out.p1, scored.p1) AS p1),
    held_out.code IS NOT NULL AS is_held_out
FROM ({{scored}}) AS scored
LEFT JOIN held_out ON held_out.code = scored.code;

-- name: with_moved_odds
SELECT * REPLACE (p0 / (p0 + p1 * {{odds}}) AS p0, p1 * {{odds}} / (p0 + p1 * {{odds}}) AS p1) FROM ({{scored}});

-- name: create_models
CREATE TABLE IF NOT EXISTS meta.models (name VARCHAR, target VARCHAR, method VARCHAR, trained VARCHAR, content BLOB);

-- name: has_models
SELECT count(*) > 0 FROM duckdb_tables()
WHERE database_name = current_database() AND schema_name = 'meta' AND table_name = 'models';
