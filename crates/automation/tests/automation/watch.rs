//! What a watch makes of its session's log.

use serde_json::json;
use tiller_automation::watch::{Cause, Next, RunResult, Watch};
use tiller_protocol::{
    Delivery, Event, EventBody, NoticeKind, QueuedMessage, Seq, Text, Time, TurnStatus, Usage, text,
};

const OURS: &str = "msg_ours";
const OTHER: &str = "msg_other";

fn watch() -> Watch {
    Watch {
        message: OURS.to_owned().into(),
        session: "ses_a".to_owned().into(),
        since: 0,
        lane: "lane".into(),
        cause: Cause::Test,
        blocked_since: None,
        expired: false,
        resumes: 0,
        has_no_message: false,
    }
}

fn next_of(watch: &Watch, log: &[EventBody], queue: &[&str], last_run: Option<Seq>) -> Next {
    let event = |(seq, body): (Seq, &EventBody)| Event {
        body: body.clone(),
        session: watch.session.clone(),
        seq,
        parent: seq - 1,
        time: Time::now(),
    };
    let queued =
        |id: &&str| QueuedMessage { message: id.to_string().into(), parts: Vec::new(), delivery: Delivery::Queue };
    let events: Vec<_> = (1..).zip(log).map(event).collect();
    watch.next(&events, &queue.iter().map(queued).collect::<Vec<_>>(), last_run)
}

fn next(log: &[EventBody], queue: &[&str]) -> Next {
    next_of(&watch(), log, queue, None)
}

fn started() -> EventBody {
    EventBody::TurnStarted { resumed: false }
}

fn read(message: &str) -> EventBody {
    EventBody::UserMessage { message: message.to_owned().into(), parts: Vec::new() }
}

fn finished(status: TurnStatus, text: &str) -> EventBody {
    EventBody::TurnFinished { status, text: text.into(), usage: Usage::default(), error: None }
}

fn done(text: &str) -> EventBody {
    finished(TurnStatus::Done, text)
}

fn cut_off() -> [EventBody; 2] {
    [EventBody::notice(NoticeKind::CutOff, Text::default()), finished(TurnStatus::Interrupted, "")]
}

fn ended(status: TurnStatus, text: Text) -> Next {
    Next::End(RunResult { status, text })
}

fn stopped() -> Next {
    ended(TurnStatus::Interrupted, text!("run-stopped"))
}

#[test]
fn work_ends_with_the_turn_that_read_its_message() {
    let mut log = vec![started(), read(OTHER), done("Before")];
    assert_eq!(next(&[], &[OURS]), Next::Run);
    assert_eq!(next(&log, &[OURS]), Next::Run);
    log.extend([started(), read(OURS), finished(TurnStatus::Waiting, "")]);
    assert_eq!(next(&log, &[]), Next::Run);
    log.extend([started(), done("Ours"), started(), read(OTHER), done("After")]);
    assert_eq!(next(&log, &[]), ended(TurnStatus::Done, Text::verbatim("Ours")));
}

#[test]
fn a_message_that_was_withdrawn_or_is_no_longer_queued_ends_the_work() {
    assert_eq!(next(&[EventBody::MessageWithdrawn { message: OURS.to_owned().into() }], &[]), stopped());
    assert_eq!(next(&[EventBody::MessageWithdrawn { message: OTHER.to_owned().into() }], &[OURS]), Next::Run);
    assert_eq!(next(&[started(), done("")], &[OTHER]), stopped());
    assert_eq!(next_of(&Watch { has_no_message: true, ..watch() }, &[], &[], None), Next::Run);
}

#[test]
fn a_message_that_the_loop_refused_ends_the_work_with_its_turns_reason() {
    let withdrawn = EventBody::MessageWithdrawn { message: OURS.to_owned().into() };
    let log = [started(), read(OURS), withdrawn, finished(TurnStatus::Failed, "Too long")];
    assert_eq!(next(&log, &[]), ended(TurnStatus::Failed, Text::verbatim("Too long")));
}

#[test]
fn no_turn_after_a_branch_counts_as_the_works() {
    let edit = [EventBody::Branched { to: 1 }, started(), read(OTHER), done("Edited")];
    let after = |before: &[EventBody]| next(&[before, &edit].concat(), &[]);
    assert_eq!(after(&[]), stopped());
    assert_eq!(after(&[started(), read(OURS), finished(TurnStatus::Waiting, "")]), stopped());
    let failed = [started(), read(OURS), finished(TurnStatus::Failed, "No")];
    assert_eq!(after(&failed), ended(TurnStatus::Failed, Text::verbatim("No")));
}

#[test]
fn a_run_that_did_nothing_is_not_repeated() {
    let stalled = ended(TurnStatus::Failed, text!("run-made-no-progress"));
    let log = [started(), read(OTHER), done(""), started(), done("")];
    assert_eq!(next_of(&watch(), &log, &[OURS], Some(0)), Next::Run);
    assert_eq!(next_of(&watch(), &log, &[OURS], Some(3)), stalled);
    let log = [started(), read(OURS), finished(TurnStatus::Waiting, ""), started(), finished(TurnStatus::Waiting, "")];
    assert_eq!(next_of(&watch(), &log, &[], Some(3)), stalled);
}

#[test]
fn work_that_was_cut_off_is_resumed_three_times_and_work_that_was_stopped_never() {
    let begun = [started(), read(OURS)];
    let recovered = [begun.clone(), cut_off()].concat();
    assert_eq!(next(&begun, &[]), Next::Resume);
    assert_eq!(next_of(&Watch { resumes: 2, ..watch() }, &recovered, &[], None), Next::Resume);
    assert_eq!(
        next_of(&Watch { resumes: 3, ..watch() }, &recovered, &[], None),
        ended(TurnStatus::Interrupted, text!("cut-off-repeatedly"))
    );
    assert_eq!(next(&[recovered, vec![started(), finished(TurnStatus::Interrupted, "")]].concat(), &[]), stopped());
}

#[test]
fn work_past_its_deadline_runs_no_more() {
    assert_eq!(next_of(&Watch { expired: true, ..watch() }, &[], &[OURS], None), stopped());
}

#[test]
fn a_watch_keeps_the_form_in_which_it_is_stored() {
    let time = "2027-01-04T01:00:00Z";
    let causes = [
        json!({"kind": "test"}),
        json!({"kind": "letter"}),
        json!({"kind": "hand", "bot": "scout"}),
        json!({"kind": "task", "task": "task_a"}),
        json!({"kind": "group", "group": "group_a", "call": {"bot": "scout", "askers": ["chair"], "opens": false}}),
        json!({
            "kind": "trigger", "trigger": "trigger_a", "occurrence": "trigger_a@1", "began": time, "is_routine": true,
            "wait_minutes": 5, "upkeep": null,
        }),
    ];
    for cause in causes {
        let stored = json!({
            "message": OURS, "session": "ses_a", "since": 7, "lane": "lane", "cause": cause, "blocked": time,
            "expired": false, "resumes": 1, "wordless": true,
        });
        assert_eq!(json!(serde_json::from_value::<Watch>(stored.clone()).unwrap()), stored);
    }
}
