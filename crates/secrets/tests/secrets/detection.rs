use std::{path::Path, sync::Arc};

use serde_json::json;
use tiller_secrets::{Masker, Secrets, is_secret_file};

use crate::{masker, outline, random};

/// In `expected`, `#` stands for the secret. Masking once more changes nothing.
#[track_caller]
fn check(file: &str, expected: &str, secret: &str) {
    let masker = masker();
    let masked = masker.mask_file(file.as_ref(), &expected.replace('#', secret)).text;
    assert_eq!(outline(&masked), expected, "{secret}");
    assert_eq!(masker.mask_file(file.as_ref(), &masked).text, masked);
}

#[track_caller]
fn check_unchanged(file: &str, text: &str) {
    assert_eq!(masker().mask_file(file.as_ref(), text).text, text);
}

fn marker(end: &str) -> String {
    format!("-----{end} RSA PRIVATE KEY-----")
}

#[test]
fn a_secret_name_hides_its_value_however_the_line_is_written() {
    let lines = [
        "PAY_SECRET_KEY=#",
        "\u{feff}DB_PASSWORD=#\r\nPORT=3000\r\n",
        "export api_token = \"#\"\n\n",
        "  PGPASSWORD='#'",
        "SMTP_PASS=#\rPORT=3000\r",
        "clientSecret: #",
        r##"{"port":3000,"auth":{"apiKey":"#","user":"ann"}}"##,
        "//registry.example/:_authToken=#",
        "DB=Server=db;Password=#",
    ];
    for line in lines {
        for secret in ["postgres", "1234", "two words", "p@ss(w0rd)$x!", "密码密码", &random(30)] {
            check(".env", line, secret);
        }
    }
    let masked = masker().mask_file(".env".as_ref(), "A_SECRET=one#1 # for staging\n# B_SECRET=two\n").text;
    assert_eq!(outline(&masked), "A_SECRET=# # for staging\n# B_SECRET=#\n");
}

#[test]
fn a_value_of_several_lines_keeps_its_lines_and_an_open_quote_hides_no_other() {
    check(".env", "SIGNING_KEY=\"#\n#\"\nPORT=3000", "some words");
    let masked = masker().mask_file(".env".as_ref(), "A_SECRET=\"one\nPORT=3000\nB_SECRET=\"two\"\n").text;
    assert_eq!(outline(&masked), "A_SECRET=#\nPORT=3000\nB_SECRET=\"#\"\n");
}

#[test]
fn in_a_secret_file_what_looks_random_and_any_password_is_masked() {
    check(
        ".env.production",
        "STRIPE=#\nHOOK=https://chat.example/hooks/T1/#\nDSN=https://#@errors.example/1",
        &random(24),
    );
    check("config/master.key", "#\n", &random(32));
    check(".env", "DATABASE_URL=postgres://app:#@localhost:5432/app", "postgres");
    check(".env", "DATABASE_URL=postgres://app:#@db/app?user=a@b", "un/esc@ped");
    check(".netrc", "machine a.example login ann password #\n", "sesame");
    check(".pgpass", "db:5432:*:ann:#\r\n", "sesame");
}

#[test]
fn ordinary_settings_stay_readable() {
    let settings = [
        "PORT=3000\nDEBUG=true\nNODE_ENV=development\nAPI_URL=https://api.example.com:8443/@team/v1",
        "TOKEN_TTL=3600\nTOKEN_TYPE=bearer\nPASSWORD_MIN_LENGTH=12\nMAX_TOKENS=4096\nCACHE_KEY=user_sessions",
        "AUTH_URL=https://login.example.com/oauth\nREQUIRE_PASSWORD=false\nEMPTY_SECRET=\nBYPASS=proxy",
        "API_KEY=${OTHER_KEY}\nDB_PASSWORD=$PGPASSWORD\nPRIVATE_KEY=./certs/server.pem",
        &format!("CLIENT_ID={}\nGIT_SHA=\"{}\"", random(20), random(40)),
    ];
    settings.iter().for_each(|text| check_unchanged(".env", text));
}

#[test]
fn secret_files_are_told_by_name() {
    let secret = [".env", "a/.ENV", ".env.local", "prod.env", ".envrc", "secrets.prod.yaml", "x.tfvars", "id_rsa"];
    assert!(secret.iter().all(|name| is_secret_file(name.as_ref())));
    let plain = [".env.example", ".env.d.ts", "env.rs", "secrets.rs", "secrets.py", "environment.yml", "id_rsa.pub"];
    assert!(!plain.iter().any(|name| is_secret_file(name.as_ref())));
}

#[test]
fn well_known_tokens_are_masked_in_any_text() {
    let prefixed =
        ["sk-", "sk-ant-api03-", "sk_live_", "ghp_", "github_pat_", "glpat-", "xoxb-", "AIza", "hf_", "npm_"];
    let mut tokens = prefixed.map(|prefix| format!("{prefix}{}", random(40))).to_vec();
    tokens.push(format!("AKIA{}", random(16).to_uppercase()));
    tokens.push(format!("eyJ{}.eyJ{}.{}", random(17), random(30), random(43)));
    for token in &tokens {
        check("main.py", "client = Client(\"#\")\n-#\n{\"log\":\"sent\\n#\"} ?q%3D# It was #.", token);
    }
}

#[test]
fn passwords_in_urls_are_masked_in_any_text() {
    check("compose.yml", "url: postgres://app:#@db:5432/app", "hunter42");
    check("out.log", "redis://:#@10.0.0.7 and jdbc:mysql://db/app?user=app&password=#&ssl=true", &random(12));
    check("notes.md", "(https://ann:#@git.acme.io/repo.git)", "sunshine");
}

#[test]
fn a_private_key_is_masked_line_by_line_also_if_only_one_end_is_there() {
    let (begin, end, line) = (marker("BEGIN"), marker("END"), random(64));
    check("a.txt", &format!("{begin}\r\n#\r\n#\r\n{end}\r\nsum {}", random(44)), &line);
    check("a.json", &format!(r##"{{"private_key": "{begin}\n#\n#\n{end}\n"}}"##), &line);
    check("a.txt", &format!("1\t{begin}\n2\t#\n"), &line);
    check("a.txt", &format!("#\n{end}\n"), &line);
    let masked = masker().mask(&format!("{begin}\n{line}\nAbC=\n{end}")).into_owned();
    assert_eq!(outline(&masked), format!("{begin}\n#\n#\n{end}"));
}

#[test]
fn a_line_of_an_unseen_env_file_is_masked_as_commands_print_it() {
    for lead in ["", "export ", "+", "-", "     3\t", "../shop/.env:", "../shop/.env:3:", "a/.env-4-"] {
        check("output", &format!("PORT=3000\n{lead}PAY_SECRET_KEY=#\n{lead}DB_PASSWORD=\"#\"\r\n"), "hunter42");
    }
    check("output", r##"["PORT=3000","PAY_SECRET_KEY=#"] "A=1\nSTRIPE_KEY=#\n""##, &random(24));
}

#[test]
fn source_code_is_left_alone() {
    let code = [
        "SECRET_KEY = os.environ[\"SECRET_KEY\"]\npassword = request.form.password\nconst token = await next();",
        "app.config.update(\n    SECRET_KEY=\"dev\",\n    API_TOKEN=settings.token\n)\nDB_PASSWORD=os.getenv(\"X\")",
        "API_TOKEN=$(cat token)\nDB_PASSWORD=\"$1\"\nAPI_KEY=your-api-key-here\nAPI_SECRET=<secret>\nMAX_TOKEN=4096",
        "postgres://user:password@localhost/db http://tobi:ferret@example.com f\"redis://:{password}@{host}\"",
        "https://user:p%40ssword@host.io http://localhost:3000/@scope/name ssh://git@host.io:22/a mailto:a@b.io",
        ".sk-chasing-dots-animation-delay-long {} npm_config_registry_of_the_workspace_root task-list-for-the-release",
        &format!("if pem.startswith(\"{}\"): pass\nintegrity = \"sha512-{}\"", marker("END"), random(20)),
        &format!("commit {}\nchecksum = \"{}\"", random(40), random(64)),
    ];
    code.iter().for_each(|text| check_unchanged("main.py", text));
}

#[test]
fn a_learned_secret_is_masked_anywhere_but_a_plain_word_only_beside_its_name() {
    let (masker, secret) = (masker(), random(20));
    masker.learn_file(".env".as_ref(), &format!("pay_secret = {secret}\ndb_password = postgres\n"));
    let utf16: String = secret.chars().flat_map(|letter| [letter, '\0']).collect();
    let text = format!("x{secret}x {utf16}\nimport postgres\n.env:db_password = postgres\ndb_password = postgresql");
    assert_eq!(
        outline(&masker.mask(&text)),
        "x#x #\0\nimport postgres\n.env:db_password = #\ndb_password = postgresql"
    );
}

#[test]
fn a_known_secret_is_masked_beside_another_and_in_utf16() {
    let (masker, secret) = (masker(), format!("abc-{}", random(8)));
    let json = format!(r#"{{"token":"{secret}","password":"abc","secret":"grün"}}"#);
    masker.learn_file("secrets.json".as_ref(), &json);
    assert_eq!(outline(&masker.mask(&json)), r##"{"token":"#","password":"#","secret":"#"}"##);
    assert_eq!(outline(&masker.mask(&format!(r#"","password":"{secret}"#))), r##"","password":"#"##);
    let utf16: Vec<_> = json.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let printed = outline(&masker.mask(&String::from_utf8_lossy(&utf16))).replace('\0', "");
    assert_eq!(printed, r##"{"token":"#","password":"#","secret":"#"}"##);
}

#[test]
fn revealing_a_file_uncovers_its_secrets_but_no_others_and_no_key() {
    let (secrets, [own, other, key]) = (Arc::new(Secrets::default()), [20, 21, 22].map(random));
    secrets.learn(&key);
    let mut masker = Masker::new(secrets);
    let (path, text) = (Path::new(".env"), format!("A_SECRET={own}\nOPENAI_API_KEY={key}\n"));
    masker.learn_file(path, &text);
    masker.reveal(path, &text);
    assert_eq!(outline(&masker.mask_file(path, &text).text), format!("A_SECRET={own}\nOPENAI_API_KEY=#\n"));
    assert_eq!(outline(&masker.mask(&format!("{own}\nB_SECRET={other}"))), format!("{own}\nB_SECRET=#"));
}

#[test]
fn json_is_masked_inside_a_calls_arguments_but_not_in_opaque_data() {
    let token = format!("ghp_{}", random(36));
    let arguments = json!({"content": "PORT=3000\nDB_PASSWORD=hunter42\n"}).to_string();
    let mut value = json!({"arguments": arguments, "opaque": token});
    masker().mask_json(&mut value);
    assert_eq!(outline(value["arguments"].as_str().unwrap()), r##"{"content":"PORT=3000\nDB_PASSWORD=#\n"}"##);
    assert_eq!(value["opaque"], token);
}

#[test]
fn a_weak_password_is_masked_beside_its_name_in_any_syntax() {
    let masker = tiller_secrets::Masker::new(Default::default());
    masker.learn_file(".env".as_ref(), "export DB_PASSWORD=\"walrus\"\n");
    let printed = [
        r#"{"DB_PASSWORD": "walrus"}"#,
        r#"{\"DB_PASSWORD\":\"walrus\"}"#,
        "[('DB_PASSWORD', 'walrus')]",
        "[DB_PASSWORD] => walrus",
        "| DB_PASSWORD   | walrus |",
    ];
    for text in printed {
        assert!(!masker.mask(text).contains("walrus"), "{text}");
    }
    let code = "let walrus = env(DB_PASSWORD, walruses);";
    assert_eq!(masker.mask(code), code);
}

#[test]
fn a_secret_stays_masked_in_a_later_process_and_is_not_stored() {
    let home = tempfile::tempdir().unwrap();
    let start = || tiller_secrets::Masker::new(tiller_secrets::Secrets::new(home.path()).into());
    let (first, secret) = (start(), ["-Zq8v", "Lm2Xw9Tk4", "Rb7!"].join("."));
    first.learn_file(".env".as_ref(), &format!("A_SECRET={secret}\n"));

    let copy = format!("k = \"{secret}\"");
    assert!(!start().mask(&copy).contains("Lm2"));
    assert_eq!(start().mask(&copy), first.mask(&copy));
    assert!(!std::fs::read_to_string(home.path().join("mask-fingerprints")).unwrap().contains("Lm2"));
}

#[test]
fn a_weak_secret_stays_masked_beside_its_name_in_a_later_process() {
    let home = tempfile::tempdir().unwrap();
    let start = || tiller_secrets::Masker::new(tiller_secrets::Secrets::new(home.path()).into());
    let (first, file) = (start(), "db:\r\n  token: batterystaple\r\n");
    first.learn_file("secrets.yaml".as_ref(), file);

    assert!(start().mask(file).contains("  token: [redacted:"));
    assert_eq!(start().mask(file), first.mask(file));
    let code = "let batterystaple = { token: batterystaples };";
    assert_eq!(start().mask(code), code);
    assert!(!std::fs::read_to_string(home.path().join("mask-fingerprints")).unwrap().contains("battery"));
}
