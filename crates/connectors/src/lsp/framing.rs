//! Holds a language server's messages to a size. The client library allocates whatever a header announces, and a failed
//! allocation would end Tiller.

use std::io;

use tiller_protocol::text;
use tokio::io::AsyncRead;
use tokio_util::{
    bytes::BytesMut,
    codec::{Decoder, FramedRead},
    io::StreamReader,
};

const LONGEST_MESSAGE: usize = 64 << 20;
const LONGEST_HEADER_LINE: usize = 8 << 10;

/// The same bytes as `output`, up to a message that is too long.
pub(super) fn limit_messages(output: impl AsyncRead) -> impl AsyncRead {
    StreamReader::new(FramedRead::new(output, SizeCheck::default()))
}

#[derive(Default)]
struct SizeCheck {
    /// The `Content-Length` of the header that is being read.
    announced: usize,
    body_left: usize,
}

impl Decoder for SizeCheck {
    type Item = BytesMut;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<BytesMut>> {
        if buffer.is_empty() {
            return Ok(None);
        }
        if self.body_left > 0 {
            let piece = buffer.split_to(self.body_left.min(buffer.len()));
            self.body_left -= piece.len();
            return Ok(Some(piece));
        }
        let Some(end) = buffer.iter().position(|byte| *byte == b'\n') else {
            if buffer.len() > LONGEST_HEADER_LINE {
                return Err(io::Error::new(io::ErrorKind::InvalidData, text!("not-a-language-server")));
            }
            return Ok(None);
        };
        let line = buffer.split_to(end + 1);
        self.read_header_line(&String::from_utf8_lossy(&line))?;
        Ok(Some(line))
    }
}

impl SizeCheck {
    /// A malformed line is left for the library to refuse.
    fn read_header_line(&mut self, line: &str) -> io::Result<()> {
        if line == "\r\n" {
            self.body_left = std::mem::take(&mut self.announced);
        } else if let Some((name, value)) = line.split_once(':')
            && name.eq_ignore_ascii_case("content-length")
        {
            self.announced = value.trim().parse().unwrap_or(0);
        }
        if self.announced > LONGEST_MESSAGE {
            let why = text!("message-over-mebibytes", limit = LONGEST_MESSAGE >> 20);
            return Err(io::Error::new(io::ErrorKind::InvalidData, why));
        }
        Ok(())
    }
}
