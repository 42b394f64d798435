//! `config.toml`: read when it changes, and edited in place so that a person's comments stay.

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use tiller_protocol::{Error, ErrorCode, Result, SetSetting, Settings, Text, Topic, spelling, text};
use toml_edit::{DocumentMut, Item, Table, TableLike};

use crate::{Change, Store, locks};

type Stamp = Option<(SystemTime, u64)>;

pub struct SettingsFile {
    path: PathBuf,
    cached: Mutex<Option<(Stamp, Arc<Settings>)>>,
    /// The state of the file that this process has last announced.
    announced: Mutex<Stamp>,
}

impl SettingsFile {
    pub(crate) fn new(home: &Path) -> Self {
        Self { path: home.join("config.toml"), cached: Mutex::default(), announced: Mutex::default() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Costs one `stat` unless the file has changed.
    pub fn get(&self) -> Result<Arc<Settings>> {
        let stamp = self.stamp();
        let mut cached = self.cached.lock();
        if let Some((_, settings)) = cached.as_ref().filter(|(known, _)| *known == stamp) {
            return Ok(settings.clone());
        }
        let settings = Arc::new(self.parse(&self.text()?)?);
        *cached = Some((stamp, settings.clone()));
        Ok(settings)
    }

    /// Whether the file has changed since this was last asked.
    pub(crate) fn was_edited(&self) -> bool {
        let mut announced = self.announced.lock();
        let before = std::mem::replace(&mut *announced, self.stamp());
        before != *announced
    }

    fn stamp(&self) -> Stamp {
        let file = self.path.metadata().ok()?;
        Some((file.modified().ok()?, file.len()))
    }

    fn text(&self) -> Result<String> {
        match tiller_io::read_text(&self.path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => match self.path.is_symlink() {
                true => Err(self.broken(None, text!("link-to-missing-file"))),
                false => Ok(String::new()),
            },
            Err(cause) if cause.kind() == ErrorKind::InvalidData => Err(self.broken(None, text!("not-utf8"))),
            other => other.map_err(|cause| self.broken(None, Text::verbatim(cause.to_string()))),
        }
    }

    fn parse(&self, text: &str) -> Result<Settings> {
        read(text).map_err(|Invalid { line, cause }| self.broken(line, cause))
    }

    fn broken(&self, line: Option<usize>, cause: Text) -> Error {
        let path = self.path.display();
        let message = match line {
            Some(line) => text!("settings-fault-on-line", path, line, cause),
            None => text!("settings-fault", path, cause),
        };
        Error::new(ErrorCode::BadSettings, message)
    }

    fn edited(&self, SetSetting { path, value }: &SetSetting) -> Result<String> {
        let text = self.text()?;
        self.parse(&text)?;
        let mut document: DocumentMut = text.parse().map_err(Error::internal)?;
        let refuse = |cause: Text| Error::bad_input(text!("setting-refused", path = path.join("."), cause));
        let (key, tables) = path.split_last().ok_or_else(|| refuse(text!("setting-path-empty")))?;
        let mut table: &mut dyn TableLike = document.as_table_mut();
        for name in tables {
            let item = table.entry(name).or_insert_with(implicit_table);
            table = item.as_table_like_mut().ok_or_else(|| refuse(text!("setting-parent-not-table")))?;
        }
        put(table, key, value).map_err(|cause| refuse(Text::verbatim(cause.to_string())))?;
        let edited = document.to_string();
        read(&edited).map_err(|invalid| refuse(invalid.cause))?;
        Ok(edited)
    }
}

impl Store {
    pub async fn set_setting(&self, setting: SetSetting) -> Result<Arc<Settings>> {
        self.blocking(move |store| {
            let _editing = locks::lock(store.home(), "settings")?;
            let file = store.settings();
            let edited = file.edited(&setting)?;
            {
                let mut announced = file.announced.lock();
                tiller_io::write_atomic(&file.path, edited)?;
                *announced = file.stamp();
            }
            *file.cached.lock() = None;
            // Other processes watch the file itself.
            store.notify_subscribers(Change::Topic(Topic::Settings));
            Ok(file.get()?)
        })
        .await
    }
}

/// Why a text is no valid settings.
struct Invalid {
    line: Option<usize>,
    cause: Text,
}

fn read(text: &str) -> Result<Settings, Invalid> {
    let line_at = |offset: usize| 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
    let settings: Settings = match toml_edit::de::from_str(text) {
        Ok(settings) => settings,
        Err(error) => {
            if let Some(lowered) = with_choice_in_lower_case(text, &error) {
                return read(&lowered);
            }
            let line = error.span().map(|span| line_at(span.start));
            return Err(Invalid { line, cause: spelling::explain(error.message().trim()) });
        }
    };
    // TOML has `nan`, which no spending would ever reach.
    let is_no_amount = |usd: f64| usd.is_nan() || usd < 0.0;
    if let Some((name, _)) = settings.budgets.all().find(|(_, budget)| budget.usd.is_some_and(is_no_amount)) {
        return Err(Invalid { line: None, cause: text!("budget-negative", name) });
    }
    let sandbox = &settings.sandbox;
    // With less, not even a shell would start. The kernel takes no more processes than it has ids.
    let limits = [
        ("max_megabytes", sandbox.max_megabytes, 64..=u32::MAX),
        ("max_processes", sandbox.max_processes, 32..=1 << 22),
    ];
    for (name, value, range) in limits {
        if value.is_some_and(|value| !range.contains(&value)) {
            let (least, most) = range.into_inner();
            return Err(Invalid { line: None, cause: text!("sandbox-setting-range", name, least, most) });
        }
    }
    Ok(settings)
}

/// The text with the value that `error` refuses in lower case, if that is a choice such as `"Ask"`.
fn with_choice_in_lower_case(text: &str, error: &toml_edit::de::Error) -> Option<String> {
    let span = error.span().filter(|_| error.message().starts_with("unknown variant"))?;
    let value = text.get(span.clone())?;
    let word = value.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])?;
    let lowered = value.to_ascii_lowercase();
    let is_choice = error.message().contains(&format!("`{}`", word.to_ascii_lowercase()));
    (is_choice && lowered != value).then(|| [&text[..span.start], &lowered, &text[span.end..]].concat())
}

fn put(table: &mut dyn TableLike, key: &str, value: &Value) -> Result<(), toml_edit::ser::Error> {
    match value {
        Value::Null => drop(table.remove(key)),
        Value::Object(fields) => {
            let item = table.entry(key).or_insert_with(|| Item::Table(Table::new()));
            if let Some(inner) = item.as_table_like_mut() {
                let keys: Vec<_> = inner.iter().map(|(key, _)| key.to_owned()).collect();
                for gone in keys.iter().filter(|key| !fields.contains_key(*key)) {
                    inner.remove(gone);
                }
                fields.iter().try_for_each(|(key, value)| put(inner, key, value))?;
            }
        }
        _ => {
            let mut new = without_nulls(value).serialize(toml_edit::ser::ValueSerializer::new())?;
            let item = table.entry(key).or_insert(Item::None);
            if let Some(old) = item.as_value() {
                *new.decor_mut() = old.decor().clone();
            }
            *item = Item::Value(new);
        }
    }
    Ok(())
}

/// TOML has no null: a field is simply left out.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        Value::Object(fields) => {
            let present = fields.iter().filter(|(_, value)| !value.is_null());
            present.map(|(key, value)| (key.clone(), without_nulls(value))).collect()
        }
        other => other.clone(),
    }
}

fn implicit_table() -> Item {
    let mut table = Table::new();
    table.set_implicit(true);
    Item::Table(table)
}
