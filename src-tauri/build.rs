#[path = "../ui/ensure_built.rs"]
mod page;

fn main() {
    page::ensure_built("../ui".as_ref());
    // The window must run on the main thread, which has 1 MiB on Windows.
    if std::env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|toolchain| toolchain == "msvc") {
        println!("cargo::rustc-link-arg-bins=/STACK:8388608");
    }
    tauri_build::build();
}
