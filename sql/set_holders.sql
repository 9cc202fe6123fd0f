-- The baskets that hold each of some itemsets.

-- name: prefixes
SELECT row_number() OVER () AS node, items
FROM (
    SELECT DISTINCT items[:length] AS items
    FROM (SELECT items, generate_subscripts(items, 1) AS length FROM ({{wanted}}))
);

-- name: branches
SELECT child.node, parent.node AS parent, child.items[-1] AS item, len(child.items) AS length
FROM prefixes AS child LEFT JOIN prefixes AS parent ON parent.items = child.items[:-2];

-- name: holdings
SELECT basket, item, {{value}} AS value
FROM ({{occurrences}}) SEMI JOIN branches USING (item)
GROUP BY basket, item
HAVING {{held}};

-- name: first_holders
SELECT node, basket, value FROM holdings JOIN (SELECT node, item FROM branches WHERE length = 1) USING (item);

-- name: later_holders
-- The baskets that hold each wanted set are found by following the sets' shared prefixes.
SELECT steps.node, steps.basket, steps.value + holdings.value AS value
FROM (
    SELECT branches.node, item, basket, value
    FROM {{shorter}} AS holders JOIN branches ON branches.parent = holders.node
) AS steps
JOIN holdings USING (basket, item);
