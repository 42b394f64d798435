use crate::wire;

pub type Result<T, E = Error> = std::result::Result<T, E>;

wire! {
    /// A failure as a client sees it: a code to act on, and words that name the cause and the next step.
    #[derive(thiserror::Error)]
    #[error("{message}")]
    pub struct Error {
        pub code: ErrorCode,
        pub message: String,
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
        /// The conversation no longer fits the model's window.
        ContextFull,
        /// A limit on steps, tokens or money was reached.
        OverBudget,
        /// The model went in circles, or its work or its answer did not pass.
        FellShort,
        DiskFull,
        Storage,
        Internal,
    }
}

impl Error {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub fn bad_input(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::BadInput, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::NotFound, message)
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Conflict, message)
    }

    pub fn internal(cause: impl std::fmt::Display) -> Self {
        Self::new(ErrorCode::Internal, cause.to_string())
    }
}
