#![allow(clippy::unwrap_used)]

use std::convert::Infallible;

use futures_util::{StreamExt, stream};
use tiller_http::sse::{Error, Event, LARGEST_EVENT, events};

async fn read<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> Vec<Result<Event, Error<Infallible>>> {
    events(stream::iter(chunks).map(Ok)).collect().await
}

fn event(name: &str, data: &str) -> Result<Event, Error<Infallible>> {
    Ok(Event { name: name.into(), data: data.into() })
}

#[tokio::test]
async fn line_ends_and_chunks_change_nothing() {
    let text = "\u{feff}data: 数据\n\n: a comment\n\nevent: ping\nid: 1\nunknown\ndata:a\ndata\ndata:  b\n\n\
                event: empty\n\ndata: last\n\ndata: unfinished\n";
    let expected = [event("message", "数据"), event("ping", "a\n\n b"), event("message", "last")];
    let mut random = fastrand::Rng::with_seed(17);
    for line_end in ["\n", "\r\n", "\r"] {
        let text = text.replace('\n', line_end);
        for _ in 0..200 {
            let mut cuts: Vec<_> = (0..random.usize(..60)).map(|_| random.usize(..=text.len())).collect();
            cuts.extend([0, text.len()]);
            cuts.sort_unstable();
            assert_eq!(read(cuts.windows(2).map(|cut| &text.as_bytes()[cut[0]..cut[1]])).await, expected, "{cuts:?}");
        }
    }
}

#[tokio::test]
async fn an_event_over_the_limit_is_refused_whether_it_has_one_line_or_many() {
    let piece = "x".repeat(1 << 20);
    for piece in [piece.clone(), format!("data: {piece}\n")] {
        let pieces = std::iter::repeat_n(piece.as_bytes(), (LARGEST_EVENT >> 20) + 1);
        let read = read([&b"data: first\n\ndata: "[..]].into_iter().chain(pieces)).await;
        assert_eq!(read[..2], [event("message", "first"), Err(Error::TooLarge)]);
    }
}
