-- Count single items, and sets of three or more.

-- name: item_counts
SELECT rank, count(*) AS count FROM (SELECT unnest(ranks) AS rank FROM {{baskets}}) GROUP BY rank;

-- name: families
SELECT parent, root.count, children, occurrences
FROM (
    SELECT parent, count(*) AS children, CAST(sum(count) AS BIGINT) AS occurrences
    FROM ({{pairs}})
    GROUP BY parent
) JOIN (SELECT node AS parent, count FROM tree) AS root USING (parent)
ORDER BY parent;

-- name: candidate_rows
SELECT coalesce(sum(members * (members - 1) // 2), 0)
FROM (SELECT count(*) AS members FROM {{bitmaps}} GROUP BY {{family}});

-- name: extensions
SELECT a.node AS parent, b.rank, sum({{shared_bits}}) AS count, min(a.count) AS parent_count, min(a.need) AS need
FROM {{bitmaps}} AS a
JOIN {{bitmaps}} AS b ON a.parent = b.parent AND a.chunk = b.chunk AND a.place < b.place
WHERE {{share}}
GROUP BY a.node, b.rank;

-- name: short_extensions
-- Bitmaps of one row need no sum.
SELECT a.node AS parent, b.rank, {{shared_bits}} AS count, a.count AS parent_count, a.need
FROM {{bitmaps}} AS a JOIN {{bitmaps}} AS b ON a.parent = b.parent AND a.place < b.place
WHERE {{share}};

-- name: extension_bitmaps
SELECT child.*, a.chunk, {{shared_words}}
FROM {{bitmaps}} AS a
JOIN ({{siblings}}) AS child ON child.parent = a.node
JOIN {{bitmaps}} AS b ON b.parent = a.parent AND b.chunk = a.chunk AND b.rank = child.rank;

-- name: pair_strings
-- Where candidates are few, a node's bitmap is one BIT string over all baskets.
WITH placed AS (
    SELECT ranks, CAST(row_number() OVER () - 1 AS INTEGER) AS place FROM baskets WHERE len(ranks) > 2
), strings AS MATERIALIZED (
    SELECT rank, bitstring_agg(place, 0, {{baskets}} - 1) AS bits
    FROM (SELECT place, unnest(ranks) AS rank FROM placed)
    WHERE rank <= {{last_root}}
    GROUP BY rank
)
SELECT pairs.*, root.bits & partner.bits AS bits
FROM ({{pairs}}) AS pairs
JOIN strings AS root ON root.rank = pairs.parent
JOIN strings AS partner ON partner.rank = pairs.rank;

-- name: extension_strings
-- OFFSET keeps the filter from being pushed down, where it would intersect and count a second time.
SELECT * EXCLUDE (parent_count), count = parent_count AS perfect, CAST(count AS BIGINT) * 4294967296 + rank AS place
FROM (
    SELECT *, CAST(bit_count(bits) AS INTEGER) AS count
    FROM (
        SELECT a.node AS parent, b.rank, a.count AS parent_count, a.need, a.bits & b.bits AS bits
        FROM {{strings}} AS a JOIN {{strings}} AS b ON a.parent = b.parent AND a.place < b.place
        WHERE {{share}}
    )
    OFFSET 0
)
WHERE count >= greatest(need, {{floor}});

-- name: string_nodes
SELECT {{first_node}} + rowid AS node, parent, rank, count, need, perfect FROM {{strings}};
