//! Apple's tools ask the system for their folders, and ignore `TMPDIR`. Those folders stay closed, since programs
//! outside the sandbox run what they find there. So each tool is sent to the sandbox's own.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use crate::environment::Variables;

const WRAPPERS: &[(&str, &str)] = &[("mktemp", include_str!("mktemp.sh")), ("swift", include_str!("swift.sh"))];
const CACHES: &[&str] = &["xcrun_db", "CLANG_MODULE_CACHE_PATH", "SWIFTPM_MODULECACHE_OVERRIDE"];

/// `temp` is new, so no command has left a link in it.
pub(super) fn install(temp: &Path, variables: &mut Variables) -> io::Result<()> {
    let folder = temp.join(".wrappers");
    fs::create_dir(&folder)?;
    for (name, script) in WRAPPERS {
        File::options()
            .write(true)
            .create_new(true)
            .mode(0o755)
            .open(folder.join(name))?
            .write_all(script.as_bytes())?;
    }
    let path = variables.entry("PATH".into()).or_default();
    *path = format!("{}:{path}", folder.display());
    for name in CACHES {
        variables.insert((*name).into(), temp.join(name.to_lowercase()).display().to_string());
    }
    // Java reaches 127.0.0.1 through an IPv6 socket otherwise, which Seatbelt does not take for `localhost`.
    for name in ["GRADLE_OPTS", "MAVEN_OPTS", "JDK_JAVA_OPTIONS"] {
        *variables.entry(name.into()).or_default() += " -Djava.net.preferIPv4Stack=true";
    }
    Ok(())
}
