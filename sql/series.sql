-- The series that forecasts and outliers start from.

-- name: numbers
-- Arrays of plain floats are the quickest to fetch, so an empty value becomes NaN.
SELECT COLUMNS('^code_'), coalesce(COLUMNS('^value_')::DOUBLE, 'nan')
FROM ({{cells}});

-- name: facts_by_day
SELECT day - DATE '0001-01-01' + 1 AS day, count(*)::DOUBLE AS facts FROM ({{facts}}) GROUP BY ALL;

-- name: share_of_day
-- Of the earlier days: the share of facts that had come by the last day's last moment, and of days that had ended.
WITH recent AS ({{facts}}),
last_moment AS (SELECT max(second) AS moment FROM recent WHERE day = $day),
earlier_days AS (
    SELECT count(*) AS facts, count_if(second <= moment) AS by_then
    FROM recent, last_moment
    WHERE day < $day AND moment IS NOT NULL
    GROUP BY day
)
SELECT sum(by_then) / sum(facts), avg((by_then = facts)::INT) FROM earlier_days;

-- name: member_count
SELECT count(*) FROM ({{members}});

-- name: member_names
-- Codes carry no order, so members are sorted by their names and ids.
SELECT code, {{names}}
FROM ({{members}})
WHERE {{wanted}}
ORDER BY {{order}};
