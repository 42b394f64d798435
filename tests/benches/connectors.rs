//! Specs to tools, beside FastMCP; what a large server adds to a request; and a hundred conversations at once.
//!
//! `TILLER_BENCH_SPECS` names a folder of specs. `TILLER_BENCH_FASTMCP` names a Python that has FastMCP, which
//! is otherwise installed from PyPI beside the binaries.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use futures_util::future::join_all;
use serde_json::{Value, json};
use tiller_tests::{
    App, TOKEN, binary,
    model::{Script, Step},
    peer, text,
};

const CONVERSATIONS: usize = 100;
const MESSAGES: usize = 3;

/// Prints how many operations a spec has. With a second argument, also the seconds from its file to FastMCP's
/// tools as JSON, without Python's start and imports, and with the fastest YAML parser.
const PEER: &str = r#"
import asyncio, json, sys, time, yaml
if sys.argv[2:]:
    from fastmcp import FastMCP
start = time.perf_counter()
spec = yaml.load(open(sys.argv[1], "rb"), yaml.CSafeLoader)
methods = "get put post delete options head patch trace".split()
print(sum(key in methods for item in spec.get("paths", {}).values() for key in item))
if sys.argv[2:]:
    tools = asyncio.run(FastMCP.from_openapi(spec).list_tools())
    json.dumps([[tool.name, tool.description, tool.parameters] for tool in tools], default=str)
    print(time.perf_counter() - start)
"#;

#[tokio::main]
async fn main() {
    match std::env::var_os("TILLER_BENCH_SPECS") {
        Some(folder) => convert(folder.as_ref()).await,
        None => println!("Set TILLER_BENCH_SPECS to a folder of OpenAPI specs to measure their conversion."),
    }
    weigh_a_large_server().await;
    converse().await;
}

async fn convert(folder: &Path) {
    let (app, python) = (App::new(Script::new()).await, python());
    let search = format!(
        "grep -rlE '^ *\"?(openapi|swagger)\"? *:' '{}' --include=*.json --include=*.yaml | sort",
        folder.display()
    );
    let specs = app.sh(&search);
    let largest = specs.lines().max_by_key(|spec| Path::new(spec).metadata().map_or(0, |file| file.len()));
    println!("| spec | operations | tools | longest name | Tiller, s | FastMCP, s |\n|---|--:|--:|--:|--:|--:|");
    for spec in specs.lines() {
        let (mut times, mut tools) = (Vec::new(), Value::Null);
        for _ in 0..5 {
            let start = Instant::now();
            let output = app.command(&["openapi", "tools", spec, "--json"]).output().await.expect("tiller");
            times.push(start.elapsed().as_secs_f64());
            tools = serde_json::from_slice(&output.stdout).expect("tools");
        }
        times.sort_by(f64::total_cmp);
        let names: HashSet<_> = tools.as_array().into_iter().flatten().map(|tool| text(&tool["name"])).collect();
        let longest = names.iter().map(String::len).max().unwrap_or(0);

        let output = Command::new(&python)
            .args(["-c", PEER, spec])
            .args(largest.filter(|it| *it == spec))
            .output()
            .expect("Python");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let figures: Vec<f64> =
            String::from_utf8_lossy(&output.stdout).lines().filter_map(|it| it.parse().ok()).collect();
        let peer = figures.get(1).map(|seconds| format!("{seconds:.2} ({:.0} times)", seconds / times[2]));
        let name = spec.trim_start_matches(&*folder.to_string_lossy()).trim_start_matches('/');
        println!(
            "| {name} | {} | {} | {longest} | {:.3} | {} |",
            figures[0],
            names.len(),
            times[2],
            peer.unwrap_or_default()
        );
        assert!(names.len() as f64 == figures[0] && longest <= 64);
    }
}

fn python() -> PathBuf {
    std::env::var_os("TILLER_BENCH_FASTMCP").map(PathBuf::from).unwrap_or_else(|| {
        let folder = binary("tiller").with_file_name("fastmcp");
        let install =
            r#"[ -x "$0/bin/fastmcp" ] || { python3 -m venv "$0" && "$0/bin/pip" install --quiet fastmcp pyyaml; }"#;
        assert!(Command::new("sh").args(["-c", install]).arg(&folder).status().is_ok_and(|it| it.success()));
        folder.join("bin/python")
    })
}

async fn weigh_a_large_server() {
    let script = Script::new().say("Done").call("c0", "tool_search", json!({"query": "report_7"}));
    let app = App::new(script.call("c1", "mcp__large__report_7", json!({})).say("Done")).await;
    app.task("auto").await;
    let app = app.servers(json!({"large": {"command": "python3", "args": [peer("mcp_server"), "many"]}}));
    assert_eq!(app.task("auto").await.outcomes(), ["ok", "ok"]);
    let listed = app.json(&["connector", "test", "large"]).await["tools"].take();
    let tools = listed.as_array().into_iter().flatten().filter(|tool| !text(&tool["name"]).starts_with("mcp_")).count();

    let requests = app.model.requests();
    let added = requests[1].body.len() - requests[0].body.len();
    let is_stable = requests[1..].windows(2).all(|pair| {
        (&pair[0].json["tools"], &pair[0].instructions) == (&pair[1].json["tools"], &pair[1].instructions)
            && pair[1].turns.starts_with(&pair[0].turns)
    });
    println!("\nA server with {tools} tools adds {added} bytes to a request. The prefix is stable: {is_stable}.");
    assert!(added <= 4096 && is_stable);
}

async fn converse() {
    // It says back every name that it is shown, so an answer tells which conversations the request held.
    let script = Script::new().compute(|request| {
        Step::say(request.text().split_whitespace().filter_map(|word| word.strip_prefix("#=")).collect::<String>())
    });
    let app = App::new(script.forever()).await;
    let server = app.serve().await;
    let talk = async |number: usize| {
        let (name, mut errors, mut mixed) = (format!("<{number}>"), 0, 0);
        for count in 1..=MESSAGES {
            let body = json!({"message": format!("#={name}"), "session_id": name, "stream": false});
            let sent =
                server.client.post(format!("{}/v1/chat", server.url)).bearer_auth(TOKEN).json(&body).send().await;
            match async { sent?.error_for_status()?.json::<Value>().await }.await {
                Ok(answer) => mixed += usize::from(answer["message"] != name.repeat(count)),
                Err(_) => errors += 1,
            }
        }
        (errors, mixed)
    };
    let start = Instant::now();
    let (errors, mixed) =
        join_all((0..CONVERSATIONS).map(talk)).await.iter().fold((0, 0), |all, it| (all.0 + it.0, all.1 + it.1));
    let seconds = start.elapsed().as_secs_f64();
    println!(
        "\n{CONVERSATIONS} conversations at once, {MESSAGES} messages each: {errors} errors, {mixed} mixed, {seconds:.1} s."
    );
    assert_eq!((errors, mixed), (0, 0));
}
