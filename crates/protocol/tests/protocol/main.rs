mod catalog;
mod text;

use std::path::Path;

use tiller_protocol::typescript::Api;

/// Rewrites a stale client before it fails, so running the test is also how to regenerate it.
#[test]
fn the_typescript_client_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../ui/src/api/generated.ts");
    let client = Api::describe().unwrap().client();
    if std::fs::read_to_string(&path).ok().as_ref() != Some(&client) {
        std::fs::write(&path, client).unwrap();
        panic!("{} was stale and has been rewritten: commit it", path.display());
    }
}
