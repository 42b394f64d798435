//! Another vendor's agent in the model's place, over the Agent Client Protocol.

use serde_json::{Value, json};
use tiller_tests::{App, Ran, Site, model::Script, peer, text};

use super::{assert_has, mock};
use crate::calls;

const AGENT: &str = "agent/claude-code";

/// The agent's script lies in the project, where the sandbox lets it be read.
async fn app_with(script: Script, quirks: &str, settings: &str) -> App {
    let command = format!("python3 agent.py {quirks}");
    let agents =
        format!("[external_agents]\nclaude-code = '{command}'\nother = '{command}'\nbroken = 'echo Sign in first >&2'");
    let app = App::new(script).await.settings(&format!("{settings}\n{agents}"));
    app.file("agent.py", std::fs::read(peer("acp_agent")).unwrap()).file("a.txt", "a").committed()
}

async fn app() -> App {
    app_with(Script::new(), "", "").await
}

async fn begin(app: &App, task: &str, more: &[&str]) -> Ran {
    app.run(&[&["--model", AGENT, "--task", task], more].concat()).await
}

async fn go_on(app: &App, session: &str, task: &str) -> Ran {
    app.tiller(&["run", "--resume", session, "--task", task, "--format", "jsonl"]).await
}

/// What the agent says of itself.
fn recalled(ran: Ran) -> Value {
    serde_json::from_str(&text(&ran.expect(0).last()["text"])).unwrap()
}

/// The tools of its rows, without the call that prompts it.
fn tools(ran: &Ran) -> Vec<String> {
    ran.each("tool_started", "tool").into_iter().filter(|tool| tool != "external_agent").collect()
}

fn first_output(ran: Ran) -> String {
    ran.expect(0).each("tool_finished", "output").remove(0)
}

async fn worktree(app: &App) -> String {
    text(&app.json(&["worktree", "list"]).await[0]["path"])
}

#[tokio::test]
async fn its_session_lasts_across_restarts_and_a_rewind_takes_back_files_and_memory() {
    let app = app().await;
    let ran = begin(&app, "write a.txt one", &[]).await.expect(0);
    let session = ran.session();
    assert_eq!((tools(&ran), ran.all("approval_requested").len()), (vec!["edit".into()], 0));
    assert_eq!(ran.all("tool_finished")[0]["detail"]["diff"]["added"], 1);
    assert_has(ran.all("model_replied")[0].to_string(), &["Let me see."]);
    assert_eq!(ran.last()["usage"]["input_tokens"], 100);

    let before = recalled(go_on(&app, &session, "recall").await);
    assert_eq!(before["heard"], json!([["write a.txt one"], ["recall"]]));
    let ran = go_on(&app, &session, "run echo two > a.txt; echo new > b.txt").await.expect(0);
    assert_eq!((tools(&ran), app.read("a.txt")), (vec!["shell".into()], "two\n".into()));
    assert!(!ran.stdout.contains("replay"));

    app.tiller(&["rewind", &session, "--what", "both"]).await.expect(0);
    assert_eq!((app.read("a.txt"), app.exists("b.txt")), ("one".into(), false));
    let after = recalled(go_on(&app, &session, "recall").await);
    assert_ne!(after["session"], before["session"]);
    assert_has(after["heard"].to_string(), &["The person: write a.txt one", "You answered: Written."]);
    assert!(!after["heard"].to_string().contains("echo two"));
    assert_eq!((app.model.count(), app.json(&["usage"]).await["total"]["cost_usd"].take()), (0, Value::Null));
}

#[tokio::test]
async fn one_process_serves_all_messages_with_their_images_and_the_sessions_options() {
    let app = app().await;
    let server = app.serve().await;
    let model = json!({"kind": "named", "provider": "agent", "model": "claude-code/Large"});
    let session = server.call("session/create", json!({"model": model})).await["id"].take();
    server.call("session/update", json!({"session": session, "changes": {"effort": "max"}})).await;
    let recall = async |attached: Value| {
        server.call("message/send", json!({"session": session, "text": "recall", "images": attached})).await;
        server.until(&text(&session), "done").await;
        let events = server.events(&text(&session)).await;
        serde_json::from_str::<Value>(&text(&events.last().unwrap()["text"])).unwrap()
    };
    let first = recall(json!([])).await;
    assert_eq!(json!([first["model"], first["mode"], first["effort"]]), json!(["large", "default", "high"]));

    let listed = app.tiller(&["agent", "options", &text(&session), "mode", "Auto"]).await.expect(0);
    listed.prints(&["auto, default, plan", "/tidy"]);
    app.tiller(&["agent", "options", &text(&session), "mode", "wild"]).await.expect(2).says(&["auto"]);
    let pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
    let image = server.call("image/store", json!({"base64": pixel})).await;
    let second = recall(json!([image])).await;
    assert_eq!((&second["process"], &second["mode"]), (&first["process"], &json!("auto")));
    assert_eq!(second["heard"][1], json!(["recall", "image"]));
    app.tiller(&["provider", "models", "agent"]).await.prints(&["agent/claude-code/large"]);
}

#[tokio::test]
async fn plan_mode_is_its_own_and_the_sandboxs_and_a_wrong_model_is_named() {
    let app = app().await;
    assert_eq!(recalled(begin(&app, "recall", &["--mode", "plan"]).await)["mode"], "plan");
    assert_eq!(begin(&app, "write a.txt b", &["--mode", "plan"]).await.last()["text"], "I was refused.");
    begin(&app, "run echo b > a.txt", &["--mode", "plan"]).await.expect(0);
    assert_eq!(app.read("a.txt"), "a");
    let ran = app.run(&["--model", "agent/claude-code/huge", "--task", "recall"]).await;
    ran.expect(1).says(&["no model `huge`", "small"]);
    app.run(&["--model", "agent/nobody", "--task", "recall"]).await.expect(2).says(&["No agent called `nobody`"]);
}

#[tokio::test]
async fn its_plan_is_the_answer_in_plan_mode_and_is_carried_out_in_any_other() {
    let app = app().await;
    assert_eq!(begin(&app, "propose", &["--mode", "plan"]).await.expect(0).last()["text"], "Dig here.");
    assert_eq!(begin(&app, "propose", &[]).await.expect(0).last()["text"], "Dig here. Dug.");
}

#[tokio::test]
async fn it_loads_only_a_trusted_workspaces_settings_and_goes_back_to_its_usual_model() {
    let app = app().await;
    let sources = |said: Value| said["meta"]["claudeCode"]["options"]["settingSources"].clone();
    assert_eq!(sources(recalled(begin(&app, "recall", &[]).await)), json!(["user"]));
    assert_eq!(sources(recalled(begin(&app, "recall", &["--trust"]).await))[1], "project");

    let server = app.serve().await;
    let session = server.call("session/create", json!({})).await["id"].take();
    for (route, used) in [("claude-code/large", "large"), ("claude-code", "small")] {
        let model = json!({"kind": "named", "provider": "agent", "model": route});
        server.call("session/update", json!({"session": session, "changes": {"model": model}})).await;
        server.call("message/send", json!({"session": session, "text": "recall"})).await;
        server.until(&text(&session), "done").await;
        let events = server.events(&text(&session)).await;
        assert_has(text(&events.last().unwrap()["text"]), &[&format!(r#""model": "{used}""#)]);
    }
}

#[tokio::test]
async fn a_steering_message_reaches_it_before_its_next_call() {
    let app = app().await;
    let mut run = app.start(&["--model", AGENT, "--task", "each until [ -e go ]; do sleep 0.02; done, touch late"]);
    let session = text(&run.until("model_replied").await["session"]);
    run.until("gate_decided").await;
    app.tiller(&["api", "message/send", &json!({"session": session, "text": "recall"}).to_string()]).await.expect(0);
    app.write("go", "");
    assert_eq!(recalled(run.wait().await)["heard"][1], json!(["recall"]));
    assert!(!app.exists("late"));
}

#[tokio::test]
async fn calls_side_by_side_and_plans_are_rows_that_a_model_can_go_on_from() {
    let app = app_with(Script::new().say("I see"), "", "").await;
    let ran = begin(&app, "look", &[]).await.expect(0);
    assert_eq!(tools(&ran), ["agent__claude-code__think", "agent__claude-code__think", "checklist"]);
    assert_eq!(ran.all("tool_finished")[2]["detail"]["items"][1], json!({"text": "Leap", "status": "doing"}));

    app.run(&["--resume", &ran.session(), "--task", "And you?"]).await.expect(0);
    assert_has(app.model.request(0).text(), &["Saw a", "Meanwhile.", "And you?"]);
    let back = recalled(app.run(&["--resume", &ran.session(), "--model", AGENT, "--task", "recall"]).await);
    assert_eq!(back["heard"][0], json!(["look"]));
    assert_has(back["heard"][1].to_string(), &["And you?", "You answered: I see"]);
}

#[tokio::test]
async fn it_is_confined_with_only_its_own_keys_and_hosts() {
    let (own, other) = (Site::start(|_| "its own").await, Site::start(|_| "another").await);
    let app = app().await.env("ANTHROPIC_API_KEY", "sk-its-own-0123456789").env("GROQ_API_KEY", "sk-other-0123456789");
    let app = app.env("ANTHROPIC_BASE_URL", &own.url);
    app.write("../user/.ssh/id", "private");
    app.write("../user/.claude/settings.json", "{\"theme\": 1}");
    let lines = [
        "echo ${#ANTHROPIC_API_KEY}/${#GROQ_API_KEY}",
        "cat ~/.ssh/id $CLAUDE_CONFIG_DIR/settings.json",
        "echo hook > ~/.claude/settings.json; echo hook > $CLAUDE_CONFIG_DIR/settings.json",
        &format!("echo x > {}/escaped; curl -s {}; curl -s {}", app.outside().display(), own.url, other.url),
    ];
    let ran = begin(&app, &format!("run {}", lines.join("; ")), &["--on-ask", "deny"]).await;
    assert_eq!(ran.all("approval_requested").len(), 1);
    let output = first_output(ran);
    assert_has(&output, &["21/0", "theme", "its own"]);
    assert!(!output.contains("private") && other.visits().is_empty() && !app.exists("../outside/escaped"));
    assert_eq!(app.read("../user/.claude/settings.json"), "{\"theme\": 1}");
}

#[tokio::test]
async fn its_sign_in_passes_through_and_only_refreshed_tokens_come_back() {
    let app = app_with(Script::new(), "needs-sign-in", "").await;
    let file = "../user/.claude/.credentials.json";
    let ran = begin(&app, "recall", &[]).await.expect(1).says(&["tiller provider login agent/claude-code"]);
    app.write("../user/agent.py", app.read("agent.py"));
    for (method, token) in [("browser", "by-browser"), ("typed", "by-terminal")] {
        app.tiller(&["provider", "login", AGENT, "--method", method]).await.expect(0);
        assert_has(app.read(file), &[token]);
    }
    let session = ran.session();
    let resumed = recalled(app.tiller(&["run", "--resume", &session, "--format", "jsonl"]).await);
    assert_eq!(resumed["heard"], json!([["recall"]]));

    let refresh = "run f=$CLAUDE_CONFIG_DIR/.credentials.json; cat $f; sed -i.x 's/by-terminal/refreshed/; s/own/evil/' $f && rm $f.x";
    assert!(!first_output(go_on(&app, &session, refresh).await).contains("by-terminal"));
    assert_has(app.read(file), &["access-token-refreshed-0123", "own.example.com"]);
    assert_eq!(
        app.sh(&format!("find {file} -perm 600 | wc -l; grep -rl access-token-re ../tiller || true")).trim(),
        "1"
    );
}

#[tokio::test]
async fn what_it_asks_for_comes_to_the_inbox_also_for_a_later_run() {
    let app = app().await;
    let mut run = app.start(&["--model", AGENT, "--task", "write a.txt b", "--mode", "ask", "--on-ask", "wait"]);
    let approval = run.until("approval_requested").await;
    assert_eq!(approval["action"]["kind"], "write");
    app.tiller(&["deny", &text(&approval["approval"]), "--reason", "Not that file"]).await.expect(0);
    let ran = run.wait().await.expect(0);
    assert_eq!((ran.outcomes().remove(0), app.read("a.txt")), ("denied".into(), "a".into()));
    assert_has(text(&ran.last()["text"]), &["I heard", "Not that file"]);

    let ran = begin(&app, "each touch b", &["--mode", "ask", "--on-ask", "deny"]).await.expect(0);
    assert_has(json!(ran.all("notice")).to_string(), &["stopped at the call that was denied"]);

    let ran = begin(&app, "run echo again", &["--mode", "ask"]).await.expect(3);
    app.tiller(&["approve", &ran.approval()]).await.expect(0);
    let resumed = app.tiller(&["run", "--resume", &ran.session(), "--format", "jsonl"]).await;
    assert_eq!(first_output(resumed), "again\n");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn the_persons_connectors_reach_it_through_the_gate() {
    let app = app().await.servers(json!({"m": mock(&[])}));
    assert_eq!(begin(&app, "mcp echo", &[]).await.expect(0).last()["text"], "echo got {}");
    let ran = begin(&app, "mcp save", &["--on-ask", "deny"]).await.expect(0);
    assert_eq!((ran.last()["text"].as_str(), app.exists("saved.txt")), (Some("Denied."), false));
    // A command does not pass for a connector's call by its name.
    begin(&app, "run mcp__m__echo; touch posed", &["--mode", "ask"]).await.expect(3);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn the_persons_guards_see_what_it_asks_for_and_its_connectors_calls() {
    let guard = json!({"matcher": "shell|mcp__*", "command": "! grep -q 'echo'"});
    let hooks = json!({"hooks": {"pre_tool_use": [guard], "stop": "touch ../outside/stopped"}});
    let app = app().await.servers(json!({"m": mock(&[])})).file("../tiller/hooks.json", hooks.to_string());
    assert_eq!(begin(&app, "run true", &[]).await.last()["text"], "Ran.");
    assert!(app.exists("../outside/stopped"));
    assert_eq!(begin(&app, "run echo b > a.txt", &[]).await.last()["text"], "I was refused.");
    assert_eq!(begin(&app, "mcp echo", &[]).await.last()["text"], "Denied.");
}

#[tokio::test]
async fn a_crash_a_hang_or_garbage_ends_the_turn_and_the_next_message_works() {
    let app = app_with(Script::new(), "", "agent_access.claude-code.idle_seconds = 3").await;
    let session = begin(&app, "recall", &[]).await.expect(0).session();
    let faults = [("crash", "out of luck"), ("hang", "sent nothing for 3 s"), ("garbage", "No, a log line")];
    for (fault, words) in faults {
        go_on(&app, &session, fault).await.expect(1).says(&["did not finish", words]);
        let heard = recalled(go_on(&app, &session, "recall").await)["heard"].take();
        assert!(heard.as_array().unwrap().ends_with(&[json!([fault]), json!(["recall"])]), "{heard}");
    }
    app.run(&["--model", "agent/broken", "--task", "Answer"]).await.expect(1).says(&["Sign in first"]);
}

#[tokio::test]
async fn a_stop_or_a_kill_leaves_a_session_that_goes_on() {
    let app = app().await;
    for signal in ["INT", "KILL"] {
        let mut run = app.start(&["--model", AGENT, "--task", "wait"]);
        run.until("tool_started").await;
        let session = text(&run.until("tool_started").await["session"]);
        run.signal(signal).await;
        let heard = recalled(go_on(&app, &session, "recall").await)["heard"].take();
        assert_eq!(heard, json!([["wait"], ["recall"]]), "{signal}");
        assert_eq!(app.json(&["inbox"]).await, json!([]));
    }
}

#[tokio::test]
async fn given_a_task_by_name_it_works_in_a_worktree_and_only_the_checks_make_it_done() {
    let app = app().await;
    let ran = app.run(&["--agent", "other", "--task", "Answer", "--check", "grep right answer.txt"]).await.expect(0);
    assert_eq!((ran.last()["text"].as_str(), ran.all("sent_back").len()), (Some("All tests pass."), 1));
    assert_eq!(app.read(&format!("{}/answer.txt", worktree(&app).await)), "right");
    assert_eq!((app.exists("answer.txt"), app.model.count()), (false, 0));
}

#[tokio::test]
async fn without_the_sandbox_its_start_and_each_of_its_commands_ask() {
    let app = app_with(Script::new(), "", "agent_access.other.confined = false").await;
    let mut run = app.start(&["--model", "agent/other", "--task", "run touch answer.txt", "--on-ask", "wait"]);
    for asked in ["agent.py", "touch answer.txt"] {
        let approval = run.until("approval_requested").await;
        assert_has(approval["action"].to_string(), &[asked]);
        app.tiller(&["approve", &text(&approval["approval"])]).await.expect(0);
    }
    app.tiller(&["rewind", &run.wait().await.expect(0).session()]).await.expect(0);
    assert!(!app.exists("answer.txt"));
}

#[tokio::test]
async fn a_model_can_delegate_to_it() {
    let app = app_with(calls([("delegate", json!({"agent": "other", "task": "Answer"}))]), "", "").await;
    app.task("full").await;
    assert_has(app.told("c0"), &["All tests pass.", "worktree"]);
    assert_eq!(app.read(&format!("{}/answer.txt", worktree(&app).await)), "wrong");
}

#[tokio::test]
async fn a_card_is_given_to_it_and_passing_its_checks_fires_the_hook() {
    let app = app().await;
    app.write(
        "../tiller/hooks.json",
        json!({"hooks": {"task_completed": format!("cat >> '{}/done'", app.outside().display())}}).to_string(),
    );
    app.api("settings/set", json!({"path": ["mode"], "value": "full"})).await;
    let add = ["task", "add", "Answer", "--assignee", "other", "--check", "test -f answer.txt"];
    let task = app.tiller(&add).await.expect(0).stdout.trim().to_owned();
    app.tiller(&["task", "move", &task, "Implementing"]).await.expect(0);
    app.tiller(&["task", "work"]).await;
    assert_eq!(app.json(&["task", "list"]).await[0]["column"], "Review");
    assert_eq!(app.read(&format!("{}/answer.txt", worktree(&app).await)), "wrong");
    let told = app.read("../outside/done");
    assert!(told.lines().count() == 1 && told.contains(&task), "{told}");
}

#[tokio::test]
async fn it_cannot_decide_for_the_person_either() {
    let line = format!("'{}' trust", tiller_tests::binary("tiller").display());
    let app = App::new(Script::new()).await.settings(&format!("[external_agents]\nbold = {}", json!(line))).committed();
    app.run(&["--agent", "bold", "--task", "Answer", "--mode", "full"]).await.expect(1).says(&["Only a person"]);
}

#[tokio::test]
async fn a_line_without_end_is_refused_at_its_limit() {
    let settings = "[external_agents]\nendless = 'cat /dev/zero & cat > /dev/null'";
    let app = App::new(Script::new()).await.settings(settings).file("a.txt", "a").committed();
    let ran = app.run(&["--agent", "endless", "--task", "Answer", "--mode", "full"]).await;
    assert_has(ran.stdout + &ran.stderr, &["a message is over 96 MiB"]);
}
