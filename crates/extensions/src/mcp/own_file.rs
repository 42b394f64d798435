//! Edits the person's own `mcp.json`, and keeps all else that is in it.

use serde_json::{Map, Value, json};
use tiller_connectors::{
    is_valid_name,
    mcp::{Entry, LONGEST_SERVER_NAME},
};
use tiller_io::{blocking, write_atomic};
use tiller_protocol::{Error, ErrorCode, Result, Text, text};
use tiller_store::Store;

use crate::definitions::{OWN_SERVERS, SERVERS_KEY, read_json, server_names};

pub async fn add_server(store: &Store, name: String, entry: Value) -> Result<()> {
    if !is_valid_name(&name, LONGEST_SERVER_NAME) {
        return Err(Error::bad_input(text!("invalid-connector-name", longest_server_name = LONGEST_SERVER_NAME)));
    }
    Entry::parse(&entry).map_err(|why| Error::bad_input(text!("connector-not-added", name, why)))?;
    edit_servers(store, move |servers| {
        if servers.contains_key(&name) {
            return Err(Error::conflict(text!("connector-exists", name)));
        }
        servers.insert(name, entry);
        Ok(())
    })
    .await
}

/// `name` is the server's as it stands in its tools' names, which may differ from its key in the file.
pub async fn remove_server(store: &Store, name: String) -> Result<()> {
    edit_servers(store, move |servers| {
        let position = server_names(servers).iter().position(|listed| *listed == name);
        let key = position.and_then(|position| servers.keys().nth(position)).cloned();
        let key = key.ok_or_else(|| Error::not_found(text!("not-own-connector", own_servers = OWN_SERVERS, name)))?;
        servers.shift_remove(&key);
        Ok(())
    })
    .await
}

async fn edit_servers(
    store: &Store,
    edit: impl FnOnce(&mut Map<String, Value>) -> Result<()> + Send + 'static,
) -> Result<()> {
    let lock = store.lock(OWN_SERVERS).await?;
    let path = store.home().join(OWN_SERVERS);
    blocking(move || {
        let _lock = lock;
        let file = path.display();
        let broken = |why: Text| Error::bad_input(text!("connector-file-unchangeable", file, why));
        let mut fields = read_json(&path).map_err(broken)?;
        let servers = fields.entry(SERVERS_KEY).or_insert(json!({})).as_object_mut();
        edit(servers.ok_or_else(|| broken(text!("key-not-an-object", key = SERVERS_KEY)))?)?;
        write_atomic(&path, format!("{:#}\n", Value::from(fields)))
            .map_err(|cause| Error::new(ErrorCode::Storage, text!("connector-file-unwritable", file, cause)))
    })
    .await
}
