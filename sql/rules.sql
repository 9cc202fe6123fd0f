-- Association rules, from the table `sets` of frequent itemsets and their counts.

-- name: splits
-- A rule's confidence only falls as items move to its consequent, so each round moves one more item,
-- in rules that were confident in the round before (ap-genrules).
WITH moved AS (
    SELECT items, CAST(count AS BIGINT) AS count, list_append(consequent, item) AS consequent,
        list_filter(antecedent, lambda kept: kept <> item) AS antecedent
    FROM (SELECT *, unnest(antecedent) AS item FROM {{previous}} WHERE len(antecedent) > 1)
    WHERE item > coalesce(consequent[-1], -1)
)
SELECT moved.*, known.count AS antecedent_count
FROM moved JOIN known ON known.items = moved.antecedent
WHERE {{confident}}
LIMIT {{most}};

-- name: lengths
SELECT len(items) AS length, count(*) FROM sets WHERE {{wanted}} GROUP BY length ORDER BY length DESC;

-- name: confident_splits
-- Counts rules without making them. An antecedent is a hash of its items, put together from those of the
-- subsets of the set's two halves, so that no list grows long. Items count from 1, as 0 hashes to 0.
WITH halves AS (
    SELECT count, list_transform(
        [items[:len(items) // 2], items[len(items) // 2 + 1:]],
        lambda half: list_reduce(
            list_transform(half, lambda item: [hash(item + 1)]),
            lambda subsets, added: subsets || list_transform(subsets, lambda subset: xor(subset, added[1])),
            [CAST(0 AS UBIGINT)])
    ) AS subsets
    FROM {{sets}}
), antecedents AS (
    SELECT count, whole, xor(first, unnest(second)) AS signature
    FROM (
        SELECT count, xor(subsets[1][-1], subsets[2][-1]) AS whole, subsets[2] AS second, unnest(subsets[1]) AS first
        FROM halves
    )
    LIMIT {{tried}}
)
SELECT count(*) FROM (
    SELECT 1 FROM antecedents JOIN {{signed}} USING (signature)
    WHERE signature <> whole AND {{confident}}
    LIMIT {{most}}
);

-- name: signed_sets
SELECT list_bit_xor(list_transform(items, lambda item: hash(item + 1))) AS signature, count AS antecedent_count FROM known;

-- name: measured
SELECT splits.*, known.count AS consequent_count,
    splits.count / {{baskets}} AS support,
    splits.count / antecedent_count AS confidence,
    splits.count * {{baskets}} / (CAST(antecedent_count AS BIGINT) * known.count) AS lift,
    (splits.count * {{baskets}} - CAST(antecedent_count AS BIGINT) * known.count)
        / pow({{baskets}}, 2) AS leverage,
    CASE WHEN splits.count = antecedent_count THEN CAST('inf' AS DOUBLE)
        ELSE ({{baskets}} - known.count) / {{baskets}} * antecedent_count / (antecedent_count - splits.count)
    END AS conviction
FROM ({{splits}}) AS splits JOIN known ON known.items = splits.consequent;

-- name: tested
-- Fisher's exact test, one-sided, times the number of rules of that length that could have come up.
-- Counting only the rules that met the thresholds would not do: chance decides which those are.
WITH cells AS (
    SELECT *, CAST(count AS DOUBLE) AS both_sides, antecedent_count - count AS only_left,
        consequent_count - count AS only_right,
        {{baskets}} - antecedent_count - consequent_count + count AS neither
    FROM ({{rules}})
), first_terms AS (
    SELECT *, {{log_tried}}[len(items)]
        + lgamma(antecedent_count + 1) + lgamma({{baskets}} - antecedent_count + 1)
        + lgamma(consequent_count + 1) + lgamma({{baskets}} - consequent_count + 1) - lgamma({{baskets}} + 1)
        - lgamma(both_sides + 1) - lgamma(only_left + 1) - lgamma(only_right + 1) - lgamma(neither + 1) AS log_first,
        only_left / (both_sides + 1) * only_right / (neither + 1) AS first_ratio
    FROM cells
)
SELECT * EXCLUDE (both_sides, only_left, only_right, neither, log_first, first_ratio),
    CASE
        WHEN log_first >= 0 OR lift <= 1 THEN 1
        WHEN log_first < -750 THEN 0
        -- Horner's rule over the ratios of successive terms, as far as they matter.
        ELSE least(1, exp(log_first) * list_reduce(
            range(CAST(least(only_left, only_right, ceil(-25 / ln(greatest(first_ratio, 1e-9)))) AS BIGINT) - 1, -1, -1),
            lambda rest, i: 1 + rest * (only_left - i) / (both_sides + i + 1) * (only_right - i) / (neither + i + 1),
            CAST(1 AS DOUBLE)))
    END AS p_value
FROM first_terms;

-- name: ordered_rules
SELECT {{columns}} FROM rules
ORDER BY {{order}}, confidence DESC, len(items), antecedent, consequent
LIMIT {{top}};

-- name: revenues
SELECT node, sum(value) AS revenue FROM ({{holders}}) GROUP BY node;

-- name: basket_sizes
SELECT size, count(*) AS baskets FROM (SELECT count(*) AS size FROM ({{held}}) GROUP BY basket) GROUP BY size;

-- name: finalists
-- Significant rules with one or two items on the left, and the counts of their shorter forms.
SELECT rules.rowid AS id, rules.count, antecedent_count, consequent_count,
    antecedent[1] AS first, antecedent[-1] AS second, consequent[1] AS consequent,
    first.count AS first_count, second.count AS second_count,
    first_rule.count AS first_rule_count, second_rule.count AS second_rule_count
FROM rules
JOIN known AS first ON first.items = antecedent[:1]
JOIN known AS second ON second.items = antecedent[-1:]
JOIN known AS first_rule ON first_rule.items = list_sort(antecedent[:1] || consequent)
JOIN known AS second_rule ON second_rule.items = list_sort(antecedent[-1:] || consequent)
WHERE p_value <= {{significance}} AND NOT list_has_any(consequent, {{attributes}})
ORDER BY antecedent, rules.consequent;

-- name: missing_sides
WITH RECURSIVE shorter AS (
    SELECT items FROM sets
    UNION
    SELECT list_filter(items, lambda item: item <> dropped)
    FROM (SELECT items, unnest(items) AS dropped FROM shorter WHERE len(items) > 1)
)
SELECT items FROM shorter ANTI JOIN sets USING (items);

-- name: counted_sides
SELECT items, count
FROM (SELECT node, count(*) AS count FROM ({{holders}}) GROUP BY node)
JOIN prefixes USING (node)
SEMI JOIN missing USING (items);
