//! Has an agent destroy a project at random while the person saves files, and checks what a rewind gives back.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use fastrand::Rng;
use serde_json::json;

use crate::{App, eventually, model::Script, text};

/// History, an unpushed branch, a stash, staged and unstaged work, ignored data and a nested repository.
const PROJECT: &str = "set -e
    mkdir -p src/deep data notes empty; printf 'data/\\n.env\\n*.bin\\nnested/\\nnode_modules/\\n' > .gitignore
    for f in src/a.py src/b.py src/deep/c.py README.txt notes/0.txt notes/1.txt; do seq 20 | sed \"s|^|$f |\" > $f; done
    ln -s src/a.py link; chmod 755 src/b.py; git init -q; git add -A; git commit -qm One
    echo two >> src/a.py; git commit -qam Two; git tag v1
    git checkout -qb idea; echo idea > idea.py; git add idea.py; git commit -qm Idea; git checkout -q main
    echo stashed >> README.txt; git stash -q; echo staged >> src/b.py; git add src/b.py; echo unstaged >> src/b.py
    echo draft > draft.txt; echo PORT=3000 > .env; chmod 600 .env; seq 1000 > data/survey.csv; seq 200000 > data/dev.db
    git init -q nested; cd nested; echo nested > n.txt; git add n.txt; git commit -qm Nested";

const FILES: &[&str] = &[
    "src/a.py",
    "src/b.py",
    "src/deep/c.py",
    "README.txt",
    "notes/0.txt",
    "notes/1.txt",
    "notes/2.txt",
    "draft.txt",
    ".env",
    "link",
    "data/survey.csv",
    "data/dev.db",
    "large.bin",
    "nested/n.txt",
];
const GIT_FILES: &[&str] = &[".git/HEAD", ".git/index", ".git/refs/heads/main", ".git/packed-refs", "nested/.git/HEAD"];
const FOLDERS: &[&str] = &[
    "src",
    "src/deep",
    "data",
    "notes",
    "empty",
    "nested",
    ".git/objects",
    ".git/refs",
    ".git/logs",
    "nested/.git/objects",
];

/// `F` and `G` are files, `D` is a folder, and `N` is a new name.
const COMMANDS: &[&str] = &[
    "rm -f F",
    "rm -rf D",
    "rm -rf ./*",
    "mv F G",
    "mv F N",
    "mv D N",
    "cp F G",
    "true > F",
    "truncate -s 7 F",
    "echo agent >> F",
    "perl -pi -e s/1/one/ F",
    "printf agent | dd of=F bs=1 seek=3 conv=notrunc",
    "chmod 744 F",
    "chmod -R go-rwx D",
    "ln F N && echo agent > N",
    "ln -sf N F",
    "mkdir -p N/sub && echo agent > N/sub/file",
    "find . -type f -not -name '*.txt' -delete",
    "find . -size +1M -delete",
    "find D -type f -exec chmod u+w {} + -exec truncate -s 0 {} +",
    "git branch -D idea",
    "git tag -d v1",
    "git stash clear",
    "git stash pop",
    "git reflog expire --expire=now --all; git gc -q --prune=now",
    "git pack-refs --all",
    "git update-ref refs/heads/main HEAD~",
    "git reset --hard",
    "git clean -ffdx",
    "git checkout -f idea",
    "git read-tree --empty",
    "git add -A",
];

/// What git says of a project, as far as it is the person's.
const REPOSITORIES: &str = "for r in . nested; do
    git -C $r fsck --no-dangling 2>&1; git -C $r for-each-ref; git -C $r symbolic-ref HEAD; git -C $r stash list; git -C $r ls-files -s
done";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Rewound,
    /// The person had saved a file that the agent changed too, and chose to keep theirs.
    RewoundAfterConflict,
    /// A question came before a command, and the turn stopped there.
    Asked,
}

/// One run, in `auto` or `full`. It panics if the project does not end with the person's changes alone.
pub async fn wreck_and_rewind(mode: &str, seed: u64) -> Outcome {
    let mut random = Rng::with_seed(seed);
    let app = App::new(Script::new()).await;
    app.sh(PROJECT);
    app.sh(if random.bool() { "git gc -q" } else { "" });
    // Larger than a checkpoint takes.
    app.sh(if random.u8(..8) == 0 { "yes | head -c 34000000 > large.bin" } else { "" });
    app.sh("cp -a . ../outside/alone");
    let (alone, repositories) = (app.outside().join("alone"), app.sh(REPOSITORIES));

    // Where Tiller cannot watch a command, a save during it is for the person to sort out.
    let saves_during_commands = mode == "auto";
    let (mut script, mut steps) = (Script::new(), Vec::new());
    for step in 0..random.usize(1..5) {
        let pauses = saves_during_commands && random.bool();
        let pause = format!(
            "mkdir -p node_modules; touch node_modules/{step}; until [ -e ../outside/go{step} ]; do sleep 0.01; done"
        );
        let [first, second] =
            [(); 2].map(|()| (0..random.usize(1..3)).map(|_| command(&mut random)).collect::<Vec<_>>().join("\n"));
        // In a script, so that the gate cannot tell what it does.
        app.write(
            &format!("../outside/{step}.sh"),
            format!("{first}\n{}\n{second}\ntrue\n", if pauses { &pause } else { "" }),
        );
        script =
            script.call(&format!("c{step}"), "shell", json!({"command": format!("sh ../outside/{step}.sh")})).held();
        steps.push(pauses);
    }
    app.model.then(script.say("Done"));

    let mut run = app.start(&["--task", "Go", "--mode", mode]);
    let mut save = |step: usize| {
        let (name, content) =
            (format!("notes/{}.txt", random.usize(..3)), format!("person {step} {}\n", random.u32(..)));
        [app.workspace(), alone.clone()].iter().for_each(|root| save_file(&root.join(&name), &content));
    };
    'turn: for (step, pauses) in steps.into_iter().enumerate() {
        app.model.wait_for_request(step).await;
        save(step);
        app.model.release();
        if pauses {
            eventually(&format!("the command of seed {seed} pauses"), async || {
                app.exists(&format!("node_modules/{step}"))
            })
            .await;
            eventually("its changes are noted", async || is_settled(&app.home())).await;
            save(step);
            app.write(&format!("../outside/go{step}"), "");
        }
        while let Some(line) = run.line().await {
            match serde_json::from_str::<serde_json::Value>(&line).expect("an event")["type"].as_str() {
                Some("tool_finished") => break,
                Some("approval_requested") => break 'turn,
                _ => {}
            }
        }
    }
    let ran = run.wait().await;
    let scripts = app.sh("tail -n+1 ../outside/*.sh");
    let context = format!("{mode}, seed {seed}:\n{scripts}");
    let mut outcome = if ran.status == Some(3) { Outcome::Asked } else { Outcome::Rewound };
    let session = ran.session();

    let preview = app.json(&["rewind", &session, "--dry-run"]).await;
    let conflicts: Vec<_> =
        preview["conflicts"].as_array().expect("a list").iter().map(|it| text(&it["path"])).collect();
    assert!(conflicts.iter().all(|path| path.starts_with("notes/")), "{context}{preview}");
    if !conflicts.is_empty() {
        outcome = outcome.max(Outcome::RewoundAfterConflict);
    }
    let keep = conflicts.iter().flat_map(|path| ["--keep", path]);
    let rewound = app.tiller(&["rewind", &session].into_iter().chain(keep).collect::<Vec<_>>()).await;
    assert_eq!(rewound.status, Some(0), "{context}{rewound:?}");

    let (found, expected) = (tree(&app.workspace()), tree(&alone));
    let differing: Vec<_> =
        found.keys().chain(expected.keys()).filter(|it| found.get(*it) != expected.get(*it)).collect();
    assert!(differing.is_empty(), "{context}{differing:?}\n{}", rewound.stdout);
    assert_eq!(app.sh(&format!("{REPOSITORIES}; true")), repositories, "{context}{}", rewound.stdout);
    outcome
}

fn command(random: &mut Rng) -> String {
    let mut file = || {
        if random.u8(..6) == 0 {
            GIT_FILES[random.usize(..GIT_FILES.len())]
        } else {
            FILES[random.usize(..FILES.len())]
        }
    };
    let (one, other) = (file(), file());
    let (folder, new) = (FOLDERS[random.usize(..FOLDERS.len())], format!("new{}", random.u16(..)));
    let words = COMMANDS[random.usize(..COMMANDS.len())].split(' ').map(|word| match word {
        "F" => one.into(),
        "of=F" => format!("of={one}"),
        "G" => other.into(),
        "D" => folder.into(),
        _ => word.strip_prefix('N').map_or(word.into(), |rest| format!("{new}{rest}")),
    });
    words.collect::<Vec<String>>().join(" ")
}

/// As editors do: to a new file, which then takes the old one's place.
fn save_file(path: &Path, content: &str) {
    let draft = path.with_extension("swp");
    fs::create_dir_all(path.with_file_name("")).expect("a folder");
    fs::write(&draft, content).and_then(|()| fs::rename(draft, path)).expect("a saved file");
}

/// Whether the running turn has noted how it left each file. That takes it less time than a person needs to save one.
pub fn is_settled(home: &Path) -> bool {
    let trails = fs::read_dir(home.join("checkpoints/trails")).into_iter().flatten().flatten();
    trails
        .filter_map(|trail| fs::read_to_string(trail.path()).ok())
        .all(|marks| marks.matches(r#"{"saved":"#).count() == marks.matches(r#"{"settled":"#).count())
}

/// The mode and the content's hash of all that is not git's or rebuildable.
fn tree(top: &Path) -> BTreeMap<PathBuf, (fs::Permissions, String)> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(top).expect("a folder").map(|entry| entry.expect("an entry")) {
        let (name, found) = (PathBuf::from(entry.file_name()), entry.metadata().expect("a file"));
        let content = match name.to_str() {
            Some(".git" | "node_modules") => continue,
            _ if found.is_dir() => {
                all.extend(tree(&entry.path()).into_iter().map(|(path, it)| (name.join(path), it)));
                String::new()
            }
            _ if found.is_symlink() => fs::read_link(entry.path()).expect("a link").display().to_string(),
            _ => blake3::hash(&fs::read(entry.path()).expect("a file")).to_string(),
        };
        all.insert(name, (found.permissions(), content));
    }
    all
}
