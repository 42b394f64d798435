session-menu = More for { $title }
session-title = Title
session-rename = Rename
session-rename-action = Rename the session
session-rename-argument = title
session-pin = Pin
session-unpin = Unpin
session-pin-action = Pin or unpin the session
session-up = Move up
session-down = Move down
session-next = Next session
session-previous = Previous session
session-archive = Archive
session-archive-action = Archive the session
session-archived = Archived
session-archived-toast = Archived “{ $title }”.
session-archived-banner = This session is archived.
session-archived-empty = No session is archived.
session-delete = Delete
session-deleted = Deleted
session-deleted-toast = Deleted “{ $title }”. It can be restored for 30 days.
session-deleted-banner = This session was deleted, and is kept for 30 days.
session-deleted-empty = No session was deleted in the last 30 days.
session-recovery = { $count ->
    [one] Tiller ended before this turn did:
   *[other] Tiller ended before { $count } turns did:
}
session-recovery-resume = { $count ->
    [one] Continue
   *[other] Continue all
}
session-recovery-decline = Not now
session-undo = Undo
session-restore = Restore
session-archive-page = Archived and deleted sessions
session-panel = Side panel
session-panel-show = Show the side panel
session-panel-hide = Hide the side panel
session-panel-toggle = Show or hide the side panel
