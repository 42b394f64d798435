amount-ambiguous = 金额中的逗号有歧义。请写成 0.50 或 1500 的形式
and-more = 以及另外 { $more } 项，可用 --json 列出
answer-then-resume = 需要人来处理：`tiller inbox` 会显示是什么事。答复之后，继续运行：tiller run --resume { $session }
ask-call =
    调用 { $subject }
    { $request }
ask-connect = 连接到 { $subject }
ask-define =
    将此脚本保存为 { $subject }：
    { $source }
ask-gate =
    任务在等你批准（{ $action }）：
    { $text }
ask-outcome = Tiller 在它运行期间退出，它可能已经生效：{ $subject }
ask-remote = 使用你的凭据：{ $subject }
ask-run-confined = 在沙箱中运行：{ $subject }
ask-run-unconfined = 在沙箱外运行：{ $subject }
ask-type = 向后台命令 { $job }（`{ $command }`）输入：{ $line }
ask-unsaved = 永久更改或删除：{ $subject }
ask-write =
    写入 { $subject }
    { $diff }
attempts-next-step = 用 `tiller worktree diff NAME` 查看某个方案，用 `tiller worktree merge NAME` 采用它。
cannot-be-brought-back = 无法找回：{ $lost }
cannot-listen = Tiller 无法监听 { $host }:{ $port }：{ $cause }。请换一个 --host 或 --port。
chat-greeting = 每行一条消息，按 Ctrl-D 结束。用此命令回来：tiller chat --session { $name }
command-failed = tiller: { $error }
commit-stays = 这个提交会保留：{ $id } { $summary }
conflict = { $path }：{ $reason }
conflict-blocked = 被文件夹、链接或超大文件挡住，即使 --force 也不会动它
conflict-database-open = 有程序正打开着这个数据库，请先停止它
conflict-in = { $path } 有冲突：{ $reason }
conflict-markers = 它在工作树中仍有冲突标记
conflict-overlap = 双方更改了同一处
conflict-shared = 这一轮运行期间，其他人可能也保存过它
conflicts-heading = tiller: 没有更改任何文件，因为以下文件有冲突：
conflicts-next-step = --keep PATH 保持某个文件不变；--force 会先建检查点，再覆盖其余文件。
credential-variable-unset = 变量 { $variable } 未设置。请把 API 的凭据放入其中。
finding-failed = 未通过：{ $subject }
finding-passed = 通过：{ $subject }
folder-unwritable = 无法写入 { $folder }：{ $cause }。请另选一个文件夹。
from-env-unset = --from-env 指定的变量未设置。请给出它的名称，而不是它的值。
give-amount = 请给出金额，如 2.50
give-effort = 请给出 low、medium、high 或 max
give-hostname = 请给出主机名，如 tiller.example.com，不带协议和端口
give-member = 请写成 NAME=ROLE 的形式
give-time = 请给出带时区偏移的时间，如 2027-03-28T00:00:00Z
give-variable = 请给出一个变量名，它须在 Tiller 启动的环境中已设置
give-whole-number = 请用数字写出一个整数
group-runs-elsewhere = 对话在另一个 Tiller 中继续。`tiller group show { $group }` 可以打印它。
help-agents = 智能体与机器人
help-arguments = 参数
help-choice = { $name }（{ $meaning }）
help-choices = [可选值：{ $choices }]
help-commands = 命令
help-common-options = 通用选项
help-connections = 连接
help-default = [默认：{ $value }]
help-goals = 目标与任务
help-help-flag = 打印帮助
help-knowledge = 知识
help-models = 模型
help-options = 选项
help-safety = 安全
help-tiller = Tiller 自身
help-usage = 用法：{ $usage }
help-version-flag = 打印版本
help-work = 工作
input-not-json = 输入不是 JSON：{ $cause }。
invalid-board-file = { $name } 不是看板：{ $cause }。`tiller board list --json` 中有示例。
judged-by-model = { $finding }（模型的判断）
keep-jobs-needs-no-sandbox = Tiller 的沙箱会随 Tiller 一起结束，其中的后台命令也是如此。请在容器中将 `--keep-jobs` 与 `--sandbox external` 一起使用，或与 `--mode full` 一起使用。
left-as-rebuildable = 可由工具重新生成，未回退：{ $names }
left-for-background-job = 以下文件在后台任务运行期间发生了变化，不加 --include PATH 则保持不变：{ $names }
lost-because = { $path }（{ $reason }）
member-needs-person = { $bot } 需要人来处理：`tiller inbox` 会显示是什么事。
merge-left-out = 因是仓库或超大文件而未包含：{ $path }
merge-or-force = 请先合并它；或加上 --force，把工作保存到其分支，其余移到回收站。
merge-replaced-lines = 它替换了你的若干行。要找回它们：tiller changes undo { $record }
module-failed = tiller: { $code }: { $message }
module-file-invalid = E1000: { $name } 不是 JSON：{ $cause }。
module-input-not-object = E1000: --input 不是 JSON 对象：{ $cause }。自由文本请用 --args。
module-not-listed = 没有模块 `{ $name }`。`tiller module list` 会列出它们。
no-longer-waits = 它已不再等待。
no-such-command = 没有命令 `{ $name }`。`tiller help` 会列出它们。
no-such-connector = 没有连接器 `{ $name }`。`tiller connector list` 会列出它们。
not-brought-back = 未能找回：{ $lost }
not-in-checkpoint = 不在检查点中：{ $names }
note = 提示：{ $text }
note-branched = 提示：对话已回到事件 { $to }。
note-checkpoint-failed = 提示：检查点失败，因此这一轮无法回退。{ $reason }
note-compacted = 提示：对话已压缩。
note-job-ended = 提示：后台命令 { $job } 已结束：{ $command }
note-job-exited = 提示：后台命令 { $job } 已结束，退出码 { $code }：{ $command }
note-reply-empty = 提示：模型的回复是空的。
note-tests-changed = 提示：测试文件有改动：{ $tests }
note-worktree = 提示：它在工作树 `{ $worktree }` 中工作，位于 { $folder }。
note-written-call = 提示：模型把工具调用写成了文本，该调用没有执行。
open-sign-in-page =
    请在浏览器中打开此页面：
    { $url }
open-sign-in-page-with-code =
    请在浏览器中打开此页面，并输入 { $code }：
    { $url }
open-this-page =
    请打开此页面：
    { $url }
option = { $number }. { $option }
or-between-commands = 或
outside-effect-stays = 它在工作区之外所做的事会保留：{ $call }
patch-left-out = 补丁不包含 { $path }，因为它本身是一个仓库。
patch-not-written = 补丁未能完整写出：{ $cause }
prompt-allow = 允许吗？y 允许，n 加理由拒绝：
prompt-allow-always = 允许吗？y 允许，n 加理由拒绝；s 在此会话中、a 在此工作区始终允许 { $rules }：
prompt-answer = 你的回答：
prompt-approve = 批准吗？y 批准，n 加理由拒绝：
prompt-outcome = 它生效了吗？y 是，n 否：
rebuild-differs = tiller: 重建的请求与发送时的哈希对不上，因此可能有所不同。
repair-head = 重新检出原来的分支
repair-index = 暂存区恢复原状
repair-metadata = 找回它的引用日志和设置
repair-objects = 找回丢失的提交和内容
repair-operation = 放弃未完成的合并或变基
repair-ref = `{ $name }` 回到原来的位置
repair-removed = 随其所属的文件一并移除
repair-rescue-branch = 新分支 `{ $name }` 保留原本会失去分支的提交
repair-stashes = 贮藏恢复原状
resume-with = 继续运行：tiller run --resume { $session }
rewind-undone = 已撤销这次回退。
rewound = 已回退。如需撤销：tiller rewind { $session } --undo
rewound-in-part = 已部分回退。如需撤销：tiller rewind { $session } --undo
run-session = 会话：{ $session }
server-exposed = 其他机器可以访问此服务器，且通信没有加密。请把它放在 TLS 或 SSH 隧道之后。
standard-input = 标准输入
stdin-unreadable = 无法读取标准输入：{ $cause }。
too-few-turns = 此会话还可回退 { $count } 轮，无法回退 { $turns } 轮。
trigger-removed = 触发器在此期间已被移除。
uncertain-changes = Tiller 无法确定这些更改是谁做的。如果是你自己的更改，请加上 --keep PATH：
uncertain-changes-rewound = Tiller 无法确定这些更改是谁做的。如果其中有你的更改，请先用 --undo，再用 --keep PATH：{ $names }
unmerged-path = 未合并：{ $path }
unsaved-path = 不在 git 中：{ $path }
usage-choices = 可选值有 { $choices }
usage-conflicting-arguments = 参数 '{ $argument }' 不能与 '{ $other }' 同时使用
usage-error = 错误：{ $problem }
usage-extra-value = '{ $argument }' 不接受多出的值 '{ $value }'
usage-invalid-value = '{ $value }' 不是 '{ $argument }' 的有效值：{ $cause }
usage-missing-arguments = 缺少以下必需的参数：{ $argument }
usage-missing-command = 需要一个命令：{ $choices }
usage-missing-value = '{ $argument }' 需要一个值
usage-repeated-argument = 参数 '{ $argument }' 不能多次使用
usage-similar = 提示：相近的有 { $names }
usage-try-help = 用 '--help' 查看更多信息。
usage-unknown-argument = 无法识别参数 '{ $argument }'
usage-unknown-command = 无法识别命令 '{ $name }'
whole-turn = 一整轮的更改
worktree-holds-work = tiller: `{ $name }` 会保留，因为其中有工作区没有的工作：
wrote-file = 已写入 { $path }
