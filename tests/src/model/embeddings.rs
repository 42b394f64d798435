//! Embeddings on every wire that has them. Texts that share words get similar vectors.

use serde_json::{Value, json};

const DIMENSIONS: usize = 64;

/// Every text counts as one token.
pub(super) fn answer(path: &str, body: &[u8]) -> Option<Value> {
    let body = || serde_json::from_slice::<Value>(body).ok();
    Some(match path.rsplit(['/', ':']).next()? {
        "embeddings" => {
            let texts = body()?["input"].as_array()?.clone();
            // Nothing promises that they come in order.
            let items = texts.iter().enumerate().rev();
            let data = items.map(|(index, text)| json!({"index": index, "embedding": vector(text)}));
            json!({"data": data.collect::<Value>(), "usage": {"prompt_tokens": texts.len()}})
        }
        "batchEmbedContents" => {
            let values = |it: &Value| json!({"values": vector(&it["content"]["parts"][0]["text"])});
            json!({"embeddings": body()?["requests"].as_array()?.iter().map(values).collect::<Value>()})
        }
        "predict" => {
            let values = vector(&body()?["instances"][0]["content"]);
            json!({"predictions": [{"embeddings": {"values": values, "statistics": {"token_count": 1}}}]})
        }
        "invoke" => json!({"embedding": vector(&body()?["inputText"]), "inputTextTokenCount": 1}),
        _ => return None,
    })
}

fn vector(text: &Value) -> Option<Vec<f32>> {
    let mut vector = vec![0.0; DIMENSIONS];
    for word in text.as_str()?.to_lowercase().split_whitespace() {
        vector[usize::from(blake3::hash(word.as_bytes()).as_bytes()[0]) % DIMENSIONS] += 1.0;
    }
    Some(vector)
}
