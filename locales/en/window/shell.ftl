shell-title = Window
shell-keep_running = Keep running in the tray
shell-keep_running-hint = Closing the window leaves sessions and routines at work.
shell-start_at_login = Start at login
shell-start_at_login-hint = Tiller starts in the tray when you log in.
shell-browser_access = Serve it to a browser too
shell-browser_access-hint = The same workbench, on this machine only and behind a token.
shell-open = Open in a browser
