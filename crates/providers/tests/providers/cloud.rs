//! AWS and Google credentials. Every server here is the test's own.

use std::{collections::HashMap, process::Command, sync::Arc};

use axum::{
    Json, Router,
    http::HeaderMap,
    routing::{get, post},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use parking_lot::Mutex;
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, RsaKeyPair, UnparsedPublicKey};
use rustls::pki_types::{PrivatePkcs8KeyDer, pem::PemObject};
use serde_json::{Value, json};
use tiller_tests::model::{AWS_SECRET, Model, Script};

use crate::rig::{Rig, assert_says, choice, serve};

type Forms = Arc<Mutex<Vec<HashMap<String, String>>>>;

/// It hands out `token-1`, `token-2` and so on, and keeps the forms that it was sent.
async fn token_server() -> (String, Forms) {
    let forms = Forms::default();
    let kept = forms.clone();
    let grant = async move |form: String| {
        kept.lock().push(url::form_urlencoded::parse(form.as_bytes()).into_owned().collect());
        Json(json!({"access_token": format!("token-{}", kept.lock().len()), "expires_in": 3600}))
    };
    (serve(Router::new().route("/", post(grant))).await, forms)
}

fn vertex(model: &Model) -> String {
    let url = model.base_url();
    format!(
        "roles.default = ['google-vertex/m']\nproviders.google-vertex.base_url = '{url}/projects/{{project}}/locations/{{region}}/publishers/google'"
    )
}

fn bedrock(model: &Model, more: &str) -> String {
    format!(
        "roles.default = ['bedrock/arn:aws:bedrock:x/a.b-v1:0']\n[providers.bedrock]\nbase_url = '{}'\n{more}",
        model.base_url()
    )
}

#[tokio::test]
async fn an_aws_profile_gives_keys_and_region() {
    let model = Script::new().say("Done").serve().await;
    let mut rig = Rig::with(&bedrock(&model, ""), &[("AWS_PROFILE", "Work")]);
    rig.write(
        ".aws/config",
        "\u{feff}[default]\r\nregion = us-west-2\r\n\r\n# Mine\r\n[profile Work]\r\nregion=eu-west-1\r\n",
    );
    rig.write(
        ".aws/credentials",
        &format!(
            "[Work]\naws_access_key_id = AKID\nAWS_SECRET_ACCESS_KEY = {AWS_SECRET}\naws_session_token = a/b+c==\n"
        ),
    );
    rig.ask().await.unwrap();
    let request = model.request(0);
    assert!(request.header("authorization").contains("/eu-west-1/bedrock/"));
    assert_eq!((request.header("x-amz-security-token"), &*request.model), ("a/b+c==", "arn:aws:bedrock:x/a.b-v1:0"));
}

#[cfg(unix)]
#[tokio::test]
async fn a_named_profiles_credential_process_comes_before_the_environment() {
    let model = Script::new().say("Done").serve().await;
    let mut rig = Rig::new(&bedrock(&model, "profile = 'tool'"));
    assert_says(&rig.ask().await.unwrap_err(), &["the AWS profile `tool` has no credentials"]);
    let keys = json!({"Version": 1, "AccessKeyId": "FROMTOOL", "SecretAccessKey": AWS_SECRET, "Expiration": "2100-01-01T00:00:00+00:00"});
    rig.write(".aws/config", &format!("[profile tool]\ncredential_process = echo '{keys}'"));
    rig.ask().await.unwrap();
    assert!(model.request(0).header("authorization").contains("Credential=FROMTOOL/"));
}

#[tokio::test]
async fn a_wrong_aws_secret_is_refused() {
    let model = Script::new().say("Done").serve().await;
    let mut rig = Rig::with(&bedrock(&model, ""), &[("AWS_ACCESS_KEY_ID", "A"), ("AWS_SECRET_ACCESS_KEY", "wrong")]);
    assert_says(&rig.ask().await.unwrap_err(), &["not signed with this secret"]);
}

#[tokio::test]
async fn a_service_account_signs_for_a_token_that_is_kept_until_it_is_refused() {
    let pem = Command::new("openssl").args(["genpkey", "-algorithm", "RSA"]).output().unwrap().stdout;
    let (token_url, forms) = token_server().await;
    let model = Script::new().say("One").say("Two").fail(401, "Expired").say("Three").serve().await;
    let mut rig = Rig::with(&vertex(&model), &[("GOOGLE_APPLICATION_CREDENTIALS", "~/key.json")]);
    let file = json!({
        "type": "service_account",
        "project_id": "harbor",
        "client_email": "robot@harbor.example",
        "private_key": String::from_utf8_lossy(&pem),
        "token_uri": token_url,
    });
    rig.write("key.json", &file.to_string());
    for _ in 0..3 {
        rig.ask().await.unwrap();
    }
    let tokens: Vec<_> = model.requests().iter().map(|it| it.header("authorization").to_owned()).collect();
    assert_eq!(tokens, ["Bearer token-1", "Bearer token-1", "Bearer token-1", "Bearer token-2"]);
    assert!(model.request(0).uri.path().starts_with("/v1/projects/harbor/locations/global/"));

    let assertion = forms.lock()[0]["assertion"].clone();
    let (message, signature) = assertion.rsplit_once('.').unwrap();
    let decode = |part: &str| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap();
    let key = RsaKeyPair::from_pkcs8(PrivatePkcs8KeyDer::from_pem_slice(&pem).unwrap().secret_pkcs8_der()).unwrap();
    UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, key.public())
        .verify(message.as_bytes(), &decode(signature))
        .unwrap();
    let claims: Value = serde_json::from_slice(&decode(message.split_once('.').unwrap().1)).unwrap();
    assert_eq!((&claims["iss"], &claims["aud"]), (&file["client_email"], &file["token_uri"]));
}

#[tokio::test]
async fn gclouds_default_credentials_are_found() {
    let (token_url, forms) = token_server().await;
    let model = Script::new().say("Done").serve().await;
    let mut rig = Rig::with(&vertex(&model), &[("GOOGLE_CLOUD_PROJECT", "harbor")]);
    assert_says(&rig.ask().await.unwrap_err(), &["gcloud auth application-default login"]);
    let path = ".config/gcloud/application_default_credentials.json";
    rig.write(path, "{");
    assert_says(&rig.ask().await.unwrap_err(), &["application_default_credentials.json is not JSON"]);
    let file = json!({"type": "authorized_user", "client_id": "i", "client_secret": "s", "refresh_token": "r", "token_uri": token_url});
    rig.write(path, &file.to_string());
    rig.ask().await.unwrap();
    assert_eq!(forms.lock()[0]["refresh_token"], "r");
}

#[tokio::test]
async fn a_metadata_server_is_asked_where_the_environment_names_one() {
    let token = async |headers: HeaderMap| Json(json!({"access_token": headers["metadata-flavor"].to_str().unwrap()}));
    let url =
        serve(Router::new().route("/computeMetadata/v1/instance/service-accounts/default/token", get(token))).await;
    let model = Script::new().say("Done").serve().await;
    let variables = [("GCE_METADATA_HOST", url.trim_start_matches("http://")), ("GOOGLE_CLOUD_PROJECT", "harbor")];
    Rig::with(&vertex(&model), &variables).ask_of(&choice("google-vertex/m")).await.unwrap();
    assert_eq!(model.request(0).header("authorization"), "Bearer Google");
}
