common-add = Add
common-cancel = Cancel
common-close = Close
common-copy = Copy
common-copied = Copied
common-edit = Edit
common-remove = Remove
common-save = Save
common-undo = Undo
common-unknown = unknown
common-bad-number = “{ $text }” is not a number of { $least } or more. Write it in digits.
common-bad-whole-number = “{ $text }” is not a whole number of { $least } or more. Write it in digits.
common-ambiguous-number = “{ $text }” is ambiguous. Write { $point } or { $whole }.
common-ambiguous-whole-number = “{ $text }” is ambiguous. Write a whole number with no comma.
common-retry = Try again
common-loading = Loading
common-more = More
common-now = now
common-no-match = Nothing matches.
common-untitled = New session
common-crashed = This part failed: { $message }
common-unreachable = Tiller does not answer. Check that it is still running.
common-unauthorized = This page has no valid token. Open the address that “tiller serve” printed.
common-reconnecting = The connection to Tiller is lost. Reconnecting…
common-unloaded = This part of Tiller could not be loaded.
common-problems = Left out
common-workspace = Workspace
common-no-workspace = Open a folder first.
common-no-page = There is no such page.
common-home = Go to the start
common-show-sidebar = Show the sidebar
common-resize = Resize
common-image = Image
common-paste = { $count ->
    [one] Pasted text, { $count } line
   *[other] Pasted text, { NUMBER($count) } lines
}
common-remote-image = Image: { $name }
common-diff-folded = { $count ->
    [one] { $count } unchanged line
   *[other] { NUMBER($count) } unchanged lines
}
common-diff-load = Show all { NUMBER($count) } lines
common-diff-omitted = { $count ->
    [one] { $count } more line is not shown.
   *[other] { NUMBER($count) } more lines are not shown.
}
common-diff-comment = Comment on line { $line }
common-diff-empty = No line changed.
common-diff-stat = { $added } added, { $removed } removed
common-status-new = New
common-status-running = Working
common-status-waiting = Needs you
common-status-done = Done
common-status-failed = Failed
common-status-budget = Limit reached
common-status-interrupted = Stopped
common-rule-command = Command in the sandbox
common-rule-unconfined = Command outside the sandbox
common-rule-host = Network host
common-rule-port = Port of this machine
common-rule-remote = Git remote
common-rule-write = Writing to a path
common-rule-reveal = Showing a file’s secrets to the model
common-rule-unsaved = Changing a path with no way back
common-rule-tool = Tool of a connector
common-mode = Mode
common-mode-plan = Plan
common-mode-plan-hint = Looks, and changes nothing
common-mode-ask = Ask
common-mode-ask-hint = Asks before every edit and command
common-mode-auto = Auto
common-mode-auto-hint = Works freely in the sandbox, asks for the rest
common-mode-auto-unconfined = Edits freely; asks before each command, as there is no sandbox
common-mode-full = Full access
common-mode-full-hint = Runs everything unconfined, and never asks
common-create = Create
common-send = Send
common-stop = Stop
common-name = Name
common-you = You
common-usual = Default
common-transcript = Transcript
common-more-for = More for { $name }
common-more-options = More options
common-no-limit = No limit
common-tokens = { $tokens } tokens
common-checks = Checks
common-checks-hint = Commands that must exit 0, one a line. Tiller runs them itself.
common-most-steps = Step limit
common-most-tokens = Token limit
common-most-usd = Dollar limit
common-most-seconds = Seconds limit
common-most-time = Time limit
common-agent = Agent
common-usual-agent = Default agent
common-criteria = Criteria
common-criteria-hint = What no command can test, one a line. A reviewing model judges each.
