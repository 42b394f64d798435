use std::io::{IsTerminal, stdin};

use clap::Args;
use tiller_protocol::{EventBody, Request, Result, SessionId, TurnStatus, text};
use tiller_servers::chat::{self, ChatMessage, ChatUpdate};
use tiller_service::Update;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    sync::mpsc,
};
use tokio_util::sync::CancellationToken;

use crate::{
    Exit,
    context::{self, Client, Flags},
    output, prompt, transcript,
};

#[derive(Args)]
pub struct Chat {
    /// The conversation's name, as `session_id` in the chat API [default: a new one]
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
    /// The agent that answers [default: chat.agent in the settings]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Plan, execute and review each message
    #[arg(long)]
    phases: bool,
}

impl Chat {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        flags.workspace()?;
        let service = flags.service()?;
        let quit = context::until_interrupted()?;
        let exit = self.converse(&service, &quit).await;
        service.shut_down().await;
        if quit.is_cancelled() { Ok(Exit::Interrupted) } else { exit }
    }

    async fn converse(self, service: &Client, quit: &CancellationToken) -> Result<Exit> {
        let chat = chat::Chat::new(service.local()?);
        let name = self.session.unwrap_or_else(|| SessionId::random().to_string());
        output::note(text!("chat-greeting", name));
        let mut lines = BufReader::new(tokio::io::stdin()).lines();
        let mut exit = Exit::Done;
        while let Some(Ok(Some(text))) = quit.run_until_cancelled(lines.next_line()).await {
            if text.trim().is_empty() {
                continue;
            }
            let message = ChatMessage {
                name: name.clone(),
                text,
                agent: self.agent.clone(),
                phases: self.phases.then_some(true),
                token: None,
            };
            let (requests, mut asked) = mpsc::unbounded_channel();
            let mut answering = Box::pin(chat.answer(message, quit.clone(), |update| show(update, &requests)));
            let finished = loop {
                let request = tokio::select! {
                    finished = &mut answering => break finished?,
                    Some(request) = asked.recv() => request,
                };
                if !stdin().is_terminal() {
                    output::aside(transcript::waiting(&request));
                    return Ok(Exit::NeedsPerson);
                }
                quit.run_until_cancelled(prompt::ask(service, &request, &mut lines, quit)).await;
            };
            if let Some(error) = finished.error.filter(|_| finished.status != TurnStatus::Done) {
                output::note(text!("command-failed", error));
                exit = Exit::from(&error);
            }
        }
        Ok(exit)
    }
}

fn show(update: ChatUpdate, requests: &mpsc::UnboundedSender<Request>) {
    match update {
        ChatUpdate::Phase(phase) => output::aside(format_args!("[{phase}]")),
        ChatUpdate::Run(Update::Text(text)) => output::piece(&text),
        ChatUpdate::Run(Update::Reasoning(_)) => {}
        ChatUpdate::Run(Update::Event(event)) => match (&event.body, event.body.request()) {
            (_, Some(request)) => {
                requests.send(request).ok();
            }
            (EventBody::ModelReplied { reply, .. }, _) if !reply.text().is_empty() => output::line(""),
            (EventBody::ModelReplied { .. } | EventBody::UserMessage { .. }, _) => {}
            _ => transcript::describe(&event).into_iter().for_each(output::aside),
        },
    }
}
