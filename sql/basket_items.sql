-- From sales lines to numbered items in baskets.

-- name: returned
-- Returns are rare, so only the items that have one are netted.
SELECT basket, code
FROM ({{lines}}) SEMI JOIN (SELECT basket, code FROM ({{lines}}) WHERE quantity < 0) USING (basket, code)
GROUP BY basket, code
HAVING sum(quantity) <= 0 AND max(quantity) > 0;

-- name: lines_by_code
-- Lines bound an item's baskets from above, and cost far less to count.
SELECT code, count(*) AS lines FROM ({{held}}) GROUP BY code;

-- name: labelled_codes
-- A name that several members share takes their keys, or else their ancestors, in brackets.
WITH members AS ({{members}}),
wanted AS (
    SELECT * FROM ({{counts}}) JOIN members USING (code) WHERE lines >= {{need}}
), shared AS (
    SELECT name, list_unique(list(id)) = count(*) AS ids_differ,
        list_unique(list(ancestors)) = count(*) AS paths_differ
    FROM members SEMI JOIN wanted USING (name)
    GROUP BY name HAVING count(*) > 1
)
SELECT {{layer}} AS layer, code, lines, {{need}} AS need, id,
    {{prefix}} || CASE
        WHEN shared.name IS NULL THEN wanted.name
        WHEN ids_differ THEN concat(wanted.name, ' (', id, ')')
        WHEN paths_differ THEN concat(wanted.name, ' (', ancestors, ')')
        ELSE concat(wanted.name, ' (', lineage, ')')
    END AS label
FROM wanted LEFT JOIN shared USING (name);

-- name: plain_labels
-- A table's values name themselves.
SELECT {{layer}} AS layer, code, lines, {{need}} AS need, CAST(code AS VARCHAR) AS id, {{prefix}} || id AS label
FROM ({{counts}}) WHERE lines >= {{need}} AND code IS NOT NULL;

-- name: distinct_labels
-- A name that two levels share takes the level's, in brackets.
SELECT * REPLACE (
    CASE WHEN min(layer) OVER same <> max(layer) OVER same
        THEN concat(label, ' (', list_extract({{levels}}, layer + 1), ')') ELSE label END AS label
)
FROM ({{codes}}) WINDOW same AS (PARTITION BY label);

-- name: items
-- `item` follows the names, so sorting by it sorts by name. The search extends an item only by those of
-- lower `rank`: the more common ones, and those whose threshold is higher, so that its own is the whole set's.
SELECT *,
    CAST(row_number() OVER (ORDER BY label, id) - 1 AS INTEGER) AS item,
    CAST(row_number() OVER (ORDER BY need DESC, lines DESC, label, id) - 1 AS UINTEGER) AS rank
FROM ({{codes}});

-- name: occurrences
-- An item rung up twice occurs twice here.
SELECT held.* EXCLUDE (code), item, rank
FROM ({{held}}) AS held JOIN (SELECT code, item, rank FROM items WHERE layer = {{layer}}) USING (code);

-- name: implied_items
-- An item and its ancestor, or an attribute that all of its lines have.
WITH seen AS (
    SELECT DISTINCT code, other FROM ({{lines}})
    QUALIFY {{nested}} OR min(other) OVER (PARTITION BY code) = max(other) OVER (PARTITION BY code)
)
SELECT finer.item, coarser.item AS implied
FROM seen
JOIN items AS finer ON finer.layer = {{layer}} AND finer.code = seen.code
JOIN items AS coarser ON coarser.layer = {{other_layer}} AND coarser.code = seen.other;

-- name: kin
SELECT item, list(DISTINCT other) AS kin
FROM (SELECT item, implied AS other FROM implied UNION ALL SELECT implied, item FROM implied)
GROUP BY item;
