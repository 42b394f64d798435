use std::borrow::Cow;

use serde_json::json;
use tiller_protocol::{Error, ErrorCode, EventBody, Language, NoticeKind, Text, english_json, spelling, text};

/// A catalog of its own, so that rewording a translation breaks no test here.
const CHINESE: Language = Language::new(
    "zh",
    &[
        ("check-failed", "check-failed = 检查 { $subject } 未通过：{ $output }"),
        ("invalid-day", "invalid-day = { $day } 不是日期"),
        ("separator-list", "separator-list = 、"),
        ("skipped-unreadable", "skipped-unreadable = 无法读取"),
    ],
);

fn failed(output: impl Into<Text>) -> Text {
    text!("check-failed", subject = "make", output = output.into())
}

#[test]
fn a_message_is_translated_by_its_id_and_never_by_its_words() {
    let ours = text!("skipped-unreadable");
    let same_words = Text::verbatim(ours.english());
    assert_eq!(CHINESE.show(&failed(ours)), "检查 make 未通过：无法读取");
    assert_eq!(CHINESE.show(&failed(same_words)), "检查 make 未通过：unreadable");
}

#[test]
fn an_argument_is_never_read_as_fluent_and_gains_no_marks() {
    let output = "{ $subject } *[other]\n  .indented {";
    assert_eq!(failed(Text::verbatim(output)).to_string(), format!("The check `make` failed:\n{output}"));
}

#[test]
fn errors_and_lists_stay_translatable_as_arguments() {
    let error = Error::bad_input(text!("skipped-unreadable"));
    let io_error = std::io::Error::other(text!("skipped-unreadable"));
    let list = vec![text!("skipped-unreadable"), Text::default(), Text::verbatim("b")];
    assert_eq!(
        CHINESE.show(&text!("check-failed", subject = &&error, output = io_error)),
        "检查 无法读取 未通过：无法读取"
    );
    let listed = text!("check-failed", subject = list, output = std::path::Path::new("a").display());
    assert_eq!(listed, "The check `unreadable, b` failed:\na");
    assert_eq!(CHINESE.show(&listed), "检查 无法读取、b 未通过：a");
}

#[test]
fn numbers_are_exact_and_ungrouped() {
    let numbers = text!("check-failed", subject = 8080_u16, output = u64::MAX);
    assert_eq!(numbers, "The check `8080` failed:\n18446744073709551615");
    assert_eq!(json!(numbers)["args"]["subject"], 8080);
}

#[test]
fn a_message_whose_id_or_arguments_have_changed_shows_its_english() {
    let gone: Text = serde_json::from_value(json!({"$english": "Old words.", "id": "gone", "args": {}})).unwrap();
    assert_eq!(CHINESE.show(&failed(gone)), "检查 make 未通过：Old words.");
    let renamed = text!("invalid-day", text = "x");
    assert_eq!(CHINESE.show(&renamed), renamed.english());
}

#[test]
fn a_text_survives_the_log_and_a_stored_string_shows_as_it_is() {
    let notice = EventBody::notice(
        NoticeKind::Limit,
        Text::lines([failed(text!("skipped-unreadable")), failed(Text::verbatim("7"))]),
    );
    assert_eq!(serde_json::from_str::<EventBody>(&json!(notice).to_string()).unwrap(), notice);

    let stored = json!({"type": "notice", "kind": "limit", "text": "unreadable"});
    let EventBody::Notice { text, .. } = serde_json::from_value(stored).unwrap() else { panic!("not a notice") };
    assert_eq!(CHINESE.show(&text), "unreadable");
}

#[test]
fn scripts_get_strings_and_their_own_data_as_it_is() {
    let error = Error::new(ErrorCode::Conflict, spelling::unknown("x", &["one", "two"]));
    let card = json!({"english": "cat", "id": "1", "args": {}});
    let expected = json!([{"code": "conflict", "message": "`x` is unknown; the choices are one, two"}, card]);
    assert_eq!(english_json(&(error, &card)), expected);
}

#[test]
fn masking_reaches_nested_arguments_and_keeps_the_id() {
    let text = Text::lines([failed(failed(Text::verbatim("key hunter2"))), Text::verbatim("hunter2")]);
    let masked = text.masked(&|words| Cow::Owned(words.replace("key hunter2", "key ***").replace("hunter2", "***")));
    assert!(!json!(masked).to_string().contains("hunter2"), "{masked:?}");
    assert_eq!(CHINESE.show(&masked), "检查 make 未通过：检查 make 未通过：key ***\n***");
    assert_eq!(text.masked(&|words| Cow::Borrowed(words)), text);
}

#[test]
fn a_secret_that_only_its_context_gives_away_leaves_no_argument_behind() {
    let masked = failed(Text::verbatim("hunter2")).masked(&|words| words.replace(":\nhunter2", ":\n***").into());
    assert_eq!(masked, Text::verbatim("The check `make` failed:\n***"));
}

#[test]
fn a_locale_names_a_language_in_any_spelling() {
    for locale in ["zh", "zh_CN.UTF-8", "zh-Hans-CN", "ZH_tw"] {
        assert!(CHINESE.if_named_by(locale) == CHINESE, "{locale}");
    }
    for locale in ["", "C", "en_US", "zha"] {
        assert!(CHINESE.if_named_by(locale) == Language::ENGLISH, "{locale}");
    }
}

#[test]
fn an_internal_error_keeps_its_causes_for_the_log_alone() {
    #[derive(Debug, thiserror::Error)]
    #[error("cannot save")]
    struct Unsaved(#[source] std::io::Error);

    let error = Error::internal(Unsaved(std::io::Error::other("the disk fell off")));
    assert_eq!(error.with_causes(), "cannot save: the disk fell off");
    assert_eq!(json!(error), json!({"code": "internal", "message": "cannot save"}));
    assert_eq!(Error::internal(text!("skipped-unreadable")).message.id(), Some("skipped-unreadable"));
}
