use serde_json::json;
use tiller_protocol::{Answer, EventBody, ItemId, SessionId};
use tiller_store::Store;

use crate::{Home, body, new_child, new_session, report};

fn question(item: &str) -> EventBody {
    body(json!({"type": "question_asked", "question": item, "call": "call", "text": "Which?", "options": []}))
}

async fn blocking(store: &Store, session: &SessionId) -> Vec<String> {
    store.requests_blocking(session).await.unwrap().iter().map(|item| item.id.to_string()).collect()
}

#[tokio::test]
async fn a_session_is_held_up_by_its_own_requests_and_its_childrens_but_by_no_report() {
    let home = Home::new();
    let store = home.open();
    let (root, stranger) = (new_session(&store).await, new_session(&store).await);
    let child = new_child(&store, &root).await;
    store.append(&root, vec![report("report"), question("own")]).await.unwrap();
    store.append(&child, vec![question("child's")]).await.unwrap();
    store.append(&stranger, vec![question("stranger's")]).await.unwrap();
    assert_eq!(blocking(&store, &root).await, ["own", "child's"]);
    assert_eq!(blocking(&store, &child).await, ["child's"]);

    let item = ItemId::from("child's".to_owned());
    assert_eq!(store.inbox_item(&item).await.unwrap().unwrap().root, root);
    store.answer(item.clone(), Answer::Expired).await.unwrap();
    assert_eq!(store.inbox_item(&item).await.unwrap(), None);
    assert_eq!(blocking(&store, &root).await, ["own"]);
}

#[tokio::test]
async fn a_childs_request_in_a_database_of_format_3_holds_up_its_root() {
    let home = Home::new();
    let store = home.open();
    let root = new_session(&store).await;
    store.append(&new_child(&store, &root).await, vec![question("child's")]).await.unwrap();
    drop(store);
    let back_to_format_3 = "DROP INDEX inbox_by_session; DROP INDEX inbox_by_root; ALTER TABLE inbox DROP COLUMN root;
                            DROP INDEX audit_outside_sessions; ALTER TABLE audit DROP COLUMN workspace;
                            CREATE TABLE revision (number INTEGER); PRAGMA user_version = 3";
    home.sql().execute_batch(back_to_format_3).unwrap();
    assert_eq!(blocking(&home.open(), &root).await, ["child's"]);
}
