-- From facts to the raw values that describe members, and from there back to names.

-- name: identities
-- Codes depend on the order of loading, so a member's identity comes from its natural keys.
SELECT code, hash({{keys}}) AS identity, {{is_nobody}} AS is_nobody FROM ({{names}});

-- name: members
SELECT code, identity, is_nobody, {{values}}
FROM ({{cells}}) AS cells
JOIN ({{identities}}) AS identities USING (code)
{{joins}};

-- name: visits
-- A day with nothing but returns is no visit.
SELECT code, {{now}} - max(visit) AS recency, count(visit) AS frequency, {{now}} - min(visit) AS tenure
FROM (SELECT code, CASE WHEN most > 0 THEN period END AS visit FROM ({{cells}}))
GROUP BY code;

-- name: usual_members
-- Of another level, the member that most of a member's facts have.
SELECT code, path AS {{column}}
FROM (
    SELECT
        cells.code,
        others.path,
        row_number() OVER (PARTITION BY cells.code ORDER BY facts DESC, others.path) AS place
    FROM ({{cells}}) AS cells
    JOIN {{members}} AS others ON others.code = cells.other
)
WHERE place = 1;

-- name: largest_members
SELECT key, name, path, other, count(*) OVER ()
FROM (
    SELECT key, max(name) AS name, max(path) AS path, max(other) AS other, sum(abs(amount)) AS size
    FROM {{cells}} AS cells
    JOIN {{members}} AS others ON others.code = cells.other
    GROUP BY key
)
ORDER BY CAST(size AS FLOAT) DESC NULLS LAST, key
LIMIT {{most}};

-- name: places
-- Each cell with its place in the profile, or NULL if the profile leaves its member out.
SELECT cells.code, amount, place
FROM {{cells}} AS cells
LEFT JOIN (SELECT code, CASE {{places}} END AS place FROM {{members}} WHERE key IN {{keys}}) AS others
    ON others.code = cells.other;

-- name: categories
SELECT {{column}}, count(*) AS members, count(*) OVER ()
FROM {{rows}}
GROUP BY {{column}}
ORDER BY members DESC, {{column}}
LIMIT {{most}};

-- name: drawn
-- The smallest hashes are a seeded sample that threads cannot change.
SELECT *, hash(hash({{key}}, {{seed}})) AS draw FROM {{rows}} ORDER BY draw, code LIMIT {{most}};

-- name: answer
SELECT {{shown}} answered.* FROM ({{query}}) AS answered {{joins}} ORDER BY {{order}};
