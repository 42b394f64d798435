-- One row a revision; the highest is the record as it stands. `data` is the record as JSON.
CREATE TABLE memory (
    id       TEXT    NOT NULL,
    revision INTEGER NOT NULL,
    scope    TEXT    NOT NULL,
    data     TEXT    NOT NULL,
    PRIMARY KEY (id, revision)
) STRICT;
CREATE INDEX memory_by_scope ON memory (scope);

-- The marks by which a project is known again after a move, or in another checkout.
CREATE TABLE memory_projects (mark TEXT PRIMARY KEY, project TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- How far each session has been distilled.
CREATE TABLE memory_distilled (session TEXT PRIMARY KEY, seq INTEGER NOT NULL) STRICT, WITHOUT ROWID;
