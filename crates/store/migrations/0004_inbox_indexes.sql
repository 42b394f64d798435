-- The session at the top of the asker's tree, so that what holds a session up is found by index.
ALTER TABLE inbox ADD COLUMN root TEXT NOT NULL DEFAULT '';
UPDATE inbox SET root = coalesce((SELECT data ->> '$.purpose.root' FROM sessions WHERE id = inbox.session), session);
CREATE INDEX inbox_by_session ON inbox (session);
CREATE INDEX inbox_by_root ON inbox (root);

-- Processes tell each other of changes through their mailboxes, and poll no counter.
DROP TABLE revision;

-- A decision about a command that Tiller runs outside any session has its workspace here, and '' as its session.
ALTER TABLE audit ADD COLUMN workspace TEXT;
CREATE INDEX audit_outside_sessions ON audit (time) WHERE session = '';
