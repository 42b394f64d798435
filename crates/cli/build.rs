#[path = "../../ui/ensure_built.rs"]
mod page;

fn main() {
    page::ensure_built("../../ui".as_ref());
    // Signed under the window's identifier, the command is the same program to the keychain, which then does not ask.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "macos") {
        let identity = concat!(env!("CARGO_MANIFEST_DIR"), "/../../packaging/command.plist");
        println!("cargo::rustc-link-arg-bins=-Wl,-sectcreate,__TEXT,__info_plist,{identity}");
    }
}
