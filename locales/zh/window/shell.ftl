shell-title = 窗口
shell-keep_running = 在托盘中保持运行
shell-keep_running-hint = 关闭窗口后，会话和例行任务继续工作。
shell-start_at_login = 登录时启动
shell-start_at_login-hint = 登录系统后，Tiller 会在托盘中启动。
shell-browser_access = 同时供浏览器访问
shell-browser_access-hint = 同一个工作台，仅限本机，且需要令牌。
shell-open = 在浏览器中打开
