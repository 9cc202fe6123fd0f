-- The level-wise search. `tree` has one row per frequent extension of a node by an item. An extension is
-- perfect when it loses no basket: it can join every set below that node, so it is not searched further.

-- name: roots
SELECT CAST(rank AS INTEGER) AS node, -1 AS parent, rank, CAST(count AS INTEGER) AS count, need, false AS perfect
FROM (SELECT rank, count(*) AS count FROM (SELECT unnest(ranks) AS rank FROM {{baskets}}) GROUP BY rank)
JOIN items USING (rank)
WHERE count >= need;

-- name: pairs
-- A cell numbers a pair within the triangle of all pairs.
WITH pairs AS (
    SELECT parent, cell - parent * (parent - 1) // 2 AS rank, count
    FROM (SELECT *, CAST(floor((1 + sqrt(1 + 8 * CAST(cell AS BIGINT))) / 2) AS BIGINT) AS parent FROM ({{cells}}))
)
SELECT {{next_node}} - 1 + row_number() OVER (), pairs.parent, pairs.rank, pairs.count, root.need,
    pairs.count = root.count
FROM pairs
JOIN tree AS root ON root.node = pairs.parent
JOIN tree AS partner ON partner.node = pairs.rank
WHERE pairs.count >= root.need;

-- name: siblings
-- Only nodes with a sibling can be extended. Each meets those in later places, which are more common.
WITH newest AS (
    SELECT * FROM tree WHERE node >= {{first_node}} AND node < {{next_node}} AND NOT perfect AND count >= {{floor}}
)
SELECT node, parent, rank, count, need, CAST(count AS BIGINT) * 4294967296 + rank AS place
FROM newest
WHERE parent IN (SELECT parent FROM newest GROUP BY parent HAVING count(*) > 1);

-- name: families
SELECT parent, root.count, children, occurrences
FROM (
    SELECT parent, count(*) AS children, CAST(sum(count) AS BIGINT) AS occurrences FROM pairs GROUP BY parent
) JOIN (SELECT node AS parent, count FROM tree) AS root USING (parent)
ORDER BY parent;

-- name: candidate_rows
SELECT coalesce(sum(members * (members - 1) // 2), 0)
FROM (SELECT count(*) AS members FROM {{bitmaps}} GROUP BY parent, chunk);

-- name: extensions
SELECT {{next_node}} - 1 + row_number() OVER (), node, rank, count, need, count = parent_count
FROM (
    SELECT a.node, b.rank, sum({{shared_bits}}) AS count, min(a.count) AS parent_count, min(a.need) AS need
    FROM {{bitmaps}} AS a
    JOIN {{bitmaps}} AS b ON a.parent = b.parent AND a.chunk = b.chunk AND a.place < b.place
    WHERE {{share}}
    GROUP BY a.node, b.rank
)
WHERE count >= greatest(need, {{floor}});

-- name: extension_bitmaps
SELECT child.*, a.chunk, {{shared_words}}
FROM {{bitmaps}} AS a
JOIN ({{siblings}}) AS child ON child.parent = a.node
JOIN {{bitmaps}} AS b ON b.parent = a.parent AND b.chunk = a.chunk AND b.rank = child.rank;

-- name: commonest
SELECT rank, count(*) AS count
FROM (SELECT unnest(ranks) AS rank FROM probe)
GROUP BY rank
HAVING count >= {{floor}}
ORDER BY count DESC, rank
LIMIT {{top}};

-- name: nth_count
SELECT count FROM tree ORDER BY count DESC LIMIT 1 OFFSET {{offset}};

-- name: generators
-- Each node's items, and the perfect extensions that it and its ancestors have.
WITH RECURSIVE named AS (
    SELECT tree.*, item FROM tree JOIN items USING (rank) WHERE count >= {{floor}}
), nodes AS (
    SELECT node, parent, item, count, coalesce(optional, []) AS optional
    FROM named
    LEFT JOIN (SELECT parent AS node, list(item) AS optional FROM named WHERE perfect GROUP BY parent) USING (node)
    WHERE NOT perfect
), paths AS (
    SELECT node, [item] AS items, optional, count FROM nodes WHERE parent < 0
    UNION ALL
    SELECT nodes.node, list_append(paths.items, nodes.item), paths.optional || nodes.optional, nodes.count
    FROM paths JOIN nodes ON nodes.parent = paths.node
)
SELECT items, optional, count FROM paths;
