-- What `init` asks of a sample.

-- name: text_summaries
-- A row for each of the columns that has any value. Ids that are numbers range as numbers.
WITH counted AS (
    SELECT name, written, count(*) AS repeats
    FROM (UNPIVOT (SELECT {{columns}} FROM {{table}}) ON COLUMNS(*) INTO NAME name VALUE written)
    GROUP BY ALL
), read AS (
    SELECT *, {{as_id}} AS text, TRY_CAST(text AS DOUBLE) AS number FROM counted
)
SELECT
    name, arg_min(written, (-repeats, written), 200), sum(repeats), count(DISTINCT text),
    CASE WHEN count(number) = count(*) THEN arg_min(text, number) ELSE min(text) END,
    CASE WHEN count(number) = count(*) THEN arg_max(text, number) ELSE max(text) END,
    sum(repeats * length(text)) / sum(repeats)
FROM read
GROUP BY name;

-- name: number_summaries
-- The last is a number a hundred times the size of nearly all the others, as 999999 for "unknown" is.
SELECT
    name, count(*), min(value), max(value), bool_and(value = round(value)),
    CASE WHEN max(abs(value)) > 100 * quantile_disc(abs(nullif(value, 0)), 0.95) THEN max(abs(value)) END
FROM (UNPIVOT (SELECT {{columns}} FROM {{table}}) ON COLUMNS(*) INTO NAME name VALUE value)
GROUP BY name;

-- name: date_summaries
SELECT name, count(*), min(value), max(value), false, NULL
FROM (UNPIVOT (SELECT {{columns}} FROM {{table}}) ON COLUMNS(*) INTO NAME name VALUE value)
GROUP BY name;

-- name: unread_values
SELECT {{text}}, count(*) FROM {{table}} WHERE {{text}} IS NOT NULL AND {{value}} IS NULL
GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20;

-- name: distinct_rows
-- A key may recur in a later file, or on an identical line.
SELECT count(*) FROM (SELECT DISTINCT file, {{columns}} FROM {{table}});

-- name: shared_values
SELECT count(*) FROM (
    SELECT {{ours}} FROM {{our_table}} WHERE {{ours}} IS NOT NULL INTERSECT SELECT {{theirs}} FROM {{their_table}}
);

-- name: is_product
-- Whether one column is the product of two others on most rows where that is no matter of ones and zeros.
SELECT count(*) >= 3 AND avg((abs({{left}} * {{right}} - {{whole}}) <= 0.011 + 0.001 * abs({{whole}}))::INT) > 0.9
FROM {{table}} WHERE {{left}} NOT IN (0, 1) AND {{right}} NOT IN (0, 1) AND {{whole}} IS NOT NULL;

-- name: is_line_price
-- Whether dividing by the quantity does away with most of the differences between one product's prices.
SELECT prices > products AND 2 * (unit_prices - products) <= prices - products
FROM (
    SELECT
        count(DISTINCT {{product}}) AS products,
        count(DISTINCT ({{product}}, {{price}})) AS prices,
        count(DISTINCT ({{product}}, round({{price}} / {{quantity}}, 4))) AS unit_prices
    FROM {{table}} WHERE {{product}} IS NOT NULL AND {{price}} > 0 AND {{quantity}} > 0
);

-- name: sqlite_references
-- The foreign keys of one column that a table declares. One that names no column means the primary key.
SELECT
    declared."from" AS ours, declared."table" AS target,
    coalesce(declared."to", (SELECT name FROM pragma_table_info(declared."table") WHERE pk = 1), '') AS theirs
FROM pragma_foreign_key_list({{table}}) AS declared GROUP BY declared.id HAVING count(*) = 1;

-- name: duckdb_references
SELECT constraint_column_names[1] AS ours, referenced_table AS target, referenced_column_names[1] AS theirs
FROM duckdb_constraints()
WHERE constraint_type = 'FOREIGN KEY' AND len(constraint_column_names) = 1
    AND database_name = current_database() AND schema_name = current_schema() AND table_name = {{table}};

-- name: postgres_references
-- The information schema would hide these from a user who may only read.
SELECT ours.attname::TEXT AS ours, target.relname::TEXT AS target, theirs.attname::TEXT AS theirs
FROM pg_constraint AS declared
JOIN pg_class AS target ON target.oid = declared.confrelid
JOIN pg_attribute AS ours ON (ours.attrelid, ours.attnum) = (declared.conrelid, declared.conkey[1])
JOIN pg_attribute AS theirs ON (theirs.attrelid, theirs.attnum) = (declared.confrelid, declared.confkey[1])
WHERE declared.contype = 'f' AND cardinality(declared.conkey) = 1
    AND declared.conrelid = to_regclass(quote_ident({{table}}));

-- name: growth_with_quantity
-- Near 1 for an amount per line, and near 0 for an amount per unit.
SELECT regr_slope(ln(amount / unit_price), ln(quantity))
FROM (SELECT {{amount}} AS amount, {{unit_price}} AS unit_price, {{quantity}} AS quantity FROM {{table}})
WHERE amount > 0 AND unit_price > 0 AND quantity > 0;

-- name: gaps
SELECT count(*) FROM {{table}} WHERE ({{left}} IS NULL) <> ({{right}} IS NULL);

-- name: spacing
-- The widest period of which every date is the first day, or every date the last.
SELECT CASE
    WHEN count(*) < 4 OR NOT (bool_and(day(day) = 1) OR bool_and(day = last_day(day))) THEN 'day'
    WHEN count(DISTINCT month(day)) = 1 THEN 'year'
    WHEN count(DISTINCT month(day) % 3) = 1 THEN 'quarter'
    ELSE 'month'
END
FROM (SELECT DISTINCT CAST({{value}} AS DATE) AS day FROM {{table}} WHERE {{value}} IS NOT NULL);
