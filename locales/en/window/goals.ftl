goals-title = Goal
goals-set = Set a goal
goals-set-open = Set a goal…
goals-show = Show the goal
goals-command = Work until checks pass
goals-argument = objective
goals-hint = The agent works until every check passes. It cannot change them.
goals-objective = Objective
goals-constraints = Constraints
goals-constraints-hint = What it must keep to, one a line.
goals-seconds = Seconds that each check may take
goals-start = Start
goals-adjust = Adjust
goals-adjust-title = Adjust the goal
goals-adjust-save = Save and go on
goals-pause = Pause
goals-resume = Resume
goals-drop = Drop the goal
goals-again = Check again
goals-status-active = Under way
goals-status-paused = Paused
goals-status-blocked = Blocked
goals-status-out_of_budget = Out of budget
goals-status-complete = Met
goals-evidence = Evidence
goals-checked = Checked { $time }, on the files as they are now.
goals-stale = Stale: files have changed since the checks of { $time }.
goals-not-checked = The checks run when the agent stops.
goals-passed = Passed
goals-failed = Failed
goals-unchecked = Not checked yet
goals-judgement = A model’s judgement
goals-changed-tests = { $count ->
    [one] A test file was changed: { $files }
   *[other] { $count } test files were changed: { $files }
}
goals-used = Used
goals-used-steps = Steps
goals-used-tokens = Tokens
goals-used-usd = Cost
goals-used-seconds = Time
goals-of = { $spent } of { $most }
goals-row-set = The goal was set
goals-row-dropped = The goal was dropped
goals-row-check = Check
goals-row-passed = { $count ->
    [one] The check passed
   *[other] All { $count } checks passed
}
goals-row-judged = { $count ->
    [one] { $count } criterion is met, in a model’s judgement
   *[other] { $count } criteria are met, in a model’s judgement
}
goals-more = Constraints and budget
