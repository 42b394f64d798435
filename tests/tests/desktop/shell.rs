//! The window among other windows.

use serde_json::json;
use tiller_tests::{App, Running, binary, eventually, model::Script, text};

use crate::tray;

const MODEL: &str =
    "providers.local = { protocol = 'chat', base_url = '$URL' }\nroles.default = ['local/m']\ncatalog.refresh = false";

async fn press(app: &App, title: &str, keys: &str) {
    app.sh(&format!("xdotool windowfocus --sync {} key {keys}", app.await_window(title).await));
}

async fn set(app: &App, key: &str, value: serde_json::Value) {
    app.api("settings/set", json!({"path": ["window", key], "value": value})).await;
}

#[tokio::test]
async fn routines_run_while_it_is_closed_and_a_second_start_brings_it_back_where_it_was() {
    let script =
        Script::new().say("Ready").call("c", "write", json!({"path": "a.txt", "content": ""})).say("Done").forever();
    let (app, _display) = App::new(script).await.settings(MODEL).with_display().await;
    let session = app.run(&["--task", "Tides & times", "--mode", "ask", "--model", "local/m"]).await.session();
    let first = Running::start(&mut app.desktop(&[]));
    tray::item(&app, "Nothing waits for you").await;
    app.sh(&format!("xdotool windowsize --sync {} 1000 700", app.await_window("Tiller").await));
    press(&app, "Tiller", "ctrl+shift+w").await;
    eventually("it is hidden", async || app.window("Tiller").is_none()).await;

    let soon = (jiff::Timestamp::now() + jiff::SignedDuration::from_secs(10)).strftime("%FT%T").to_string();
    app.tiller(&["schedule", "add", &soon, "--tz", "UTC", "--quiet", "--session", &session, "--task", "Go on"])
        .await
        .expect(0);
    tray::item(&app, "Waiting for you: 1").await;
    tray::item(&app, "Tides & times").await;
    Running::start(&mut app.desktop(&[])).wait().await.expect(0);

    press(&app, "Tiller", "ctrl+q").await;
    press(&app, "Work is still running", "Escape").await;
    eventually("the question is gone", async || app.window("Work is still running").is_none()).await;
    app.tiller(&["approve", &text(&app.api("inbox/list", json!({})).await[0]["id"])]).await.expect(0);
    eventually("the turn has gone on", async || {
        app.api("session/get", json!({"session": session})).await["status"] == "done"
    })
    .await;
    tray::item(&app, "Nothing waits for you").await;
    tray::click(&app, "Quit Tiller").await;
    first.wait().await.expect(0);

    let _second = Running::start(&mut app.desktop(&[]));
    let window = app.await_window("Tiller").await;
    eventually("it has its size", async || app.sh(&format!("xdotool getwindowgeometry {window}")).contains("1000x"))
        .await;
}

#[tokio::test]
async fn the_switches_open_it_to_a_browser_start_it_at_login_and_change_its_language() {
    let app = App::new(Script::new()).await.file("../user/bin/xdg-open", "#!/bin/sh\necho \"$1\" > \"$HOME/opened\"\n");
    app.sh("chmod +x ../user/bin/xdg-open");
    let path = format!("{}/bin:{}", app.user_home().display(), std::env::var("PATH").unwrap());
    let (app, _display) = app.env("PATH", &path).env("TILLER_HOME", "").with_display().await;
    set(&app, "start_at_login", true.into()).await;
    let _desktop = Running::start(&mut app.desktop(&["--hidden"]));

    tray::click(&app, "Open in Browser").await;
    eventually("a browser is opened", async || app.sh("cat ../user/opened || true").ends_with('\n')).await;
    let opened = app.read("../user/opened");
    let (url, token) = opened.trim().split_once("/#token=").unwrap();
    let status = |request: &str| app.sh(&format!("curl -s -o /dev/null -w '%{{http_code}}' {url}{request} || true"));
    let call = format!("/api/app/info -X POST -H 'Authorization: Bearer {token}'");
    assert_eq!(["/", "/signals", "/api/app/info -X POST", &call].map(status), ["200", "401", "401", "200"]);
    set(&app, "browser_access", false.into()).await;
    eventually("it is closed to browsers", async || status(&call) == "000").await;

    let entry = "../user/.config/autostart/Tiller.desktop";
    assert!(app.read(entry).contains("tiller-desktop --hidden"));
    set(&app, "start_at_login", false.into()).await;
    set(&app, "language", "zh".into()).await;
    tray::item(&app, "退出 Tiller").await;
    eventually("it no longer starts at login", async || !app.exists(entry)).await;
}

#[tokio::test]
async fn a_home_that_is_read_only_or_full_gives_a_message() {
    let (app, _display) = App::new(Script::new()).await.with_display().await;
    let home = app.home().display().to_string();
    for (mount, why) in
        [(["--ro-bind", &home, &home].as_slice(), "ead-only"), (&["--size", "4096", "--tmpfs", &home], "full")]
    {
        let mut command = app.program("bwrap");
        let desktop = Running::start(
            command.args(["--die-with-parent", "--dev-bind", "/", "/"]).args(mount).arg(binary("tiller-desktop")),
        );
        press(&app, "Tiller cannot start", "Escape").await;
        desktop.wait().await.expect(1).says(&[&home, why]);
    }
}

#[tokio::test]
async fn keys_that_are_released_while_it_quits_do_not_crash_it() {
    // A busy machine, on which a program lives on for a moment after its libraries have cleaned up.
    let linger = "#include <stdlib.h>\n#include <unistd.h>\nstatic void linger(int status, void *data) { sleep(1); }
        __attribute__((constructor)) static void start(void) { on_exit(linger, 0); }";
    let (app, _display) = App::new(Script::new()).await.file("linger.c", linger).with_display().await;
    let library = app.sh("cc -shared -fPIC linger.c -o linger.so && printf %s \"$PWD/linger.so\"");
    let desktop = Running::start(app.desktop(&[]).env("LD_PRELOAD", library));
    let window = app.await_window("Tiller").await;
    app.sh(&format!("xdotool windowfocus --sync {window} keydown ctrl+q sleep 0.8 keyup ctrl+q"));
    desktop.wait().await.expect(0);
}

#[tokio::test]
async fn a_server_finds_what_only_the_login_profile_puts_on_the_path() {
    let server = format!("#!/bin/sh\nenv > \"$HOME/seen\"\nexec python3 '{}'\n", tiller_tests::peer("mcp_server"));
    let shell = "#!/bin/sh\necho Welcome back\nPATH=\"$HOME/tools:$PATH\"\nfor line; do :; done\neval \"$line\"\n";
    let script = Script::new().say("Ready").call("c", "mcp__m__echo", json!({})).say("Done").forever();
    let app =
        App::new(script).await.settings(MODEL).file("../user/tools/only-here", server).file("../user/shell", shell);
    app.sh("chmod +x ../user/tools/only-here ../user/shell");
    let session = app.run(&["--task", "Wait", "--model", "local/m"]).await.session();
    let shell = app.user_home().join("shell").display().to_string();
    let app = app.servers(json!({"m": {"command": "only-here"}})).env("SHELL", &shell);
    let (app, _display) = app.env("OPENAI_API_KEY", "sk-of-the-provider").with_display().await;
    let _desktop = Running::start(&mut app.desktop(&["--hidden"]));

    let soon = (jiff::Timestamp::now() + jiff::SignedDuration::from_secs(10)).strftime("%FT%T").to_string();
    app.tiller(&["schedule", "add", &soon, "--tz", "UTC", "--session", &session, "--task", "Go"]).await.expect(0);
    eventually("the call is answered", async || app.model.count() >= 3).await;
    assert_eq!(app.model.request(2).tool_result("c"), "echo got {}");
    assert!(!app.read("../user/seen").contains("sk-of-the-provider"));
}

#[tokio::test]
async fn the_renderer_that_draws_a_blank_window_is_off() {
    let (app, _display) = App::new(Script::new()).await.env("XDG_SESSION_TYPE", "wayland").with_display().await;
    let desktop = Running::start(&mut app.desktop(&[]));
    let read = format!("cat /proc/$(pgrep -P {} WebKitWebProces)/environ || true", desktop.pid());
    eventually("the page's process is told", async || app.sh(&read).contains("WEBKIT_DISABLE_DMABUF_RENDERER=1")).await;
}
