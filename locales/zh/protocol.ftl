bad-operation-input = `{ $name }` 的输入有误：{ $cause }。`tiller help --json` 中有它的类型。
check-failed =
    检查 `{ $subject }` 未通过：
    { $output }
criterion-not-met = 审查者认为未满足“{ $subject }”：{ $output }
invalid-day = `{ $text }` 不是 2026-03-31 这样的日期
no-such-operation = 没有操作 `{ $name }`。`tiller help --json` 会列出全部操作。
problem-at-place = { $problem }（{ $place }）
separator-list = 、
separator-sentences = {""}
skipped-disk-full = 磁盘空间不足
skipped-hard-linked = 在工作区之外有硬链接
skipped-ignored = 被 git 忽略
skipped-missing = 副本已被清理或损坏
skipped-over-limit = 超出检查点的上限
skipped-rebuildable = 可由工具重新生成
skipped-repository = git 文件夹
skipped-store-failed = 检查点无法写入
skipped-too-large = 太大，无法保存
skipped-unreadable = 无法读取
unknown-name = `{ $name }` 无法识别
unknown-name-choices = `{ $name }` 无法识别，可选的有 { $known }
unknown-name-likely = `{ $name }` 无法识别，可能应为 `{ $likely }`
