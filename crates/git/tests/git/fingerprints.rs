use std::{fs, time::Duration};

use tiller_git::fingerprint;

#[test]
fn a_change_that_keeps_size_and_time_is_seen() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a");
    fs::write(&path, "one").unwrap();
    let modified = path.metadata().unwrap().modified().unwrap();
    let before = fingerprint(folder.path());
    assert_eq!(fingerprint(folder.path()), before);

    // The kernel's clock for files ticks coarsely.
    std::thread::sleep(Duration::from_millis(20));
    fs::write(&path, "two").unwrap();
    fs::File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
    assert_ne!(fingerprint(folder.path()), before);
}
