-- The series that forecasts and outliers start from.

-- name: numbers
-- Arrays of plain floats are the quickest to fetch, so an empty value becomes NaN.
SELECT COLUMNS('^code_'), coalesce(COLUMNS('^value_')::DOUBLE, 'nan')
FROM ({{cells}});

-- name: totals
SELECT coalesce(COLUMNS('^value_')::DOUBLE, 'nan')
FROM ({{cells}});

-- name: member_count
SELECT count(*) FROM ({{members}});

-- name: member_names
-- Codes carry no order, so members are sorted by their names and ids.
SELECT code, {{names}}
FROM ({{members}})
WHERE {{wanted}}
ORDER BY {{order}};
