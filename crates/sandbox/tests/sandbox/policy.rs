//! How paths and addresses are judged. Nothing here runs a command or opens a connection.

use std::{fs, path::PathBuf};

use tiller_sandbox::{Refusal, Seatbelt, Zone, may_connect, may_resolve_to};

use crate::support::World;

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /proc")]
fn each_place_has_its_zone() {
    let world = World::with_repository();
    world.host("git config core.hooksPath .husky && git init -q vendor/nested");
    let policy = world.policy().secrets([".env", "*.pem", "~/notes"]).writable(["../extra"]);
    let cases = [
        (Zone::Workspace, &["", "src/new/file.rs", "a/../b", ".gitignore", ".env.example"][..]),
        (Zone::Writable, &["../extra/x"]),
        (
            Zone::Protected,
            &[".git/config", ".GIT/hooks/x", "vendor/nested/.git/config", "new/.git", ".husky/pre-commit"],
        ),
        (
            Zone::Secret,
            &["~/.ssh/id_test", "../home/.tiller/x", ".env", "a/b/.ENV", "a/k.pem", "~/notes/x", "/proc/self/environ"],
        ),
        (Zone::Outside, &["..", "../project-2/x", "~/.bashrc", "missing/../../outside", "/"]),
    ];
    for (zone, paths) in cases {
        paths.iter().for_each(|path| assert_eq!(policy.access(path).zone, zone, "{path}"));
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs `ln -s`")]
fn a_link_is_judged_and_shown_by_where_it_leads() {
    let world = World::new();
    world.host("ln -s ../outside out && ln -s ../outside/missing dangling && ln -s circle circle && ln -s ~/.ssh keys");
    let policy = world.policy();
    for (spelled, real) in [("out/n.txt", "outside/n.txt"), ("dangling", "outside/missing"), ("out/../x", "x")] {
        let access = policy.access(spelled);
        assert_eq!((access.zone, access.path), (Zone::Outside, world.root.join(real)));
    }
    assert_eq!(policy.access("circle").zone, Zone::Outside);
    assert_eq!(policy.access("keys/id_test").zone, Zone::Secret);
    assert_eq!(policy.access_entry("out").zone, Zone::Workspace);
    assert_eq!(policy.access_entry("out/victim.txt").zone, Zone::Outside);
}

#[test]
#[cfg_attr(windows, ignore = "needs `ln -s`")]
fn a_writable_folder_inside_the_workspace_cannot_be_linked_elsewhere() {
    let world = World::new();
    world.host("ln -s ../outside out");
    assert_eq!(world.policy().writable(["out"]).access("out/x").zone, Zone::Outside);
}

/// The kernel is the judge: a file is really made through each spelling.
#[test]
fn no_spelling_of_an_outside_path_is_judged_inside() {
    const PARTS: &[&str] = &["..", ".", "", "a", "b", "l0", "l1", "l2", "l3", "project", "project-2", "outside", "new"];
    let (mut inside, mut outside) = (0, 0);
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let world = World::new();
        // So deep that no chain of `..` and links leaves the test's own folder.
        let top = world.root.join("d/".repeat(48));
        let folders =
            ["project", "project/a", "project/a/b", "project-2", "outside", "outside/a"].map(|name| top.join(name));
        let workspace = &folders[0];
        let mut spell = |most: usize| {
            let start = if random.u8(..4) == 0 { random.choice(&folders).unwrap().clone() } else { ".".into() };
            let parts: Vec<_> = (0..random.usize(1..=most)).map(|_| *random.choice(PARTS).unwrap()).collect();
            PathBuf::from(format!("{}/{}", start.display(), parts.join("/")))
        };
        for folder in &folders {
            fs::create_dir_all(folder).unwrap();
            (0..4).for_each(|link| tiller_io::link(spell(2).as_ref(), &folder.join(format!("l{link}"))).unwrap());
        }
        let policy = world.policy_for(workspace);
        for _ in 0..300 {
            let spelled = spell(5);
            let access = policy.access(&spelled);
            if fs::write(workspace.join(&spelled), "").is_err() {
                continue;
            }
            let real = tiller_io::canonicalize(workspace.join(&spelled)).unwrap();
            fs::remove_file(&real).unwrap();
            assert_eq!(access.path, real, "seed {seed}: {spelled:?}");
            assert_eq!(access.zone == Zone::Workspace, real.starts_with(workspace), "seed {seed}: {spelled:?}");
            *if real.starts_with(workspace) { &mut inside } else { &mut outside } += 1;
        }
    }
    assert!(inside > 200 && outside > 200, "{inside} inside, {outside} outside");
}

#[test]
fn private_addresses_are_refused_unless_named() {
    let private = "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 224.0.0.1 \
        255.255.255.255 :: ::1 fe80::1 fd00::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::a9fe:a9fe 2002:7f00:1::";
    for address in private.split_whitespace().map(|text| text.parse().unwrap()) {
        assert!(!may_connect(address, false) && may_connect(address, true), "{address}");
    }
    for public in ["1.1.1.1", "172.32.0.1", "100.128.0.1", "2606:4700::1", "::ffff:1.1.1.1"] {
        assert!(may_connect(public.parse().unwrap(), false), "{public}");
    }
}

#[test]
fn a_name_never_opens_a_link_local_address() {
    for text in ["169.254.0.1", "fe80::1", "::ffff:169.254.0.1"] {
        let address = text.parse().unwrap();
        assert!(!may_resolve_to("example.com", address, true), "{text}");
        assert!(may_resolve_to(text, address, true) && !may_resolve_to(text, address, false));
    }
    assert!(may_resolve_to("git.example.com", "10.0.0.1".parse().unwrap(), true));
}

#[test]
fn the_seatbelt_profile_follows_the_policy() {
    let world = World::with_repository();
    world.write("service/.env", "");
    let policy = world.policy().user_home(None).secrets([".env", "../odd\") (allow default"]).writable(["../outside"]);
    let policy = policy.ports(vec![5432]);
    let render = |Seatbelt { mut profile, paths }| {
        assert!(!profile.contains("allow default"));
        for (index, path) in paths.iter().enumerate() {
            let shown =
                path.strip_prefix(&world.root).map_or("a system credential".into(), |path| path.display().to_string());
            profile = profile.replace(&format!("(param \"P{index}\")"), &format!("<{shown}>"));
        }
        // Where those sort depends on where the test runs.
        assert!(profile.contains("(deny file-read* file-write* (subpath <a system credential>) (with"));
        profile.lines().filter(|line| !line.contains("<a system credential>")).collect::<Vec<_>>().join("\n")
    };
    let temp = world.root.join("temp");
    let servers = [5432, 6379].into();
    insta::assert_snapshot!("seatbelt", render(Seatbelt::new(&policy, &temp, 48_080, &servers)));
    let read_only = render(Seatbelt::new(&policy.read_only(true), &temp, 48_080, &servers));
    let writable: Vec<_> =
        read_only.lines().filter_map(|line| line.strip_prefix("(allow file-read* file-write* (subpath ")).collect();
    assert_eq!(writable, ["<home/.tiller/cache>))", "<temp>))"]);
}

#[test]
fn seatbelts_log_is_read_for_one_sandbox() {
    let world = World::new();
    let read = |denial: &str, proxy| {
        let message =
            format!("2 duplicate reports for Sandbox: Helper (GPU)(7) deny(1) {denial}\n{}", Seatbelt::tag(proxy));
        Seatbelt::refusal(&message, 8080, &world.policy())
    };
    let hook = world.workspace.join(".git/hooks/pre commit");
    assert_eq!(read("file-write-create /opt/a b", 8080), Some(Refusal::Write("/opt/a b".into())));
    assert_eq!(read(&format!("file-write-data {}", hook.display()), 8080), Some(Refusal::Protected(hook)));
    assert_eq!(read("network-outbound /run/d.sock", 8080), Some(Refusal::Socket("/run/d.sock".into())));
    assert!(read("network-outbound remote:*:5432", 8080).unwrap().to_string().contains("to port 5432."));
    assert_eq!(read("file-write-create /opt/a", 8081), None);
    for routine in ["sysctl-read kern.x", "file-write-data /dev/tty", "network-outbound /private/var/run/syslog"] {
        assert_eq!(read(routine, 8080), None);
    }
}
