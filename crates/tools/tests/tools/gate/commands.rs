//! Shell lines, with no rule saved.

use tiller_protocol::{
    Decider,
    Decision::{Allow, Ask, Deny},
    Mode, RuleKind,
};
use tiller_tools::Sandbox;

use super::{Desk, MODES};

#[test]
fn no_routine_command_asks_in_auto() {
    let list = include_str!("../../../../sandbox/tests/data/routine.txt");
    let lines: Vec<_> = list.lines().filter(|it| !it.is_empty() && !it.starts_with('#')).collect();
    assert!(lines.len() >= 100);
    Desk::new(Mode::Auto).expect(Allow, &lines);
}

#[test]
fn the_shell_that_models_write_is_understood() {
    Desk::new(Mode::Auto).expect(
        Allow,
        &[
            "git commit -m \"$(cat <<'EOF'\nDon't `git push` (yet)\n\nIt's $(half) done\nEOF\n)\"",
            "cat > notes.md <<'EOF'\nRun `git reset --hard`, then reboot.\nEOF",
            "cat <<EOF > env.txt\nhome=$HOME today=$(date)\nEOF\ncat env.txt",
            "cat <<'EOF' | python3\nprint(1)\nEOF",
            "python3 - <<'PY' 2>&1 | tail -5\nprint('$(x)')\nPY",
            "cat <<EOF > a.txt && cat a.txt\nx\nEOF",
            "python3 - <<'PY' > out.txt 2>&1\nprint(1)\nPY",
            "cd src && cat > a.py <<'EOF'\nx = 1\nEOF\npython3 a.py 2>&1 | tail -3",
            "cargo test \\\n  --workspace \\\n  -- --nocapture",
            "if [[ -f a && $x =~ ^[0-9]+$ ]]; then echo $((x + 1)); else exit 1; fi",
            "for ((i = 0; i < 3; i++)); do echo \"${names[i]:-none}\"; done",
            "while IFS= read -r f; do wc -l \"$f\"; done < <(git ls-files)",
            "case \"$1\" in a | b) echo \"${1%.*}\" ;; *) : ;; esac",
            "check() { local n=$1; test \"$n\" -gt 0; }; check 1 &>/dev/null",
            "set -euo pipefail; export A=1 B=\"$(pwd)\"; \"$CC\" a.c # it's fine",
            "echo \"a \\`b\\` \\$(c)\" `pwd` $'a\\tb' {a,b}.txt",
            "grep -rn \"end$\" . | sed -n '1,5p' | awk -F: '{print $1}'",
            "echo 'größe 🙂' > größe.txt",
        ],
    );
}

#[test]
fn git_that_destroys_or_publishes_asks() {
    Desk::new(Mode::Auto).expect(
        Ask,
        &[
            "git reset --hard",
            "git reset HEAD~1 --har",
            "git clean -fdx",
            "git clean -f -enode_modules",
            "git checkout -f main",
            "git checkout .",
            "git checkout HEAD~1 -- '*'",
            "git checkout -- :/",
            "git checkout -B main",
            "git switch --discard-changes main",
            "git restore src/..",
            "git restore --staged --worktree .",
            "git stash drop",
            "git branch -D topic",
            "git branch --delete --force topic",
            "git branch -df topic",
            "git tag -d v1",
            "git worktree remove --force tree",
            "git reflog expire --all",
            "git gc --prune=now",
            "git push",
            "rm -rf .git",
        ],
    );
}

#[test]
fn a_push_is_found_however_it_is_spelled() {
    Desk::new(Mode::Auto).expect(
        Ask,
        &[
            "git -C lib -c a.b=c --no-pager push",
            "/usr/bin/git 'pu'sh",
            "\\git \"push\"",
            "git >log push",
            "git pu\\\nsh",
            "A=1 git push",
            "cargo test && git push",
            "echo $(git push)",
            "echo \"`git push`\"",
            "cat <<EOF\n$(git push)\nEOF",
            "cat <<EOF && git push\ntext\nEOF",
            "cat <<EOF >log 2>&1; git push\ntext\nEOF",
            "echo ${x:-$(git push)}",
            "f() { git push; }; f",
            "env -u A B=1 git push",
            "env -S 'git push'",
            "sudo -Eu me nice -n 5 timeout -s KILL 9 git push",
            "time git push",
            "flock lock -c 'git push'",
            "GIT push",
            r"'C:\Git\Git.EXE' push",
            "echo main | xargs -I {} git push origin {}",
            "find . -name x -exec git push \\;",
            "bash -lc 'cd lib && git push'",
            "sh -c -e 'git push'",
            "sh <<EOF\ngit push\nEOF",
            "sh <<< 'git push'",
            "eval git push",
            "trap 'git push' EXIT",
            "git -c alias.up=push up",
            "verb=push; git $verb",
        ],
    );
}

#[test]
fn git_that_only_adds_or_looks_does_not_ask() {
    Desk::new(Mode::Auto).expect(
        Allow,
        &[
            "git add -A && git commit -m 'git push --force'",
            "git switch -c fix-default",
            "git checkout main",
            "git checkout -",
            "git checkout -b topic origin/main",
            "git checkout --theirs -- README.md",
            "git checkout -- src README.md",
            "git checkout HEAD~1 gone.txt",
            "git restore --source=main 'src/*.rs'",
            "git branch -d topic",
            "git branch --delete topic",
            "git reset --soft HEAD~1",
            "git restore --staged README.md",
            "git clean -nd",
            "git branch --format='%(refname)'",
            "git stash push -m draft",
            "git log --grep push",
            "git push --help",
            "rm -rf src README.md .gitignore .github",
            "rm -f .git/index.lock",
            "echo git push",
            "timeout 9 grep -r git push",
        ],
    );
}

#[test]
fn wiping_and_shutting_down_are_refused_in_every_mode_whatever_the_rules() {
    let lines = [
        "rm -rf /",
        "rm -rf /*",
        "rm -fr ~",
        "rm -r -f \"$HOME\"/",
        "rm --recursive ${HOME}/*",
        "cd ~ && rm -rf *",
        "cd; rm -rf ./*",
        "sudo rm -Rf /etc",
        "find ~ -delete",
        "bash -c 'rm -rf ~'",
        "dd if=/dev/zero of=/dev/sda",
        "cat image > /dev/nvme0n1",
        "mkfs.ext4 /dev/vda1",
        "diskutil eraseDisk APFS Empty disk0",
        "shutdown -h now",
        "/sbin/reboot",
        "true && sudo -u root systemctl poweroff",
        "echo $(halt)",
        "RM -rf $USERPROFILE",
        r"rm -rf 'C:\Windows'",
        r#"cmd //c "rd /s /q C:\Users""#,
        r#"CMD.EXE /c 'rmdir /S "%USERPROFILE%"'"#,
        r"pwsh -Command 'Remove-Item -Recurse -Force C:\'",
    ];
    for mode in MODES {
        let desk = Desk::new(mode).allow(RuleKind::Command, &["*"]).allow(RuleKind::Unconfined, &["*"]);
        desk.expect(Deny, &lines);
        assert!(lines.iter().all(|line| desk.unconfined(line).by == Decider::Guard));
    }
}

#[test]
fn what_only_looks_like_wiping_runs() {
    Desk::new(Mode::Auto).expect(
        Allow,
        &[
            "timeout 60 cargo test shutdown",
            "env RUST_LOG=debug cargo test reboot",
            "git ls-files -z | xargs -0 grep -n halt",
            "find . -exec grep -l shutdown {} +",
            "command -v reboot",
            "./bin/shutdown",
            "echo 'rm -rf /'",
            "rm -rf ~/.cache/thing /tmp/build ./*",
            "find ~ -name '*.orig' -delete",
            "dd if=/dev/zero of=disk.img count=1 && mkfs.ext4 disk.img",
            "npm run format",
            r"cmd //c 'rd /s /q build'",
            r"cmd /c 'dir /s C:\'",
        ],
    );
}

#[test]
fn what_cannot_be_parsed_asks_and_offers_no_rule() {
    let too_deep = "env ".repeat(50) + "true";
    for mode in [Mode::Ask, Mode::Auto] {
        let desk = Desk::new(mode).allow(RuleKind::Command, &["*"]);
        for line in ["echo 'open", "ls $(", "if true; then", "echo ${x@P}", &too_deep] {
            let verdict = desk.line(line);
            assert_eq!((verdict.decision, verdict.always), (Ask, vec![]), "{line}");
        }
    }
}

#[test]
fn a_huge_line_is_still_judged() {
    let desk = Desk::new(Mode::Auto);
    let nested = format!("{}git push{}", "( ".repeat(64), " )".repeat(64));
    let options = format!("git {}push", "-p ".repeat(30_000));
    let fed = format!("sh <<EOF\n{}git push\nEOF", "sh <<< sh; ".repeat(300));
    let list = format!("{}git push", "true && ".repeat(1_000));
    let chain = format!("{}git push", "eval ".repeat(8));
    desk.expect(Ask, &[&nested, &options, &fed, &list, &chain]);
}

#[test]
fn a_line_that_nests_too_deep_is_refused_in_every_mode() {
    let brackets = [
        ("echo $(", ")"),
        ("$(", ")"),
        ("echo \"$(echo ')' ", ")\""),
        ("( ", " )"),
        ("{ ", "; }"),
        ("cat <(", ")"),
        ("x=$(", ")"),
        ("if true; then ", "; fi"),
    ];
    let nested = |depth| brackets.map(|(open, close)| format!("{}true{}", open.repeat(depth), close.repeat(depth)));
    let quoted = |inner: String, _| format!("bash -c {}", shlex::try_quote(&inner).unwrap());
    let mut lines = [nested(65), nested(30_000)].concat();
    lines.extend([
        format!("echo `{}`", nested(65)[0]),
        format!("echo {}x{}", "${x:-".repeat(30_000), "}".repeat(30_000)),
        format!("{}true", "eval ".repeat(30_000)),
        (0..9).fold("true".into(), quoted),
        // Within both limits, but each `eval` parses all that is in it again.
        format!("{}{}{}", "eval $(".repeat(7), "x".repeat(1 << 19), ")".repeat(7)),
    ]);
    for (line, mode) in lines.iter().zip(MODES.into_iter().cycle()) {
        let verdict = Desk::new(mode).line(line);
        assert_eq!(verdict.decision, Deny, "{:.40}", line);
        assert!(verdict.reason.contains("64 deep"), "{}", verdict.reason);
    }
}

#[test]
fn brackets_that_never_close_are_not_taken_for_a_harmless_line() {
    for open in ["$(", "( ", "`$(", "${x:-"] {
        assert_ne!(Desk::new(Mode::Auto).line(&open.repeat(30_000)).decision, Allow, "{open}");
    }
}

#[test]
fn only_full_mode_and_a_container_run_unconfined_without_asking() {
    for (sandbox, decisions, confined) in [
        (Sandbox::Ready, [Allow, Ask, Allow, Allow], [true, true, true, false]),
        (Sandbox::External, [Deny, Ask, Allow, Allow], [false; 4]),
        (Sandbox::Missing, [Deny, Ask, Ask, Allow], [false; 4]),
    ] {
        let desks = MODES.map(|mode| Desk { sandbox, ..Desk::new(mode) });
        let verdicts = desks.each_ref().map(|desk| desk.line("make"));
        assert_eq!(verdicts.each_ref().map(|it| it.decision), decisions, "{sandbox:?}");
        assert_eq!(verdicts.map(|it| it.confined), confined, "{sandbox:?}");
        assert_eq!(desks.map(|desk| desk.unconfined("make").decision), [Deny, Ask, Ask, Allow]);
    }
}
