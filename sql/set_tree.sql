-- `tree` has one row per frequent extension of a node by an item. An extension is perfect when it loses
-- no basket: it can join every set below that node, so it is not searched further.

-- name: roots
SELECT CAST(rank AS INTEGER) AS node, -1 AS parent, rank, CAST(count AS INTEGER) AS count, need, false AS perfect
FROM ({{counts}}) JOIN items USING (rank)
WHERE count >= need;

-- name: children
SELECT {{next_node}} - 1 + row_number() OVER (), parent, rank, count, need, count = parent_count
FROM ({{counts}})
WHERE count >= greatest(need, {{floor}});

-- name: siblings
-- Only nodes with a sibling can be extended. Each meets those in later places, which are more common.
WITH newest AS (
    SELECT * FROM tree WHERE node >= {{first_node}} AND node < {{next_node}} AND NOT perfect AND count >= {{floor}}
)
SELECT node, parent, rank, count, need, CAST(count AS BIGINT) * 4294967296 + rank AS place
FROM newest
WHERE parent IN (SELECT parent FROM newest GROUP BY parent HAVING count(*) > 1);

-- name: free_extensions
-- Items that together cannot lose a set enough baskets to make it rare may be added in any combination
-- (Bayardo, 1998). No two parents share any such set.
WITH losses AS (
    SELECT child.parent, parent.count - {{floor}} AS slack,
        sum(parent.count - child.count) OVER (
            PARTITION BY child.parent ORDER BY child.count DESC ROWS UNBOUNDED PRECEDING
        ) AS loss
    FROM tree AS child JOIN tree AS parent ON parent.node = child.parent
    -- At most one item could lose more than this, and sorting the rest is most of the work.
    WHERE child.node >= {{first_node}} AND 2 * (parent.count - child.count) <= slack
)
SELECT items, count(*) AS parents
FROM (SELECT count(*) AS items FROM losses WHERE loss <= slack GROUP BY parent)
GROUP BY items;

-- name: perfect_extensions
-- How many parents have each number of perfect extensions, and how many other children those parents have.
SELECT perfect, count(*) AS parents, sum(others) AS others
FROM (
    SELECT count(*) FILTER (perfect) AS perfect, count(*) FILTER (NOT perfect) AS others
    FROM tree WHERE node >= {{first_node}} AND parent >= 0 GROUP BY parent
)
GROUP BY perfect;

-- name: ranks
SELECT coalesce(max(rank) + 1, 0) FROM tree WHERE parent < 0 AND count >= {{floor}};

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
