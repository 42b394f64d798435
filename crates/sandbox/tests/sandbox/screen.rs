use tiller_sandbox::{Ends, Screen, plain_text};

fn in_chunks(bytes: &[u8], random: &mut fastrand::Rng) -> String {
    let mut screen = Screen::default();
    let scrolled: String = bytes.chunks(random.usize(1..40)).map(|chunk| screen.push(chunk).scrolled).collect();
    scrolled + &screen.visible()
}

#[test]
fn only_what_a_person_would_have_seen_is_left() {
    let cases: &[(&[u8], &str)] = &[
        (b"\x1b[1;31mFAIL\x1b[0m a\tb\r\n", "FAIL a\tb\n"),
        (b"fetching 10%\rfetching 100%\rok\n", "ok\n"),
        (b"100%\r\n", "100%\n"),
        (b"|\x08/\x08-\x08done", "done"),
        (b"a 0%\nb 0%\n\x1b[2A\x1b[2Ka 100%\n\x1b[2Kb 100%\n", "a 100%\nb 100%\n"),
        (b"one\ntwo\n\x1b[1F\x1b[Jthree\n", "one\nthree\n"),
        (b"\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x1b\\\x1b]0;title\x07\n", "link\n"),
        (b"3 errors\n\x1b[H\x1b[2J\x1b[3J0 errors\n", "3 errors\n0 errors\n"),
        (b"3 errors\n\x1b[1;1H\x1b[0J0 errors\n", "3 errors\n0 errors\n"),
        (b"$ top\n\x1b[?1049hold\x1b[2Jnew   \x1b[3;2Hx\x1b[?1049lbye", "$ top\nnew\n\n x\nbye"),
        (b"\x1b]never ends\nFAIL\n", "\nFAIL\n"),
        (b"caf\xe9\na\0b", "caf\u{fffd}\na\u{2400}b"),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for (printed, seen) in cases {
        for _ in 0..20 {
            assert_eq!(in_chunks(printed, &mut random), *seen, "{}", printed.escape_ascii());
        }
    }
}

#[test]
fn plain_text_of_any_shape_passes_unchanged() {
    let pieces = ["word", " ", "\t", "\n", "\n", "é", "🙂", "[1m", &"x".repeat(3000)];
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let text: String = (0..random.usize(..300)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        assert!(in_chunks(text.as_bytes(), &mut random) == text, "seed {seed}");
        assert!(plain_text(&text.replace('\n', "\r\n")) == text, "seed {seed}");
    }
}

#[test]
fn no_sequence_of_controls_breaks_the_screen_or_leaves_an_escape() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut screen = Screen::default();
    for _ in 0..20_000 {
        let number = [0, 1, 2, 7, 49, 50, 300, 65_535][random.usize(..8)];
        let action = char::from(*random.choice(b"ABCDEFGdHJKX@PLMsun").unwrap());
        let others = ["text", "\n", "\r", "\x08", "\x1b7", "\x1b8", "\x1bM", "\x1b[?1049h", "\x1b[?1049l"];
        let piece =
            if random.bool() { format!("\x1b[{number}{action}") } else { random.choice(others).unwrap().into() };
        assert!(!screen.push(piece.as_bytes()).scrolled.contains('\x1b'));
        if random.u8(..) == 0 {
            assert!(!screen.take_unread().contains('\x1b'));
        }
    }
}

#[test]
fn a_reader_gets_each_line_once_unless_it_has_changed() {
    let mut screen = Screen::default();
    screen.push(b"Hello\n>>> ");
    assert_eq!([screen.take_unread(), screen.take_unread()], ["Hello\n>>> ", ""]);
    screen.push(b"1 + 1\r\n2\r\n");
    assert_eq!(screen.take_unread(), ">>> 1 + 1\n2\n");
    let many = "\nline".repeat(100);
    let rendered = screen.push(many.as_bytes());
    assert_eq!(rendered.scrolled[rendered.read_bytes..].to_owned() + &screen.take_unread(), many);
    assert_eq!(screen.push(b"\x1b[6n").answers, "\x1b[50;5R");
}

#[test]
fn endless_text_stops_growing_at_the_limit_and_keeps_its_end() {
    let mut ends = Ends::<1000>::default();
    for number in 0..100_000 {
        ends.push(&format!("línea {number}\n"));
    }
    let text = ends.text();
    assert!(!ends.is_whole() && text.len() < 2050);
    assert!(text.starts_with("línea 0\n") && text.ends_with("línea 99999\n"));
    assert!(text.lines().all(|line| line.starts_with("línea ") || line.ends_with(" bytes left out]")), "{text}");
}
