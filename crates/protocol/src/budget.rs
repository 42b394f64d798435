//! How much may be spent, and what fills a model's window.

use std::collections::BTreeMap;

use specta_typescript::Number;

use crate::wire;

wire! {
    /// The `[budgets]` table. Each is checked before every request.
    #[derive(Default)]
    #[serde(default)]
    pub struct Budgets {
        /// Counts from when the turn started or was resumed.
        pub turn: Budget,
        pub session: Budget,
        /// For all sessions together, since local midnight.
        pub day: Budget,
        /// A day's budget at one provider.
        pub providers: BTreeMap<String, Budget>,
    }

    #[derive(Copy, Default)]
    #[serde(default)]
    pub struct Budget {
        /// Input and output together.
        #[specta(type = Option<Number>)]
        pub tokens: Option<u64>,
        pub usd: Option<f64>,
    }

    /// What the next request would hold, in estimated tokens.
    pub struct ContextMeter {
        /// The model's window, if it is known.
        pub window: Option<u32>,
        pub instructions: u32,
        pub tools: u32,
        pub messages: u32,
        pub results: u32,
    }
}

impl Budget {
    pub fn is_set(&self) -> bool {
        self.tokens.is_some() || self.usd.is_some()
    }
}
