//! The window's start and its memory, with 20 workspaces and 1,000 sessions stored, beside a bare Tauri window.
//!
//! Both are started through WebKit's WebDriver, in turns, and are usable once it finds an element: in Tiller a
//! session in the sidebar. Memory is the proportional set size of all their processes after ten idle seconds.
//!
//! With no graphics card, Tiller has WebKit draw without OpenGL. A second bare window does too, which leaves the cost
//! of the page and the engine alone.

use std::{
    borrow::Cow,
    path::PathBuf,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tauri::{
    Assets, Wry,
    utils::assets::{AssetKey, AssetsIter, CspHash},
};
use tiller_tests::{App, Running, binary, eventually, model::Script, text};

const BARE: &str = "--bare";
const NO_GL: &str = "WEBKIT_DISABLE_DMABUF_RENDERER";
const WORKSPACES: usize = 20;
const SESSIONS: usize = 1000;
/// Each figure with its digits, its rounds and the seconds that a round idles. Starts vary far more than memory does.
const FIGURES: [(&str, usize, usize, u64); 2] = [("seconds until usable", 3, 41, 1), ("MiB when idle", 0, 5, 10)];
const SETTINGS: &str =
    "providers.local = { protocol = 'chat', base_url = '$URL' }\nroles.default = ['local/m']\ncatalog.refresh = false";

fn main() {
    if std::env::args().any(|argument| argument == BARE) {
        return show_bare_window();
    }
    if cfg!(target_os = "linux") {
        tauri::async_runtime::block_on(compare());
    }
}

struct BarePage;

impl Assets<Wry> for BarePage {
    fn get(&self, _: &AssetKey) -> Option<Cow<'_, [u8]>> {
        Some(b"<!doctype html><button>Session</button>".into())
    }

    fn iter(&self) -> Box<AssetsIter<'_>> {
        Box::new(std::iter::empty())
    }

    fn csp_hashes(&self, _: &AssetKey) -> Box<dyn Iterator<Item = CspHash<'_>> + '_> {
        Box::new(std::iter::empty())
    }
}

fn show_bare_window() {
    let mut context = tauri::generate_context!(assets = BarePage);
    let window = &mut context.config_mut().app.windows[0];
    (window.create, window.visible) = (true, true);
    tauri::Builder::default().run(context).expect("a window");
}

async fn compare() {
    let (app, _display) =
        App::new(Script::new().say("Session").forever()).await.settings(SETTINGS).with_display().await;
    let client = fill(&app).await;
    let this = std::env::current_exe().expect("this program");
    let programs =
        [(&this, Some(BARE), None), (&binary("tiller-desktop"), None, None), (&this, Some(BARE), Some(NO_GL))];
    println!("| median | Tiller | bare window | times | bare, without OpenGL | times |");
    println!("|---|--:|--:|--:|--:|--:|");
    for (figure, (name, digits, rounds, idle)) in FIGURES.into_iter().enumerate() {
        let mut values = [Vec::new(), Vec::new(), Vec::new()];
        // The first round fills the system's caches.
        for round in 0..=rounds {
            for (program, values) in programs.iter().zip(&mut values) {
                values.extend(Some(measure(&app, &client, *program, idle).await[figure]).filter(|_| round > 0));
            }
        }
        let [bare, tiller, plain] = values.map(|mut values| {
            values.sort_by(f64::total_cmp);
            values[rounds / 2]
        });
        let beside = |other: f64| format!("{other:.digits$} | {:.2}", tiller / other);
        println!("| {name}, of {rounds} | {tiller:.digits$} | {} | {} |", beside(bare), beside(plain));
    }
}

/// Each session has had a turn.
async fn fill(app: &App) -> reqwest::Client {
    let server = app.serve().await;
    for number in 0..WORKSPACES {
        app.write(&format!("{number}/a.txt"), "a");
        let (workspace, mut sessions) = (app.path(&number.to_string()), Vec::new());
        for _ in 0..SESSIONS / WORKSPACES {
            let session =
                text(&server.call("session/create", json!({"workspace": workspace, "mode": "full"})).await["id"]);
            server.send(&session, "Session").await;
            sessions.push(session);
        }
        server.call("workspace/trust", json!({"workspace": workspace, "trusted": true})).await;
        for session in sessions {
            server.until(&session, "done").await;
        }
    }
    server.process.signal("TERM").await;
    server.client
}

/// A program, its argument, and a variable to switch on.
type Launch<'a> = (&'a PathBuf, Option<&'a str>, Option<&'a str>);

async fn measure(app: &App, client: &reqwest::Client, (program, argument, switch): Launch<'_>, idle: u64) -> [f64; 2] {
    let switches = [("TAURI_WEBVIEW_AUTOMATION", "true")].into_iter().chain(switch.map(|name| (name, "1")));
    let port = std::net::TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr()).expect("a port").port();
    let driver = Running::start(app.program("WebKitWebDriver").arg(format!("--port={port}")).envs(switches));
    let root = format!("http://127.0.0.1:{port}");
    eventually("the driver listens", async || client.get(format!("{root}/status")).send().await.is_ok()).await;
    let post = async |path: &str, body: Value| {
        let response = client.post(format!("{root}{path}")).json(&body).send().await.expect("the driver");
        response.json::<Value>().await.expect("JSON")["value"].take()
    };

    let (options, start) = (json!({"binary": program, "args": Vec::from_iter(argument)}), Instant::now());
    let begun = post("/session", json!({"capabilities": {"alwaysMatch": {"webkitgtk:browserOptions": options}}})).await;
    let find = format!("/session/{}/element", text(&begun["sessionId"]));
    let wanted = json!({"using": "xpath", "value": "//*[text()='Session']"});
    eventually("it is usable", async || post(&find, wanted.clone()).await.get("error").is_none()).await;
    let seconds = start.elapsed().as_secs_f64();

    tokio::time::sleep(Duration::from_secs(idle)).await;
    let processes = descendants(app, &driver.pid().to_string());
    let mebibytes = processes.iter().filter_map(|pid| proportional_kibibytes(pid)).sum::<f64>() / 1024.0;
    app.sh(&format!("kill -KILL {} || true", processes.join(" ")));
    [seconds, mebibytes]
}

fn descendants(app: &App, pid: &str) -> Vec<String> {
    let children = app.sh(&format!("ps -o pid= --ppid {pid} || true"));
    children.split_whitespace().flat_map(|child| [vec![child.to_owned()], descendants(app, child)].concat()).collect()
}

fn proportional_kibibytes(pid: &str) -> Option<f64> {
    let sizes = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
    sizes.lines().find_map(|line| line.strip_prefix("Pss:")?.split_whitespace().next()?.parse().ok())
}
