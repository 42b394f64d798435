//! The part of a layout that the project's layer adds.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use super::{Layout, Rule};

impl Layout {
    /// Adds `Layered` folders, and the `Readable` paths in them, wherever the policy has no rule of its own.
    pub fn with_layer(mut self, rules: &BTreeMap<PathBuf, Rule>) -> Self {
        let open: Vec<_> = rules.iter().filter(|(path, _)| self.rule_at(path).is_none()).collect();
        self.rules.extend(open.into_iter().map(|(path, rule)| (path.clone(), *rule)));
        self
    }

    /// Like [`Self::rule_at`], but a secret that the person does not have has no mask: commands make their own.
    pub fn mounted_rule_at(&self, path: &Path) -> Option<Rule> {
        let (place, rule) = path.ancestors().find_map(|folder| self.rules.get_key_value(folder))?;
        let is_unmasked = matches!(rule, Rule::Hidden | Rule::Blank) && self.is_in_layer(place) && !place.exists();
        Some(if is_unmasked { Rule::Layered } else { *rule })
    }

    /// Whether the folder that holds `path` is layered.
    pub fn is_in_layer(&self, path: &Path) -> bool {
        path.parent().and_then(|folder| self.rule_at(folder)) == Some(Rule::Layered)
    }
}
