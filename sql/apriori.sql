-- The level-wise search. `tree` has one row per frequent extension of a node by an item. An extension is
-- perfect when it loses no basket: it can join every set below that node, so it is not searched further.

-- name: tree
CREATE OR REPLACE TABLE tree (
    node INTEGER, parent INTEGER, rank INTEGER, count INTEGER, need INTEGER, perfect BOOLEAN
);

-- name: basket_ranks
SELECT DISTINCT basket, rank FROM ({{occurrences}});

-- name: roots
INSERT INTO tree
SELECT rank, -1, rank, count, need, false
FROM (SELECT rank, count(*) AS count FROM basket_ranks GROUP BY rank) JOIN items USING (rank)
WHERE count >= need;

-- name: pair_counts
SELECT rarer.rank AS parent, other.rank AS rank, count(*) AS count
FROM basket_ranks AS rarer JOIN basket_ranks AS other ON rarer.basket = other.basket AND rarer.rank < other.rank
WHERE {{share}}
GROUP BY ALL
HAVING count(*) >= {{floor}};

-- name: pairs
INSERT INTO tree
SELECT {{next_node}} - 1 + row_number() OVER (), pairs.parent, pairs.rank, pairs.count, root.need,
    pairs.count = root.count
FROM ({{pair_counts}}) AS pairs
JOIN tree AS root ON root.node = pairs.parent
SEMI JOIN tree AS partner ON partner.node = pairs.rank
WHERE pairs.count >= root.need;

-- name: siblings
-- Only nodes with a sibling can be extended.
SELECT node, parent, rank, count, need
FROM tree
WHERE node >= {{first_node}} AND node < {{next_node}} AND NOT perfect AND count >= {{floor}}
QUALIFY count(*) OVER (PARTITION BY parent) > 1;

-- name: families
SELECT root.count, count(*) AS children
FROM {{siblings}} AS child JOIN tree AS root ON root.node = child.parent
GROUP BY root.node, root.count;

-- name: pair_bitmaps
-- A pair's bitmap covers only its rarer item's baskets, so it is as short as that item is rare.
WITH places AS (
    SELECT basket, rank AS parent, CAST(row_number() OVER (PARTITION BY rank) - 1 AS INTEGER) AS place
    FROM basket_ranks WHERE rank IN (SELECT parent FROM {{siblings}}) AND {{share}}
), words AS (
    SELECT node, place // 127 AS word, bit_or(CAST(1 AS HUGEINT) << (place % 127)) AS bits
    FROM places
    JOIN basket_ranks AS other ON other.basket = places.basket AND other.rank > places.parent
    JOIN {{siblings}} USING (parent, rank)
    GROUP BY ALL
)
SELECT * FROM (SELECT node, word // {{width}} AS chunk, {{gathered_words}} FROM words GROUP BY ALL)
JOIN {{siblings}} USING (node);

-- name: candidate_rows
SELECT coalesce(sum(members * (members - 1) // 2), 0)
FROM (SELECT count(*) AS members FROM {{bitmaps}} GROUP BY parent, chunk);

-- name: extensions
-- Each node meets its more frequent siblings; a set's baskets are those that both bitmaps have.
INSERT INTO tree
SELECT {{next_node}} - 1 + row_number() OVER (), node, rank, count, need, count = parent_count
FROM (
    SELECT a.node, b.rank, sum({{shared_bits}}) AS count, min(a.count) AS parent_count, min(a.need) AS need
    FROM {{bitmaps}} AS a
    JOIN {{bitmaps}} AS b ON a.parent = b.parent AND a.chunk = b.chunk
        AND (CAST(a.count AS BIGINT) << 31) + a.rank < (CAST(b.count AS BIGINT) << 31) + b.rank
    WHERE {{share}}
    GROUP BY a.node, b.rank
)
WHERE count >= greatest(need, {{floor}});

-- name: extension_bitmaps
SELECT child.*, a.chunk, {{shared_words}}
FROM {{bitmaps}} AS a
JOIN {{siblings}} AS child ON child.parent = a.node
JOIN {{bitmaps}} AS b ON b.parent = a.parent AND b.chunk = a.chunk AND b.rank = child.rank;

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
