mod catalog;
mod rights;
mod text;

use std::path::Path;

use tiller_protocol::{Question, typescript::Api};

#[test]
fn a_blocked_goals_question_of_format_3_belongs_to_no_call() {
    let call = |call: &str| {
        let stored = serde_json::json!({"question": "ask_1", "call": call, "text": "What next?", "options": []});
        serde_json::from_value::<Question>(stored).unwrap().call
    };
    assert_eq!(call("goal"), None);
    assert_eq!(call("call_1"), Some("call_1".to_owned().into()));
}

/// Rewrites a stale client before it fails, so running the test is also how to regenerate it.
#[test]
fn the_typescript_client_is_current() {
    let path = Path::new(&std::env::var("CARGO_MANIFEST_DIR").expect("a run through Cargo"))
        .join("../../ui/src/api/generated.ts");
    let client = Api::describe().unwrap().client();
    if std::fs::read_to_string(&path).ok().as_ref() != Some(&client) {
        std::fs::write(&path, client).unwrap();
        panic!("{} was stale and has been rewritten: commit it", path.display());
    }
}
