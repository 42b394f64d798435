//! A repository's config, which Tiller stores for a confined git.

use serde_json::json;

use crate::support::World;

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
