jobs-title = 后台命令
jobs-running = { $count } 个后台命令
jobs-stop = 停止此命令
jobs-ended = 已结束
jobs-exit = 退出码 { $code }
jobs-open = 在浏览器中打开端口 { $port }
jobs-event-exited = 后台命令 { $job } 已结束，退出码 { $code }：
jobs-event-ended = 后台命令 { $job } 已结束：
