-- Dimension tables, their level codes and their versions.

-- name: new_members
-- A code stands for a whole path. Codes are only ever added.
INSERT INTO {{level_table}} BY NAME
SELECT (SELECT coalesce(max({{code}}), -1) FROM {{level_table}}) + row_number() OVER () AS {{code}}, *
FROM (
    SELECT {{ids}}, {{first_name}} AS {{name}}
    FROM {{rows}} ANTI JOIN {{level_table}} USING ({{ids}})
    GROUP BY {{ids}}
) {{join_parent}};

-- name: changed_names
SELECT latest.code, coalesce(latest.name, {{id}}) AS name
FROM ({{latest}}) AS latest JOIN {{level_table}} AS member ON {{code}} = latest.code
WHERE coalesce(latest.name, {{id}}) <> member.{{name}};

-- name: contested_rows
-- Rows of members that the facts have named in more than one way.
SELECT {{key}} AS key, {{code}} AS code, {{seen}} AS name
FROM {{dimension}}
QUALIFY min({{seen}}) OVER (PARTITION BY {{code}}) <> max({{seen}}) OVER (PARTITION BY {{code}})
    AND {{seen}} <> '';

-- name: last_namings
-- The fact rows that could hold a member's latest name: those on the last day of each spelling.
WITH last_days AS (
    SELECT {{key}} AS key, max({{day}}) AS day FROM {{fact}}
    WHERE {{key}} IN (SELECT key FROM contested_rows)
    GROUP BY ALL
)
SELECT last_days.key, (last_days.day, {{second}}, files.path, fact.__file, fact.__line) AS recency
FROM {{fact}} AS fact
JOIN last_days ON last_days.key = fact.{{key}} AND last_days.day = {{day}}
JOIN {{catalog}}.meta.files AS files ON files.file = fact.__file;

-- name: latest_names_in_facts
SELECT code, coalesce(latest.name, any_name) AS name
FROM (SELECT {{code}} AS code, max(nullif({{seen}}, '')) AS any_name FROM {{dimension}} GROUP BY ALL)
LEFT JOIN (
    SELECT code, arg_max(name, recency) AS name FROM ({{namings}}) JOIN contested_rows USING (key) GROUP BY code
) AS latest USING (code);

-- name: forget_corrected_dates
-- A file that lists a member's history again from an earlier version on has corrected what it leaves out.
DELETE FROM source_members
WHERE (__file, __line) IN (
    WITH listed AS (
        SELECT __file, __line, natural__key, valid__from, path, loaded_in
        FROM source_members JOIN (SELECT file AS __file, path, loaded_in FROM meta.files) USING (__file)
    ), relisted AS (
        SELECT *, lead(loaded_in) OVER (PARTITION BY path, natural__key, valid__from ORDER BY loaded_in) AS again_in
        FROM listed
    )
    SELECT dropped.__file, dropped.__line
    FROM relisted AS dropped
    SEMI JOIN relisted AS earlier
        ON (earlier.__file, earlier.natural__key) = (dropped.__file, dropped.natural__key)
        AND earlier.valid__from < dropped.valid__from AND earlier.again_in < coalesce(dropped.again_in, 2147483647)
);

-- name: forget_overridden
DELETE FROM source_members
WHERE (__file, __line) IN (
    SELECT __file, __line FROM source_members
    WINDOW latest_first AS (PARTITION BY natural__key, valid__from ORDER BY __file DESC, __line DESC)
    QUALIFY CASE WHEN {{is_current}} THEN __file < first_value(__file) OVER latest_first AND NOT {{is_new}}
        ELSE row_number() OVER latest_first > 1 OR natural__key = '' END
);

-- name: conflicting_rows
SELECT __file, natural__key, min(__line), max(__line)
FROM (
    SELECT * EXCLUDE (__line), min(__line) AS __line FROM source_members
    SEMI JOIN (SELECT natural__key FROM source_members GROUP BY ALL HAVING count(*) > 1) USING (natural__key)
    GROUP BY ALL
)
GROUP BY __file, natural__key, valid__from
HAVING count(*) > 1
ORDER BY 1, 3
LIMIT 1;

-- name: versions
-- The latest word on each member at each of its changes. A key that the source lacks is a placeholder.
WITH latest AS (
    SELECT * FROM source_members
    QUALIFY row_number() OVER (PARTITION BY natural__key, valid__from ORDER BY __file DESC, __line DESC) = 1
), known AS (
    SELECT * EXCLUDE (__kept, __problem), false AS is__placeholder FROM latest WHERE __kept
), wanted AS (
    SELECT * FROM known
    UNION ALL BY NAME
    SELECT DISTINCT natural__key, {{placeholder_columns}} FROM previous_keys ANTI JOIN known USING (natural__key)
)
SELECT wanted.*, previous.key AS __key
FROM wanted
LEFT JOIN previous_keys AS previous
    ON previous.natural__key = wanted.natural__key AND previous.valid__from IS NOT DISTINCT FROM wanted.valid__from;

-- name: keyed_versions
-- New keys follow the hierarchy, so that a filter on one member is mostly a filter on a range of keys.
SELECT * EXCLUDE (__key), __key AS {{key}} FROM versions WHERE __key IS NOT NULL
UNION ALL
SELECT * EXCLUDE (__key), (SELECT coalesce(max(key), -1) FROM previous_keys) + row_number() OVER ({{order}})
FROM versions WHERE __key IS NULL;

-- name: dated_versions
SELECT *,
    lead(valid__from) OVER (PARTITION BY natural__key ORDER BY valid__from) AS valid__to,
    valid__to IS NULL AS is__current
FROM ({{versions}});

-- name: spans
-- When each version applies. The first also covers all earlier facts.
SELECT {{key}} AS key, natural__key, valid__from,
    CASE WHEN valid__from > min(valid__from) OVER (PARTITION BY natural__key)
        THEN valid__from ELSE TIMESTAMP '-infinity' END AS since,
    coalesce(valid__to, TIMESTAMP 'infinity') AS until
FROM {{dimension}};

-- name: moved_spans
-- Stretches of time that have passed from one version to another.
SELECT old.key AS old_key, new.key AS new_key, new.since, new.until
FROM previous_keys AS old JOIN ({{spans}}) AS new USING (natural__key)
WHERE old.key <> new.key AND old.since < new.until AND new.since < old.until;

-- name: move_facts
UPDATE {{fact}} SET {{key}} = moved_spans.new_key
FROM moved_spans
WHERE {{key}} = moved_spans.old_key AND {{moment}} >= moved_spans.since AND {{moment}} < moved_spans.until;

-- name: lineages
-- Each member's ancestors and itself, from the top. A root is its own parent, or has none in the source.
WITH RECURSIVE known AS (
    SELECT natural__key, nullif(parent__key, natural__key) AS parent__key, {{id}} AS id, {{name}} AS name
    FROM members WHERE NOT is__placeholder
), descent AS (
    SELECT child.natural__key, [child.id] AS ids, [child.name] AS names
    FROM known AS child ANTI JOIN known AS parent ON parent.natural__key = child.parent__key
    UNION ALL
    SELECT child.natural__key, list_append(ids, child.id), list_append(names, child.name)
    FROM descent JOIN known AS child ON child.parent__key = descent.natural__key
    WHERE len(ids) < {{most}}
)
SELECT * FROM descent;

-- name: without_root
SELECT natural__key FROM members ANTI JOIN lineages USING (natural__key)
WHERE NOT is__placeholder
ORDER BY 1
LIMIT 3;

-- name: with_lineages
SELECT members.* {{columns}} FROM members LEFT JOIN lineages USING (natural__key);
