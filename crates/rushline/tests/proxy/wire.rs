//! HTTP/1.1 by hand, so that tests see and choose every byte.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpStream},
};

use crate::support::PATIENCE;

/// A request or a response.
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub line: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    pub trailers: Vec<(String, String)>,
}

impl Message {
    /// A request's target, or a response's status.
    pub fn subject(&self) -> &str {
        self.line.split(' ').nth(1).unwrap_or_default()
    }

    pub fn all(&self, name: &str) -> Vec<&str> {
        self.headers.iter().filter(|header| header.0 == name).map(|header| &*header.1).collect()
    }

    pub fn header(&self, name: &str) -> &str {
        self.all(name).first().copied().unwrap_or_default()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    /// The status and the body, or for a problem, the status and its code.
    pub fn summary(&self) -> String {
        let problem: serde_json::Value = serde_json::from_slice(&self.body).unwrap_or_default();
        format!("{} {}", self.subject(), problem["code"].as_str().unwrap_or(&self.text()))
    }
}

pub struct Wire(pub BufReader<TcpStream>);

impl Wire {
    pub fn new(stream: TcpStream) -> Self {
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }

    pub fn to(address: SocketAddr) -> Self {
        Self::new(TcpStream::connect(address).unwrap())
    }

    /// The other side may have hung up, which the next read shows.
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        drop(self.0.get_mut().write_all(bytes.as_ref()));
        self
    }

    /// `line` is a method and a target. Each of `headers` ends in a line break.
    pub fn request(&mut self, line: &str, headers: &str) -> &mut Self {
        self.write(format!("{line} HTTP/1.1\r\nHost: site.test\r\n{headers}\r\n"))
    }

    pub fn respond(&mut self, headers: &str, body: impl AsRef<[u8]>) {
        let length = body.as_ref().len();
        let head = format!("HTTP/1.1 200 OK\r\n{headers}Content-Length: {length}\r\n\r\n");
        self.write([head.as_bytes(), body.as_ref()].concat());
    }

    pub fn line(&mut self) -> Option<String> {
        let mut line = String::new();
        self.0.read_line(&mut line).ok()?;
        line.strip_suffix("\r\n").map(String::from)
    }

    fn fields(&mut self) -> Option<Vec<(String, String)>> {
        let mut fields = Vec::new();
        while let Some((name, value)) = self.line()?.split_once(':') {
            fields.push((name.to_lowercase(), value.trim().into()));
        }
        Some(fields)
    }

    pub fn head(&mut self) -> Option<Message> {
        Some(Message { line: self.line()?, headers: self.fields()?, ..Message::default() })
    }

    pub fn bytes(&mut self, count: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; count];
        self.0.read_exact(&mut bytes).ok().map(|()| bytes)
    }

    /// Empty for the last.
    pub fn chunk(&mut self) -> Option<Vec<u8>> {
        let size = usize::from_str_radix(&self.line()?, 16).unwrap();
        let chunk = self.bytes(size)?;
        (size == 0 || self.line()?.is_empty()).then_some(chunk)
    }

    /// `None` if the connection ends first.
    pub fn body(&mut self, mut message: Message) -> Option<Message> {
        if message.header("transfer-encoding") == "chunked" {
            while let chunk @ [_, ..] = self.chunk()?.as_slice() {
                message.body.extend(chunk);
            }
            message.trailers = self.fields()?;
        } else {
            message.body = self.bytes(message.header("content-length").parse().unwrap_or(0))?;
        }
        Some(message)
    }

    pub fn try_read(&mut self) -> Option<Message> {
        self.head().and_then(|head| self.body(head))
    }

    #[track_caller]
    pub fn read(&mut self) -> Message {
        self.try_read().expect("a whole message")
    }
}
