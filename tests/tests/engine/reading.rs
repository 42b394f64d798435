//! `read` on what is not plain UTF-8 text of a usual size.

use serde_json::{Value, json};
use tiller_tests::App;

use crate::calls;

fn read(path: &str) -> (&'static str, Value) {
    ("read", json!({"path": path}))
}

fn read_part(path: &str, offset: usize, limit: usize) -> (&'static str, Value) {
    ("read", json!({"path": path, "offset": offset, "limit": limit}))
}

#[tokio::test]
async fn text_in_another_encoding_is_named_decoded_and_left_alone_by_edits() {
    let encoded = |encoding: &'static encoding_rs::Encoding, text: &str| encoding.encode(text).0.into_owned();
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let [chinese, japanese, french] =
        ["# 计算订单的总金额，并返回结果", "// これは設定ファイルを読み込みます", "déjà vu à côté de l'hôtel"];
    let cases: [(&str, Vec<u8>, &str); 5] = [
        (chinese, encoded(encoding_rs::GBK, chinese), "probably GBK"),
        (japanese, encoded(encoding_rs::SHIFT_JIS, japanese), "probably Shift_JIS"),
        (french, encoded(encoding_rs::WINDOWS_1252, french), "Latin-1"),
        (chinese, utf16(chinese), "UTF-16LE"),
        (chinese, [chinese.as_bytes(), b"\xff"].concat(), "UTF-8 with stray bytes"),
    ];
    for (text, bytes, name) in cases {
        let edit = ("edit", json!({"path": "a", "old": text, "new": "x"}));
        let app = App::new(calls([read("a"), ("grep", json!({"pattern": text})), edit])).await.file("a", &bytes);
        assert_eq!(app.task("auto").await.outcomes(), ["ok", "ok", "error"], "{name}");
        for (told, line) in [(app.told("c0"), format!("1\t{text}")), (app.told("c1"), format!("a:1:{text}"))] {
            assert!(told.contains(name) && told.contains(&line), "{told}");
        }
        assert_eq!(std::fs::read(app.path("a")).unwrap(), bytes);
    }
}

#[tokio::test]
async fn an_empty_file_a_folder_a_binary_file_and_an_offset_past_the_end_are_named() {
    let steps = [read("empty"), read_part("d/two", 3, 1), read("d"), read_part("d", 1, 1), read("d/sub"), read("bin")];
    let app = App::new(calls(steps)).await.file("empty", "").file("d/two", "1\n2\n").file("bin", "a\0b");
    app.sh("mkdir d/sub");
    app.task("plan").await;
    assert_eq!(app.told("c0"), "[The file is empty.]");
    assert_eq!(app.told("c1"), "[The file has only 2 lines.]");
    assert_eq!(app.told("c2"), "[This is a folder, with 2 entries.]\nsub/\ntwo");
    assert!(app.told("c3").ends_with("sub/\n[There is more. Read on with offset 2.]"));
    assert_eq!(app.told("c4"), "[This is an empty folder.]");
    assert!(app.told("c5").contains("this is binary"));
}

#[tokio::test]
async fn the_end_of_a_file_that_is_too_large_to_hold_is_read_searched_and_masked() {
    let token = format!("ghp_{}", "aB3dE6gH9".repeat(4));
    let grep = |pattern: &str| ("grep", json!({"pattern": pattern}));
    let app = App::new(calls([read_part("log", 20_001, 5), grep("^failed"), grep(&token[..9])])).await;
    app.write("log", format!("{}\n", "x".repeat(999)).repeat(20_000) + &format!("failed with {token}\n"));
    app.task("plan").await;
    assert!(app.told("c0").starts_with("20001\tfailed with [redacted:"), "{}", app.told("c0"));
    assert!(app.told("c1").starts_with("log:20001:failed with [redacted:"));
    assert_eq!(app.told("c2"), "No matches.");
}

/// A PDF with a page for each of `contents`. They can use the font `/F`, the picture `/Scan`, and the form `/Loop`,
/// which draws itself.
fn pdf(contents: &[&str], trailer: &str) -> String {
    let stream = |keys: &str, data: &str| format!("<< {keys} /Length {} >>\nstream\n{data}\nendstream", data.len());
    let pages: String = (0..contents.len()).map(|page| format!("{} 0 R ", 7 + 2 * page)).collect();
    let resources = "/Resources << /Font << /F 3 0 R >> /XObject << /Scan 4 0 R /Loop 5 0 R >> >>";
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".into(),
        format!("<< /Type /Pages /Kids [{pages}] /Count {} /MediaBox [0 0 600 800] {resources} >>", contents.len()),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>".into(),
        stream("/Subtype /Image /Width 1 /Height 1 /BitsPerComponent 8 /ColorSpace /DeviceGray", "x"),
        stream("/Subtype /Form /BBox [0 0 9 9]", "/Loop Do"),
        format!("<< /Filter /Standard /V 1 /R 2 /P -4 /O ({0}) /U ({0}) >>", "k".repeat(32)),
    ];
    for content in contents {
        objects.push(format!("<< /Type /Page /Parent 2 0 R /Contents {} 0 R >>", objects.len() + 2));
        objects.push(stream("", content));
    }
    let mut file = String::from("%PDF-1.4\n");
    let size = objects.len() + 1;
    let mut table = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<< /Size {size} /Root 1 0 R {trailer} >>\nstartxref\n{}\n%%EOF\n", file.len())
}

#[tokio::test]
async fn a_pdf_gives_its_text_by_page_and_says_where_it_has_none() {
    let first = "BT /F 12 Tf 50 700 Td [(Hi) 20 (gh) -300 (tide)] TJ 0 -14 Td (at) Tj 30 0 Td (noon) Tj ET";
    let paper = pdf(&[first, "/Scan Do", "/Loop Do", "BT /F 9 Tf (Caf\\351) Tj ET"], "");
    let steps = [read("a.pdf"), read_part("a.pdf", 2, 1), read_part("a.pdf", 5, 1)];
    let app = App::new(calls(steps)).await.file("a.pdf", paper);
    app.task("plan").await;
    let heading = "[A PDF of 4 pages. Here `offset` and `limit` count pages.]\n";
    let scanned = "[Page 2 has no text, only pictures. It may be scanned, and need OCR.]\n";
    let rest = "[Page 3 has text that cannot be extracted.]\n[Page 4]\nCafé\n";
    assert_eq!(app.told("c0"), format!("{heading}[Page 1]\nHigh tide\nat noon\n{scanned}{rest}"));
    assert_eq!(app.told("c1"), format!("{heading}{scanned}[There is more. Read on with offset 3.]"));
    assert!(app.told("c2").contains("only 4 pages"));
}

#[tokio::test]
async fn a_pdf_that_is_encrypted_or_damaged_fails_only_its_call() {
    let locked = pdf(&["BT /F 9 Tf (Text) Tj ET"], "/Encrypt 6 0 R /ID [(a) (a)]");
    let app = App::new(calls([read("locked.pdf"), read("cut.pdf")])).await;
    let app = app.file("cut.pdf", &locked[..40]).file("locked.pdf", &locked);
    assert_eq!(app.task("plan").await.outcomes(), ["error", "error"]);
    assert!(app.told("c0").contains("encrypted"), "{}", app.told("c0"));
    assert!(app.told("c1").contains("damaged"), "{}", app.told("c1"));
}
