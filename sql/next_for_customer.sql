-- Each customer's likely next basket. `back` counts visits from a customer's last, which is 0.

-- name: panel
-- The customers from whom anything general is learnt. `draw` is a random order that is the same on every run.
-- A till's "walk-in" customer may have most of the lines, and must not crowd out the rest.
WITH drawn AS (
    SELECT customer, least(count(*), {{lines}} // {{fewest}}) AS lines, md5_number(CAST(customer AS VARCHAR)) AS lot
    FROM ({{held}})
    WHERE customer IS NOT NULL AND day IS NOT NULL
    GROUP BY customer
    ORDER BY lot
    LIMIT {{most}} + 1
)
SELECT customer, row_number() OVER lots AS draw, draw <= {{most}} AND sum(lines) OVER lots <= {{lines}} AS sampled
FROM drawn WINDOW lots AS (ORDER BY lot);

-- name: visits
WITH visits AS (
    SELECT customer, basket, min(day) AS day, min((day, second)) AS moment, list(DISTINCT item) AS items
    FROM ({{occurrences}})
    WHERE customer IS NOT NULL AND day IS NOT NULL AND ({{wanted}})
    GROUP BY customer, basket
)
SELECT CAST(dense_rank() OVER (ORDER BY customer) AS INTEGER) AS buyer, customer, day, items,
    CAST(row_number() OVER (PARTITION BY customer ORDER BY moment DESC, basket DESC) - 1 AS INTEGER) AS back
FROM visits;

-- name: buyers
SELECT buyer, CAST(customer AS VARCHAR) AS customer, visits, draw, coalesce(sampled, false) AS sampled
FROM (SELECT buyer, any_value(customer) AS customer, count(*) AS visits FROM visits GROUP BY buyer)
LEFT JOIN panel USING (customer);

-- name: asked
SELECT buyer, row_number() OVER (ORDER BY buyer) AS place FROM buyers WHERE {{asked}};

-- name: past
-- The visits that remain when each customer's last `hidden` are taken away, with weights that fade at
-- several speeds. They are whole millionths, so that the order of rows cannot change a sum.
WITH kept AS (
    SELECT buyer, sampled, day, items, back - hidden AS age,
        CAST(max(day) OVER (PARTITION BY buyer) - day AS INTEGER) AS days_back
    FROM visits
    JOIN (SELECT buyer, sampled, {{hidden}} AS hidden FROM buyers WHERE sampled OR buyer IN (SELECT buyer FROM asked)) USING (buyer)
    WHERE back >= hidden
)
SELECT *,
    round(1e6 * pow(0.98, age)) AS slow,
    round(1e6 * pow(0.8, age)) AS fast,
    round(1e6 * exp(-days_back / 45)) AS lately,
    round(1e6 * pow(0.96, age) / len(items)) AS portion
FROM kept;

-- name: rhythms
-- The next visit is expected after the median of the customer's last gaps, or else of everyone's.
WITH gaps AS (
    SELECT *, nullif(day - lead(day) OVER (PARTITION BY buyer ORDER BY age), 0) AS gap FROM past
)
SELECT buyer, any_value(sampled) AS sampled, count(*) AS visits, max(day) AS last_day, avg(len(items)) AS size,
    coalesce(median(gap) FILTER (age < 12), (SELECT median(gap) FROM gaps WHERE sampled)) AS gap,
    sum(slow) + 1e6 AS all_slow, sum(fast) + 1e6 AS all_fast, sum(lately) + 1e6 AS all_lately
FROM gaps GROUP BY buyer;

-- name: habits
WITH sums AS (
    SELECT buyer, item, CAST(count(*) AS INTEGER) AS times, min(age) AS age, min(days_back) AS days_back,
        max(days_back) AS first_days_back, sum(slow) AS slow, sum(fast) AS fast, sum(lately) AS lately, sum(portion) AS portion
    FROM (SELECT * EXCLUDE (items), unnest(items) AS item FROM past)
    GROUP BY buyer, item
), habits AS (
    SELECT buyer, item, sampled, times, age, days_back, (first_days_back - days_back + 1) / nullif(times - 1, 0) AS own_gap,
        slow / all_slow AS slow, fast / all_fast AS fast, lately / all_lately AS lately, portion / all_slow AS portion
    FROM sums JOIN rhythms USING (buyer)
)
SELECT *, row_number() OVER (PARTITION BY buyer ORDER BY slow + lately + 3 * portion DESC, item) AS place FROM habits;

-- name: popularity
-- An item that only customers outside the panel bought counts as bought once, and has no place.
WITH seen AS (
    SELECT items, CAST(1e6 * exp((day - max(day) OVER ()) / 10) AS INTEGER) AS current FROM past WHERE sampled
), sold AS (
    SELECT item, count(*) AS baskets, sum(current) AS current, sum(1000000 // size) AS portion
    FROM (SELECT current, len(items) AS size, unnest(items) AS item FROM seen) GROUP BY item
), known AS (
    SELECT item, greatest(buyers, 1) AS buyers, coalesce(baskets, 1) AS baskets, coalesce(current, 0) AS current,
        coalesce(portion, 300000) AS portion, baskets IS NOT NULL AS sampled
    FROM (SELECT item, count(*) FILTER (sampled) AS buyers FROM habits GROUP BY item) LEFT JOIN sold USING (item)
)
SELECT item, buyers, baskets / all_baskets AS popularity,
    (current + 1e6 * popularity) / (all_current + 1e6) AS current_popularity,
    (baskets - buyers + 1) / (baskets + 4) AS repeat_rate, (portion / 1e6 + 0.3) / (baskets + 3) AS usual_portion,
    CASE WHEN sampled THEN row_number() OVER (ORDER BY sampled DESC, current_popularity + popularity DESC, item) END AS place
FROM known CROSS JOIN (SELECT count(*) AS all_baskets, sum(current) AS all_current FROM seen);

-- name: transitions
-- What tends to be bought on the visit after an item, judged by as many recent visits as a budget allows.
WITH consecutive AS (
    SELECT later.buyer, later.age, earlier.items AS before, later.items AS after
    FROM past AS later JOIN past AS earlier ON earlier.buyer = later.buyer AND earlier.age = later.age + 1
    WHERE later.sampled AND earlier.sampled
    QUALIFY sum(len(before) * len(after)) OVER (ORDER BY later.age, later.buyer) <= {{budget}}
), chances AS (
    SELECT previous, count(*) AS chances FROM (SELECT unnest(before) AS previous FROM consecutive) GROUP BY previous
), counted AS (
    SELECT previous, item, count(*) AS count
    FROM (SELECT buyer, previous, unnest(after) AS item FROM (SELECT *, unnest(before) AS previous FROM consecutive))
    WHERE previous <> item
    GROUP BY previous, item
    -- One customer's own habits are no sequence.
    HAVING count >= 3 AND min(buyer) < max(buyer)
)
SELECT previous, item, count, chances, (count - 1) / (chances + 3) - popularity AS follows
FROM counted JOIN chances USING (previous) JOIN popularity USING (item)
WHERE follows > 0 AND count - chances * popularity > 3 * sqrt(chances * popularity * (1 - popularity))
QUALIFY row_number() OVER (PARTITION BY previous ORDER BY follows DESC, item) <= 10;

-- name: tastes
-- Customers meet only through their main items. Rare items say more about likeness.
SELECT buyer, sampled, item,
    round(1e4 * sqrt(slow) * ln(1 + (SELECT count(*) FROM buyers WHERE sampled) / buyers)) AS weight
FROM habits JOIN (SELECT item, buyers FROM popularity) USING (item) WHERE place <= 20;

-- name: keenest
-- An item brings only its keenest buyers, so the work grows with the number of customers and not with its square.
SELECT buyer AS neighbour, item, weight FROM tastes WHERE sampled
QUALIFY row_number() OVER (PARTITION BY item ORDER BY weight DESC, buyer) <= {{keenest}};

-- name: favourites
SELECT buyer AS neighbour, item, round(1e6 * slow) AS slow
FROM habits WHERE place <= 30 AND buyer IN (SELECT neighbour FROM keenest);

-- name: neighbours
-- Here and below, an order and its tie-break are one number, for which DuckDB keeps the top few and does not sort.
WITH alike AS (
    SELECT buyer, neighbour, sum(mine.weight * theirs.weight) AS likeness
    FROM (FROM tastes SEMI JOIN batch USING (buyer)) AS mine JOIN keenest AS theirs USING (item)
    WHERE neighbour <> buyer
    GROUP BY buyer, neighbour
)
SELECT buyer, unnest(arg_max(neighbour, CAST(likeness AS HUGEINT) * 4294967296 - neighbour, {{neighbours}})) AS neighbour
FROM alike GROUP BY buyer;

-- name: candidates
WITH by_neighbours AS MATERIALIZED (
    SELECT buyer, item, count(*) AS neighbours, sum(slow) AS total, total / 1e6 / {{neighbours}} AS shared
    FROM neighbours JOIN favourites USING (neighbour)
    GROUP BY buyer, item
), by_sequence AS (
    SELECT buyer, transitions.*
    FROM (SELECT buyer, unnest(items) AS previous FROM past SEMI JOIN batch USING (buyer) WHERE age = 0)
    JOIN transitions USING (previous)
    QUALIFY row_number() OVER (PARTITION BY buyer, item ORDER BY follows DESC, previous) = 1
), own AS (
    FROM habits SEMI JOIN batch USING (buyer)
), offered AS (
    SELECT buyer, item FROM own WHERE place <= 40 + {{top}}
    UNION SELECT buyer, unnest(arg_max(item, CAST(total AS BIGINT) * 4294967296 - item, 10)) FROM by_neighbours GROUP BY buyer
    UNION SELECT buyer, item FROM by_sequence
    UNION SELECT buyer, item FROM batch, popularity WHERE place <= greatest({{top}}, 15)
)
SELECT buyer, item, visits, last_day, gap, size, coalesce(times, 0) AS times, age, days_back, own_gap,
    coalesce(slow, 0) AS slow, coalesce(fast, 0) AS fast, coalesce(lately, 0) AS lately, coalesce(portion, 0) AS portion,
    coalesce(shared, 0) AS shared, neighbours, coalesce(follows, 0) AS follows, previous, count AS followed, chances,
    popularity, current_popularity, repeat_rate, usual_portion
FROM offered
JOIN rhythms USING (buyer)
JOIN popularity USING (item)
LEFT JOIN own USING (buyer, item)
LEFT JOIN by_neighbours USING (buyer, item)
LEFT JOIN by_sequence USING (buyer, item);

-- name: examples
-- An item matters more to a small basket than to a large one, as it does in recall.
SELECT {{features}}, list_contains(items, item) AS bought, 1 / len(items) AS weight
FROM candidates JOIN (SELECT buyer, items FROM visits JOIN buyers USING (buyer) WHERE back = {{hidden}} - 1) USING (buyer)
ORDER BY buyer, item;

-- name: predictions
WITH scored AS (
    SELECT rowid AS id, buyer, item, round(1 / (1 + exp(-({{log_odds}}))), 6) AS score FROM candidates
), best AS (
    SELECT id, score FROM scored
    QUALIFY row_number() OVER (PARTITION BY buyer ORDER BY CAST(score * 1e6 AS BIGINT) * 4294967296 - item DESC) <= {{top}}
)
SELECT buyer, candidates.item, score,
    CASE
        WHEN follows > greatest(slow, shared, 0.05)
            THEN format('follows {}, from the last basket, {:,} times in {:,}', items.label, followed, chances)
        WHEN times > 0 THEN format('in {:,} of {:,} own baskets, {}', times, visits,
            CASE age WHEN 0 THEN 'including the last' ELSE format('last on {}', last_day - days_back) END)
        WHEN neighbours > greatest(1, {{neighbours}} * popularity) THEN format('a favourite of {} similar customers', neighbours)
        ELSE format('popular: in {:.1f}% of {{population}} baskets', 100 * popularity)
    END AS reason,
    last_day + CAST(ceil(gap) AS INTEGER) AS expected
FROM best
JOIN candidates ON candidates.rowid = id
LEFT JOIN items ON items.item = previous;

-- name: named
SELECT customer, label AS item, score, reason, expected
FROM ({{predictions}}) AS predictions JOIN buyers USING (buyer) JOIN items USING (item)
ORDER BY buyer, score DESC, predictions.item;

-- name: own_best
SELECT buyer, item FROM habits
QUALIFY row_number() OVER (PARTITION BY buyer ORDER BY {{order}}, item) <= {{top}};

-- name: most_popular
SELECT buyer, item FROM asked, (SELECT item FROM popularity ORDER BY popularity DESC, item LIMIT {{top}});

-- name: last_basket
SELECT buyer, item FROM habits WHERE age = 0
QUALIFY row_number() OVER (PARTITION BY buyer ORDER BY times DESC, item) <= {{top}};

-- name: accuracy
WITH hits AS (
    SELECT len(items) AS size, count(*) FILTER (list_contains(items, item)) AS hits
    FROM (FROM visits SEMI JOIN asked USING (buyer) WHERE back = 0) LEFT JOIN ({{offers}}) USING (buyer)
    GROUP BY buyer, size
)
SELECT round(avg(hits / size), 9), avg(hits) / {{top}}, avg(CAST(hits > 0 AS INTEGER)) FROM hits;

-- name: date_error
SELECT median(abs(day - expected))
FROM visits JOIN (SELECT DISTINCT buyer, expected FROM predictions) USING (buyer)
WHERE back = 0;
