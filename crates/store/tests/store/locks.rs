use tiller_store::Change;

use crate::{Home, heard, new_session};

#[tokio::test]
async fn a_named_lock_has_one_holder_and_is_no_session() {
    let home = Home::new();
    let (first, second) = (home.open(), home.open());
    let session = new_session(&first).await;
    let held = first.try_lock(session.as_str()).unwrap().unwrap();
    assert!(second.try_lock(session.as_str()).unwrap().is_none());
    assert!(second.is_locked(session.as_str()) && !second.is_owned(&session));

    let _alike = ["lane 甲", "lane 乙"].map(|name| second.try_lock(name).unwrap().unwrap());
    let waiting = tokio::spawn(async move { second.lock(session.as_str()).await });
    drop(held);
    waiting.await.unwrap().unwrap();
}

#[tokio::test]
async fn giving_up_a_session_is_announced_to_other_processes() {
    let home = Home::new();
    let (owner, other) = (home.open(), home.open());
    let session = new_session(&owner).await;
    let mut changes = other.changes();
    let ownership = owner.own(&session).unwrap().unwrap();
    assert!(other.own(&session).unwrap().is_none());
    drop(ownership);
    assert_eq!(heard(&mut changes, &owner).await, [Change::Session(session.clone())]);
    assert!(other.own(&session).unwrap().is_some());
}
