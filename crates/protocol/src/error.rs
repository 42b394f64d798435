use crate::{Text, wire};

pub type Result<T, E = Error> = std::result::Result<T, E>;

wire! {
    /// A failure as a client sees it: a code to act on, and words that name the cause and the next step.
    #[derive(thiserror::Error)]
    #[error("{message}")]
    pub struct Error {
        pub code: ErrorCode,
        pub message: Text,
        /// What lay behind an internal error, from the nearest cause to the root. Only the log gets it.
        #[serde(skip)]
        causes: Vec<String>,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum ErrorCode {
        BadInput,
        NotFound,
        UnknownOperation,
        /// The request was sound, but the state has moved on.
        Conflict,
        /// `config.toml` cannot be read.
        BadSettings,
        /// No model is chosen, or the chosen one does not exist.
        NoModel,
        /// A provider's key is missing or was refused.
        BadKey,
        NoKeychain,
        /// A provider could not be reached, or failed.
        Provider,
        /// A subscription's limit is reached.
        PlanLimit,
        /// The conversation no longer fits the model's window.
        ContextFull,
        /// A limit on steps, tokens or money was reached.
        OverBudget,
        /// The model went in circles, or its work or its answer did not pass.
        FellShort,
        /// The engine on another machine cannot be reached.
        Unreachable,
        DiskFull,
        Storage,
        Internal,
    }
}

impl Error {
    pub fn new(code: ErrorCode, message: impl Into<Text>) -> Self {
        Self { code, message: message.into(), causes: Vec::new() }
    }

    pub fn bad_input(message: impl Into<Text>) -> Self {
        Self::new(ErrorCode::BadInput, message)
    }

    pub fn not_found(message: impl Into<Text>) -> Self {
        Self::new(ErrorCode::NotFound, message)
    }

    pub fn conflict(message: impl Into<Text>) -> Self {
        Self::new(ErrorCode::Conflict, message)
    }

    /// A fault of Tiller's own. `cause` is any error, or a [`Text`].
    pub fn internal(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        let cause = cause.into();
        let message = Text::of_error(&*cause);
        let causes = std::iter::successors(cause.source(), |cause| cause.source()).map(ToString::to_string).collect();
        Self { code: ErrorCode::Internal, message, causes }
    }

    /// The message and every cause behind it, for the log.
    pub fn with_causes(&self) -> String {
        let causes = self.causes.iter().map(String::as_str);
        std::iter::once(self.message.english()).chain(causes).collect::<Vec<_>>().join(": ")
    }
}
