use std::sync::mpsc;

use tiller_protocol::Time;

use crate::{Home, Note, note, put};

#[tokio::test]
async fn a_view_sees_one_state_whatever_is_written_meanwhile() {
    let home = Home::new();
    let store = home.open();
    put(&store, note("before")).await;
    let (has_read, read) = tokio::sync::oneshot::channel();
    let (has_written, written) = mpsc::channel();
    let view = store.view(move |records| {
        let first = records.all::<Note>()?;
        has_read.send(()).unwrap();
        written.recv().unwrap();
        Ok([first, records.all()?])
    });
    let write = async {
        read.await.unwrap();
        put(&store, note("meanwhile")).await;
        has_written.send(()).unwrap();
    };
    let (seen, ()) = tokio::join!(view, write);
    assert_eq!(seen.unwrap(), [[note("before")], [note("before")]]);
}

#[tokio::test]
async fn the_next_due_time_is_the_earliest_of_a_record_that_can_be_read() {
    let home = Home::new();
    let store = home.open();
    let at = |second| Some(Time(jiff::Timestamp::from_second(second).unwrap()));
    let next_due = async || store.view(|records| records.next_due::<Note>()).await.unwrap();
    put(&store, note("never")).await;
    assert_eq!(next_due().await, None);
    put(&store, Note { due: at(20), ..note("late") }).await;
    put(&store, Note { due: at(10), ..note("early") }).await;
    assert_eq!(next_due().await, at(10));
    home.sql().execute("UPDATE records SET data = '{}' WHERE id = 'early'", []).unwrap();
    assert_eq!(next_due().await, at(20));
}
