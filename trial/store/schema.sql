-- Times named *_ms are milliseconds: since the boot for mono_ms, otherwise since 1970.

CREATE TABLE IF NOT EXISTS events (
    node       INTEGER NOT NULL,
    boot       TEXT    NOT NULL,
    seq        INTEGER NOT NULL,
    mono_ms    INTEGER NOT NULL,
    clock_ms   INTEGER NOT NULL, -- by the node's clock, which may be wrong
    arrived_ms INTEGER,          -- by the recorder's clock; null when imported
    radio      TEXT    NOT NULL,
    type       TEXT    NOT NULL,
    fields     TEXT    NOT NULL, -- JSON
    UNIQUE (node, boot, seq)
) STRICT;

-- A node read mono_ms between the recorder's asking and its hearing the answer.
CREATE TABLE IF NOT EXISTS probes (
    node        INTEGER NOT NULL,
    boot        TEXT    NOT NULL,
    mono_ms     INTEGER NOT NULL,
    asked_ms    INTEGER NOT NULL,
    answered_ms INTEGER NOT NULL
) STRICT;

CREATE INDEX IF NOT EXISTS probes_by_boot ON probes (node, boot);

CREATE TABLE IF NOT EXISTS marks (
    at_ms  INTEGER NOT NULL,
    fields TEXT    NOT NULL, -- JSON
    UNIQUE (at_ms, fields)
) STRICT;

-- Messages that were not events, with the latest fault on each kind of topic.
CREATE TABLE IF NOT EXISTS skipped (
    source TEXT    PRIMARY KEY,
    count  INTEGER NOT NULL,
    fault  TEXT    NOT NULL
) STRICT;

CREATE TABLE IF NOT EXISTS info (
    id     INTEGER PRIMARY KEY CHECK (id = 1),
    fields TEXT    NOT NULL -- JSON
) STRICT;
