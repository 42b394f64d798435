//! Checks an AWS Signature Version 4, as Bedrock does.

use anyhow::{Context, Result, ensure};
use ring::{digest, hmac};

use super::Request;

/// The only secret access key that the server knows.
pub const AWS_SECRET: &str = "the-scripted-secret-access-key";

pub(super) fn check(request: &Request) -> Result<()> {
    let field = |name: &str| {
        let mut fields = request.header("authorization").split([' ', ',']);
        fields.find_map(|field| field.strip_prefix(name)).with_context(|| format!("{name} is missing"))
    };
    let (_, scope) = field("Credential=")?.split_once('/').context("the scope is missing")?;
    ensure!(scope.ends_with("/bedrock/aws4_request"), "the scope names another service");
    let names = field("SignedHeaders=")?;
    let headers: String = names.split(';').map(|it| format!("{it}:{}\n", request.header(it))).collect();
    // The path is percent-encoded a second time.
    let (path, query) = (request.uri.path().replace('%', "%25"), request.uri.query().unwrap_or_default());
    let canonical = format!("POST\n{path}\n{query}\n{headers}\n{names}\n{}", sha256(&request.body));
    let time = request.header("x-amz-date");
    let signed = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", sha256(canonical.as_bytes()));
    let signature = scope.split('/').chain([&*signed]).fold(format!("AWS4{AWS_SECRET}").into_bytes(), |key, text| {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes()).as_ref().to_vec()
    });
    ensure!(field("Signature=")? == hex(&signature), "the request was not signed with this secret");
    Ok(())
}

fn sha256(bytes: &[u8]) -> String {
    hex(digest::digest(&digest::SHA256, bytes).as_ref())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
