# The command's help, whose English is in its doc comments. An id is a command's path, then `--` and an argument, then
# `--` and one of its choices.

tiller = 编程智能体的工作台
tiller--workspace = 项目所在的文件夹 [默认：当前文件夹]
tiller--remote = 在 `tiller remote list` 中的这台机器上工作。此时 --workspace 是那边的文件夹
tiller--json = 在标准输出上只打印一个 JSON 值
tiller--trust = 在此会话或此命令中加载工作区自带的指令
tiller--model = PROVIDER/MODEL；配合 --base-url 时为模型名称 [默认：`default` 角色]
tiller--base-url = 无需配置的模型服务器，如 http://127.0.0.1:8080/v1。其密钥为 TILLER_API_KEY
tiller--protocol = --base-url 处的服务器所用的协议：chat（默认）、responses、anthropic 或 gemini
after-tiller =
    入门：先运行 `tiller doctor`，再在项目中运行 `tiller run "修复失败的测试"`。

    退出状态：0 完成，1 失败，2 用法或输入有误，3 需要人处理，4 预算用完，130 被中断。

tiller-run = 给智能体一项任务，或继续一个会话
tiller-run--bare-task = 与 --task 相同
tiller-run--task = 智能体要做的事
tiller-run--task-file = 从文件读取任务
tiller-run--stdin = 从标准输入读取任务
tiller-run--resume = 继续一个会话：接着未完成的一轮，或带上任务开始新的一轮
tiller-run--continue = 同上，但使用此工作区最近的会话
tiller-run--effort = 模型的推理强度，对整个会话有效：low、medium、high、xhigh 或 max
tiller-run--mode = plan、ask、auto（默认）或 full
tiller-run--format = 为 text 时，回答写到标准输出，各步骤写到标准错误
tiller-run--on-ask = 需要人处理时怎么办 [默认：在终端中询问，否则停止]
tiller-run--on-ask--stop = 把请求留在收件箱，并以 3 退出
tiller-run--on-ask--deny = 告诉模型不行
tiller-run--on-ask--wait = 等待另一个客户端的答复
tiller-run--role = 使用此角色的路由，而不是默认角色的
tiller-run--agent = 运行此智能体：已发布的机器人、`tiller agent list` 中的一个，或一个文件
tiller-run--policy = 用 policy.json 收窄智能体的权限，对整个会话有效
tiller-run--check = 此命令以 0 退出，这一轮才算完成
tiller-run--criterion = 审查模型认为满足此标准，这一轮才算完成
tiller-run--key-file = 从此文件读取模型的密钥；运行任何内容之前，文件即被删除
tiller-run--max-steps = 最多调用模型的次数
tiller-run--max-tokens = 最多使用的 token 数，含输入和输出
tiller-run--max-usd = 最多花费的金额，以美元计
tiller-run--worktree = 在此工作树中工作，必要时创建它
tiller-run--allow-host = 允许此会话的命令无需询问即可访问某个主机
tiller-run--allow-port = 允许此会话的命令无需询问即可访问本机回环地址上的某个端口
tiller-run--pass-env = 把此变量传给命令，即使其名称看起来像凭据
tiller-run--sandbox = 声明以 Tiller 外层的容器为边界
tiller-run--keep-jobs = 结束时让后台命令继续运行。需要 --sandbox external 或 --mode full

tiller-inbox = 列出等人处理的事项

tiller-approve = 允许一个等待中的步骤
tiller-approve--always = 同时为其工作区保存它给出的规则
tiller-approve--session = 同时为其会话保存它提供的规则

tiller-deny = 拒绝一个等待中的步骤
tiller-deny--reason = 告诉模型的理由

tiller-answer = 回答智能体的问题

tiller-dismiss = 把已读的报告移出收件箱

tiller-resolve = 说明被崩溃打断的调用是否已生效

tiller-session = 列出、查看、引导、派生和迁移会话
tiller-session-list = 列出所有工作区的会话，或 --workspace 的会话
tiller-session-list--deleted = 最近 30 天内删除的会话
tiller-session-show = 打印会话记录；配合 --json 时打印每个事件
tiller-session-follow = 实时打印会话的事件，无论由谁运行
tiller-session-send = 引导运行中的会话，或开始它的下一轮
tiller-session-send--queue = 等待当前这一轮结束
tiller-session-stop = 停止会话的当前一轮，无论由谁运行
tiller-session-compact = 用摘要替换对话中较早的部分
tiller-session-context = 逐字节打印过去某次模型请求的正文
tiller-session-context--step = 第几次请求，从 1 开始
tiller-session-tree = 画出会话的分支和派生
tiller-session-branch = 从较早的事件继续。原有分支会保留
tiller-session-ask = 顺便问一个问题。它不会打断当前一轮，智能体也不会看到
tiller-session-fork--earlier-files = 给它一个工作树，文件与该事件发生时相同
tiller-session-fork = 用此会话的历史创建新会话，并打印其 id
tiller-session-fork--at = 要带上的最后一个事件 [默认：全部]
tiller-session-fork--worktree = 给派生的会话一个独立的工作树
tiller-session-export = 把会话、其图片和对文件的更改写入一个文件
tiller-session-export--format = bundle、markdown 或 atif（Harbor 的轨迹格式）[默认：.md 文件用 markdown]
tiller-session-export--force = 文件已存在时替换它
tiller-session-import = 把会话包读入工作区，并打印会话的 id
tiller-session-rename = 更改会话的标题
tiller-session-delete = 删除会话。30 天内可以恢复
tiller-session-restore = 恢复已删除的会话

tiller-rewind = 回退会话的最后几轮，并保留你自己的修改
tiller-rewind--turns = 要回退最后几轮
tiller-rewind--what = files（默认）、conversation 或 both
tiller-rewind--dry-run = 只说明会有哪些更改，不实际更改
tiller-rewind--undo = 撤销上一次回退
tiller-rewind--include = 同时回退这个文件，它在只有后台任务运行时发生了变化
tiller-rewind--force = 覆盖冲突的文件。这也可以撤销
tiller-rewind--keep = 保持此文件或文件夹不变

tiller-worktree = 供智能体使用的独立检出，以及合并它们的工作
tiller-worktree-list = 列出工作区的工作树
tiller-worktree-create = 创建工作树，并打印其文件夹
tiller-worktree-create--from = 作为起点的分支或提交 [默认：HEAD]
tiller-worktree-diff = 把工作树中的工作（无论是否已提交）打印为 `git apply` 可用的补丁
tiller-worktree-merge = 把工作树中的工作并入工作区的文件
tiller-worktree-merge--commit = 同时提交，但不包含你自己未提交的更改
tiller-worktree-merge--undo = 从文件中撤销上一次合并
tiller-worktree-merge--force = 覆盖冲突的文件。这也可以撤销
tiller-worktree-merge--keep = 保持此文件或文件夹不变
tiller-worktree-handover = 把合并冲突写入工作树，并打印一项解决冲突的任务
tiller-worktree-remove = 移除工作树，除非会丢失工作
tiller-worktree-remove--force = 把未合并的工作保存到其分支，并把被忽略的文件移到回收站

tiller-changes = 列出合并、覆盖和还原，并撤销其中任何一项
tiller-changes-list = 列出项目的合并、覆盖和还原，最新的在前
tiller-changes-show = 把其中一项对文件所做的更改打印为补丁
tiller-changes-undo = 撤销其中一项，并保留之后的更改
tiller-changes-undo--force = 覆盖冲突的文件。这也可以撤销
tiller-changes-undo--keep = 保持此文件或文件夹不变
tiller-changes-redo = 重做已撤销的一项
tiller-changes-redo--force = 覆盖冲突的文件。这也可以撤销
tiller-changes-redo--keep = 保持此文件或文件夹不变

tiller-checks = 显示或更改项目的检查
tiller-checks-accept = 接受 Tiller 建议的检查
tiller-checks-set = 用这些命令替换检查
tiller-checks-on = 让检查运行
tiller-checks-off = 保留检查，但不运行
tiller-proof = 显示会话最近的检查对其改动说明了什么
tiller-review = 让一个全新的模型审查会话的改动或拉取请求
tiller-review--pr = 在工作树中检出此拉取请求并审查它
tiller-review--of = 审查什么
tiller-review--turn = 审查这一轮，从 1 开始
tiller-review--send = 把上次审查的这些意见发给智能体
tiller-review--dismiss = 忽略上次审查的这些意见
tiller-pr = 通过 `gh` 或 `glab` 处理拉取请求和议题
tiller-pr-create = 提交并推送会话的工作，创建拉取请求并打印其地址
tiller-pr-create--title = 标题，也是提交说明 [默认：草拟一个]
tiller-pr-create--body-file = 含有正文的文件 [默认：摘要和各项结论]
tiller-pr-create--base = 要合入的分支
tiller-pr-create--draft = 创建为草稿
tiller-pr-create--forge = github 或 gitlab [默认：由远程地址决定]
tiller-pr-status = 显示会话的拉取请求的状态、CI 和评论
tiller-pr-hand = 把失败作业的日志或评论交给智能体，并让它处理
tiller-pr-hand--items = 来自 `tiller pr status` 的 id [默认：所有失败的作业]
tiller-pr-follow = 让打开着的 Tiller 自动转交失败和评论并推送结果，最多这么多次
tiller-pr-merge = 按上次显示的状态合并会话的拉取请求
tiller-pr-merge--method = merge、squash 或 rebase
tiller-pr-issue = 在工作树中从议题开始一个会话，并让它工作
tiller-pr-issue--task = 更多指示
tiller-pr-issue--forge = github 或 gitlab [默认：由远程地址决定]
tiller-pr-checkout = 在含有拉取请求提交的工作树中开始一个会话
tiller-pr-checkout--task = 智能体要在那里做的事
tiller-pr-checkout--forge = github 或 gitlab [默认：由远程地址决定]
tiller-replay = 用其他模型重新运行过去的一轮，各用一个工作树
tiller-replay--turn = 哪一轮，从 1 开始 [默认：最后一轮]
tiller-replay--with = 用这些模型各重放一次 [默认：用会话的模型重放一次]
tiller-replay--effort = 每个模型以此推理强度重放一次。每个强度各写一次
tiller-replay--instructions = 在该轮消息之前告诉模型的内容
tiller-attempt = 同时用多种方案尝试一项任务
tiller-attempt-start = 把一项任务交给最多四个智能体，各用一个工作树，再比较它们的成果
tiller-attempt-start--task = 智能体们要做的事
tiller-attempt-start--with = 用此模型尝试一次。每个方案各写一次
tiller-attempt-start--count = 用同一个模型尝试的次数
tiller-attempt-start--mode = plan、ask、auto（默认）或 full
tiller-attempt-list = 比较工作树仍在的各个方案

tiller-agent = 智能体文件：列出、检查和起草
tiller-agent-list = 列出此工作区可以运行或委派的智能体
tiller-agent-validate = 检查智能体文件，不用模型，也不联网
tiller-agent-validate--policy = 同时按此 policy.json 检查
tiller-agent-draft = 让模型为一项工作编写智能体文件，并打印出来
tiller-agent-options = 显示会话中其他厂商智能体的选项和命令，或设置某个选项，例如 `mode`
tiller-agent-tools = 显示无界面运行时提议作为工具的脚本
tiller-agent-accept = 把提议的工具提供给此工作区以后的会话
tiller-agent-reject = 移除已提议或已接受的工具

tiller-bot = 把智能体发布为机器人，并保留其各个版本
tiller-bot-list = 列出机器人
tiller-bot-publish = 把智能体文件连同其列出的权限发布为机器人，并打印版本的 id
tiller-bot-show = 打印机器人的当前版本；没有则打印其草稿
tiller-bot-revisions = 列出机器人的版本，最早的在前
tiller-bot-diff = 显示两个版本之间的差异
tiller-bot-rollback = 把较早的版本设为当前版本
tiller-bot-runs = 列出机器人的运行记录，最新的在前。`tiller run --agent NAME` 可开始一次运行
tiller-bot-pause = 不让机器人开始任何运行
tiller-bot-resume = 让已暂停的机器人恢复运行
tiller-bot-archive = 归档机器人，并暂停其例行任务
tiller-bot-trash = 把机器人移到回收站，并暂停其例行任务
tiller-bot-restore = 从归档或回收站恢复机器人，恢复后为暂停状态

tiller-group = 机器人之间的对话
tiller-group-list = 列出群组
tiller-group-create = 把 2 到 6 个机器人组成群组，并打印群组的 id
tiller-group-create--moderator = 接收未点名的消息。没有主持人时，两个机器人直接对话
tiller-group-create--max-hops = 你每发一条消息，机器人最多转发的消息数
tiller-group-create--max-depth = 请求的最大嵌套层数
tiller-group-create--max-tasks = 机器人之间最多发出的请求数
tiller-group-send = 向群组发消息，可用 @name 或 @everyone，并打印后续对话
tiller-group-send--group = 它的名称或 id
tiller-group-show = 打印群组的对话
tiller-group-stop = 停止正在发言的成员，且不再叫其他成员
tiller-group-remove = 移除群组及其对话。其中的机器人会保留

tiller-schedule = 触发器：定时运行机器人、发送消息或维护知识
tiller-schedule-next = 打印一条规则的触发时间
tiller-schedule-next--rule = 五个 cron 字段，或一个本地时间，如 2027-03-28T09:00
tiller-schedule-next--tz = IANA 时区 [默认：本机时区]
tiller-schedule-next--from = 列出此时间之后的触发时间 [默认：现在]
tiller-schedule-add = 添加触发器，并打印其 id。窗口或 `tiller serve` 运行时它才会触发
tiller-schedule-add--rule = 五个 cron 字段，或一个本地时间，如 2027-03-28T09:00
tiller-schedule-add--tz = IANA 时区 [默认：本机时区]
tiller-schedule-add--bot = 运行此机器人
tiller-schedule-add--session = 向此会话发送消息
tiller-schedule-add--knowledge = 修复并检查工作区的知识
tiller-schedule-add--task = 机器人的任务，或要发送的消息
tiller-schedule-add--name = 其报告的标题
tiller-schedule-add--revision = 固定使用机器人的此版本
tiller-schedule-add--wait-minutes = 机器人的运行等人处理超过此时长即放弃
tiller-schedule-add--missed = 对于 Tiller 未运行时错过的时间：catch_up（默认）或 skip
tiller-schedule-add--pause-after = 连续失败这么多次后暂停 [默认：3]
tiller-schedule-add--quiet = 只把失败报告到收件箱
tiller-schedule-list = 列出触发器
tiller-schedule-history = 显示触发器每次触发的结果，最新的在前
tiller-schedule-run = 立即触发，并等待其工作完成
tiller-schedule-pause = 暂停触发器
tiller-schedule-resume = 从现在起恢复触发
tiller-schedule-remove = 移除触发器及其历史

tiller-goal = 检查通过才算完成的工作
tiller-goal-set = 为会话设定或调整目标，并着手完成
tiller-goal-set--check = 必须以 0 退出的命令
tiller-goal-set--criterion = 命令无法检验的标准，由审查模型判断
tiller-goal-set--check-seconds = 每项检查最多可用的时间 [默认：600]
tiller-goal-show = 显示会话的目标及其证据
tiller-goal-drop = 取消会话的目标

tiller-task = 卡片、计划和大型任务
tiller-task-list = 列出任务
tiller-task-add = 把任务放上看板，并打印其 id
tiller-task-add--board = `board`、你自己的看板，或一个流程：start-task、ship、mission、prototype 或 handoff
tiller-task-add--check = 必须以 0 退出的命令
tiller-task-add--criterion = 命令无法检验的标准，由审查模型判断
tiller-task-add--needs = 必须先完成的任务
tiller-task-add--assignee = 承担这项工作的智能体
tiller-task-add--from = 沿用此会话的模式和模型；交接时总结的也是它
tiller-task-show = 显示任务及其计划、证据和命令
tiller-task-work = 处理所有看板，直到只剩需要人处理的事。窗口和 `tiller serve` 会自动这样做
tiller-task-move = 把任务从普通列向前移动，或移回之前的列
tiller-task-comment = 给它的智能体留言
tiller-task-retry = 重新开始任务所在的列
tiller-task-retarget = 让任务合并到当前检出的分支，而不是它开始时所在的分支
tiller-task-waive = 让受阻的任务跳过其检查或审查
tiller-task-cancel = 停止任务；依赖它的任务将被搁置
tiller-task-remove = 把任务从看板上移除
tiller-task-claim = 以外部工作者的身份从普通列领取任务，并打印其 id 和租约令牌
tiller-task-claim--seconds = 租约多久后到期 [默认：1800]
tiller-task-release = 结束或续期这样的租约

tiller-board = 任务要经过的各列
tiller-board-list = 列出看板；配合 --json 时，输出 `save` 所接受的格式
tiller-board-save = 从 JSON 文件添加或替换看板
tiller-board-remove = 移除空看板，或重置内置看板

tiller-team = 由负责人和成员共同完成一份任务清单
tiller-team-start = 组建团队，并工作到只剩需要人处理的事
tiller-team-start--member = NAME=ROLE，或 NAME@PROVIDER/MODEL=ROLE
tiller-team-start--check = 每项任务都必须通过的命令
tiller-team-send = 给成员或 `lead` 发消息
tiller-team-messages = 打印团队的消息

tiller-plan = 执行计划，或打包计划和大型任务供另一台机器使用
tiller-plan-show = 打印会话在 `plan` 模式下最后一轮给出的计划
tiller-plan-run = 执行该计划，并打印执行它的会话的 id
tiller-plan-run--in = here、fresh（新会话）或 worktree
tiller-plan-run--file = 你编辑后的计划
tiller-plan-run--mode = ask、auto（默认）或 full
tiller-plan-export = 把这些任务（或所有带计划的任务）写入 .tar.gz
tiller-plan-export--force = 文件已存在时替换它
tiller-plan-import = 用这样的文件创建任务。每项都等待你批准
tiller-plan-verify = 检查这样的文件，不做任何更改

tiller-query = 以 JSON 打印工作区的状态
tiller-query--projection = dashboard-state、runs、sessions、tasks、queues、decisions、waitpoints、inbox 或 activity
tiller-query--since = 用于 `activity`：日期，或 RFC 3339 时间

tiller-rule = 列出、添加和撤销允许或拒绝的规则
tiller-rule-list = 列出已保存的规则
tiller-rule-allow = 允许某项操作无需询问即可运行
tiller-rule-allow--kind = command、unconfined、host、port、remote、write，unsaved 表示无法回退的更改，reveal 表示向模型显示文件中的密钥
tiller-rule-allow--pattern = 如 'cargo test *'、'*.example.com'、5432 或一个路径
tiller-rule-allow--everywhere = 用于所有工作区，而不只是这一个
tiller-rule-deny = 在所有模式下拒绝某项操作
tiller-rule-deny--kind = command、unconfined、host、port、remote、write，unsaved 表示无法回退的更改，reveal 表示向模型显示文件中的密钥
tiller-rule-deny--pattern = 如 'cargo test *'、'*.example.com'、5432 或一个路径
tiller-rule-deny--everywhere = 用于所有工作区，而不只是这一个
tiller-rule-remove = 撤销规则

tiller-trust = 从现在起加载工作区自带的指令
tiller-trust--revoke = 不再信任它

tiller-audit = 列出权限关卡的决定，最早的在前
tiller-audit--decision = allow、ask 或 deny
tiller-audit--search = 要在工具、对象或理由中查找的文本
tiller-audit--limit = 只显示最新的 N 条

tiller-layer = 沙箱中的命令写入缓存和工具文件夹的内容
tiller-layer-list = 列出各项目的写入层及其大小
tiller-layer-reset = 清空此项目的写入层，让命令重新看到你自己的缓存和工具
tiller-storage = 显示 Tiller 为各项目保存的内容，并释放空间
tiller-storage-clean = 释放不再需要的内容，Tiller 每天也会自动清理一次
tiller-storage-free = 释放为此项目保存的某一类内容。此操作无法撤销

tiller-knowledge = 搜索和检查团队写下的知识
tiller-knowledge-search = 搜索项目的知识、你自己的知识和记忆
tiller-knowledge-search--query = 纯文本
tiller-knowledge-search--stdin = 每行读取一个查询，并各用一行作答
tiller-knowledge-list = 列出知识库的文件
tiller-knowledge-lint = 检查 frontmatter、链接、是否过期以及是否与代码脱节；有错误时以 1 退出
tiller-knowledge-lint--fix = 先修复指向已移动文件的链接，以及生成的索引
tiller-knowledge-verify = 记录你已对照代码核实了一条笔记
tiller-knowledge-embed = 让 `embedding` 角色的模型为笔记生成向量，并等待完成
tiller-knowledge-embed--query = 同时为此查询生成向量，使搜索它时也能按语义匹配

tiller-memory = 跨会话记住的内容
tiller-memory-list = 项目的、你自己的和机器人的记忆
tiller-memory-add = 记住一件事
tiller-memory-add--kind = user、project、episodic、failure、procedural、skill_library、evaluation 或 task
tiller-memory-add--file = 此文件变化时，它即过期
tiller-memory-add--parent = 它所源自的记忆
tiller-memory-add--days = 保留多久 [默认：取决于类别]
tiller-memory-edit = 给记忆换上新内容，作为其下一个版本
tiller-memory-show = 一条记忆及其所有版本，最新的在前
tiller-memory-accept = 接受候选记忆，或为已过期或即将到期的记忆续期
tiller-memory-deprecate = 保留记忆，但不再提供给任何模型
tiller-memory-forget = 永久抹去一条记忆及源自它的一切
tiller-memory-forget--delete-sessions = 同时删除日志中含有它的会话
tiller-memory-distill = 让模型从会话中提出候选记忆

tiller-module = 认知模块：带有输入和输出 schema 的提示词
tiller-module-list = 四个搜索路径中的模块
tiller-module-show = 模块的职责及其输入的 schema
tiller-module-run = 运行模块并打印其结果信封；输入有误时以 2 退出，输出有误时以 1 退出
tiller-module-run--input = 一个 JSON 对象
tiller-module-run--args = 自由文本，用于 $ARGUMENTS
tiller-module-check = 评判 v2.2 结果信封或测试向量中的信封，不做修复；被拒绝时以 1 退出

tiller-materials = 评估材料包中的证据
tiller-materials-plan = 检查材料包，并列出每项变更还缺什么
tiller-materials-plan--bundle = bundle.json，或其所在的文件夹
tiller-materials-plan--as-of = 按哪一天评判 [默认：今天]
tiller-materials-impact = 列出依赖于已变更材料的内容
tiller-materials-impact--bundle = bundle.json，或其所在的文件夹
tiller-materials-impact--as-of = 按哪一天评判 [默认：今天]
tiller-materials-impact--changed = 材料的 id

tiller-init = 建立项目的知识库，并与其他工具共享；不加 --apply 则只预览
tiller-init--lang = en 或 zh [默认：同上次，或 en]
tiller-init--host = 共享给：all、cursor、claude、windsurf、codex、roo、gemini、aider、copilot、continue、cline、amazon-q
tiller-init--apply = 实际写入文件，而不只是列出

tiller-update = 把 `init` 写入的内容更新为最新模板，已编辑的文件除外
tiller-update--lang = en 或 zh [默认：同上次，或 en]
tiller-update--host = 共享给：all、cursor、claude、windsurf、codex、roo、gemini、aider、copilot、continue、cline、amazon-q
tiller-update--apply = 实际写入文件，而不只是列出

tiller-rollback = 撤销上一次 `init` 或 `update`，已编辑的文件除外
tiller-rollback--apply = 实际更改文件，而不只是说明
tiller-export-anchor = 打印把任何工具引向项目知识的文本块
tiller-export-anchor--lang = en 或 zh

tiller-provider = 模型服务商、其账户和角色
tiller-provider-list = 列出整个目录，以及你自己的服务商
tiller-provider-models = 列出服务商的模型及其容量和价格；`agent` 则列出其他厂商的智能体
tiller-provider-test = 请账户回复一个词；--model NAME 指定用它的哪个模型
tiller-provider-test--full = 同时测试调用、图片、推理、缓存和停止，花费几美分；报告不含任何机密
tiller-provider-logout = 退出登录，或删除已保存的密钥
tiller-provider-login = 通过浏览器登录，例如 `chatgpt`；或以 `agent/NAME` 登录其他厂商的智能体
tiller-provider-login--method = 使用智能体的哪种登录方式；默认为第一种
tiller-provider-roles = 列出角色及其路由
tiller-provider-bind = 按尝试顺序为角色指定路由；不指定则清除
tiller-provider-bind--effort = 其模型的推理强度：low、medium、high、xhigh 或 max
tiller-provider-review = 确认某条路由仍是你想要的
tiller-provider-refresh = 获取最新的上下文容量和价格

tiller-usage = 所用模型的 token、费用和速度
tiller-usage--by = 汇总依据：day、model、workspace 或 session
tiller-usage--since = 起始日，如 2026-03-01
tiller-usage--until = 结束日
tiller-usage--session = 只统计此会话
tiller-usage--csv = 打印 CSV

tiller-secrets = 系统钥匙串中的密钥
tiller-secrets-store = 把机密存入钥匙串
tiller-secrets-store--name = 服务商的 id，或任何其他名称
tiller-secrets-store--from-env = 从此环境变量取值
tiller-secrets-store--stdin = 从标准输入读取值
tiller-secrets-list = 列出已存机密的名称
tiller-secrets-verify = 向机密所属的服务询问它属于谁；不给名称则询问全部
tiller-secrets-verify--registry = 它用于哪个服务：github、gitlab、forgejo 或 npm [默认：由名称决定]
tiller-secrets-verify--url = 该服务的地址（如果是自建的）
tiller-secrets-verify--offline = 只检查能否从钥匙串取出，不询问任何服务
tiller-secrets-remove = 从钥匙串中移除机密

tiller-connector = MCP 服务器和 OpenAPI 服务
tiller-connector-list = 你自己的、工作区的，以及等待你批准的连接器
tiller-connector-add = 向 Tiller 主目录的 mcp.json 添加一个
tiller-connector-add--command = MCP 服务器的命令，写在 `--` 之后
tiller-connector-add--url = MCP 服务器的地址，用于 Streamable HTTP 或 SSE
tiller-connector-add--spec = OpenAPI 规范，可以是文件或 URL。--base-url 会替换其中的服务器
tiller-connector-add--token-env = 存放凭据的变量
tiller-connector-add--token-url = OAuth 客户端获取 API 令牌的地址。此时凭据即客户端密钥
tiller-connector-add--client-id = OAuth 客户端的 ID
tiller-connector-add--scope = 令牌的权限范围，以空格分隔
tiller-connector-add--certificate = 含证书及其私钥的 PEM 文件，用于要求双向 TLS 的 API
tiller-connector-remove = 从中移除一个
tiller-connector-test = 启动一个，并显示其工具，或失败原因和日志
tiller-connector-on = 启用一个
tiller-connector-off = 停用一个
tiller-connector-approve = 允许工作区新增或已变更的服务器和钩子运行：全部，或指定的一个
tiller-connector-sign-in = 用 OAuth 登录服务器
tiller-connector-sign-out = 清除服务器的令牌

tiller-remote = 通过 SSH、WSL 或任意命令在其他机器上工作
tiller-remote-add = 添加一台机器。之后其他命令可以使用 `--remote NAME`
tiller-remote-add--ssh = ssh 配置中的主机、USER@HOST 或 ssh://USER@HOST:PORT
tiller-remote-add--wsl = WSL 2 的一个发行版
tiller-remote-add--command = 能在那里启动 `tiller` 的任意命令，如 `docker exec -i box tiller`
tiller-remote-add--lend-keys = 把本机的模型密钥借给它，只放在内存中
tiller-remote-list = 列出它们
tiller-remote-remove = 忘记一台机器。它的会话仍保留在那台机器上
tiller-remote-install = 在那里安装或更新到此版本的 Tiller
tiller-remote-install--release = 发布文件所在的地址或文件夹 [默认：本次发布，或本程序自身]
tiller-remote-keys = 选择它使用谁的模型密钥
tiller-remote-keys--source--own = 那台机器自己的
tiller-remote-keys--source--lent = 本机的，只借到内存中
tiller-remote-serve = 客户端在本机启动的命令：把标准输入输出接到引擎
tiller-remote-engine = `serve` 在后台启动的命令
tiller-openapi = 把 OpenAPI 规范转为工具
tiller-openapi-tools = 列出规范提供的工具
tiller-openapi-tools--spec = Swagger 2.0 或 OpenAPI 3 的文件或 URL
tiller-openapi-tools--tag = 只要带此标签的操作
tiller-openapi-tools--method = 只要使用此 HTTP 方法的操作
tiller-openapi-tools--path = 只要此路径及其下的操作
tiller-openapi-serve = 通过标准输入输出把它们提供给任何 MCP 客户端。--base-url 会替换规范中的服务器和基础路径
tiller-openapi-serve--spec = Swagger 2.0 或 OpenAPI 3 的文件或 URL
tiller-openapi-serve--tag = 只要带此标签的操作
tiller-openapi-serve--method = 只要使用此 HTTP 方法的操作
tiller-openapi-serve--path = 只要此路径及其下的操作
tiller-openapi-serve--token-env = 存放 API 凭据的变量；写成 SCHEME=VAR 则只用于该安全方案
tiller-openapi-serve--token-url = OAuth 客户端获取 API 令牌的地址。此时凭据即客户端密钥
tiller-openapi-serve--client-id = OAuth 客户端的 ID
tiller-openapi-serve--scope = 令牌的权限范围，以空格分隔
tiller-openapi-serve--certificate = 含证书及其私钥的 PEM 文件，用于要求双向 TLS 的 API

tiller-chat = 在终端中与聊天 API 的智能体对话
tiller-chat--session = 对话的名称，即聊天 API 中的 `session_id` [默认：新建一个]
tiller-chat--agent = 作答的智能体 [默认：设置中的 chat.agent]
tiller-chat--phases = 对每条消息依次规划、执行和审查

tiller-notify = 把重要事件发送给命令、webhook 或会话
tiller-notify--once = 投递待发的事件；有任何失败则以 1 退出
tiller-notify--watch = 持续投递新事件并重试，直到被停止
tiller-notify--status = 显示每个目标的投递进度
tiller-notify--stop = 结束正在运行的监视进程

tiller-mcp = 通过 MCP 把工作区提供给其他工具
tiller-mcp-serve = 通过标准输入输出提供只读的知识搜索和 `query`

tiller-acp = 让编辑器经标准输入输出，用 Agent Client Protocol 驱动 Tiller

tiller-serve = 向浏览器提供工作台
tiller-serve--host = 监听的地址
tiller-serve--hostname = 也响应此主机名，例如在代理之后或集群之中
tiller-serve--port = 0 表示任意空闲端口 [默认：7420，如果空闲]
tiller-serve--sandbox = 声明以 Tiller 外层的容器为边界

tiller-api = 调用窗口的任何操作
tiller-api--operation = 如 session/list。`tiller help --json` 列出了全部操作
tiller-api--input = 其输入；写 - 则从标准输入读取

tiller-doctor = 检查 Tiller 所依赖的各项
tiller-doctor--report = 打印可转交的报告，含最近的路由选择，不含机密

tiller-completions = 打印 shell 的补全脚本

tiller-man = 把 man 手册页写入文件夹

tiller-help = 说明各命令；配合 --json 时也说明各操作
tiller-help--command = 如 `session fork`
