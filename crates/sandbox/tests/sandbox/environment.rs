//! The variables that commands start with.

use std::time::Duration;

use tiller_sandbox::Runner;

use crate::support::{CANARY, PATIENCE, World};

#[tokio::test]
#[cfg_attr(windows, ignore = "needs Unix's PATH")]
async fn the_login_profile_adds_to_path_whatever_it_prints() {
    let world = World::new();
    world.host("mkdir ~/bin && printf '#!/bin/sh\\necho found' > ~/bin/only-here && chmod +x ~/bin/only-here");
    world.write(
        world.home.join(".bash_profile"),
        "echo Welcome; printf 'A=b\\0'; export PATH=~/bin:$PATH LINES2=$'a\\nb'",
    );
    let inherited = world.environment().with("SHELL", "/bin/bash").with("PATH", "/usr/bin:/bin:/opt/inherited");
    let environment = inherited.after_login(PATIENCE).await;
    assert!(environment.get("PATH").unwrap().contains("/opt/inherited"));
    assert_eq!((environment.get("A"), environment.get("LINES2"), environment.get("PAGER")), (None, Some("a\nb"), None));
    assert_eq!(world.ok(&Runner::new(environment, None), "only-here").await, "found\n");
}

#[tokio::test]
async fn a_profile_that_hangs_or_fails_leaves_the_inherited_variables() {
    let world = World::new();
    let inherited = world.environment().with("SHELL", "/bin/bash");
    for profile in ["sleep 999", "exit 1"] {
        world.write(world.home.join(".bash_profile"), profile);
        assert_eq!(inherited.clone().after_login(Duration::from_millis(300)).await, inherited);
    }
}

#[tokio::test]
async fn a_child_sees_no_key() {
    let world = World::new();
    let environment = world.environment().with("PROVIDER", CANARY);
    assert!(!format!("{environment:?}").contains(CANARY));
    let seen = world.ok(&Runner::new(environment.without(["PROVIDER"]), None), "env").await;
    assert!(seen.contains("PATH=") && !seen.contains(CANARY));
}
