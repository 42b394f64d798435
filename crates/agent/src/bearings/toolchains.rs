//! Which toolchains a project uses, as its manifests, lock files and pins tell.

use std::path::{Path, PathBuf};

use serde_json::Value;
use tiller_sandbox::{Policy, folder::open_file};
use toml_edit::DocumentMut;

use super::{Entry, entries, quoted};

const MAX_MANIFEST_BYTES: u64 = 256 << 10;
const MAX_VERSION_BYTES: usize = 30;
const MAX_BYTES: usize = 600;
/// How many of the top folders are looked into for projects of their own.
const MAX_FOLDERS: usize = 24;
/// Folders whose manifests are not the project's.
const FOREIGN: &[&str] = &["docs", "node_modules", "target", "third_party", "vendor", "venv"];

const NODE_LOCKS: &[(&str, &str)] = &[
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("package-lock.json", "npm"),
];
const PYTHON_LOCKS: &[(&str, &str)] =
    &[("uv.lock", "uv"), ("poetry.lock", "poetry"), ("pdm.lock", "pdm"), ("Pipfile.lock", "pipenv")];
const PYTHON_MANIFESTS: &[&str] = &["pyproject.toml", "setup.py", "requirements.txt", "Pipfile"];
const ENVIRONMENT_PYTHON: &str = if cfg!(windows) { "Scripts/python" } else { "bin/python" };
const SYSTEM_PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
/// The scripts and targets that check work.
const CHECKS: &[&str] = &["test", "check", "lint", "typecheck", "build"];
/// Toolchains that one file's name tells all about. Of those with the same name, the first counts. `*` starts an ending.
const BY_NAME: &[(&str, &str, &str)] = &[
    ("gradlew", "Gradle", "`./gradlew test`"),
    ("build.gradle", "Gradle", "`gradle test`"),
    ("build.gradle.kts", "Gradle", "`gradle test`"),
    ("mvnw", "Maven", "`./mvnw test`"),
    ("pom.xml", "Maven", "`mvn test`"),
    ("*.sln", ".NET", "`dotnet test`"),
    ("*.slnx", ".NET", "`dotnet test`"),
    ("*.csproj", ".NET", "`dotnet test`"),
    ("Package.swift", "Swift", "`swift test`"),
    ("mix.exs", "Elixir", "`mix test`"),
    ("build.zig", "Zig", "build.zig"),
    ("deno.json", "Deno", "`deno test`"),
    ("pubspec.yaml", "Dart", "pubspec.yaml"),
    ("composer.json", "PHP", "composer"),
    ("CMakeLists.txt", "CMake", "CMakeLists.txt"),
    ("meson.build", "Meson", "meson.build"),
    ("configure.ac", "Autotools", "configure.ac"),
    ("MODULE.bazel", "Bazel", "`bazel test //...`"),
];

/// A line for each toolchain of the workspace, and then for those of its top folders that are of another kind.
pub(super) fn describe(policy: &Policy, top: &[Entry]) -> Vec<String> {
    let own = Project { policy, folder: policy.workspace().into(), entries: top }.toolchains();
    let mut lines: Vec<_> = own.iter().map(|(name, facts)| format!("{name}: {facts}")).collect();
    let is_own = |entry: &&Entry| entry.is_folder && !entry.name.starts_with('.') && !FOREIGN.contains(&&*entry.name);
    for Entry { name: inner, .. } in top.iter().filter(is_own).take(MAX_FOLDERS) {
        let folder = policy.workspace().join(inner);
        let entries = entries(policy, &folder).unwrap_or_default();
        let found = Project { policy, folder, entries: &entries }.toolchains();
        let others = found.into_iter().filter(|(name, _)| own.iter().all(|(known, _)| known != name));
        lines.extend(others.map(|(name, facts)| format!("{name} in {}/: {facts}", quoted(inner))));
    }
    let all = lines.len();
    let mut bytes = 0;
    lines.retain(|line| {
        bytes += line.len() + 1;
        bytes <= MAX_BYTES
    });
    if lines.len() < all {
        lines.push(format!("Toolchains that are not listed: {}", all - lines.len()));
    }
    lines
}

struct Project<'a> {
    policy: &'a Policy,
    folder: PathBuf,
    entries: &'a [Entry],
}

/// What is known of one toolchain. `None` if the project does not use it.
type Facts = Option<Vec<Option<String>>>;

impl Project<'_> {
    fn toolchains(&self) -> Vec<(&'static str, String)> {
        let studied = [
            ("Node", self.node()),
            ("Python", self.python()),
            ("Rust", self.rust()),
            ("Go", self.go()),
            ("Ruby", self.ruby()),
            ("Make", self.targets("Makefile", "make")),
            ("Just", self.targets("justfile", "just")),
            ("Pinned versions", self.pins()),
        ];
        let join = |facts: Vec<Option<String>>| facts.into_iter().flatten().collect::<Vec<_>>().join("; ");
        let mut found: Vec<_> = studied.into_iter().filter_map(|(name, facts)| Some((name, join(facts?)))).collect();
        for (file, name, facts) in BY_NAME {
            if self.has(file) && found.iter().all(|(known, _)| known != name) {
                found.push((name, (*facts).into()));
            }
        }
        found.retain(|(_, facts)| !facts.is_empty());
        found
    }

    fn node(&self) -> Facts {
        let manifest: Value = serde_json::from_str(&self.read("package.json")?).unwrap_or_default();
        let declared = manifest["packageManager"].as_str().and_then(|pin| pin.split('+').next()?.split_once('@'));
        let declared = declared.filter(|(name, _)| NODE_LOCKS.iter().any(|(_, known)| known == name));
        let manager = declared.map(|(name, _)| name).or_else(|| self.manager(NODE_LOCKS)).unwrap_or("npm");
        let pin = declared.and_then(|(_, pin)| version(pin)).map(|pin| format!(" {pin}")).unwrap_or_default();
        let node = self.pinned(&[".nvmrc", ".node-version"]).or_else(|| version(manifest["engines"]["node"].as_str()?));
        // What `npm init` writes is no test.
        let is_real =
            |name: &&str| manifest["scripts"][*name].as_str().is_some_and(|it| !it.contains("no test specified"));
        let has_dependencies = ["dependencies", "devDependencies"].iter().any(|key| manifest[*key].is_object());
        let is_installed = ["node_modules", ".pnp.cjs"].iter().any(|name| self.nearest(name).is_some());
        Some(vec![
            Some(format!("{manager}{pin}")),
            node.map(|node| format!("node {node}")),
            commands(&format!("{manager} run"), CHECKS.iter().copied().filter(is_real)),
            (has_dependencies && !is_installed).then(|| "no node_modules yet".into()),
        ])
    }

    fn python(&self) -> Facts {
        let manifest = PYTHON_MANIFESTS.iter().find(|name| self.has(name))?;
        let project = self.toml("pyproject.toml");
        let tool = |name: &str| project.get("tool").and_then(|tools| tools.get(name)).is_some();
        let required = || version(project.get("project")?.get("requires-python")?.as_str()?);
        let environment = [".venv", "venv", "env"].iter().find_map(|name| self.nearest(&format!("{name}/pyvenv.cfg")));
        let environment = environment.as_deref().and_then(Path::parent);
        let manager = self.manager(PYTHON_LOCKS);
        // An environment's own interpreter works though it is not on the PATH, and its manager is not installed.
        let python = match (environment, manager) {
            (Some(folder), _) => self.spelled(&folder.join(ENVIRONMENT_PYTHON)),
            (None, Some(manager)) => format!("{manager} run python"),
            (None, None) => SYSTEM_PYTHON.into(),
        };
        let tests = if tool("pytest") || self.has("pytest.ini") || self.has("conftest.py") {
            Some("-m pytest")
        } else if self.has("manage.py") {
            Some("manage.py test")
        } else {
            (tool("tox") || self.has("tox.ini")).then_some("-m tox")
        };
        let environment = environment.map(|folder| format!("virtual environment {}", self.spelled(folder)));
        Some(vec![
            Some(manager.unwrap_or(manifest).into()),
            self.pinned(&[".python-version"]).or_else(required).map(|python| format!("python {python}")),
            environment.or_else(|| Some("no virtual environment".into())),
            tests.map(|tests| format!("`{python} {tests}`")),
        ])
    }

    fn rust(&self) -> Facts {
        self.has("Cargo.toml").then_some(())?;
        let all = if self.toml("Cargo.toml").contains_key("workspace") { " --workspace" } else { "" };
        let pin = ["rust-toolchain.toml", "rust-toolchain"].iter().find_map(|name| {
            let text = self.read_at(&self.nearest(name)?)?;
            let Ok(table) = text.parse::<DocumentMut>() else { return version(&text) };
            version(table.get("toolchain")?.get("channel")?.as_str()?)
        });
        Some(vec![pin.map(|pin| format!("toolchain {pin}")), Some(format!("`cargo test{all}`"))])
    }

    fn go(&self) -> Facts {
        let pin = self.read("go.mod")?.lines().find_map(|line| version(line.strip_prefix("go ")?));
        Some(vec![pin.map(|pin| format!("go {pin}")), Some("`go test ./...`".into())])
    }

    fn ruby(&self) -> Facts {
        self.has("Gemfile").then_some(())?;
        Some(vec![
            Some("bundler".into()),
            self.pinned(&[".ruby-version"]).map(|pin| format!("ruby {pin}")),
            self.has(".rspec").then(|| "`bundle exec rspec`".into()),
        ])
    }

    fn targets(&self, file: &str, program: &str) -> Facts {
        let name = &self.entries.iter().find(|entry| entry.name.eq_ignore_ascii_case(file))?.name;
        let text = self.read(name)?;
        let is_defined = |target: &&str| {
            let mut rests = text.lines().filter_map(|line| line.strip_prefix(*target)?.trim_start().strip_prefix(':'));
            rests.any(|rest| !rest.starts_with('='))
        };
        Some(vec![commands(program, CHECKS.iter().copied().filter(is_defined))])
    }

    /// What asdf and mise are told to install.
    fn pins(&self) -> Facts {
        const MAX_PINS: usize = 6;

        let listed = self.read(".tool-versions").unwrap_or_default();
        let listed = listed.lines().filter_map(|line| line.split('#').next()?.trim().split_once([' ', '\t']));
        let mise = self.toml(if self.has("mise.toml") { "mise.toml" } else { ".mise.toml" });
        let tools =
            mise.get("tools").and_then(|tools| tools.as_table_like()).into_iter().flat_map(|tools| tools.iter());
        let all = listed.chain(tools.filter_map(|(name, pin)| Some((name, pin.as_str()?))));
        Some(all.take(MAX_PINS).map(|(name, pin)| Some(format!("{} {}", quoted(name), version(pin)?))).collect())
    }

    fn has(&self, name: &str) -> bool {
        let ending = name.strip_prefix('*');
        self.entries.iter().any(|entry| ending.map_or(entry.name == name, |ending| entry.name.ends_with(ending)))
    }

    /// This folder and those above it in the checkout, where a monorepo keeps its lock files and pins.
    fn levels(&self) -> impl Iterator<Item = &Path> {
        self.folder.ancestors().take_while(|folder| folder.starts_with(self.policy.checkout()))
    }

    fn nearest(&self, name: &str) -> Option<PathBuf> {
        self.levels().map(|folder| folder.join(name)).find(|path| path.exists())
    }

    fn manager(&self, locks: &[(&str, &'static str)]) -> Option<&'static str> {
        let lock_in = |folder: &Path| locks.iter().find(|(lock, _)| folder.join(lock).exists());
        self.levels().find_map(lock_in).map(|(_, manager)| *manager)
    }

    fn pinned(&self, files: &[&str]) -> Option<String> {
        files.iter().find_map(|name| version(&self.read_at(&self.nearest(name)?)?))
    }

    /// A path as the model would give it, also to bash.
    fn spelled(&self, path: &Path) -> String {
        let path = path.strip_prefix(self.policy.workspace()).unwrap_or(path);
        quoted(&tiller_io::with_slashes(path))
    }

    /// Empty if the file is missing or broken.
    fn toml(&self, name: &str) -> DocumentMut {
        self.read(name).and_then(|text| text.parse().ok()).unwrap_or_default()
    }

    /// Empty if the file is there and cannot be read.
    fn read(&self, name: &str) -> Option<String> {
        self.has(name).then(|| self.read_at(&self.folder.join(name)).unwrap_or_default())
    }

    fn read_at(&self, path: &Path) -> Option<String> {
        let file = open_file(path).ok().filter(|_| !self.policy.is_secret(path))?;
        tiller_io::read_text_limited(file, MAX_MANIFEST_BYTES).ok()
    }
}

fn commands<'a>(program: &str, names: impl Iterator<Item = &'a str>) -> Option<String> {
    let commands: Vec<_> = names.map(|name| format!("`{program} {name}`")).collect();
    (!commands.is_empty()).then(|| commands.join(", "))
}

/// The first line of `text`, if that is a version or a range of them, and so no sentence.
fn version(text: &str) -> Option<String> {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'))?;
    let is_part = |letter: char| letter.is_ascii_alphanumeric() || " .,-+*/^~<>=|!".contains(letter);
    let words = line.split(' ').filter(|word| word.starts_with(char::is_alphabetic)).count();
    let has_tag =
        line.split('<').skip(1).any(|rest| rest.starts_with(|next: char| next == '/' || next.is_alphabetic()));
    (line.len() <= MAX_VERSION_BYTES && line.chars().all(is_part) && words <= 1 && !has_tag).then(|| line.into())
}
