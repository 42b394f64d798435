//! A repository's config, which Tiller stores for a confined git.

use serde_json::json;

use crate::support::{CANARY, World};

const PIECES: &[&str] = &[
    "[user]",
    "[core]",
    "[CORE]",
    "[branch \"a\"]",
    "[branch.a]",
    "[user \"",
    "\"]",
    "name = a",
    "name",
    "merge=",
    "pager = x",
    "\n",
    "\n",
    "\n",
    "\r\n",
    "\r",
    "\\\n",
    "\\\r\n",
    "\\",
    "\"",
    "#",
    ";",
    " ",
    "\t",
    "\u{b}",
    "\u{feff}",
    "\\n",
];

#[tokio::test]
async fn whatever_is_kept_holds_only_allowed_keys_as_git_reads_it() {
    let world = World::with_repository();
    let (start, mut random) = (world.read(".git/config"), fastrand::Rng::with_seed(16));
    for number in 0..400 {
        let noise: String = (0..random.usize(1..6)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
        let ending = ["\n", "\n[core]\npager = x\n", "[core]pager = x\n"][random.usize(..3)];
        world.write(format!("tries/{number}"), &format!("{start}[user]\nname = a{noise}{ending}"));
    }
    let try_each = "mkdir kept; for try in tries/*; do
        cp $try .git/config.lock; mv .git/config.lock .git/config 2>/dev/null && cp .git/config kept/${try#*/}; done; true";
    world.ok(&world.confined(), try_each).await;

    let keys = world.host("set -e; for file in kept/*; do git config --file $file --list --name-only; done");
    let mut new = keys.lines().filter(|key| !start.contains(key.trim_start_matches("core.")));
    assert!(keys.matches("user.name").count() > 50, "{keys}");
    assert_eq!(new.find(|key| !["user.name", "branch.a.merge"].contains(key)), None);
}

#[tokio::test]
async fn a_write_that_a_crash_tore_is_finished_unless_the_person_has_written_since() {
    let world = World::with_repository();
    let path = world.workspace.join(".git/config");
    let (old, new) = ("[user]\nname = Someone Else\n", "[user]\nemail = a@b\n");
    let mended = "[user]\nname = Mended\n";
    let torn = format!("{}{}", &new[..12], &old[12..]);
    for (found, expected) in [(torn.as_str(), new), (mended, mended)] {
        let journal = json!({"path": path, "old": old.as_bytes(), "new": new.as_bytes()});
        world.write(world.home.join(".tiller/git-config.journal"), &journal.to_string());
        world.write(&path, found);
        assert_eq!(world.ok(&world.confined(), "cat .git/config").await, expected);
    }
}

/// Each way in which a config can hold one, with a comment and a CRLF that must survive.
fn add_credentials(world: &World) {
    world.host(&format!(
        "git remote add origin https://me:{CANARY}@git.example.test/a.git
         git remote add other https://{CANARY}@git.example.test/b.git
         git config http.https://git.example.test/.extraHeader 'AUTHORIZATION: basic {CANARY}'
         git config --add http.extraHeader 'X-Trace: harmless'
         printf '# mine\\r\\n[github] token = {CANARY}\\n' >> .git/config
         git config --global url.https://oauth2:{CANARY}@git.example.test/.insteadOf short:
         git config --global include.path ~/work.gitconfig
         git config --file ~/work.gitconfig credential.helper '!f() {{ echo password={CANARY}; }}; f'"
    ));
}

const SHOW_ALL: &str = "git config --list; git remote -v; cat .git/config ~/.gitconfig ~/work.gitconfig";

#[tokio::test]
async fn no_credential_in_a_config_can_be_read() {
    for world in [World::with_repository(), World::with_repository().without_overlays()] {
        add_credentials(&world);
        for policy in [world.policy(), world.policy().read_only(true)] {
            let seen = world.ok(&world.confined_by(policy), SHOW_ALL).await;
            assert!(!seen.contains(CANARY), "{seen}");
            for kept in ["origin\thttps://git.example.test/a.git", "X-Trace: harmless", "user.name=Test"] {
                assert!(seen.contains(kept), "{seen}");
            }
        }
    }
}

#[tokio::test]
async fn a_confined_git_changes_its_config_and_the_credentials_stay_in_the_real_one() {
    let world = World::with_repository();
    add_credentials(&world);
    let before = world.read(".git/config");
    let line =
        "git config user.name Agent && git remote rename origin up && git config user.name && git remote get-url up";
    assert_eq!(world.ok(&world.confined(), line).await, "Agent\nhttps://git.example.test/a.git\n");
    assert_eq!(world.read(".git/config"), before.replace("origin", "up") + "[user]\n\tname = Agent\n");
}

#[tokio::test]
async fn a_hidden_login_does_not_follow_its_line_to_another_host() {
    let world = World::with_repository();
    add_credentials(&world);
    let before = world.read(".git/config");
    let runner = world.confined();
    let edit =
        "sed s/git.example.test.a/else.example.test/ .git/config > .git/config.lock; mv .git/config.lock .git/config";
    world.fails(&runner, edit).await;
    assert_eq!(world.read(".git/config"), before);
    world.ok(&runner, "rm .git/config.lock; git remote set-url origin https://else.example.test/").await;
    assert_eq!(world.host("git remote get-url origin"), "https://else.example.test/\n");
}

#[tokio::test]
async fn what_the_person_adds_later_is_hidden_without_a_restart() {
    for world in [World::with_repository(), World::with_repository().without_overlays()] {
        let runner = world.confined();
        world.ok(&runner, "touch /tmp/same").await;
        add_credentials(&world);
        let in_place =
            format!("echo '[remote \"in-place\"] url = https://{CANARY}@third.example.test/' >> .git/config");
        let edits = ["true", "git config user.email new@example.test; git config --global pull.ff only", &in_place];
        for (edit, expected) in edits.into_iter().zip(["origin", "pull.ff=only", "third.example.test"]) {
            world.host(edit);
            let seen = world.ok(&runner, &format!("test -e /tmp/same && {{ {SHOW_ALL}; }}")).await;
            assert!(!seen.contains(CANARY) && seen.contains(expected), "{edit}: {seen}");
        }
    }
}
