notifications-news = { $title }: { $body }
notifications-open = Open
notifications-title = Tiller
notifications-title-waiting = ({ $count }) Tiller
