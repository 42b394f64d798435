//! What the log knows of the work so far, and a summary might get wrong: a part of the session's state.

use tiller_protocol::{Answer, ChecklistItem, Detail, EventBody, Request, ToolResult, TurnRecord};

#[derive(Default)]
pub(crate) struct WorkState {
    pub checklist: Vec<ChecklistItem>,
    /// What the person said outside their messages: answers to questions, and reasons for denials.
    pub answers: Vec<String>,
    /// The tools that the model has used although no request offered them, the latest last.
    pub found_tools: Vec<String>,
    /// The records of what its turns did to files.
    pub records: Vec<String>,
    pub has_rewound_files: bool,
    /// The folders that it has worked in. An import or a hand-over changes the folder.
    pub folders: Vec<String>,
    pub is_compacted: bool,
}

impl WorkState {
    pub fn apply(&mut self, body: &EventBody) {
        match body {
            EventBody::SessionCreated { workspace, .. } => self.folders.push(workspace.clone()),
            EventBody::CheckedOut { checkout: Some(checkout) } => self.folders.push(checkout.folder.clone()),
            EventBody::ToolFinished(ToolResult { detail: Some(Detail::Checklist { items }), .. }) => {
                self.checklist.clone_from(items);
            }
            EventBody::FilesChanged { record: TurnRecord::Kept { id, .. } } => self.records.push(id.clone()),
            EventBody::Rewound(rewound) => self.has_rewound_files |= rewound.record.is_some(),
            EventBody::Compacted { .. } => self.is_compacted = true,
            _ => {}
        }
    }

    pub fn note_answer(&mut self, request: &Request, answer: &Answer) {
        self.answers.extend(match (request, answer) {
            (Request::Question(question), Answer::Reply { text }) => {
                Some(format!("\"{text}\", when asked: {}", question.text))
            }
            (Request::Approval(approval), Answer::Deny { reason }) => {
                let reason = reason.as_ref().map(|reason| format!("\"{reason}\", and ")).unwrap_or_default();
                Some(format!("{reason}no to {}: {}", approval.tool, approval.action.subject()))
            }
            _ => None,
        });
    }

    pub fn note_found_tool(&mut self, name: String) {
        self.found_tools.retain(|known| *known != name);
        self.found_tools.push(name);
    }
}
