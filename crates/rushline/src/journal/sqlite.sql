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
