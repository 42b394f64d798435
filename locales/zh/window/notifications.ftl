notifications-news = { $title }：{ $body }
notifications-open = 打开
notifications-title = Tiller
notifications-title-waiting = ({ $count }) Tiller
