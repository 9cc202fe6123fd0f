-- Count pairs of items. The pair of ranks a > b is the cell a * (a - 1) / 2 + b.

-- name: pairs
WITH pairs AS (
    SELECT parent, cell - parent * (parent - 1) // 2 AS rank, count
    FROM (SELECT *, CAST(floor((1 + sqrt(1 + 8 * CAST(cell AS BIGINT))) / 2) AS BIGINT) AS parent FROM ({{cells}}))
)
SELECT pairs.*, root.count AS parent_count, root.need
FROM pairs
JOIN tree AS root ON root.node = pairs.parent
JOIN tree AS partner ON partner.node = pairs.rank;

-- name: listed_cells
WITH roots AS (
    SELECT ranks, root, CAST(CAST(root AS BIGINT) * (CAST(root AS BIGINT) - 1) // 2 AS {{type}}) AS first_cell
    FROM (SELECT ranks, unnest(ranks) AS root FROM {{baskets}} WHERE len(ranks) BETWEEN 2 AND {{longest}})
    WHERE root >= {{first_root}} AND root < {{last_root}} AND {{share}}
)
SELECT first_cell + partner AS cell, CAST(1 AS SMALLINT) AS shared
FROM (SELECT root, first_cell, unnest(ranks) AS partner FROM roots)
WHERE partner < root;

-- name: mapped_cells
SELECT CAST(CAST(a.rank AS BIGINT) * (a.rank - 1) // 2 + b.rank AS UINTEGER) AS cell, {{shared_bits}} AS shared
FROM {{bitmaps}} AS a JOIN {{bitmaps}} AS b ON a.chunk = b.chunk AND b.rank < a.rank;

-- name: common_cells
-- Small baskets list their pairs. Large ones have too many, so they are counted on bitmaps.
SELECT cell % CAST({{cells}} AS UINTEGER) AS cell, {{total}} AS count
FROM ({{counted}})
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
