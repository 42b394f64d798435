//! Real tools find the person's things, and leave the project usable for the person. Nothing here uses a network.

use std::path::{Path, PathBuf};

use crate::support::{CANARY, World};

/// A package that `cargo xtask test` has installed.
fn installed(path: &str) -> PathBuf {
    let path = Path::new(&std::env::var("CARGO_MANIFEST_DIR").expect("a run through Cargo")).join("../..").join(path);
    path.canonicalize().unwrap_or_else(|_| panic!("{} is missing. Run `cargo xtask test` once.", path.display()))
}

/// The lines that start each pnpm that this Node can run.
fn pnpm_versions() -> Vec<String> {
    let node: u32 = World::new().host("node -p 'parseInt(process.versions.node)'").trim().parse().unwrap();
    let programs = [("pnpm-9/bin/pnpm.cjs", 18), ("pnpm-10/bin/pnpm.cjs", 18), ("pnpm-11/bin/pnpm.mjs", 22)];
    let runnable = programs.into_iter().filter(|(_, least_node)| node >= *least_node);
    let line = |program| format!("node '{}'", installed(&format!("tests/toolchains/node_modules/{program}")).display());
    runnable.map(|(program, _)| line(program)).collect()
}

/// Packs the packages `a`, `b` and `c` into `../outside`.
fn with_packages(world: World) -> World {
    world.host(
        r#"cd ../outside && mkdir package && for name in a b c; do
             echo "{\"name\": \"$name\", \"version\": \"1.0.0\"}" > package/package.json
             echo "module.exports = '$name'" > package/index.js && tar czf $name.tgz package; done"#,
    );
    world.write(world.home.join(".npmrc"), "update-notifier=false\n");
    world
}

fn add(pnpm: &str, world: &World, folder: &str, package: &str) -> String {
    format!("cd {folder} && {pnpm} add --offline '{}/outside/{package}.tgz'", world.root.display())
}

#[tokio::test]
async fn the_person_and_the_agent_take_turns_with_pnpm() {
    for pnpm in pnpm_versions() {
        let world = with_packages(World::new());
        let runner = world.confined();
        ["package.json", "web/package.json"].iter().for_each(|name| world.write(name, "{}"));
        world.ok(&runner, &add(&pnpm, &world, "web", "a")).await;
        world.host(&add(&pnpm, &world, "web", "b"));
        world.host(&add(&pnpm, &world, ".", "a"));
        world.ok(&runner, &add(&pnpm, &world, ".", "b")).await;
        world.host(&add(&pnpm, &world, ".", "c"));
        for folder in [".", "web"] {
            assert_eq!(world.host(&format!("cd {folder} && node -p \"require('a') + require('b')\"")), "ab\n");
        }
        assert_eq!(world.host("find . -name .pnpm-store"), "", "{pnpm}");
        assert!(!world.ok(&runner, "npm config get fund").await.contains("npm warn"));
    }
}

#[tokio::test]
async fn a_store_that_the_person_or_the_project_names_is_kept() {
    for pnpm in pnpm_versions() {
        let world = World::new();
        world.write("package.json", "{}");
        let store = format!("{pnpm} store path");
        world.host(r#"mkdir -p ~/.config/pnpm && cd ~/.config/pnpm && echo "store-dir=$HOME/.own" > rc"#);
        world.host(r#"echo "storeDir: $HOME/.own" > ~/.config/pnpm/config.yaml"#);
        assert!(world.ok(&world.confined(), &store).await.contains("/.own/"), "{pnpm}");

        world.host("rm -r ~/.config/pnpm && echo store-dir=kept > .npmrc");
        world.write("pnpm-workspace.yaml", "packages: ['.']\nstoreDir: kept\n");
        assert!(world.ok(&world.confined(), &store).await.contains("/project/kept/"), "{pnpm}");
    }
}

#[tokio::test]
async fn pnpm_keeps_its_stores_path_without_overlays() {
    for pnpm in pnpm_versions() {
        let world = with_packages(World::new().without_overlays());
        world.write("package.json", "{}");
        world.host(&add(&pnpm, &world, ".", "a"));
        let listing = "find ~/.local/share/pnpm/store | sort";
        let before = world.host(listing);
        world.ok(&world.confined(), &add(&pnpm, &world, ".", "b")).await;
        assert_eq!(world.host(listing), before);
        world.host(&add(&pnpm, &world, ".", "c"));
    }
}

#[tokio::test]
async fn playwright_finds_the_browser_that_the_person_installed() {
    let playwright = installed("ui/node_modules/playwright-core");
    let path = format!("$(node -p \"require('{}').chromium.executablePath()\")", playwright.display());
    for world in [World::new(), World::new().without_overlays()] {
        world.host(&format!("install -D /bin/true {path}"));
        world.ok(&world.confined(), &path).await;
    }
}

#[tokio::test]
async fn maven_fetches_a_parent_into_a_repository_that_is_not_there_yet() {
    let world = World::new();
    let parent = "<groupId>test</groupId><artifactId>parent</artifactId><version>1</version>";
    let pom = |inside: String| format!("<project><modelVersion>4.0.0</modelVersion>{inside}</project>");
    world.write("../outside/test/parent/1/parent-1.pom", &pom(format!("{parent}<packaging>pom</packaging>")));
    let source = format!("<id>central</id><url>file://{}/outside</url>", world.root.display());
    let child = format!("<parent>{parent}</parent><artifactId>child</artifactId>");
    world.write("pom.xml", &pom(format!("{child}<repositories><repository>{source}</repository></repositories>")));
    // Java takes the home folder from the system's list of users.
    world.ok(&world.confined(), "MAVEN_OPTS=-Duser.home=$HOME mvn -q validate && test -d ~/.m2/repository/test").await;
    assert!(!world.home.join(".m2").exists());
}

#[tokio::test]
async fn cargo_builds_offline_with_what_the_person_or_another_worktree_fetched() {
    let world = World::with_repository();
    world.host(
        "cd ../outside && for name in first second; do
           cargo new -q --lib $name && git -C $name add . && git -C $name commit -qm start; done",
    );
    let add = |name| format!("cargo add -q --git 'file://{}/outside/{name}' && cargo fetch -q", world.root.display());
    world.host(&format!("cargo init -q --lib && {} && rm -rf ../outside/first", add("first")));
    let main = world.confined();
    world.ok(&main, &format!("cargo check --offline && {} && git add . && git commit -qm both", add("second"))).await;

    world.host("rm -rf ../outside/second && git worktree add -q ~/.tiller/worktrees/topic");
    let topic = world.confined_by(world.policy_for(&world.home.join(".tiller/worktrees/topic")));
    world.ok(&topic, "cargo test --offline --lib").await;
    assert!(!world.host("ls ~/.cargo/git/db").contains("second"));
}

#[tokio::test]
async fn nyc_writes_its_wrapper_into_the_home_folder() {
    let world = World::new();
    world.write("package.json", "{}");
    world.write("covered.js", "console.log('ran')");
    let nyc = installed("tests/toolchains/node_modules/nyc/bin/nyc.js");
    let said = world.ok(&world.confined(), &format!("node '{}' node covered.js", nyc.display())).await;
    assert!(said.contains("ran") && said.contains("100"), "{said}");
}

#[tokio::test]
async fn corepack_and_npm_install_programs_beside_a_node_of_the_persons() {
    let world = with_packages(World::new());
    // A prefix as version managers make it. npm and corepack go by where they are found.
    world.host(
        r#"mkdir -p ../node/bin && cp "$(node -p process.execPath)" ../node/bin
           ln -s "$(realpath "$(which corepack)")" ../node/bin/corepack"#,
    );
    let before = world.host("find ../node");
    let path = format!("{}/node/bin:{}", world.root.display(), world.environment().get("PATH").unwrap());
    let runner = tiller_sandbox::Runner::new(world.environment().with("PATH", path), Some(world.policy()));
    world.ok(&runner, "corepack enable && npm install --global --offline ../outside/a.tgz").await;
    world.ok(&runner, "test -e ../node/bin/pnpm -a -e ../node/lib/node_modules/a/index.js").await;
    assert_eq!(world.host("find ../node"), before);
}

#[tokio::test]
async fn settings_are_shown_without_their_logins() {
    let world = World::new();
    let maven = format!(
        "<settings>\r\n<!-- see <servers> below -->\r\n<servers><server><password>{CANARY}</password></server></servers>\r\n\
         <mirrors><mirror><url>https://me:{CANARY}@maven.example.test/</url></mirror></mirrors></settings>"
    );
    let files = [
        (".m2/settings.xml", maven),
        (".bundle/config", format!("---\nBUNDLE_GEMS__EXAMPLE__TEST: \"me:{CANARY}\"\nBUNDLE_JOBS: \"4\"\n")),
        (".config/uv/uv.toml", format!("[[index]]\nurl = \"https://me:{CANARY}@uv.example.test/\"\n")),
        (".config/pypoetry/auth.toml", format!("[pypi-token]\npypi = \"{CANARY}\"\n")),
    ];
    files.iter().for_each(|(name, text)| world.write(world.home.join(name), text));
    let seen = world.ok(&world.confined(), &format!("cd; cat -v {}", files.map(|(name, _)| name).join(" "))).await;
    assert!(!seen.contains(CANARY), "{seen}");
    for kept in ["below -->^M\n<servers></servers>", "https://maven.example.test/", "BUNDLE_JOBS", "uv.example.test"] {
        assert!(seen.contains(kept), "{seen}");
    }
}

#[tokio::test]
async fn a_mirror_that_shares_its_line_with_a_token_is_kept() {
    let world = World::new();
    let bun = format!(
        "[install]\r\nregistry = {{ url = \"https://bun.example.test/\", token = \"{CANARY}\" }}\r\n# token = \"{CANARY}\"\r\n"
    );
    let files = [
        (".bunfig.toml", bun),
        (".config/go/env", format!("GOPROXY=https://token:{CANARY}@go.example.test/\n")),
        (
            ".condarc",
            format!("channels:\n  - https://tokenizers.example.test/\n  - https://c.example.test/?token={CANARY}\n"),
        ),
    ];
    for (name, text) in &files {
        world.write(world.home.join(name), text);
    }
    let seen = world.ok(&world.confined(), &format!("cd; cat {}", files.map(|(name, _)| name).join(" "))).await;
    assert!(!seen.contains(CANARY), "{seen}");
    for host in ["bun", "go", "tokenizers"] {
        assert!(seen.contains(&format!("https://{host}.example.test/")), "{seen}");
    }
}
