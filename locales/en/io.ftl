links-need-developer-mode = Windows makes a link to a file only in Developer Mode, which its Settings turn on
not-utf8 = it is not UTF-8 text
over-kilobytes = it is over { $kilobytes } KB
over-megabytes = it is over { $megabytes } MB
