//! The walk against git's own listing.

use std::{fs, path::Path};

use crate::project::sh;

fn folder(script: &str) -> (tempfile::TempDir, std::path::PathBuf) {
    let scratch = tempfile::tempdir().unwrap();
    let root = tiller_io::canonicalize(scratch.path()).unwrap();
    sh(&root, script);
    (scratch, root)
}

fn walked(project: &Path, start: &str) -> Vec<String> {
    let start = tiller_io::canonicalize(project.join(start)).unwrap();
    let files = tiller_git::list_files(project, &start, usize::MAX, |_| true);
    let files = files.into_iter().filter(|entry| !entry.kind.is_dir());
    let mut names: Vec<_> = files.map(|file| file.path.strip_prefix(project).unwrap().display().to_string()).collect();
    names.sort();
    names
}

fn listed_by_git(project: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        sh(project, "git ls-files -zco --exclude-standard").split_terminator('\0').map(String::from).collect();
    names.sort();
    names
}

#[test]
fn any_rules_leave_the_files_that_git_lists() {
    const FOLDERS: &[&str] = &["", "a/", "a/b/", "b/", "b/a/", "b/a/c/"];
    const NAMES: &[&str] = &["x.log", "y.rs", "Z1", "{x,y}", "x", "#z"];
    const PATTERNS: &[&str] = &[
        "*",
        "!*/",
        "*.log",
        "!x.log",
        "!*.rs",
        "a",
        "a/",
        "/b",
        "!b",
        "b/**",
        "**/a/x",
        "a/*",
        "!a/b",
        "b/**/y.rs",
        "{x,y}",
        "[xy].*",
        "z1",
        "Z[[:digit:]]",
        "\\#z",
        "#z",
        "x  ",
        "x/",
        "?",
        "[x",
        "",
    ];
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (_scratch, root) = folder("echo '*' > .gitignore; git init -q p; echo '*' > p/.ignore");
        let project = root.join("p");
        let files: Vec<_> = FOLDERS.iter().flat_map(|at| NAMES.iter().map(move |name| format!("{at}{name}"))).collect();
        fs::create_dir_all(project.join("a/b")).unwrap();
        fs::create_dir_all(project.join("b/a/c")).unwrap();
        files.iter().for_each(|file| fs::write(project.join(file), "").unwrap());
        for rules in [".gitignore", "a/.gitignore", "b/a/.gitignore", ".git/info/exclude", "../global"] {
            let lines: Vec<_> = (0..random.usize(..4)).map(|_| random.choice(PATTERNS).copied().unwrap()).collect();
            let (mark, ending) = if random.bool() { ("", "\n") } else { ("\u{feff}", "\r\n") };
            fs::write(project.join(rules), format!("{mark}{}{ending}", lines.join(ending))).unwrap();
        }
        let tracked = random.choose_multiple(&files, 3).iter().map(|file| format!(" './{file}'")).collect::<String>();
        let settings = format!("git config core.excludesFile ../global; git config core.ignoreCase {}", random.bool());
        sh(&project, &format!("git add -f {tracked}; {settings}"));
        assert_eq!(walked(&project, "."), listed_by_git(&project), "seed {seed}");
    }
}

#[test]
fn each_repository_within_has_its_own_rules() {
    let (_scratch, root) = folder(
        "git init -q; printf '*.txt\\nmodule\\nhidden\\n' > .gitignore
         for name in nested module hidden; do
             git init -q $name; touch $name/kept.txt $name/lost; echo lost > $name/.git/info/exclude
         done
         git update-index --add --cacheinfo 160000,1111111111111111111111111111111111111111,module",
    );
    assert_eq!(walked(&root, "."), [".gitignore", "module/kept.txt", "nested/kept.txt"]);
}

#[test]
fn a_worktree_has_its_own_index_and_the_shared_excludes() {
    for format in ["sha1", "sha256"] {
        let (_scratch, root) = folder(&format!(
            "git init -q --object-format={format} main; cd main; echo '*.log' > .git/info/exclude
             git -c user.name=A -c user.email=a@b commit -qm start --allow-empty; git worktree add -q ../other
             cd ../other; touch a.log b.log c; git add -f a.log"
        ));
        assert_eq!(walked(&root.join("other"), "."), ["a.log", "c"], "{format}");
    }
}

#[test]
fn a_folder_that_is_asked_for_is_walked_though_it_is_ignored() {
    let (_scratch, root) = folder(
        "git init -q; printf 'deps\\ndist\\n' > .gitignore; mkdir -p deps/x/dist src/dist
         echo '*' > deps/.gitignore; touch deps/x/dist/a src/dist/b src/c",
    );
    assert_eq!(walked(&root, "deps"), ["deps/.gitignore", "deps/x/dist/a"]);
    assert_eq!(walked(&root, "src"), ["src/c"]);
    assert_eq!(walked(&root.join("src"), "."), ["c"]);
}

#[test]
fn a_project_outside_git_goes_by_its_own_rules_alone() {
    for around in ["true", "git init -q"] {
        let script = "echo '*' > .gitignore; mkdir -p p/src; cd p; echo '*.o' > .gitignore; touch src/a.c src/a.o";
        let (_scratch, root) = folder(&format!("{around}; {script}"));
        assert_eq!(walked(&root.join("p"), "."), [".gitignore", "src/a.c"], "{around}");
        assert_eq!(walked(&root.join("p"), "src"), ["src/a.c"], "{around}");
    }
}

#[test]
fn a_fingerprint_sees_a_tracked_file_that_a_pattern_matches() {
    let (_scratch, root) = folder("git init -q; echo '*' > .gitignore; touch a; git add -f a");
    let before = tiller_git::fingerprint(&root);
    sh(&root, "touch untracked");
    assert_eq!(tiller_git::fingerprint(&root), before);
    sh(&root, "echo more > a");
    assert_ne!(tiller_git::fingerprint(&root), before);
}
