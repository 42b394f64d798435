not-utf8 = it is not UTF-8 text
over-kilobytes = it is over { $kilobytes } KB
over-megabytes = it is over { $megabytes } MB
