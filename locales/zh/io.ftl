links-need-developer-mode = Windows 只有在开发者模式下才能创建指向文件的链接，可在系统设置中开启
not-utf8 = 它不是 UTF-8 文本
over-kilobytes = 它超过 { $kilobytes } KB
over-megabytes = 它超过 { $megabytes } MB
