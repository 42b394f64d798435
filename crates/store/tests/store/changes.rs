use serde::{Deserialize, Serialize};
use tiller_protocol::{Error, EventBody, SetSetting, Text, Topic};
use tiller_store::{Change, Record};

use crate::{Home, Note, heard, new_session, note, put};

#[derive(Serialize, Deserialize)]
struct Cursor(u32);

impl Record for Cursor {
    const KIND: &str = "cursor";
    const TOPIC: Option<Topic> = None;

    fn id(&self) -> String {
        String::new()
    }
}

#[tokio::test]
async fn a_write_is_heard_once_in_its_own_process_and_once_in_another() {
    let home = Home::new();
    let (writer, other) = (home.open(), home.open());
    let (mut own, mut foreign) = (writer.changes(), other.changes());
    put(&writer, note("a")).await;
    let session = new_session(&writer).await;

    let expected = [Change::Topic(Topic::Bots), Change::Session(session)];
    assert_eq!(heard(&mut foreign, &writer).await, expected);
    // The third is the mark that the line above waited for.
    let own = heard(&mut own, &other).await;
    assert_eq!((&own[..2], own.len()), (&expected[..], 3));
}

#[tokio::test]
async fn only_what_was_really_written_is_announced() {
    let home = Home::new();
    let (writer, other) = (home.open(), home.open());
    put(&writer, note("a")).await;
    writer.open_workspace("/project").await.unwrap();
    let mut changes = other.changes();
    put(&writer, Cursor(1)).await;

    let log_bytes = || writer.home().join("tiller.db-wal").metadata().unwrap().len();
    let before = log_bytes();
    put(&writer, note("a")).await;
    writer.open_workspace("/project").await.unwrap();
    writer.transact(|records| records.remove::<Note>("never there")).await.unwrap();
    let given_up =
        writer.transact(|records| records.put(&note("b")).and(Err::<(), _>(Error::conflict(Text::verbatim("No.")))));
    given_up.await.unwrap_err();
    assert_eq!(heard(&mut changes, &writer).await, []);
    assert_eq!(log_bytes(), before);
}

#[tokio::test]
async fn a_follower_gets_what_another_process_appends() {
    let home = Home::new();
    let (writer, other) = (home.open(), home.open());
    let session = new_session(&writer).await;
    let mut follower = other.follow(&session, 1);
    assert_eq!(follower.catch_up().await.unwrap(), []);
    for _ in 0..3 {
        let appended = writer.append(&session, vec![EventBody::StopRequested]).await.unwrap();
        assert_eq!(follower.next().await.unwrap(), appended);
    }
}

#[tokio::test]
async fn an_edit_of_the_settings_is_heard_whoever_makes_it() {
    let home = Home::new();
    let (writer, other) = (home.open(), home.open());
    let mut changes = other.changes();
    writer.set_setting(SetSetting { path: vec!["mode".into()], value: "ask".into() }).await.unwrap();
    assert_eq!(changes.recv().await.unwrap(), Change::Topic(Topic::Settings));
    std::fs::write(writer.settings().path(), "mode = 'plan' # by hand").unwrap();
    assert_eq!(changes.recv().await.unwrap(), Change::Topic(Topic::Settings));
}

#[cfg(unix)]
#[tokio::test]
async fn settings_that_are_a_link_are_watched_where_they_lie() {
    let (home, dotfiles) = (Home::new(), Home::new());
    let (writer, other) = (home.open(), home.open());
    let target = dotfiles.0.path().join("tiller.toml");
    std::fs::write(&target, "").unwrap();
    std::os::unix::fs::symlink(&target, writer.settings().path()).unwrap();
    let mut changes = other.changes();
    assert_eq!(heard(&mut changes, &writer).await, []);
    std::fs::write(&target, "mode = 'plan'").unwrap();
    assert_eq!(changes.recv().await.unwrap(), Change::Topic(Topic::Settings));
}
