CREATE TABLE rushline_format (version integer PRIMARY KEY);

CREATE TABLE batches (
    journal   text COLLATE "C" NOT NULL,
    first_seq bigint NOT NULL,
    last_seq  bigint NOT NULL,
    id        bytea  NOT NULL,
    at_ms     bigint NOT NULL,
    hash      bytea  NOT NULL,
    entries   text   NOT NULL,
    PRIMARY KEY (journal, first_seq)
);

CREATE TABLE snapshots (
    journal text COLLATE "C" NOT NULL,
    seq     bigint NOT NULL,
    id      bigint NOT NULL,
    part    bigint NOT NULL,
    parts   bigint NOT NULL,
    bytes   bytea  NOT NULL,
    PRIMARY KEY (journal, seq, id, part)
);

CREATE TABLE secrets (
    name  text COLLATE "C" PRIMARY KEY,
    value bytea NOT NULL
);

-- The default compression is slow, and would run while the lock is held.
DO $$
BEGIN
    EXECUTE 'ALTER TABLE batches ALTER entries SET COMPRESSION lz4';
    EXECUTE 'ALTER TABLE snapshots ALTER bytes SET COMPRESSION lz4';
EXCEPTION WHEN syntax_error OR feature_not_supported THEN
    ALTER TABLE batches ALTER entries SET STORAGE EXTERNAL;
    ALTER TABLE snapshots ALTER bytes SET STORAGE EXTERNAL;
END $$;

-- jsonb cannot hold the character U+0000, so the views show U+001A in its place.
CREATE VIEW entries AS
SELECT first_seq + place - 1 AS seq,
       timestamptz 'epoch' + at_ms * interval '1 millisecond' AS at,
       entry ->> 'type' AS type,
       entry
FROM batches,
     jsonb_array_elements(replace(replace(entries, E'\\\\', E'\\u005c'), E'\\u0000', E'\\u001a')::jsonb)
         WITH ORDINALITY AS listed (entry, place)
WHERE journal = 'ledger';

CREATE VIEW decisions AS
SELECT seq,
       at,
       entry ->> 'by' AS caller,
       entry ->> 'person' AS person,
       entry ->> 'action' AS action,
       entry -> 'items' AS items,
       entry ->> 'outcome' AS outcome,
       entry -> 'refusal' ->> 'code' AS refusal,
       entry -> 'overrode' AS overrode,
       entry ->> 'reason' AS reason
FROM entries
WHERE type = 'decision';

CREATE VIEW changes AS
SELECT seq,
       at,
       change,
       entry ->> 'person' AS person,
       seat ->> 'item' AS item,
       (seat ->> 'quantity')::bigint AS quantity,
       (seat ->> 'credits')::numeric AS credits,
       entry ->> 'action' AS action,
       entry ->> 'outcome' AS outcome,
       entry ->> 'by' AS caller,
       entry ->> 'reason' AS reason
FROM entries,
     (VALUES ('dropped'), ('added')) AS kinds (change),
     jsonb_array_elements(entry -> change) AS seat
WHERE type = 'decision';
