#[path = "../ui/ensure_built.rs"]
mod page;

fn main() {
    page::ensure_built("../ui".as_ref());
    tauri_build::build();
}
