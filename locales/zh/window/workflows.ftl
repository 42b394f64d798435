workflows-workflow = 工作流脚本
workflows-define = 保存为工具
workflows-undefine = 移除工具
workflows-script = 脚本
workflows-proposals = 提议的工具
workflows-proposals-hint = 来自无人值守运行的脚本。接受后，它会成为此工作区后续会话的工具。
workflows-proposals-none = 没有提议的脚本。
workflows-accept = 接受
