use tiller_git::diff_text;
use tiller_protocol::LineKind;

#[test]
fn changed_words_are_marked_in_utf16_units() {
    let diff = diff_text("a\n🙂 let x = old;\n", "a\n🙂 let x = newer;\n", 3, 100);
    let lines = &diff.hunks[0].lines;
    assert_eq!((diff.added, diff.removed), (1, 1));
    assert_eq!((lines[1].kind, &lines[1].marks[..]), (LineKind::Removed, &[(11, 14)][..]));
    assert_eq!((lines[2].kind, &lines[2].marks[..]), (LineKind::Added, &[(11, 16)][..]));
}

#[test]
fn a_long_diff_is_cut_and_still_counted_in_full() {
    let text = |tag: &str| (0..20_000).map(|n| format!("{tag}{n}\r\n")).collect::<String>();
    let diff = diff_text(&text("a"), &text("b"), 3, 10);
    assert_eq!((diff.added, diff.removed, diff.omitted), (20_000, 20_000, 39_990));
    assert_eq!(diff.hunks[0].lines[0].text, "a0");
}

#[test]
fn a_huge_line_is_cut_between_characters() {
    let diff = diff_text("", &"é🙂".repeat(100_000), 3, 10);
    let text = &diff.hunks[0].lines[0].text;
    assert!(text.len() < 5000 && text.ends_with('…'));
}

#[test]
fn equal_texts_have_no_hunks() {
    assert_eq!(diff_text("a\n", "a\n", u32::MAX, 10).hunks, []);
}
