//! Turns speech into text, with the engine that the person chose.

use std::sync::Arc;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use tiller_agent::Engine;
use tiller_protocol::{Error, ErrorCode, Result, Speech, VoiceOperations, text};

use crate::keys;

const LARGEST_RECORDING: usize = 25 << 20;

pub struct Voice {
    engine: Arc<Engine>,
}

impl Voice {
    pub(crate) fn new(engine: Arc<Engine>) -> Self {
        Self { engine }
    }
}

impl VoiceOperations for Voice {
    async fn voice_transcribe(&self, Speech { base64 }: Speech) -> Result<String> {
        let settings = self.engine.store.settings().get()?;
        let voice = settings.voice.as_ref().ok_or_else(|| Error::bad_input(text!("no-speech-engine")))?;
        let wav = BASE64_STANDARD.decode(base64).ok();
        let wav = wav.filter(|wav| wav.starts_with(b"RIFF") && wav.len() <= LARGEST_RECORDING);
        let wav = wav.ok_or_else(|| Error::bad_input(text!("invalid-speech")))?;
        let key = keys::find(&self.engine, "voice", voice.api_key_env.as_deref()).await;
        let secrets = self.engine.secrets().await;
        tiller_connectors::voice::transcribe(voice, key.as_deref(), wav).await.map_err(|why| {
            let message = text!("speech-engine-failed", base_url = voice.base_url, why);
            Error::new(ErrorCode::Provider, message.masked(&|words| secrets.redact(words)))
        })
    }
}
