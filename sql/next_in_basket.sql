-- What to add to a basket: only rules whose antecedent lies within the basket are counted.

-- name: matches
-- Which of the given items each basket holds, one bit for each.
SELECT basket, bit_or(CAST(1 AS BIGINT) << (list_position({{given}}, item) - 1)) AS held
FROM ({{occurrences}}) WHERE list_contains({{given}}, item)
GROUP BY basket;

-- name: additions
WITH others AS (
    SELECT DISTINCT basket, item FROM ({{occurrences}}) WHERE NOT list_contains({{excluded}}, item)
), popularity AS (
    SELECT item, count(*) AS baskets FROM others GROUP BY item
), covers AS (
    SELECT held, antecedent
    FROM (SELECT DISTINCT held FROM matches), (SELECT unnest({{antecedents}}) AS antecedent)
    WHERE held & antecedent = antecedent
), antecedents AS (
    SELECT antecedent, count(*) AS trials FROM matches JOIN covers USING (held) GROUP BY antecedent
), counted AS (
    SELECT antecedent, item, CAST(sum(count) AS BIGINT) AS count
    FROM (SELECT held, item, count(*) AS count FROM matches JOIN others USING (basket) GROUP BY ALL)
    JOIN covers USING (held)
    GROUP BY ALL
), candidates AS (
    SELECT *, trials AS antecedent_count, baskets AS consequent_count
    FROM counted JOIN antecedents USING (antecedent) JOIN popularity USING (item)
    WHERE bit_count(antecedent) = 1 OR count >= {{least_for_several}}
    UNION ALL BY NAME
    -- Where no rule applies, the empty antecedent gives the popular items.
    SELECT 0 AS antecedent, item, baskets AS count, {{baskets}} AS trials, baskets,
        {{baskets}} AS antecedent_count, baskets AS consequent_count
    FROM popularity WHERE {{may_fall_back}} AND NOT EXISTS (FROM counted)
), scored AS (
    -- Wilson's lower bound, so that 2 baskets of 2 do not outrank 400 of 1,000.
    SELECT *, (count + {{z}} ** 2 / 2 - {{z}} * sqrt(count / trials * (trials - count) + {{z}} ** 2 / 4))
        / (trials + {{z}} ** 2) AS score
    FROM candidates WHERE {{strong}}
)
SELECT item, score, antecedent, count, trials, baskets
FROM scored
QUALIFY row_number() OVER (PARTITION BY item ORDER BY score DESC, bit_count(antecedent), antecedent) = 1
ORDER BY score DESC, item
LIMIT {{top}};
