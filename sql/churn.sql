-- Customers at a cutoff. `history` ends at the cutoff, and has recency, frequency and tenure as x0, x1 and x2.

-- name: customers
-- Frequency and tenure grow as data gathers, so a rate of visits carries over to later cutoffs better.
SELECT code, identity, {{columns}}
FROM (
    SELECT
        history.*,
        coalesce(before.visits, 0) AS recent_visits,
        coalesce(before.spend, 0) AS recent_spend,
        x1 * {{window}} / (x2 + {{window}}) AS pace,
        x0 * x1 / (x2 - x0 + {{window}}) AS overdue,
        coalesce(after.visits, 0) = 0 AS stopped
    FROM {{history}} AS history
    LEFT JOIN {{before}} AS before USING (code)
    LEFT JOIN {{after}} AS after USING (code)
    WHERE x0 < {{active}}
);

-- name: nobody
SELECT 0 AS code, 0 AS visits, 0 AS spend WHERE false;

-- name: has_customers
SELECT EXISTS (
    SELECT 1 FROM ({{facts}}) AS facts JOIN ({{members}}) AS members USING (code) WHERE id_{{leaf}} <> ''
);

-- name: at_cutoff
-- A customer has a row for each cutoff, so each row needs a code and an identity of its own.
SELECT
    * REPLACE (CAST(code AS BIGINT) * {{count}} + {{place}} AS code, hash(identity, {{place}}) AS identity),
    identity AS customer,
    {{cutoff}} AS cutoff
FROM {{rows}};
