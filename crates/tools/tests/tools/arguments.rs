//! What becomes of the arguments that models really send.

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use tiller_tools::{Strictness, fit_arguments};

fn schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "text": {"type": "string"},
            "count": {"type": "integer"},
            "ratio": {"type": "number"},
            "flag": {"type": "boolean"},
            "mode": {"type": "string", "enum": ["fast", "Safe", "safe"]},
            "tags": {"type": "array", "items": {"type": "string"}},
            "steps": {"type": "array", "items": {"$ref": "#/$defs/step"}},
            "limit": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
            "either": {"type": ["string", "integer"]},
            "cycle": {"$ref": "#/$defs/cycle"},
        },
        "$defs": {
            "step": {"allOf": [{"properties": {"line": {"type": "integer"}, "note": {"type": "string"}}}], "required": ["line"]},
            "cycle": {"anyOf": [{"$ref": "#/$defs/cycle"}, {"$ref": "#/$defs/cycle"}]},
        },
    })
}

fn fit(given: Value) -> Result<Value, String> {
    fit_arguments(&schema(), given, Strictness::Full)
}

#[test]
fn what_can_mean_only_one_thing_is_converted() {
    let cases = [
        ("count", json!(" 2 "), json!(2)),
        ("count", json!(2.0), json!(2)),
        ("count", json!("-2.0"), json!(-2)),
        ("count", json!("18446744073709551615"), json!(u64::MAX)),
        ("ratio", json!("0.5"), json!(0.5)),
        ("flag", json!("False"), json!(false)),
        ("mode", json!("FAST"), json!("fast")),
        ("text", json!(404), json!("404")),
        ("tags", json!("a, b"), json!(["a, b"])),
        ("tags", json!("7"), json!(["7"])),
        ("tags", json!(r#"["a", 1]"#), json!(["a", "1"])),
        ("steps", json!({"line": "3", "note": null}), json!([{"line": 3}])),
        ("steps", json!([r#"{"line": 3}"#]), json!([{"line": 3}])),
        ("limit", json!("5"), json!(5)),
    ];
    for (name, sent, meant) in cases {
        assert_eq!(fit(json!({name: sent})), Ok(json!({name: meant})), "{name}: {sent}");
    }
    let twice = json!(json!({"count": "1"}).to_string());
    for sent in [twice.clone(), twice.to_string().into(), json!({"arguments": twice})] {
        assert_eq!(fit(sent), Ok(json!({"count": 1})));
    }
}

#[test]
fn a_blank_leaves_an_optional_argument_out_unless_the_schema_allows_it() {
    let blanks = json!({"text": null, "count": "", "flag": "null", "mode": "", "tags": "None", "limit": ""});
    assert_eq!(fit(blanks), Ok(json!({})));
    let allowed = json!({"text": "", "limit": null, "either": "2", "cycle": "2", "mode": "Safe"});
    assert_eq!(fit(allowed.clone()), Ok(allowed));
}

#[test]
fn what_a_servers_schema_takes_is_neither_dropped_nor_refused() {
    let properties = json!({"cache": {"enum": ["none", "all"]}, "scale": {"enum": [1.0, 1.5]}, "page": {"default": 1}});
    let schema = json!({"properties": properties, "required": ["page"]});
    let fitted = fit_arguments(&schema, json!({"cache": "None", "scale": 1}), Strictness::Full);
    assert_eq!(fitted, Ok(json!({"cache": "none", "scale": 1})));
}

#[test]
fn what_would_be_a_guess_is_an_error_that_names_the_field() {
    let cases = [
        (json!({"count": 2.5}), "`count` must be integer, not 2.5."),
        (json!({"count": "007"}), "`count` must be"),
        (json!({"count": "99999999999999999999"}), "`count` must be"),
        (json!({"flag": 1}), "`flag` must be boolean"),
        (json!({"text": 1.10}), "`text` must be string"),
        (json!({"text": false}), "`text` must be string"),
        (json!({"mode": "SAFE"}), r#"`mode` must be "fast" | "Safe" | "safe", not "SAFE"."#),
        (json!({"tags": "['a', 'b']"}), "`tags` must be [string]"),
        (
            json!({"steps": [{"line": 1}, {"line": null}, {}]}),
            "`steps[1].line` must be integer, not null. `steps[2].line` is required.",
        ),
        (json!({"cuont": 1}), "There is no argument `cuont`. Did you mean `count`?"),
        (json!([1]), "The arguments must be one JSON object."),
    ];
    for (sent, fault) in cases {
        let error = fit(sent).unwrap_err();
        assert!(error.starts_with(fault), "{error}");
        assert!(error.contains("steps?: [{line: integer, note?: string}], limit?: integer | null"), "{error}");
    }
}

#[test]
fn an_apis_values_are_converted_and_left_for_it_to_judge() {
    let fit = |given| fit_arguments(&schema(), given, Strictness::Names);
    let sent = json!({"count": "many", "flag": null, "steps": [{"line": "3", "note": null}]});
    assert_eq!(fit(sent), Ok(json!({"count": "many", "steps": [{"line": 3, "note": null}]})));
    assert!(fit(json!({"other": 1})).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn right_arguments_stay_as_they_are_and_come_back_from_being_quoted(
        text in r#"[0-9 \[\]{}",.]{0,6}|true|null|None|\PC{0,8}"#,
        count: i64,
        flag: bool,
    ) {
        let right = json!({"count": count, "flag": flag, "tags": [text], "steps": [{"line": count, "note": text}]});
        let fields = right.as_object().unwrap().iter();
        let mut quoted: Value = fields.map(|(name, value)| (name.clone(), value.to_string())).collect();
        let mut right = right;
        right["text"] = text.as_str().into();
        quoted["text"] = text.into();
        prop_assert_eq!(fit(right.clone()), Ok(right.clone()));
        prop_assert_eq!(fit(quoted), Ok(right));
    }
}
