not-utf8 = 它不是 UTF-8 文本
over-kilobytes = 它超过 { $kilobytes } KB
over-megabytes = 它超过 { $megabytes } MB
