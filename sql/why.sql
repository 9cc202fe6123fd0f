-- Explain a change: the facts of both sides become cells, which are few enough to search in memory.

-- name: row_count
SELECT count(*) FROM ({{facts}});

-- name: group_by_position
-- Codes are small integers, so this many bits of them can be kept in an array rather than in a hash table.
SET SESSION perfect_ht_threshold = 17;

-- name: group_by_hash
RESET SESSION perfect_ht_threshold;

-- name: side_cells
-- Rows are grouped on each hierarchy's finest level; ancestors are joined to the far fewer cells.
SELECT {{side}} AS side, {{codes}} {{lot}} AS code_lot, COLUMNS('^(rows|value_|squares_|highest|lowest)')
FROM (SELECT {{finest}} count(*) AS rows, {{aggregates}} FROM ({{facts}}) GROUP BY ALL HAVING count(*) > 0) AS cells
{{ancestors}};

-- name: day_lots
SELECT *, day - DATE '0001-01-01' + 1 AS lot FROM ({{facts}});

-- name: basket_lots
SELECT *, CAST(hash({{basket}}) % 2000000011 AS INTEGER) AS lot
FROM ({{facts}})
WHERE {{known}} AND hash({{basket}}) % {{one_in}} = 0;

-- name: drop_segment
DELETE FROM temp.why_cells WHERE {{segment}};

-- name: add_cells
INSERT INTO temp.why_cells {{cells}};

-- name: paired_cells
-- The order makes samples of the cells the same on any number of threads.
SELECT
    COLUMNS('^code_'),
    coalesce(sum(COLUMNS('^(rows|value_\d+|squares_\d+)$')::DOUBLE) FILTER (side = 0), 0) AS 'before_\1',
    coalesce(sum(COLUMNS('^(rows|value_\d+|squares_\d+)$')::DOUBLE) FILTER (side = 1), 0) AS 'after_\1'
FROM temp.{{table}}
GROUP BY ALL
ORDER BY ALL;

-- name: totals_of_cells
-- `claim` is the first segment that a cell belongs to.
SELECT segment, side, sum(COLUMNS('^value_'))
FROM (SELECT *, {{claim}} AS claim FROM temp.why_cells), range({{segments}} + 1) AS numbers(segment)
WHERE claim {{compared}} segment
GROUP BY ALL;

-- name: totals_of_facts
-- The same for parts that do not add up, which only the facts can give.
SELECT segment, {{side}}, {{parts}}
FROM (SELECT *, {{claim}} AS claim FROM ({{facts}})), range({{segments}} + 1) AS numbers(segment)
WHERE claim {{compared}} segment
GROUP BY ALL;

-- name: extremes
-- A sale that is cancelled within its own cell explains nothing.
SELECT side, max(highest) FILTER (value_0 > highest / 2), min(lowest) FILTER (value_0 < lowest / 2), sum(rows)
FROM temp.why_cells
GROUP BY side;

-- name: extreme_row
SELECT file, line, {{fields}}
FROM (SELECT * FROM ({{facts}}) WHERE ({{value}})::DOUBLE = {{extreme}} ORDER BY file, line LIMIT 1);
