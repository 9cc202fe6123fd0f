-- Customers as they stood at cutoffs. Periods and cutoffs are numbers in the calendar.

-- name: purchases
-- The one pass over the facts. A period with nothing but returns is no visit.
SELECT code, period, CASE WHEN most > 0 THEN period END AS visit, spend FROM ({{cells}});

-- name: spells
-- A spell runs from a visit to the customer's next. It ends sooner if they stay away so long that they are gone.
SELECT *, least(next_visit, visit + {{gone}}) AS ended
FROM (
    SELECT code, identity, visit, lead(visit) OVER (PARTITION BY code ORDER BY visit) AS next_visit
    FROM {{purchases}}
    JOIN ({{identities}}) AS identities USING (code)
    WHERE visit IS NOT NULL AND NOT is_nobody
);

-- name: has_nobody
SELECT EXISTS (SELECT 1 FROM {{purchases}} WHERE code IN (SELECT code FROM ({{identities}}) WHERE is_nobody));

-- name: cases
-- One for each customer who is active at each cutoff. While the window is open, nobody knows if they churned.
SELECT
    code,
    identity,
    cutoff,
    CASE WHEN cutoff + {{window}} <= {{last}} THEN coalesce(next_visit > cutoff + {{window}}, true) END AS churned
FROM {{spells}}
JOIN (SELECT unnest({{cutoffs}}) AS cutoff) ON visit <= cutoff AND cutoff < ended;

-- name: drawn_cases
SELECT * FROM ({{cases}}) WHERE hash(hash(identity, cutoff, {{seed}})) / 2 ** 64 <= {{share}};

-- name: described_cases
-- Frequency and tenure grow as data gathers, so a rate of visits carries over to later cutoffs better.
SELECT
    *,
    frequency * {{window}} / (tenure + {{window}}) AS pace,
    recency * frequency / (tenure - recency + {{window}}) AS overdue
FROM (
    SELECT
        code,
        cutoff,
        any_value(identity) AS identity,
        any_value(churned) AS churned,
        cutoff - max(visit) AS recency,
        count(visit) AS frequency,
        cutoff - min(visit) AS tenure,
        sum(spend) AS spend,
        count(CASE WHEN period > cutoff - {{window}} THEN visit END) AS recent_frequency,
        coalesce(sum(CASE WHEN period > cutoff - {{window}} THEN spend END), 0) AS recent_spend
    FROM ({{cases}}) AS cases
    JOIN {{purchases}} AS purchases USING (code)
    WHERE period <= cutoff
    GROUP BY code, cutoff
);

-- name: customers
-- With several cutoffs, each of a customer's rows needs a code and an identity of its own.
SELECT
    CAST(code AS BIGINT) * len({{cutoffs}}) + list_position({{cutoffs}}, cutoff) - 1 AS code,
    hash(described.identity, cutoff) AS identity,
    described.identity AS customer,
    cutoff,
    {{columns}}
FROM ({{described}}) AS described
{{joins}};
