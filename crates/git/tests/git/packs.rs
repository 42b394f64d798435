use tiller_git::{Content, Pack, PackedFile};

use crate::project::Project;

const START: &str = "seq 20 > a; seq 30 > old; echo gone > gone; echo .env > .gitignore";

#[test]
#[cfg_attr(windows, ignore = "needs `ln -s`")]
fn uncommitted_changes_travel_without_secrets() {
    let (here, there) = (Project::committed(START), Project::committed(START));
    here.sh("echo 21 >> a; mv old new; rm gone; mkdir bin; printf '\\0' > bin/run; chmod +x bin/run; ln -s a link
        echo key > .env; echo sk-secret > notes");
    there.sh("(echo 0; seq 20) > a");

    let packed = here.checkpoints.pack(&here.root, |_, bytes| bytes.starts_with(b"sk-")).unwrap();
    assert_eq!(packed.left_out, ["notes"]);
    let packed: Pack = serde_json::from_str(&serde_json::to_string(&packed).unwrap()).unwrap();
    there.checkpoints.unpack(&there.root, &packed).unwrap();
    assert_eq!(there.sh("ls -A; sed -n '1p;$p' link; test -x bin/run"), ".git\n.gitignore\na\nbin\nlink\nnew\n0\n21\n");
}

#[test]
fn a_pack_that_does_not_apply_changes_nothing() {
    let (here, there) = (Project::committed(START), Project::committed(START));
    here.sh("echo here >> a; touch n");
    there.sh("echo there >> a");
    let before = there.state();

    let error =
        there.checkpoints.unpack(&there.root, &here.checkpoints.pack(&here.root, |_, _| false).unwrap()).unwrap_err();
    assert!(error.message.contains("do not apply to a,"), "{error}");
    assert_eq!(there.state(), before);
}

#[test]
#[cfg_attr(windows, ignore = "needs `ln -s`")]
fn a_pack_writes_only_inside_the_workspace() {
    let project = Project::committed("mkdir ../elsewhere; ln -s ../elsewhere out");
    let outside = project.scratch.path().join("elsewhere/x").display().to_string();
    let file = |path: &str, mode| PackedFile {
        path: path.into(),
        before: None,
        after: Some(Content { base64: "Li4=".into(), mode }),
    };
    let before = project.state();

    let paths = ["../elsewhere/x", &outside, ".git/hooks/x", "sub/.GIT/config", "out/x", "up/elsewhere/x", "fine", ""];
    let bad = paths.map(|path| file(path, 0o644)).into_iter().chain([file("setuid", 0o4755)]);
    for bad in bad {
        let path = bad.path.clone();
        let pack = Pack { files: vec![file("fine", 0o644), file("up", 0o120_000), bad], ..Pack::default() };
        assert!(project.checkpoints.unpack(&project.root, &pack).is_err(), "{path}");
        assert_eq!((project.state(), project.sh("ls ../elsewhere")), (before.clone(), String::new()));
    }
}
