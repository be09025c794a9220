CREATE TABLE batches (
    journal   TEXT    NOT NULL,
    first_seq INTEGER NOT NULL,
    last_seq  INTEGER NOT NULL,
    id        BLOB    NOT NULL,
    at_ms     INTEGER NOT NULL,
    hash      BLOB    NOT NULL,
    entries   TEXT    NOT NULL,
    PRIMARY KEY (journal, first_seq)
) STRICT;

CREATE TABLE snapshots (
    journal TEXT    NOT NULL,
    seq     INTEGER NOT NULL,
    id      INTEGER NOT NULL,
    part    INTEGER NOT NULL,
    parts   INTEGER NOT NULL,
    bytes   BLOB    NOT NULL,
    PRIMARY KEY (journal, seq, id, part)
) STRICT;

CREATE TABLE secrets (
    name  TEXT PRIMARY KEY,
    value BLOB NOT NULL
) STRICT;

CREATE VIEW entries AS
SELECT first_seq + entry.key AS seq,
       strftime('%Y-%m-%dT%H:%M:%fZ', at_ms / 1000.0, 'unixepoch') AS at,
       json_extract(entry.value, '$.type') AS type,
       entry.value AS entry
FROM batches, json_each(batches.entries) AS entry
WHERE journal = 'ledger';

CREATE VIEW decisions AS
SELECT seq,
       at,
       json_extract(entry, '$.by') AS caller,
       json_extract(entry, '$.person') AS person,
       json_extract(entry, '$.action') AS action,
       json_extract(entry, '$.items') AS items,
       json_extract(entry, '$.outcome') AS outcome,
       json_extract(entry, '$.refusal.code') AS refusal,
       json_extract(entry, '$.overrode') AS overrode,
       json_extract(entry, '$.reason') AS reason
FROM entries
WHERE type = 'decision';

CREATE VIEW changes AS
SELECT seq,
       at,
       change,
       json_extract(entry, '$.person') AS person,
       json_extract(seat.value, '$.item') AS item,
       json_extract(seat.value, '$.quantity') AS quantity,
       json_extract(seat.value, '$.credits') AS credits,
       json_extract(entry, '$.action') AS action,
       json_extract(entry, '$.outcome') AS outcome,
       json_extract(entry, '$.by') AS caller,
       json_extract(entry, '$.reason') AS reason
FROM entries,
     (SELECT 'dropped' AS change UNION ALL SELECT 'added'),
     json_each(entry, '$.' || change) AS seat
WHERE entries.type = 'decision';
