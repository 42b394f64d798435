//! The folders that a person opened, and the names of the secrets that they stored.

use std::path::Path;

use rusqlite::{Row, params};
use tiller_protocol::{Result, Time, Topic, Workspace};

use crate::{
    Store,
    database::{micros, rows},
    error::StoreResult,
    transaction::Durability,
};

impl Store {
    /// In the order in which they were opened.
    pub async fn workspaces(&self) -> Result<Vec<Workspace>> {
        let sql = "SELECT path, trusted FROM workspaces WHERE opened IS NOT NULL ORDER BY opened";
        self.read(|db| rows(db, sql, [], from_row)).await
    }

    /// A folder that was never opened is not trusted yet.
    pub async fn workspace(&self, path: &str) -> Result<Workspace> {
        let path = path.to_owned();
        self.read(move |db| {
            let sql = "SELECT path, trusted FROM workspaces WHERE path = ?";
            Ok(rows(db, sql, [&path], from_row)?.pop().unwrap_or_else(|| workspace(path, None)))
        })
        .await
    }

    pub async fn open_workspace(&self, path: &str) -> Result<()> {
        let path = path.to_owned();
        let sql = "INSERT INTO workspaces (path, opened) VALUES (?1, ?2)
                   ON CONFLICT DO UPDATE SET opened = ?2 WHERE opened IS NULL";
        self.write(Durability::PowerLoss, move |db| {
            db.change(Topic::Workspaces, sql, params![path, micros(Time::now())])
        })
        .await
        .map(drop)
    }

    pub async fn close_workspace(&self, path: &str) -> Result<()> {
        self.change_one(Topic::Workspaces, "UPDATE workspaces SET opened = NULL WHERE path = ?", path).await
    }

    pub async fn trust_workspace(&self, path: &str, trusted: bool) -> Result<()> {
        let path = path.to_owned();
        let sql = "INSERT INTO workspaces (path, trusted) VALUES (?1, ?2)
                   ON CONFLICT DO UPDATE SET trusted = ?2 WHERE trusted IS NOT ?2";
        self.write(Durability::PowerLoss, move |db| db.change(Topic::Workspaces, sql, params![path, trusted]))
            .await
            .map(drop)
    }

    /// Keychains cannot be listed, and asking one may prompt the person, so the names are kept here.
    pub async fn secret_names(&self) -> Result<Vec<String>> {
        let sql = "SELECT name FROM secret_names ORDER BY name";
        self.read(|db| rows(db, sql, [], |row| Ok(row.get(0)?))).await
    }

    pub async fn remember_secret(&self, name: &str) -> Result<()> {
        // Announced even if the name is known, since its value is new.
        self.change_one(Topic::Secrets, "INSERT OR REPLACE INTO secret_names VALUES (?)", name).await
    }

    pub async fn forget_secret(&self, name: &str) -> Result<()> {
        self.change_one(Topic::Secrets, "DELETE FROM secret_names WHERE name = ?", name).await
    }

    async fn change_one(&self, topic: Topic, sql: &'static str, key: &str) -> Result<()> {
        let key = key.to_owned();
        self.write(Durability::PowerLoss, move |db| db.change(topic, sql, [key])).await.map(drop)
    }
}

fn from_row(row: &Row<'_>) -> StoreResult<Workspace> {
    Ok(workspace(row.get(0)?, row.get(1)?))
}

fn workspace(path: String, trusted: Option<bool>) -> Workspace {
    let folder = Path::new(&path);
    let name = folder.file_name().unwrap_or(folder.as_os_str()).to_string_lossy().into_owned();
    Workspace { name, missing: !folder.is_dir(), trusted, path }
}
