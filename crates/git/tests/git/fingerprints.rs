use std::{fs, time::Duration};

use tiller_git::{Fingerprint, fingerprint};

#[test]
fn a_change_that_keeps_size_and_time_is_seen_and_a_name_without_change_times_still_holds() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a");
    fs::write(&path, "one").unwrap();
    let modified = path.metadata().unwrap().modified().ok();
    let stored = blake3::hash(format!("{path:?} 3 {modified:?}\n").as_bytes()).to_hex()[..16].to_owned();
    let before = fingerprint(folder.path());
    assert!(Fingerprint::of(folder.path()).is(&before) && Fingerprint::of(folder.path()).is(&stored));

    // The kernel's clock for files ticks coarsely.
    std::thread::sleep(Duration::from_millis(20));
    fs::write(&path, "two").unwrap();
    fs::File::options().write(true).open(&path).unwrap().set_modified(modified.unwrap()).unwrap();
    assert!(!Fingerprint::of(folder.path()).is(&before));
    fs::write(&path, "three").unwrap();
    assert!(!Fingerprint::of(folder.path()).is(&stored));
}
