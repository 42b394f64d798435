//! Google's `streamGenerateContent`, at the Gemini API and at Vertex AI. Both cache by themselves.

use serde_json::{Value, json};
use tiller_protocol::{StopReason, ToolSpec, Usage, text};

use super::{Head, LenientJson, Wire, open_list, segment};
use crate::{
    draft::{Draft, Kind},
    exchange::{AssistantPart, Content, Exchange},
    failure::{Failure, FailureKind},
    images::Inline,
    shape::{EffortStyle, Shape, budget_tokens, effort_name},
};

const SIGNATURE: &str = "thoughtSignature";
/// A reply's first call must be signed. This stands in on one that another model made.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub(super) struct Gemini {
    /// Vertex refuses a call's id; there a result answers the call in the same place.
    pub call_ids: bool,
}

impl Wire for Gemini {
    fn path(&self, model: &str) -> String {
        let model = segment(model.trim_start_matches("models/"));
        format!("/models/{model}:streamGenerateContent?alt=sse")
    }

    fn open(&self, Head { instructions, tools, shape, .. }: &Head) -> String {
        let mut body = json!({});
        if let Some(instructions) = instructions {
            body["systemInstruction"] = json!({"parts": [{"text": instructions}]});
        }
        if !tools.is_empty() {
            body["tools"] = json!([{"functionDeclarations": tools.iter().map(tool).collect::<Value>()}]);
        }
        if let Some(limit) = shape.max_output {
            body["generationConfig"]["maxOutputTokens"] = limit.into();
        }
        if shape.reasons || shape.effort().is_some() {
            body["generationConfig"]["thinkingConfig"] = match shape.effort() {
                None => json!({"includeThoughts": true}),
                Some((EffortStyle::Budget, effort)) => {
                    let budget = budget_tokens(effort).min(shape.max_output.unwrap_or(u32::MAX) / 2);
                    json!({"includeThoughts": true, "thinkingBudget": budget})
                }
                Some((_, effort)) => json!({"includeThoughts": true, "thinkingLevel": effort_name(effort, "high")}),
            };
        }
        open_list(&body, "contents")
    }

    fn messages(&self, exchange: &Exchange, _: &Shape) -> Vec<Value> {
        let mut messages = Vec::new();
        if !exchange.assistant.is_empty() {
            let mut parts: Vec<_> = exchange.assistant.iter().map(|assistant| self.assistant_part(assistant)).collect();
            if let Some(first) = parts.iter_mut().find(|part| part["functionCall"].is_object())
                && first[SIGNATURE].is_null()
            {
                first[SIGNATURE] = UNSIGNED.into();
            }
            messages.push(json!({"role": "model", "parts": parts}));
        }
        let results = exchange.results.iter().map(|result| {
            let key = if result.failed { "error" } else { "output" };
            let response = json!({"name": result.tool, "response": {key: result.text}});
            json!({"functionResponse": self.with_id(response, &result.id)})
        });
        let images = exchange.results.iter().flat_map(|result| &result.images).map(image_part);
        let user = exchange.user.iter().map(|content| match content {
            Content::Text(text) => json!({"text": text}),
            Content::Image(image) => image_part(image),
        });
        messages.push(json!({"role": "user", "parts": results.chain(images).chain(user).collect::<Value>()}));
        messages
    }

    fn read(&self, event: &Value, draft: &mut Draft) -> Result<(), Failure> {
        let candidate = &event["candidates"][0];
        for part in candidate["content"]["parts"].items() {
            read_part(part, draft);
        }
        let usage = &event["usageMetadata"];
        if let Some(input_tokens) = usage["promptTokenCount"].as_u64() {
            draft.usage = Some(Usage {
                input_tokens,
                output_tokens: usage["candidatesTokenCount"].count() + usage["thoughtsTokenCount"].count(),
                cache_read_tokens: usage["cachedContentTokenCount"].count(),
                cache_write_tokens: 0,
            });
        }
        let failed = |kind, reason| Err(Failure::new(kind, text!("gemini-stop-reason", reason)));
        draft.stop = match candidate["finishReason"].text() {
            "" if event["promptFeedback"]["blockReason"].is_string() => Some(StopReason::Refused),
            "" => draft.stop,
            "STOP" => Some(StopReason::Finished),
            "MAX_TOKENS" => Some(StopReason::Length),
            reason @ "MISSING_THOUGHT_SIGNATURE" => return failed(FailureKind::Reasoning, reason),
            reason @ ("MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" | "OTHER") => {
                return failed(FailureKind::Outage, reason);
            }
            _ => Some(StopReason::Refused),
        };
        Ok(())
    }
}

impl Gemini {
    fn with_id(&self, mut function: Value, id: &str) -> Value {
        if self.call_ids {
            function["id"] = id.into();
        }
        function
    }

    /// A signature returns on the part that it came on.
    fn assistant_part(&self, assistant: &AssistantPart) -> Value {
        let (mut part, signature) = match assistant {
            AssistantPart::Text { text, opaque } => (json!({"text": text}), *opaque),
            AssistantPart::Reasoning { text, opaque } => (json!({"text": text, "thought": true}), Some(*opaque)),
            AssistantPart::Call { id, tool, arguments, opaque } => {
                let call = self.with_id(json!({"name": tool, "args": arguments}), id);
                (json!({"functionCall": call}), *opaque)
            }
        };
        if let Some(signature) = signature {
            part[SIGNATURE] = signature.clone();
        }
        part
    }
}

fn tool(ToolSpec { name, description, parameters }: &ToolSpec) -> Value {
    // `parameters` takes only a small part of JSON Schema.
    json!({"name": name, "description": description, "parametersJsonSchema": parameters})
}

fn image_part(image: &Inline) -> Value {
    json!({"inlineData": {"mimeType": image.media_type, "data": image.base64}})
}

fn read_part(part: &Value, draft: &mut Draft) {
    // Text and thoughts continue until a call comes between.
    let index = draft.calls().count() as u64;
    let call = &part["functionCall"];
    let kind = match () {
        () if call.is_object() => Kind::Call,
        () if part["thought"] == true => Kind::Reasoning,
        () => Kind::Text,
    };
    if kind == Kind::Call {
        let arguments = call["args"].as_object().cloned().unwrap_or_default();
        draft.start_call(index, call["id"].text(), call["name"].text());
        draft.append(kind, index, &Value::Object(arguments).to_string());
    } else {
        draft.append(kind, index, part["text"].text());
    }
    if part[SIGNATURE].is_string() {
        draft.slot(kind, index).opaque = part[SIGNATURE].clone();
    }
}
