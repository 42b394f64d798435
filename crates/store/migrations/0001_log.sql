-- The truth. `data` is the event's body as JSON.
CREATE TABLE events (
    id      INTEGER PRIMARY KEY,
    session TEXT    NOT NULL,
    seq     INTEGER NOT NULL,
    parent  INTEGER NOT NULL,
    time    INTEGER NOT NULL, -- microseconds since 1970, like every time here
    data    TEXT    NOT NULL,
    UNIQUE (session, seq)
) STRICT;

-- Projections: written in the same transaction as their events, and rebuilt from them in a repair.
CREATE TABLE sessions (
    id          TEXT PRIMARY KEY,
    workspace   TEXT    NOT NULL,
    pinned      INTEGER NOT NULL,
    archived    INTEGER NOT NULL,
    deleted     INTEGER NOT NULL,
    running     INTEGER NOT NULL,
    forked_from TEXT,
    position    INTEGER NOT NULL,
    data        TEXT    NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX sessions_in_order ON sessions (deleted, pinned, position);
CREATE INDEX sessions_by_workspace ON sessions (workspace, deleted, pinned, position);
CREATE INDEX sessions_running ON sessions (id) WHERE running;
CREATE INDEX sessions_by_origin ON sessions (forked_from) WHERE forked_from IS NOT NULL;

CREATE TABLE inbox (
    id      TEXT PRIMARY KEY,
    session TEXT    NOT NULL,
    time    INTEGER NOT NULL,
    request TEXT    NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE queue (
    session TEXT    NOT NULL,
    message TEXT    NOT NULL,
    seq     INTEGER NOT NULL,
    PRIMARY KEY (session, message)
) STRICT, WITHOUT ROWID;

CREATE TABLE audit (
    id       INTEGER PRIMARY KEY,
    session  TEXT    NOT NULL,
    time     INTEGER NOT NULL,
    decision TEXT    NOT NULL,
    ruling   TEXT    NOT NULL
) STRICT;

-- One row a model call. It outlasts its session, since the money was spent. Null means unknown.
CREATE TABLE usage (
    id                 INTEGER PRIMARY KEY,
    session            TEXT    NOT NULL,
    workspace          TEXT    NOT NULL,
    time               INTEGER NOT NULL,
    provider           TEXT    NOT NULL,
    account            TEXT,
    model              TEXT    NOT NULL,
    input_tokens       INTEGER,
    output_tokens      INTEGER,
    cache_read_tokens  INTEGER,
    cache_write_tokens INTEGER,
    cost_usd           REAL,
    first_token_ms     INTEGER,
    duration_ms        INTEGER NOT NULL,
    estimated_tokens   INTEGER,
    estimated_usd      REAL
) STRICT;
CREATE INDEX usage_by_time ON usage (time);
CREATE INDEX usage_by_session ON usage (session);

-- What a person chose, outside any session.
CREATE TABLE rules (id TEXT PRIMARY KEY, data TEXT NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE secret_names (name TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
CREATE TABLE workspaces (
    path    TEXT PRIMARY KEY,
    trusted INTEGER,
    opened  INTEGER -- null once it is closed
) STRICT, WITHOUT ROWID;

-- Counts the changes that are no event, so that other processes notice them.
CREATE TABLE revision (number INTEGER NOT NULL) STRICT;
INSERT INTO revision VALUES (0);
