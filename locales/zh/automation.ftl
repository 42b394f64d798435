agent-answer-unreadable = 无法读取智能体的回答：{ $cause }。
archive-cannot-be-opened = 无法打开（{ $cause }）
archive-entry-escapes = `{ $name }` 是链接，或指向其文件夹之外
archive-lacks-manifest = 其中没有 MANIFEST.json
archive-manifest-foreign = 它的 MANIFEST.json 不是 Tiller 的（{ $cause }）
archive-too-new = 它由更新版本的 Tiller 生成
archive-unreadable = 它不完整、太大或不是 .tar.gz（{ $cause }）
board-check-empty = 它有一项检查是空的
board-column-count = 它需要 2 到 { $most_columns } 列
board-column-unknown = 没有 `{ $name }` 列
board-concurrency-range = 可同时运行的任务为 1 到 { $most_at_once } 个
board-exists = 已有看板 `{ $name }`。请换一个名称。
board-has-tasks = 此看板上还有任务。请先移除。
board-lead-needs-team = 只有团队才有 `lead` 列
board-name-invalid = 其名称只能包含字母、数字、`-` 和 `_`
board-needs-checks = 通过检查才算完成，因此它需要一个 `checks` 列
board-needs-end = 最后一列必须是 `end`
bot-already-published = 它已经发布。请改为暂停。
bot-exists = 已有机器人 `{ $name }`，它可能已归档或在回收站中。请换一个名称。
bot-is-archived = 机器人 `{ $name }` 已归档。请先恢复。
bot-is-in-trash = 机器人 `{ $name }` 在回收站中。请先恢复。
bot-is-paused = 机器人 `{ $name }` 已暂停。请先让它继续。
bot-is-unpublished = 机器人 `{ $name }` 尚未发布。请先发布。
bot-name-must-stay = `name` 必须保持为 `{ $name }`。换了名称就是另一个机器人。
bot-needs-workspace = 请指明机器人所属的 `workspace`。
caught-up-late = 已延后补跑。
changed-files = 文件：{ $files }
checks-fail-after-catch-up = 与项目后来的提交合在一起后，它的检查未通过。这些提交现已并入它的工作树。
checks-passed = 通过的检查：{ $count }。
checks-waived = 它的检查已被豁免。
column-agent-invalid = `{ $agent }` 不是智能体的名称
column-cannot-be-skipped = 不能跳过任何一列。{ $why }
column-changed-meanwhile = 它所在的列在此期间被更改了。请重试。
column-holds-tasks = `{ $column }` 中还有“{ $title }”，因此不能更改其名称和类型。请先移走或移除其中的任务。
column-is-gate = `{ $name }` 是人工关卡。请在收件箱中答复。
column-limit-range = `{ $name }` 的数量上限和分钟数至少为 1
column-name-length = 列名应为 1 到 64 个字符
column-name-twice = 有两列都叫 `{ $name }`
column-success-goes-back = `{ $name }` 成功后必须通向靠后的列
cron-example = 请写五个字段，如 `30 9 * * MON-FRI`；或写一个时间，如 `2027-03-28T09:00`。
cron-field-count = 它有 { $count } 个字段
cron-field-invalid = { $field ->
    [1] `{ $value }` 不是有效的分钟
    [2] `{ $value }` 不是有效的小时
    [3] `{ $value }` 不是有效的日期
    [4] `{ $value }` 不是有效的月份
   *[5] `{ $value }` 不是有效的星期
}
cron-rule-invalid = `{ $rule }` 不是有效的 cron 规则。{ $example }
cron-rule-invalid-because = `{ $rule }` 不是有效的 cron 规则：{ $why }。{ $example }
cut-off-repeatedly = 它运行期间 Tiller 反复退出。
draft-changed-meanwhile = 草稿在此期间发生了变化。请重新查看。
draft-not-granted = 草稿的权限尚未授予。请先授予。
draft-not-tested = 此草稿还没有通过测试。请先运行一次。
earlier-run-unfinished = 上一次运行当时还没有结束。
earlier-runs-wait = 之前的运行仍在收件箱中等你处理。
files-changed-after-asking = 询问你之后，它的文件又有了变化。
files-differ-from-approved = 它的文件与通过检查和批准的不一致。
finding-by-model = { $verdict ->
    [passed] - 通过（模型的判断）：{ $criterion }
   *[failed] - 未通过（模型的判断）：{ $criterion }
}
finding-of-check = { $verdict ->
    [passed] - 通过：{ $check }
   *[failed] - 未通过：{ $check }
}
gate-closed = 它的关卡已关闭。重试即可再次询问。
gate-expired = 它的关卡没有及时得到答复。重试即可再次询问。
gate-resolved = 该关卡已有结论，不能再更改。
group-limit-depth = { $depth } 层嵌套
group-limit-hops = { $hops } 条消息
group-limit-reached = 这条消息没有转达：已达到 { $limit }的上限。再发一条消息即可继续。
group-limit-tasks = { $tasks } 个请求
group-limits-too-high = 限额最高为 32 条消息、8 层嵌套和 32 个请求。请调低。
group-member-everyone = `everyone` 表示所有成员，请不要列出它。
group-member-twice = 有机器人被列出了两次。每个只能列一次。
group-needs-moderator = 超过两个机器人就需要主持人。请指定其中一个。
group-size = 群组需要 2 到 6 个机器人。请增减成员。
invalid-board = 无法保存看板：{ $why }。
lease-ended = 该租约已结束，任务可能已被其他工作者领取。请重新领取。
lease-length = 租约时长为 1 到 { $longest_seconds } 秒。需要更久请续期。
lease-ran-out = 它的租约已到期。
member-did-not-finish = { $bot } 没有完成。{ $text }
member-left = { $name } 已离开群组。
merge-clashes-with-edits = 它与你对 { $held } 的未提交编辑冲突。请先提交或储藏，再重试。
merge-replaced-uncommitted = 它替换了你的若干未提交的行。可通过“撤销历史”或 `tiller changes undo { $record }` 找回。
merges-into-branch = 它将合并到分支 { $branch }。
milestone-goes-with-mission = 里程碑随其大型任务存在。请豁免它，或移除整个大型任务。
milestone-incomplete = 里程碑“{ $title }”需要标题，以及一条能验证它的命令。
moderator-not-member = 主持人不是成员。请指定一名成员。
need-came-to-nothing = 它依赖“{ $title }”，而后者除非你重试，否则不会完成。
need-of-other-workspace = `{ $id }` 属于另一个工作区，此任务不能依赖它。
no-approval-board = 这里没有以你的批准开始的看板。
no-next-column = `{ $name }` 之后没有其他列。
no-notify-target = 尚未设置目标。请在 config.toml 中添加 [notify.NAME]，并填写 `command`、`webhook` 或 `session`。
no-plans-to-share = 这里的任务都还没有计划。请用 /start-task、/ship 或 /mission 开始一个。
no-such-board = 没有看板 `{ $name }`。`tiller board list` 可列出所有看板。
no-such-bot = 没有机器人 `{ $name }`。`tiller bot list` 可列出所有机器人。
no-such-bot-revision = `{ $name }` 没有版本 `{ $id }`。`tiller bot revisions { $name }` 可列出所有版本。
no-such-column = `{ $board }` 没有 `{ $name }` 列。它的列有：{ $names }。
no-such-group = 没有群组 `{ $id }`。`tiller group list` 可列出所有群组。
no-such-projection = 没有名为 `{ $name }` 的视图。可用的有：{ $names }。
no-such-task = 没有任务 `{ $id }`。`tiller task list` 可列出所有任务。
no-such-teammate = `{ $to }` 不是此团队的其他成员。团队成员有：{ $names }。
no-such-trigger = 没有触发器 `{ $id }`。`tiller schedule list` 可列出所有触发器。
no-time-left = `{ $rule }` 今后不会再触发。请修改规则。
not-a-team-member = `{ $name }` 不是此团队的成员。
not-an-agent-name = `{ $name }` 不是智能体的名称。
notify-already-running = 另一个 `tiller notify` 正在运行。`tiller notify --stop` 可结束它。
notify-command-failed = 命令{ $why }
paused-by-person = 你暂停了它。
plan-checks-heading = 检查：
plan-lacks-milestones = 它的计划中没有里程碑。请添加后重试。
plans-not-imported = 没有导入 { $path }：{ $why }。请重新索取。
preview-count-too-high = `count` 最大为 { $most_times }。
query-span-reversed = `since` 晚于 `until`。请将两者对调。
query-takes-no-span = 只有 `activity` 接受 `since` 和 `until`。
query-time-invalid = `{ $text }` 既不是 2026-03-31 这样的日期，也不是 2026-03-31T09:00:00Z 这样的时间。
resolution-replaces-lines = 它与你在 { $files } 中未提交的行发生过冲突。解决后的结果会代替这些行被提交，你可以在“撤销历史”中找回它们。
reviewer-wants-changes =
    审查者认为以下问题必须修复：
    - { $must_fix }
run-failed = 它失败了。
run-made-no-progress = 它运行后毫无进展，因此不再运行。可在它的会话中查看进行到了哪一步。
run-not-started = 它没有启动。{ $note }
run-resumed = 因 Tiller 退出而中断，之后已继续。
run-stopped = 它在完成之前被停止。
run-unanswered = 它需要人来处理，但没有人及时答复。
runs-failed-in-a-row = 它已连续失败 { $count } 次。
sent-back-by-person = 已被用户退回。
started-by-hand = 手动启动。
task-branch-changed = 它的目标分支已更改。
task-budget-used-up = 它的预算已用完。请编辑任务以提高预算。
task-cancelled = 已取消。
task-claimed = 它已被 `{ $owner }` 领取。请另选一项。
task-cycle = 这会形成循环：“{ $title }”必须等此任务完成后才能完成。
task-edited = 已编辑。
task-failed-repeatedly =
    它已连续失败 { $returns } 次。

    { $note }
task-goes-to = 任务从 `{ $from }` 只能前往 `{ $to }`。
task-has-no-check = 通过检查才算完成，而它没有检查。请添加一项，或豁免。
task-is-done = 此任务已完成，不能再更改。请新建一个。
task-is-needed = “{ $title }”依赖它。请先去掉这项依赖。
task-is-running = 此任务正在运行。请先取消。
task-lacks-evidence = 它没有通过检查的证据，因此不算完成。请把它移回检查列，或豁免检查。
task-leaves-when-passed = 任务在 `{ $name }` 的工作通过后才会离开该列。
task-merged-as = 已合并为 { $commit }。
task-moved-back = 已移回。
task-not-claimable = 只能领取在尚有空位的普通列中等待的任务。
task-not-stuck = 此操作只适用于受阻、失败或已取消的任务。
task-not-waivable = 只有检查和审查结论可以豁免。请改为重试。
task-removed = 已移除。
task-retried = 已重试。
task-title-length = 任务标题应为 1 到 { $longest_title } 个字符。
task-too-large = 任务最大为 { $kilobytes } KB。请把其余内容放进文件，并写明文件名。
task-too-many-entries = 一个任务最多可有 { $most_entries } 项依赖、检查和里程碑，且都不能为空。
task-waived = 已豁免。
team-members-invalid = 团队需要 1 到 { $most_members } 名成员，名称各不相同，且只含字母、数字、`-` 和 `_`。
tests-changed = 它更改了测试：{ $tests }
time-missed = Tiller 当时没有运行。
time-missed-and-replaced = Tiller 当时没有运行。由之后的一次代替。
too-many-comments = 一个任务最多可有 { $most_comments } 条评论。
trigger-bot-paused = 它的机器人已暂停。
trigger-bot-put-away = 它的机器人已被收起。
trigger-numbers-invalid = `pause_after` 和 `wait_minutes` 应为大于 0 的数。
trigger-session-deleted = 它的会话已删除。请恢复：`tiller session restore { $id }`。
trigger-stays-paused = 在你恢复之前，它将保持暂停。
unknown-time-zone = `{ $zone }` 不是 IANA 时区。请填写 Asia/Shanghai 或 UTC 这样的名称。
upkeep-finding = - `{ $path }`：{ $message }
upkeep-mended = - 已修复 `{ $path }`
upkeep-summary = 健康度：{ $score } / 100。文件：{ $files }。已修复：{ $mended }。剩余问题：{ $left }。
waived-in-column = 在“{ $column }”豁免：{ $reason }
waiver-needs-reason = 豁免需要理由。
webhook-failed = Webhook 失败：{ $why }
