//! The line that bash runs is the line that the gate judged.

use serde_json::json;
use tiller_tests::App;

use crate::calls;

/// Each with what it prints. They use only bash's own commands.
fn lines() -> [(String, String); 4] {
    let long = "x".repeat(40_000);
    [
        (r"printf '[%s]' 'a\\b'".into(), r"[a\\b]".into()),
        (r"echo 'a'\\'; echo SECOND #'".into(), r"a\; echo SECOND #".into()),
        (format!("long={long}; echo ${{#long}} ${{TILLER_LINE_0-unset}}"), "40000 unset".into()),
        ("echo \"潮汐 * %PATH%\" $#\necho 'two\"'".into(), "潮汐 * %PATH% 0\ntwo\"".into()),
    ]
}

#[tokio::test]
async fn a_line_runs_as_it_was_written() {
    let app = App::new(calls(lines().map(|(line, _)| ("shell", json!({"command": line}))))).await;
    app.task("full").await;
    for (index, (_, printed)) in lines().iter().enumerate() {
        // Under Wine, a warning of bash's own comes first.
        let told = app.told(&format!("c{index}"));
        assert!(told.trim().ends_with(printed), "{told}");
    }
}

#[cfg(unix)]
#[test]
fn a_line_that_is_carried_in_variables_runs_the_same() {
    for (line, printed) in lines() {
        let carried = tiller_sandbox::git_bash::CarriedLine::new(&line);
        let ran = std::process::Command::new("bash").args(["-c", &carried.script]).envs(carried.variables).output();
        assert_eq!(String::from_utf8(ran.unwrap().stdout).unwrap().trim(), printed);
    }
}

#[cfg(unix)]
#[test]
fn on_a_mac_mktemp_is_sent_to_the_sandboxs_own_folder() {
    let temp = tiller_tests::scratch::folder();
    let wrapper = tiller_tests::source("crates/sandbox/src/unix/macos/mktemp.sh");
    let made = |arguments: &[&str]| {
        let mut mktemp = std::process::Command::new("sh");
        mktemp.arg(&wrapper).args(arguments).env("TMPDIR", temp.path()).current_dir(temp.path());
        temp.path().join(String::from_utf8(mktemp.output().unwrap().stdout).unwrap().trim())
    };
    assert!(made(&[]).is_file() && made(&["-d"]).is_dir());
    assert_eq!(made(&["-dt", "build"]).with_extension(""), temp.path().join("build"));
    assert_eq!(made(&["own.XXXXXX"]).with_extension(""), temp.path().join("own"));
}
