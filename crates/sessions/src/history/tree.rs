//! A log as a tree of messages.

use std::collections::{HashMap, HashSet};

use tiller_protocol::{Event, EventBody, Part, Seq, TreeNode};

/// Where an event lies: in which node, and after which of the node's steps.
#[derive(Clone, Copy)]
struct Position {
    node: usize,
    step: Seq,
}

pub fn nodes(events: &[Event]) -> Vec<TreeNode> {
    let line = current_line(events);

    let mut nodes = Vec::<TreeNode>::new();
    let mut positions = HashMap::<Seq, Position>::new();
    for event @ Event { seq, time, .. } in events {
        let mut position = positions.get(&event.parent).copied();
        let is_at_end = position.is_some_and(|position| nodes[position.node].end == position.step);
        let opens = match &event.body {
            EventBody::UserMessage { parts, .. } => Some((tiller_store::title(parts), false)),
            EventBody::ModelReplied { reply, .. } if !is_at_end => {
                Some((tiller_store::title(&[Part::Text { text: reply.text() }]), true))
            }
            _ => None,
        };
        if let Some((text, retry)) = opens {
            let parent = position.map(|position| nodes[position.node].seq);
            position = Some(Position { node: nodes.len(), step: *seq });
            nodes.push(TreeNode {
                seq: *seq,
                parent,
                end: *seq,
                text,
                retry,
                time: *time,
                current: line.contains(seq),
            });
        } else if let Some(position) = position.as_mut().filter(|_| is_at_end && is_step(&event.body)) {
            position.step = *seq;
            nodes[position.node].end = *seq;
        }
        positions.extend(position.map(|position| (*seq, position)));
    }
    nodes
}

fn is_step(body: &EventBody) -> bool {
    matches!(
        body,
        EventBody::ModelReplied { .. }
            | EventBody::ToolFinished(_)
            | EventBody::Compacted { .. }
            | EventBody::TurnFinished { .. }
    )
}

/// Of a whole log, the events that lead to its last.
pub fn current_line(events: &[Event]) -> HashSet<Seq> {
    let parents: HashMap<_, _> = events.iter().map(|event| (event.seq, event.parent)).collect();
    std::iter::successors(events.last().map(|event| event.seq), |seq| parents.get(seq).copied()).collect()
}
