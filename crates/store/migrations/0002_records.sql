-- What a session is listed under: its parent, its bot or its task. Empty for a person's own.
ALTER TABLE sessions ADD COLUMN owner TEXT NOT NULL DEFAULT '';
DROP INDEX sessions_in_order;
DROP INDEX sessions_by_workspace;
CREATE INDEX sessions_in_order ON sessions (owner, deleted, pinned, position);
CREATE INDEX sessions_by_workspace ON sessions (owner, workspace, deleted, pinned, position);

-- Bots, triggers, tasks, boards and whatever else lives outside any one session.
CREATE TABLE records (
    kind  TEXT NOT NULL,
    id    TEXT NOT NULL,
    scope TEXT NOT NULL, -- what it belongs to, such as a workspace or a board
    due   INTEGER,       -- when it next needs looking at
    data  TEXT NOT NULL,
    PRIMARY KEY (kind, id)
) STRICT;
CREATE INDEX records_by_scope ON records (kind, scope);
CREATE INDEX records_due ON records (kind, due) WHERE due IS NOT NULL;
