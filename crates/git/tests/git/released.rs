//! Checkpoints in the form that version 0.1.0 wrote them.

use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

use rusqlite::Connection;
use serde_json::{Value, json};
use tiller_protocol::{Resolution, SkipReason};

use crate::project::Project;

struct OldStore<'a>(&'a Project, Connection);

impl<'a> OldStore<'a> {
    fn of(project: &'a Project) -> Self {
        // The tables have not changed.
        project.checkpoints.check().unwrap();
        Self(project, Connection::open(project.scratch.path().join("home/checkpoints/objects.db")).unwrap())
    }

    fn object(&self, bytes: &[u8]) -> blake3::Hash {
        let id = blake3::hash(bytes);
        self.1
            .execute("INSERT INTO objects VALUES (?, ?)", (id.as_bytes(), lz4_flex::compress_prepend_size(bytes)))
            .unwrap();
        id
    }

    fn version(&self, text: &str) -> Value {
        json!({"id": self.object(text.as_bytes()).to_string(), "mode": 0o644})
    }

    fn record(&self, open: bool, state: Value) {
        let row = (self.0.root.to_str(), open, state.to_string());
        self.1.execute("INSERT INTO records VALUES ('old', ?, ?, 1, '', ?)", row).unwrap();
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs file modes")]
fn a_finished_turn_is_rewound_and_what_it_left_out_is_named() {
    let project = Project::plain("echo new > a; chmod 644 a");
    let store = OldStore::of(&project);
    let file = json!({"path": "a", "before": store.version("old\n"), "after": store.version("new\n"), "shared": false});
    let folder = json!({"path": "empty", "mode": 0o755, "made": false});
    let skipped = json!({"path": "data", "reason": "ignored", "changed": true});
    store.record(false, json!({"done": {"files": [file], "folders": [folder], "skipped": [skipped], "commits": []}}));

    let applied = project.try_rewind(&["old"], &Resolution::default());
    assert_eq!(project.sh("ls; cat a"), "a\nempty\nold\n");
    assert_eq!((&*applied.lost[0].path, applied.lost[0].reason), ("data", SkipReason::Ignored));
}

#[test]
#[cfg_attr(windows, ignore = "needs file modes")]
fn a_turn_that_was_cut_off_is_rewound() {
    let project = Project::plain("git init -q; mkdir out; echo new > a; echo new > out/b; chmod 644 a out/b");
    let store = OldStore::of(&project);
    let entry = |name: &str, mode: u32, tag: u8, payload: &[u8]| {
        [&(name.len() as u16).to_le_bytes(), name.as_bytes(), &mode.to_le_bytes(), &[0; 32], &[0, tag], payload]
            .concat()
    };
    let old = store.object(b"old\n");
    let tree =
        [entry(".git", 0, b'g', &[]), entry("a", 0o644, b'f', old.as_bytes()), entry("out", 0o755, b'x', &[0; 8])];
    store.record(true, json!({"recording": {"tree": store.object(&tree.concat()).to_string(), "head": null}}));

    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_nanos() as i64;
    let marks = [
        json!("alive"),
        json!({"kept": ["out/b", store.version("kept\n")]}),
        json!({"start": "out/b"}),
        json!({"end": 0}),
        json!({"start": null}),
        json!({"ours": "a"}),
    ];
    let trails = project.scratch.path().join("home/checkpoints/trails");
    fs::create_dir(&trails).unwrap();
    fs::write(trails.join("old"), marks.map(|mark| format!("{}\n", json!([now, mark]))).concat()).unwrap();

    project.rewind("old");
    assert_eq!(project.sh("cat a out/b; git rev-parse --git-dir"), "old\nkept\n.git\n");
}
