subagents-title = Subagents
subagents-open = Open as a page
subagents-show = Show its transcript
subagents-transcript = Work of { $name }
subagents-delegate = Delegate
subagents-delegated = Delegated
subagents-working = { $count ->
    [one] { $count } subagent
   *[other] { $count } subagents
}
subagents-banner = This is { $name }, a subagent of “{ $title }”.
subagents-back = Go back to it
subagents-used = { $count ->
    [one] { $used } of { $count } delegation used for this task
   *[other] { $used } of { $count } delegations used for this task
}
subagents-limits = Delegation limits
subagents-raise = Raise the limit
subagents-agent-usual-hint = Reads, edits and runs code, with every tool
subagents-delegation-hint = What the agent may hand over for each task of yours. Past a limit it is refused, and does the work itself.
subagents-delegation-total = Delegations in all
subagents-delegation-strong = Of those, to strong or frontier models
subagents-delegation-frontier = Of those, to frontier models
subagents-delegation-max_effort = Of those, at maximum effort
subagents-delegation-in_flight = Subagents at once
subagents-delegation-depth = Levels of subagents
subagents-tiers = Tiers
subagents-tiers-hint = Clear work goes to an economy model, and a hard decision goes up.
subagents-tier-economy = Economy
subagents-tier-strong = Strong
subagents-tier-frontier = Frontier
subagents-scripts = Workflow scripts
subagents-scripts-hint = The limits of each script that a model runs.
subagents-scripts-calls = Tool calls
subagents-scripts-agents = Agents
subagents-scripts-megabytes = Megabytes of memory
subagents-scripts-seconds = Seconds of its own running
