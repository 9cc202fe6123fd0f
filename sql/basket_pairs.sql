-- Count pairs of items. The pair of ranks a > b is the cell a * (a - 1) / 2 + b.

-- name: baskets
-- An item rung up twice is still in the basket only once.
SELECT list_filter(ranks, lambda rank, position: list_position(ranks, rank) = position) AS ranks
FROM (SELECT list(rank) AS ranks FROM ({{occurrences}}) WHERE {{share}} GROUP BY basket);

-- name: trimmed_baskets
SELECT list_filter(ranks, lambda rank: rank < {{ranks}}) AS ranks FROM baskets;

-- name: sizes
SELECT len(ranks) AS size, count(*) FROM baskets WHERE size > 1 GROUP BY size ORDER BY size DESC;

-- name: listed_cells
WITH roots AS (
    SELECT ranks, root, CAST(CAST(root AS BIGINT) * (CAST(root AS BIGINT) - 1) // 2 AS {{type}}) AS first_cell
    FROM (SELECT ranks, unnest(ranks) AS root FROM {{baskets}} WHERE len(ranks) BETWEEN 2 AND {{longest}})
    WHERE root >= {{first_root}} AND root < {{last_root}} AND {{share}}
)
SELECT first_cell + partner AS cell
FROM (SELECT root, first_cell, unnest(ranks) AS partner FROM roots)
WHERE partner < root;

-- name: mapped_cells
SELECT CAST(CAST(a.rank AS BIGINT) * (a.rank - 1) // 2 + b.rank AS UINTEGER) AS cell, {{shared_bits}} AS shared
FROM {{large_baskets}} AS a JOIN {{large_baskets}} AS b ON a.chunk = b.chunk AND b.rank < a.rank;

-- name: common_cells
-- Small baskets list their pairs. Large ones have too many, so they are counted on bitmaps.
SELECT cell % CAST({{cells}} AS UINTEGER) AS cell, {{total}} AS count
FROM (SELECT cell, CAST(1 AS SMALLINT) AS shared FROM ({{listed}}) {{mapped}})
GROUP BY 1
HAVING count >= {{floor}};

-- name: busy_buckets
-- Most pairs of rare items occur once or twice. Cells share counters first, and only those
-- whose shared counter is frequent get one of their own (Park, Chen and Yu, 1995).
SELECT CAST(bucket AS INTEGER) AS bucket
FROM (SELECT cell % CAST({{buckets}} AS {{type}}) AS bucket FROM ({{listed}})) AS busy
GROUP BY busy.bucket
HAVING count(*) >= {{floor}};

-- name: rare_cells
SELECT cell, count(*) AS count
FROM ({{listed}}) JOIN {{busy_buckets}} ON bucket = CAST(cell % CAST({{buckets}} AS {{type}}) AS INTEGER)
GROUP BY cell
HAVING count(*) >= {{floor}};
