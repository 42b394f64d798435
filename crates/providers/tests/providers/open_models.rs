//! What arrives when a server leaves a model's markup unparsed.

use serde_json::json;
use tiller_protocol::{Reply, ReplyPart};
use tiller_providers::holds_written_call;
use tiller_tests::model::Script;

use crate::rig::{Rig, WIRES};

fn reasoning(reply: &Reply) -> String {
    let texts = reply.parts.iter().filter_map(|part| match part {
        ReplyPart::Reasoning { text, .. } => Some(text.as_str()),
        _ => None,
    });
    texts.collect()
}

/// A stream on the Chat wire that brings `size` characters at a time.
fn in_pieces(script: Script, text: &str, size: usize) -> Script {
    let letters: Vec<_> = text.chars().collect();
    let event = |piece: &[char]| {
        format!("data: {}\n\n", json!({"choices": [{"delta": {"content": String::from_iter(piece)}}]}))
    };
    let stream = letters.chunks(size).map(event).collect::<String>() + "data: [DONE]\n\n";
    script.raw(200, "text/event-stream", &stream)
}

#[tokio::test]
async fn a_leading_block_is_reasoning_however_the_stream_is_cut() {
    let cases = [
        ("<think>a < b </thin 想</think>\n\nAnswer <think>x</think>", "a < b </thin 想", "Answer <think>x</think>"),
        (" \n<thinking>\nPlan\n</thinking>Answer", "Plan", "Answer"),
        ("<think>\n\n</think>\n\nAnswer", "", "Answer"),
        ("<think>Never closed </th", "Never closed </th", ""),
        ("Use <think>x</think>.", "", "Use <think>x</think>."),
        ("\n<thing> is a tag", "", "\n<thing> is a tag"),
        ("<thi", "", "<thi"),
    ];
    let (mut rig, model) = Rig::on("chat", Script::new()).await;
    for (sent, thought, answer) in cases {
        for size in [1, 2, 3, 5, 8, 100] {
            model.then(in_pieces(Script::new(), sent, size));
            rig.say("Go");
            let reply = rig.ask().await.unwrap();
            assert_eq!([reasoning(&reply), reply.text()], [thought, answer], "{sent} by {size}");
            assert_eq!([rig.seen.reasoning.trim(), &rig.seen.text], [thought, answer], "{sent} by {size}");
        }
    }
}

#[tokio::test]
async fn on_every_wire_such_reasoning_is_not_sent_back() {
    for wire in WIRES {
        let (mut rig, model) =
            Rig::on(wire, Script::new().say("<think> Private words </think> Answer").say("Done")).await;
        assert_eq!(rig.ask().await.unwrap().text(), "Answer", "{wire}");
        rig.say("Go on");
        rig.ask().await.unwrap();
        let sent = model.last_request().json.to_string();
        assert!(sent.contains("Answer") && !sent.contains("Private"), "{wire}");
    }
}

#[tokio::test]
async fn a_lone_closing_tag_ends_reasoning_unless_the_answer_talks_about_it() {
    let cases = [
        ("So it is 4\n</think>\n\nFour", Some("Four")),
        ("So it is 4.</think>Four", Some("Four")),
        ("</think>Four", Some("Four")),
        ("The parser drops </think> tags.", None),
        ("It ends with `</think>`.", None),
        ("It ends so:\n```\n</think>\n```", None),
        ("Like this:\n<think>\nx\n</think>\n", None),
    ];
    let (mut rig, model) = Rig::on("chat", Script::new()).await;
    for (sent, answer) in cases {
        model.then(Script::new().say(sent));
        rig.say("Go");
        assert_eq!(rig.ask().await.unwrap().text(), answer.unwrap_or(sent));
    }
}

#[test]
fn a_written_call_is_told_from_a_quotation() {
    let calls = [
        "<tool_call>\n{\"name\": \"read\", \"arguments\": {}}\n</tool_call>",
        "Let me look. <tool_call> {\"name\": \"read\"",
        "<tool_call>read<arg_key>path</arg_key>",
        "I will use `read`.\r\n<function=read>\r\n<parameter=path>a</parameter>",
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.read:0",
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read",
        "<｜DSML｜function_calls>\n<｜DSML｜invoke name=\"read\">",
        "[TOOL_CALLS]read[ARGS]{}",
        "apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: a\n*** End Patch\nEOF",
        "<minimax:tool_call>\n<invoke name=\"read\">",
        "<|channel|>commentary to=functions.read <|message|>{}",
        "```\n<tool_call>\n```\nNow for real:\n\n<tool_call>{}",
    ];
    let answers = [
        "Qwen writes `<tool_call>{}</tool_call>`.",
        "Like this:\n```xml\n<tool_call>\n{\"name\": \"read\"}\n</tool_call>\n```",
        "A patch starts with *** Begin Patch and a line break.",
        "1. Like this:\n   ~~~\n   [TOOL_CALLS][{}]\n   ~~~",
        "The parser now reads <tool_call> tags, <function=NAME> and [TOOL_CALLS].",
    ];
    for text in calls {
        assert!(holds_written_call(text), "{text}");
    }
    for text in answers {
        assert!(!holds_written_call(text), "{text}");
    }
}
