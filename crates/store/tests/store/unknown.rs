//! What a newer Tiller wrote, or this one cannot read, is kept and is no damage.

use serde_json::Value;
use tiller_protocol::{Event, EventBody, SessionId, Time, stored_events};
use tiller_store::{LogPosition, Store};

use crate::{Home, Note, new_session, note, put};

const STRANGE: [&str; 2] =
    [r#"{"type":"invented_later","detail":{"z":1,"a":[true]}}"#, r#"{"type":"turn_finished","status":"postponed"}"#];

/// A session whose events 2 and 3 are strange.
async fn strange_session(home: &Home, store: &Store) -> SessionId {
    let session = new_session(store).await;
    store.append(&session, vec![EventBody::StopRequested; 3]).await.unwrap();
    for (seq, data) in (2..).zip(STRANGE) {
        home.sql().execute("UPDATE events SET data = ? WHERE seq = ?", (data, seq)).unwrap();
    }
    session
}

fn stored(home: &Home, session: &SessionId) -> Vec<String> {
    let db = home.sql();
    let mut rows = db.prepare("SELECT data FROM events WHERE session = ? AND seq IN (2, 3) ORDER BY seq").unwrap();
    rows.query_map([session.as_str()], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

#[tokio::test]
async fn an_unknown_event_is_read_copied_and_salvaged_whole() {
    let home = Home::new();
    let store = home.open();
    let session = strange_session(&home, &store).await;
    let line = store.line(&session, 4).await.unwrap();
    assert_eq!(line[1].body, EventBody::Unknown { original: serde_json::from_str(STRANGE[0]).unwrap() });
    let fork = store.copy_session(line, vec![EventBody::Forked { from: session.clone(), at: 4 }]).await.unwrap().id;
    drop(store);
    assert_eq!(home.open().repaired(), None);

    std::fs::write(home.0.path().join("repair-on-next-start"), "").unwrap();
    assert!(home.open().repaired().is_some());
    assert_eq!(stored(&home, &session), STRANGE);
    assert_eq!(stored(&home, &fork), STRANGE);
}

#[tokio::test]
async fn an_unknown_event_travels_in_a_file_as_it_was_written() {
    let home = Home::new();
    let store = home.open();
    let events = store.events_after(&strange_session(&home, &store).await, 0).await.unwrap();
    let mut file: Value = stored_events::serialize(&events, serde_json::value::Serializer).unwrap();
    assert_eq!(file[1]["type"], "invented_later");
    assert_eq!(stored_events::deserialize(&file).unwrap(), events);

    // A known event that poses as unknown would get past whatever looks at known ones.
    let posing = EventBody::Unknown { original: serde_json::json!(EventBody::StopRequested) };
    file[3] = serde_json::json!(Event { body: posing, ..events[3].clone() });
    assert_eq!(stored_events::deserialize(&file).unwrap(), events);
}

#[tokio::test]
async fn a_first_event_that_is_not_even_json_stops_neither_readers_nor_a_repair() {
    let home = Home::new();
    let store = home.open();
    let session = new_session(&store).await;
    home.sql().execute("UPDATE events SET data = 'not JSON'", []).unwrap();
    store.alerts(LogPosition::at(Time(jiff::Timestamp::UNIX_EPOCH)), 10).await.unwrap();
    store.routing_choices().await.unwrap();
    drop(store);
    std::fs::write(home.0.path().join("repair-on-next-start"), "").unwrap();
    let events = home.open().events_after(&session, 0).await.unwrap();
    assert_eq!(events[0].body, EventBody::Unknown { original: "not JSON".into() });
}

#[tokio::test]
async fn a_record_that_cannot_be_read_is_kept_and_hides_no_other() {
    let home = Home::new();
    let store = home.open();
    put(&store, note("strange")).await;
    put(&store, note("plain")).await;
    home.sql().execute("UPDATE records SET data = '[]' WHERE id = 'strange'", []).unwrap();
    home.sql().execute("INSERT INTO rules VALUES ('rule', '{}')", []).unwrap();

    assert_eq!(store.view(|records| records.all::<Note>()).await.unwrap(), [note("plain")]);
    let error = store.view(|records| records.get::<Note>("strange")).await.unwrap_err();
    assert!(error.to_string().contains("update Tiller"), "{error}");
    store.rules().await.expect_err("a rule that may deny is never skipped");
    drop(store);
    assert_eq!(home.open().repaired(), None);
}
