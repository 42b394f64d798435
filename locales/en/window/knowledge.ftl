knowledge-title = Knowledge
knowledge-browse = Browse the project’s knowledge
knowledge-untrusted = No agent is given this folder’s knowledge until you trust it.
knowledge-trust = Review
knowledge-tab-library = Library
knowledge-tab-graph = Graph
knowledge-tab-memory = Memory
knowledge-tab-review = { $count ->
    [one] Memory, { $count } to review
   *[other] Memory, { $count } to review
}
knowledge-tab-health = Health
knowledge-files = Files
knowledge-search = Search knowledge
knowledge-empty = Nothing is written down here yet. Tiller reads AGENTS.md, .agents/, Cursor rules and skills where they lie.
knowledge-choose = { $count ->
    [one] Choose a file to read or edit it.
   *[other] Choose one of the { NUMBER($count) } files to read or edit it.
}
knowledge-unlisted = { $count ->
    [one] { $count } more file is found by searching.
   *[other] { NUMBER($count) } more files are found by searching.
}
knowledge-group-instructions = Instructions
knowledge-group-rule = Rules
knowledge-group-skill = Skills
knowledge-group-command = Commands
knowledge-group-note = Notes
knowledge-group-resource = Indexes and other files
knowledge-type-note = Note
knowledge-type-rule = Rule
knowledge-type-skill = Skill
knowledge-type-command = Command
knowledge-use-instructions = Given for all work in its folder.
knowledge-use-rule = Given with every request.
knowledge-use-globs = Given when a file matches { $globs }.
knowledge-use-skill = Listed for the model, and loaded when it fits the task.
knowledge-use-command = Run by typing / and its name.
knowledge-use-note = Given when it bears on the task or on a touched file.
knowledge-use-resource = Found only by a search.
knowledge-use-deprecated = Given to no model.
knowledge-standing-draft = Draft
knowledge-standing-stale = Stale
knowledge-standing-deprecated = Deprecated
knowledge-verified-human = Verified by a person
knowledge-verified-machine = Verified by a program
knowledge-verify = Mark as verified
knowledge-open = Open
knowledge-back = Back to the files
knowledge-links-to = Links to
knowledge-linked-from = Linked from
knowledge-text = Text
knowledge-preview = Preview
knowledge-discard = Discard
knowledge-new = New file
knowledge-new-title = Title
knowledge-new-type = Type
knowledge-new-taken = There is such a file. Choose another title.
knowledge-new-write = Write it
knowledge-graph-empty = No note links to another yet. Markdown links between them show here.
knowledge-graph-hidden = { $count ->
    [one] { $count } less linked file is left out.
   *[other] { NUMBER($count) } less linked files are left out.
}
knowledge-health-score = Health: { $score } of 100
knowledge-health-files = { $count ->
    [one] { $count } file was checked.
   *[other] { NUMBER($count) } files were checked.
}
knowledge-health-findings = { $count ->
    [one] { $count } finding.
   *[other] { NUMBER($count) } findings.
}
knowledge-health-more = { $count ->
    [one] { $count } more is not shown.
   *[other] { NUMBER($count) } more are not shown.
}
knowledge-health-mend = Mend links and index
knowledge-health-wrote = Wrote { $paths }
knowledge-health-unchanged = There is nothing that can be mended without you.
knowledge-health-error = Error
knowledge-health-warning = Warning
knowledge-memory-candidates = Candidates
knowledge-memory-candidates-hint = A model inferred these. None is used until you accept it.
knowledge-memory-kept = Remembered
knowledge-memory-kept-hint = Given when they bear on a task. What is about you is given in every project.
knowledge-memory-none = Nothing is remembered yet.
knowledge-memory-add = Add a memory
knowledge-memory-edit = Edit the memory
knowledge-memory-content = What to remember
knowledge-memory-kind = Kind
knowledge-memory-files = Files that it rests on
knowledge-memory-files-hint = Paths with commas between them. It goes stale when one changes.
knowledge-memory-accept = Accept
knowledge-memory-reject = Reject…
knowledge-memory-renew = Renew
knowledge-memory-deprecate = Deprecate
knowledge-memory-revisions = Revisions
knowledge-memory-session = Open its session
knowledge-memory-bot = for { $name } alone
knowledge-memory-expires = until { $day }
knowledge-memory-expired = expired on { $day }
knowledge-memory-stale = Stale: { $why }.
knowledge-kind-project = Project
knowledge-kind-user = About you
knowledge-kind-failure = Failure
knowledge-kind-procedural = Procedure
knowledge-kind-skill_library = Skill
knowledge-kind-evaluation = Evaluation
knowledge-kind-episodic = Episode
knowledge-kind-task = Task checkpoint
knowledge-status-candidate = Candidate
knowledge-status-active = Active
knowledge-status-deprecated = Deprecated
knowledge-source-user_stated = stated by you
knowledge-source-agent_inferred = inferred by an agent
knowledge-source-distilled = distilled from a session
knowledge-forget-open = Forget…
knowledge-forget-title = Forget this?
knowledge-forget-meaning = It is erased with its revisions and all that derives from it, from the backups too. This cannot be undone.
knowledge-forget-confirm = Forget
knowledge-forget-done = Forgotten
knowledge-forget-holders = { $count ->
    [one] The log of this session still holds its text. A deleted session is erased after 30 days.
   *[other] The logs of these sessions still hold its text. Deleted sessions are erased after 30 days.
}
knowledge-forget-keep = { $count ->
    [one] Keep the session
   *[other] Keep the sessions
}
knowledge-forget-delete = { $count ->
    [one] Delete the session
   *[other] Delete the sessions
}
knowledge-remember = Keep something for later sessions
knowledge-remember-argument = fact
knowledge-remember-done = Remembered.
knowledge-set-up-open = Set up and share…
knowledge-set-up-first = Set up knowledge
knowledge-set-up-title = Set up knowledge
knowledge-set-up-hint = Writes a few starting files. A file that you have edited is never overwritten. Afterwards, /configure and /scan-project have an agent fill in the rest.
knowledge-set-up-language = Language of the templates
knowledge-set-up-hosts = Share it with
knowledge-set-up-apply = Write these files
knowledge-set-up-nothing = There is nothing to change.
knowledge-language-en = English
knowledge-language-zh = 中文
knowledge-roll-back-open = Roll back…
knowledge-roll-back-title = Take back the last set-up?
knowledge-roll-back-apply = Roll back
knowledge-action-create = New
knowledge-action-update = Updated
knowledge-action-anchor = Gets the anchor block
knowledge-action-link = Link
knowledge-action-restore = Restored
knowledge-action-remove = Removed
knowledge-action-keep = Yours, so it stays
knowledge-given = Given
knowledge-tokens = { $tokens } tokens
knowledge-extent-full = Whole
knowledge-extent-overview = Overview
knowledge-extent-line = One line
knowledge-why-touched = applies to { $file }
knowledge-why-linked = linked from { $from }
knowledge-why-words = matches { $words }
knowledge-why-relevant = close in meaning
knowledge-why-named = you named it
knowledge-why-always = always given
knowledge-tool-loaded = Loaded
knowledge-tool-searched = Searched knowledge for
knowledge-tool-remember = Proposed to remember
knowledge-settings-embeddings = Search goes by words. Give the embedding role a model, and it goes by meaning too.
knowledge-settings-share = Share of the window
knowledge-settings-share-hint = The percentage that retrieved notes may take in one turn
knowledge-settings-distill = Distill finished sessions
knowledge-settings-distill-hint = A model reads them and proposes memories for you to review
knowledge-nav = Notes, skills and memory for agents
