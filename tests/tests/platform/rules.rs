//! Each system's rules for paths and command lines, on every system.

use std::{ffi::OsString, path::Path};

use tiller_io::{is_git_folder_name, macos, outside_app_image, windows};
use tiller_sandbox::Seatbelt;

#[test]
fn a_share_or_a_device_is_known_by_its_text() {
    let shares = [r"\\host\share\x", "//host/share", r"\/host\x", r"\\localhost\C$\Users", r"\\?\UNC\host\x"];
    let devices =
        [r"\\.\PhysicalDrive0", r"\??\C:\x", r"\\?\GLOBALROOT\x", r"C:\p\NUL", r"C:\p\con.txt", "COM1", "lpt9 .log"];
    for path in shares.into_iter().chain(devices) {
        assert!(windows::is_share_or_device(path), "{path}");
    }
    for path in [r"C:\Users\me", r"\\?\C:\Users", r"\Users", "src/console.rs", "com10", "common", r"C:\p\null.txt", ""]
    {
        assert!(!windows::is_share_or_device(path), "{path}");
    }
}

#[test]
fn a_resolved_path_is_spelled_as_a_person_would_however_long_it_is() {
    let deep = r"\folder".repeat(60);
    assert_eq!(windows::without_verbatim_prefix(&format!(r"\\?\C:{deep}")), format!("C:{deep}"));
    assert_eq!(windows::without_verbatim_prefix(r"\\?\UNC\host\share\x"), r"\\host\share\x");
    assert_eq!(windows::without_verbatim_prefix(r"\\?\Volume{1}\x"), r"\\?\Volume{1}\x");
}

#[test]
fn git_bash_names_drives_and_the_temporary_folder() {
    let convert = |path| windows::from_git_bash(path, r"C:\Temp\");
    assert_eq!(convert("/c/Users/me").unwrap(), r"C:\Users\me");
    assert_eq!(convert("/D").unwrap(), r"D:\");
    assert_eq!(convert("/tmp/a/b").unwrap(), r"C:\Temp\a\b");
    assert_eq!(["/code/a", "c/a", "/tmpx", "//c/a"].map(convert), [None, None, None, None]);
}

#[test]
fn every_name_that_becomes_git_is_known() {
    for name in [".git", ".GIT", ".git.", ".git ", ".git::$INDEX_ALLOCATION", "GIT~1", ".g\u{200c}it"] {
        assert!(is_git_folder_name(name), "{name}");
    }
    assert!(![".github", "git", ".gitignore"].into_iter().any(is_git_folder_name));
    assert_eq!(windows::effective_name(".env.:stream"), ".env");
}

#[test]
fn a_drive_and_its_system_folders_are_known() {
    for path in ["C:", r"C:\", "d:/*", r"C:\Windows", "c:/users/", r"\\?\C:\Program Files"] {
        assert!(windows::is_system_folder(path), "{path}");
    }
    assert!(![r"C:\code", r"C:\Users\me\code", "Windows", ""].into_iter().any(windows::is_system_folder));
}

#[test]
fn a_windows_command_line_keeps_its_backslashes() {
    let line = r#""C:\Program Files\Zed\zed.exe" C:\Users\O'Neil\a '{file} x' """#;
    assert_eq!(
        windows::split_command(line).unwrap(),
        [r"C:\Program Files\Zed\zed.exe", r"C:\Users\O'Neil\a", "{file} x", ""]
    );
    assert_eq!(windows::split_command(r#"code "open"#), None);
}

#[test]
fn the_data_volume_of_a_mac_is_its_root() {
    let usual = macos::without_data_volume("/System/Volumes/Data/Users/me/.ssh".as_ref());
    assert_eq!(usual.unwrap(), Path::new("/Users/me/.ssh"));
    assert_eq!(macos::without_data_volume("/System/Volumes/Database".as_ref()), None);
}

#[test]
fn a_macs_servers_are_read_from_netstat() {
    let printed = "Active Internet connections (including servers)\n\
        Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)\n\
        tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN     \n\
        tcp46      0      0  *.3000                 *.*                    LISTEN\n\
        tcp6       0      0  ::1.6379               *.*                    LISTEN\n\
        tcp4       0      0  10.0.0.2.50000         192.0.2.1.443          ESTABLISHED\n";
    assert_eq!(Vec::from_iter(Seatbelt::listening_ports(printed)), [3000, 5432, 6379]);
}

#[test]
fn no_other_program_gets_an_app_images_folders() {
    let variables = |pairs: &[(&str, &str)]| -> Vec<(OsString, OsString)> {
        pairs.iter().map(|(name, value)| (name.into(), value.into())).collect()
    };
    let inside = variables(&[
        ("APPIMAGE", "/opt/Tiller.AppImage"),
        ("APPDIR", "/tmp/.mount_T"),
        ("PYTHONHOME", "/tmp/.mount_T/usr/"),
        ("LD_LIBRARY_PATH", "/tmp/.mount_T/usr/lib:"),
        ("PATH", "/tmp/.mount_T/usr/bin:/usr/bin"),
        ("EMPTY", ""),
    ]);
    assert_eq!(outside_app_image(inside.clone()), variables(&[("PATH", "/usr/bin"), ("EMPTY", "")]));
    assert_eq!(outside_app_image(inside[1..].to_vec()), inside[1..]);
}
