//! A shim's connection to the broker, through the sandbox's proxy.

use std::{
    env,
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpStream,
    os::fd::AsFd,
    thread,
};

use super::{folder, install::PROXY};
use crate::git::wire::{CHUNK, Frame, HOST, Reply, Request, Service};

pub(super) struct Connection {
    input: BufReader<TcpStream>,
    pub output: TcpStream,
}

impl Connection {
    pub fn open(service: Service) -> io::Result<Self> {
        let mut output = TcpStream::connect(proxy_address()?)?;
        output.set_nodelay(true)?;
        output.write_all(format!("CONNECT {HOST}:80 HTTP/1.1\r\n\r\n").as_bytes())?;
        let mut input = BufReader::new(output.try_clone()?);
        for line in input.by_ref().lines() {
            if line?.is_empty() {
                break;
            }
        }
        let request = Request { folder: env::current_dir()?, protocol: env::var("GIT_PROTOCOL").ok(), service };
        output.write_all(&Frame::message(&request)?.encode())?;
        Ok(Self { input, output })
    }

    /// Sends all of `source` as data.
    pub fn send(&mut self, source: impl Read) -> io::Result<()> {
        send_data(source, &mut self.output)
    }

    /// The broker's next message. What its program prints until then is printed here.
    pub fn reply(&mut self) -> io::Result<Reply> {
        self.reply_into(&mut raw_stdout()?)
    }

    pub fn reply_into(&mut self, output: &mut impl Write) -> io::Result<Reply> {
        next_reply(&mut self.input, output)
    }

    /// Stands in for a program that has started, until it exits.
    pub fn relay(mut self) -> io::Result<i32> {
        let mut output = self.output.try_clone()?;
        thread::spawn(move || send_data(io::stdin().lock(), &mut output));
        exit_status(self.reply()?)
    }
}

pub(super) fn proxy_address() -> io::Result<String> {
    fs::read_to_string(folder()?.join(PROXY))
}

/// A refusal is an error.
pub(super) fn next_reply(input: &mut impl Read, output: &mut impl Write) -> io::Result<Reply> {
    loop {
        match Frame::read(input)? {
            Frame::Data(data) => output.write_all(&data)?,
            Frame::Diagnostics(text) => io::stderr().write_all(&text)?,
            message => {
                return match message.parse()? {
                    Reply::Refused(why) => Err(io::Error::other(why)),
                    reply => Ok(reply),
                };
            }
        }
    }
}

pub(super) fn exit_status(reply: Reply) -> io::Result<i32> {
    match reply {
        Reply::Exited(code) => Ok(code),
        _ => Err(io::ErrorKind::InvalidData.into()),
    }
}

/// Git's protocols do not end their messages with a line break, for which the usual handle would wait.
pub(super) fn raw_stdout() -> io::Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

fn send_data(mut source: impl Read, to: &mut TcpStream) -> io::Result<()> {
    let mut chunk = vec![0; CHUNK];
    loop {
        let count = source.read(&mut chunk)?;
        to.write_all(&Frame::Data(chunk[..count].to_vec()).encode())?;
        if count == 0 {
            return Ok(());
        }
    }
}
