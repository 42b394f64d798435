//! The v2.2 envelope: its shape, the local repair of a reply, and the error codes.

use serde_json::{Map, Value, json};
use tiller_protocol::{Text, text};

use super::{Layout, Module, schema};
use crate::one_line;

const RISKS: [&str; 4] = ["none", "low", "medium", "high"];
const LONGEST_EXPLANATION: usize = 280;
const MOST_INSIGHTS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    ParseError = 1000,
    InvalidInput = 1001,
    InputTooLarge = 1005,
    TokenLimit = 2003,
    SchemaValidationFailed = 3001,
    NoRationale = 3003,
    TooManyInsights = 3004,
    BadEnum = 3005,
    ConstraintBroken = 3006,
    InternalError = 4000,
    ProviderDown = 4001,
    ContextOverflow = 4003,
    CircularCall = 4004,
    TooDeep = 4005,
    ModuleNotFound = 4006,
    PermissionDenied = 4007,
}

#[derive(Debug)]
pub struct Fault {
    pub code: Code,
    pub message: Text,
    partial: Option<Value>,
}

impl Fault {
    pub fn new(code: Code, message: Text) -> Self {
        Self { code, message, partial: None }
    }

    pub fn envelope(self) -> Value {
        let mut envelope = json!({
            "ok": false,
            "meta": {"confidence": 0, "risk": "high", "explain": cut(&self.message, LONGEST_EXPLANATION)},
            "error": {"code": format!("E{}", self.code as u32), "message": self.message.english()},
        });
        if let Some(partial) = self.partial {
            envelope["partial_data"] = partial;
        }
        envelope
    }
}

/// Judges an envelope as it is, with no repair and no module.
pub fn check(envelope: &Value) -> Result<(), Fault> {
    check_shape(
        envelope,
        json!({"type": "object", "required": ["rationale"], "properties": {"rationale": {"type": "string", "pattern": "\\S"}}}),
    )
}

fn check_shape(envelope: &Value, data: Value) -> Result<(), Fault> {
    let text = json!({"type": "string"});
    let closed = |required: &[&str], properties| json!({"type": "object", "required": required, "properties": properties, "additionalProperties": false});
    let meta = json!({"type": "object", "required": ["confidence", "risk", "explain"], "properties": {
        "confidence": {"type": "number", "minimum": 0, "maximum": 1},
        "risk": {"enum": RISKS},
        "explain": {"type": "string", "maxLength": LONGEST_EXPLANATION},
        "trace_id": text, "model": text, "latency_ms": {"type": "number", "minimum": 0},
    }});
    let shape = if envelope["ok"] == false {
        let error = json!({"type": "object", "required": ["code", "message"], "properties": {
            "code": text, "message": text, "suggestion": text, "recoverable": {"type": "boolean"},
        }});
        closed(
            &["ok", "meta", "error"],
            json!({"ok": {}, "meta": meta, "error": error, "partial_data": {"type": "object"}}),
        )
    } else {
        let insight =
            closed(&["text", "suggested_mapping"], json!({"text": text, "suggested_mapping": text, "evidence": text}));
        let extensions =
            closed(&[], json!({"insights": {"type": "array", "maxItems": MOST_INSIGHTS, "items": insight}}));
        let data = json!({"allOf": [data, {"properties": {"extensions": extensions}}]});
        closed(&["ok", "meta", "data"], json!({"ok": {"const": true}, "meta": meta, "data": data}))
    };
    fits(&shape, envelope, "envelope")
}

fn fits(schema: &Value, value: &Value, name: &str) -> Result<(), Fault> {
    let fault = |faults| Fault::new(Code::SchemaValidationFailed, text!("module-answer-misfits", faults));
    schema::faults(schema, value, name).map(fault).map_or(Ok(()), Err)
}

impl Module {
    /// The envelope for what the model wrote: its own, repaired if need be, or that of a failure.
    pub fn judge(&self, text: &str) -> Value {
        let Some(reply) = object_in(text) else {
            let message = text!("module-answer-not-object", text = one_line(text, 200));
            return Fault::new(Code::ParseError, message).envelope();
        };
        let envelope = self.repair(reply.clone());
        match self.validate(&envelope, &reply) {
            Ok(()) => envelope,
            Err(fault) => Fault { partial: Some(reply.into()), ..fault }.envelope(),
        }
    }

    /// Makes a reply into an envelope. This changes no meaning and no type, and invents nothing but the `meta` that is
    /// missing.
    fn repair(&self, mut reply: Map<String, Value>) -> Value {
        let is_wrapped = reply.contains_key("data") && (reply.contains_key("meta") || reply.contains_key("ok"));
        let is_failure = reply.get("ok") == Some(&Value::Bool(false)) && reply.contains_key("error");
        if !is_wrapped && !is_failure {
            reply = Map::from_iter([("data".into(), reply.into())]);
        }
        // The Python runtime adds a `version` and nulls.
        reply.retain(|key, value| !value.is_null() && key != "version");
        if self.fields().part("failure").flag("partial_allowed") != Some(true) {
            reply.shift_remove("partial_data");
        }
        let mut envelope = json!({"ok": true, "meta": {}});
        for (key, value) in reply {
            envelope[key] = value;
        }
        if let Some(code) = envelope.pointer_mut("/error/code").filter(|code| code.is_u64()) {
            *code = format!("E{code}").into();
        }
        let data = &envelope["data"];
        let list = if self.fields().part("meta").word("risk_rule") == "max_issues_risk" { "issues" } else { "changes" };
        let risks = data[list]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|item| RISKS.iter().position(|risk| item["risk"] == *risk));
        let reasons = if is_failure { &envelope["error"]["message"] } else { &data["rationale"] };
        let reasons = reasons.as_str().map_or_else(|| words_in(reasons).join(" "), String::from);
        let defaults = [
            ("confidence", json!(data["confidence"].as_f64().unwrap_or(if is_failure { 0.0 } else { 0.5 }))),
            ("risk", risks.max().map_or(if is_failure { "high" } else { "medium" }, |level| RISKS[level]).into()),
            ("explain", cut(&reasons, 200).into()),
        ];
        if let Some(meta) = envelope["meta"].as_object_mut() {
            meta.retain(|_, value| !value.is_null());
            for (key, default) in defaults {
                if let Value::String(text) = meta.entry(key).or_insert(default) {
                    *text = cut(text.trim(), LONGEST_EXPLANATION);
                }
            }
        }
        envelope
    }

    fn validate(&self, envelope: &Value, reply: &Map<String, Value>) -> Result<(), Fault> {
        // The older layouts give `rationale` a shape of their own.
        if self.layout == Layout::V2 { check(envelope) } else { check_shape(envelope, json!({"type": "object"})) }?;
        let data = &envelope["data"];
        if envelope["ok"] == false {
            return Ok(());
        }
        let insights = data["extensions"]["insights"].as_array().map_or(0, Vec::len);
        if insights > self.most_insights() {
            let message = text!("module-too-many-insights", insights, most_insights = self.most_insights());
            return Err(Fault::new(Code::TooManyInsights, message));
        }
        fits(&self.meta, &envelope["meta"], "meta")?;
        fits(&self.data, data, "data")?;
        let has_confidence =
            data["confidence"].is_number() || reply.get("meta").is_some_and(|meta| meta["confidence"].is_number());
        let (code, lack) = if self.stated("require_rationale") == Some(true)
            && words_in(&data["rationale"]).is_empty()
            && !data["rationale"].is_object()
        {
            (Code::NoRationale, text!("module-lacks-rationale"))
        } else if self.layout != Layout::V2 && self.stated("require_confidence") == Some(true) && !has_confidence {
            (Code::ConstraintBroken, text!("module-lacks-confidence"))
        } else if self.fields().part("enums").word("strategy") == "strict" && has_custom_value(data) {
            (Code::BadEnum, text!("module-custom-value"))
        } else {
            return Ok(());
        };
        Err(Fault::new(code, text!("module-answer-breaks-rules", lack)))
    }

    fn most_insights(&self) -> usize {
        let fields = self.fields();
        let overflow = self.fields().part("overflow");
        let by_strictness = match fields.word("schema_strictness").as_str() {
            "high" => 0,
            "low" => MOST_INSIGHTS,
            _ => 5,
        };
        if overflow.flag("enabled") == Some(false) {
            0
        } else {
            overflow.word("max_items").parse().unwrap_or(by_strictness)
        }
    }
}

/// The whole text, or what is between its outer braces, as in a code fence.
fn object_in(text: &str) -> Option<Map<String, Value>> {
    let inner = || serde_json::from_str(text.get(text.find('{')?..=text.rfind('}')?)?).ok();
    match serde_json::from_str(text).ok().or_else(inner)? {
        Value::Object(object) => Some(object),
        _ => None,
    }
}

fn cut(text: &str, characters: usize) -> String {
    text.chars().take(characters).collect()
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(Map::values))
}

fn words_in(value: &Value) -> Vec<&str> {
    value
        .as_str()
        .filter(|text| !text.trim().is_empty())
        .into_iter()
        .chain(children(value).flat_map(words_in))
        .collect()
}

fn has_custom_value(value: &Value) -> bool {
    (value["custom"].is_string() && value["reason"].is_string()) || children(value).any(has_custom_value)
}
