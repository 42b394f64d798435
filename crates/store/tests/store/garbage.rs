use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tiller_protocol::{EventBody, Occurrence, OccurrenceState, SessionChanges, SessionId, Text, Time};
use tiller_store::Store;

use crate::{Home, body, new_child, new_session, new_session_for, report};

fn in_days(days: i64) -> Time {
    Time(Timestamp::now() + SignedDuration::from_hours(days * 24))
}

async fn delete(store: &Store, session: &SessionId) {
    let changes = SessionChanges { deleted: Some(true), ..SessionChanges::default() };
    store.append(session, vec![EventBody::SessionUpdated(changes)]).await.unwrap();
}

fn count(home: &Home, table: &str) -> u32 {
    home.sql().query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn a_deleted_session_of_any_kind_is_erased_after_thirty_days_with_all_that_is_its_own() {
    let home = Home::new();
    let store = home.open();
    let kept = new_session(&store).await;
    let bots = new_session_for(&store, json!({"kind": "bot", "bot": "scribe", "test": false})).await;
    let tasks = new_session_for(&store, json!({"kind": "task", "task": "task_1"})).await;
    let deleted_child = new_child(&store, &kept).await;
    let child = new_child(&store, &bots).await;
    delete(&store, &new_child(&store, &child).await).await;
    store.append(&child, vec![report("report")]).await.unwrap();
    let scope = json!({"kind": "session", "session": tasks});
    let rule = json!({"effect": "allow", "pattern": {"kind": "host", "text": "example.com"}, "scope": scope});
    store.save_rule(serde_json::from_value(rule).unwrap()).await.unwrap();
    for session in [&bots, &tasks, &deleted_child] {
        delete(&store, session).await;
    }

    store.collect_garbage(in_days(29)).await.unwrap();
    assert_eq!(count(&home, "sessions"), 6);
    let sizes = store.log_sizes().await.unwrap();
    assert!(sizes[0].deleted > 5 * sizes[0].live);

    let running = store.own(&child).unwrap();
    store.collect_garbage(in_days(31)).await.unwrap();
    store.session(&bots).await.expect("a tree in which something runs stays");
    drop(running);
    store.collect_garbage(in_days(31)).await.unwrap();
    assert_eq!(["sessions", "events", "inbox", "rules"].map(|table| count(&home, table)), [1, 1, 0, 0]);
    store.session(&kept).await.unwrap();
}

#[tokio::test]
async fn a_blob_stays_while_it_is_new_or_any_event_names_it() {
    let home = Home::new();
    let store = home.open();
    let names = ["shown", "of a deleted session", "in an unknown event", "never sent"];
    let hashes = names.map(|name| store.blobs().write(name.as_bytes()).unwrap());
    let message = |hash| {
        let image = json!({"hash": hash, "media_type": "image/png", "width": 1, "height": 1});
        let parts = json!([{"kind": "image", "image": image}]);
        body(json!({"type": "message_queued", "message": "m", "parts": parts, "delivery": "queue"}))
    };
    let (kept, deleted) = (new_session(&store).await, new_session(&store).await);
    let unknown = EventBody::Unknown { original: json!({"type": "filmed", "film": hashes[2]}) };
    store.append(&kept, vec![message(&hashes[0]), unknown]).await.unwrap();
    store.append(&deleted, vec![message(&hashes[1])]).await.unwrap();
    delete(&store, &deleted).await;

    for (days, expected) in [(0, [true; 4]), (2, [true, true, true, false]), (31, [true, false, true, false])] {
        store.collect_garbage(in_days(days)).await.unwrap();
        assert_eq!(hashes.each_ref().map(|hash| store.blobs().read(hash).is_ok()), expected, "after {days} days");
    }
}

#[tokio::test]
async fn an_old_blob_that_is_stored_again_is_new() {
    let home = Home::new();
    let store = home.open();
    let hash = store.blobs().write(b"again").unwrap();
    let file = std::fs::File::options().write(true).open(store.home().join("blobs").join(&hash)).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    store.blobs().write(b"again").unwrap();
    store.collect_garbage(Time::now()).await.unwrap();
    store.blobs().read(&hash).unwrap();
}

#[tokio::test]
async fn the_newest_occurrences_and_reports_stay() {
    let home = Home::new();
    let store = home.open();
    let session = new_session(&store).await;
    store.append(&session, vec![report("oldest")]).await.unwrap();
    store.append(&session, (0..500).map(|number| report(&format!("report {number}"))).collect()).await.unwrap();
    let occurrence = |trigger: &str, number| Occurrence {
        id: format!("{trigger}/{number:04}"),
        trigger: trigger.to_owned().into(),
        time: Time::now(),
        count: 1,
        state: OccurrenceState::Done,
        note: Text::default(),
        session: None,
    };
    let all: Vec<_> = [occurrence("rare", 0)].into_iter().chain((0..1003).map(|n| occurrence("often", n))).collect();
    store.transact(move |records| all.iter().try_for_each(|one| records.put(one))).await.unwrap();
    home.sql().execute("INSERT INTO records VALUES ('watch', '', '', NULL, '\"often/0001\"')", []).unwrap();

    store.collect_garbage(Time::now()).await.unwrap();
    let left = store.view(|records| records.all::<Occurrence>()).await.unwrap();
    assert_eq!([&left[0].id, &left[1].id, &left[2].id], ["rare/0000", "often/0001", "often/0003"]);
    let inbox = store.inbox().await.unwrap();
    assert_eq!(inbox.len(), 500);
    assert!(inbox.iter().all(|item| item.id.as_str() != "oldest"));
}

#[tokio::test]
async fn free_locks_are_removed_and_no_lock_ever_has_two_holders() {
    let home = Home::new();
    let store = home.open();
    let files = || std::fs::read_dir(store.home().join("locks")).unwrap().count();
    drop(store.own(&SessionId::random()));
    store.collect_garbage(Time::now()).await.unwrap();
    let at_rest = files();
    let running = SessionId::random();
    let _ownership = store.own(&running).unwrap().unwrap();
    drop(store.own(&SessionId::random()));

    let is_held = Arc::new(AtomicBool::new(false));
    let contend = |_| {
        let (store, is_held) = (store.clone(), is_held.clone());
        std::thread::spawn(move || {
            for _ in 0..3000 {
                if let Some(_lock) = store.try_lock("contended").unwrap() {
                    assert!(!is_held.swap(true, Ordering::SeqCst));
                    std::thread::yield_now();
                    is_held.store(false, Ordering::SeqCst);
                }
            }
        })
    };
    let contenders = [0, 1, 2].map(contend);
    while !contenders.iter().all(|thread| thread.is_finished()) {
        store.collect_garbage(Time::now()).await.unwrap();
    }
    contenders.into_iter().for_each(|thread| thread.join().unwrap());
    store.collect_garbage(Time::now()).await.unwrap();
    assert!(store.is_owned(&running));
    assert_eq!(files(), at_rest + 1);
}

#[tokio::test]
async fn a_kept_output_goes_after_thirty_days_or_with_its_session() {
    let home = Home::new();
    let store = home.open();
    let outputs = store.outputs();
    let kept = outputs.write(&new_session(&store).await, "kept").unwrap();
    let deleted = new_session(&store).await;
    let erased = outputs.write(&deleted, "erased").unwrap();
    delete(&store, &deleted).await;

    store.erase_deleted_sessions(&store.session(&deleted).await.unwrap().workspace).await.unwrap();
    store.collect_garbage(in_days(29)).await.unwrap();
    assert_eq!(outputs.read(&kept).unwrap(), "kept");
    assert!(outputs.read(&erased).is_err());
    store.collect_garbage(in_days(31)).await.unwrap();
    assert!(outputs.read(&kept).unwrap_err().to_string().contains("30 days"));
    for name in ["../config.toml", "a/../../b.txt", "/etc/a.txt", "a/b"] {
        assert!(outputs.path(name).is_err(), "{name}");
    }
}
