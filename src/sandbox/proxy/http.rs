//! What a client says to the proxy: `CONNECT` for a tunnel, or a plain request with a whole URL.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use httparse::{EMPTY_HEADER, Header, Status};
use url::{Position, Url};

use super::route::Unreached;
use super::{Proxy, converse, splice};
use crate::hosts::Destination;

const LONGEST_HEAD: usize = 64 << 10;
const MOST_HEADERS: usize = 200;
/// These speak of one connection, and so are not passed on to the next.
const OWN_HEADERS: &[&str] =
    &["connection", "keep-alive", "proxy-connection", "proxy-authorization", "host"];

pub fn serve(client: &TcpStream, proxy: &Proxy) -> io::Result<()> {
    let mut from_client = BufReader::new(client);
    let head = read_head(&mut from_client)?;
    let mut headers = [EMPTY_HEADER; MOST_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    let is_read = request.parse(&head).is_ok_and(|status| status.is_complete());
    let (method, target) = (request.method.unwrap_or_default(), request.path.unwrap_or_default());
    let url = Url::parse(target).ok().filter(|url| url.scheme() == "http");
    let destination = match method {
        "CONNECT" => Destination::from_authority(target),
        _ => url.as_ref().and_then(Destination::from_url),
    };
    let body = Body::of(request.headers).filter(|_| is_read);
    let Some((destination, body)) = destination.zip(body) else {
        let problem = "this is a proxy: send CONNECT, or a request with a whole http:// URL";
        return turn_away(from_client, "400 Bad Request", problem);
    };
    let explain = |from_client, unreached: Unreached| {
        let status = if unreached.is_refusal() { "403 Forbidden" } else { "502 Bad Gateway" };
        turn_away(from_client, status, &format!("cannot reach {destination}: {unreached}"))
    };

    let Some(url) = url.filter(|_| method != "CONNECT") else {
        return match proxy.reach(&destination, |routes| routes.tunnel(&destination)) {
            Ok(server) => {
                (&*client).write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
                splice(from_client, client, &server)
            }
            Err(unreached) => explain(from_client, unreached),
        };
    };
    let (server, upstream_headers) =
        match proxy.reach(&destination, |routes| routes.plain(&destination)) {
            Ok(reached) => reached,
            Err(unreached) => return explain(from_client, unreached),
        };
    let (host, path) = (
        &url[Position::BeforeHost..Position::AfterPort],
        &url[Position::BeforePath..Position::AfterQuery],
    );
    let origin = upstream_headers.as_ref().map(|_| format!("http://{host}")).unwrap_or_default();
    let start = format!(
        "{method} {origin}{path} HTTP/1.{}\r\nHost: {host}\r\n{}",
        request.version.unwrap_or(1),
        upstream_headers.unwrap_or_default()
    );
    let head = last_head(start.as_bytes(), request.headers);
    // A connection carries one request. A second could name another host, and go unchecked.
    let send = |mut server: &TcpStream| {
        let sent = server.write_all(&head).and_then(|()| body.copy(&mut from_client, &mut server));
        sent.and_then(|()| io::copy(&mut from_client, &mut io::sink()).map(drop))
    };
    converse(client, &server, send, || relay_response(&server, client))
}

/// Reads up to the blank line and no further, since a tunnel's first bytes may follow it.
pub fn read_head(source: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
        let mut byte = [0];
        source.read_exact(&mut byte)?;
        head.extend(byte);
        if head.len() > LONGEST_HEAD {
            return Err(io::ErrorKind::InvalidData.into());
        }
    }
    Ok(head)
}

/// The head of a message after which its connection closes.
fn last_head(start: &[u8], headers: &[Header<'_>]) -> Vec<u8> {
    let is_own = |name: &str| OWN_HEADERS.iter().any(|own| name.eq_ignore_ascii_case(own));
    let mut head = start.to_vec();
    for header in headers.iter().filter(|header| !is_own(header.name)) {
        head.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
    }
    head.extend(b"Connection: close\r\n\r\n");
    head
}

fn relay_response(server: &TcpStream, mut client: &TcpStream) -> io::Result<()> {
    let mut from_server = BufReader::new(server);
    loop {
        let head = read_head(&mut from_server)?;
        let mut headers = [EMPTY_HEADER; MOST_HEADERS];
        let mut response = httparse::Response::new(&mut headers);
        response.parse(&head).map_err(io::Error::other)?;
        if response.code.is_some_and(|code| code < 200) {
            client.write_all(&head)?;
            continue;
        }
        let status_line = head.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        client.write_all(&last_head(status_line, response.headers))?;
        return io::copy(&mut from_server, &mut client).map(drop);
    }
}

fn turn_away(
    mut from_client: BufReader<&TcpStream>,
    status: &str,
    problem: &str,
) -> io::Result<()> {
    let body = format!("arena: {problem}\n");
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n",
        body.len()
    );
    let mut client = *from_client.get_ref();
    client.write_all(&[last_head(head.as_bytes(), &[]), body.into_bytes()].concat())?;
    client.shutdown(std::net::Shutdown::Write)?;
    // Closing with a request's body unread would reset the connection, and lose the answer.
    io::copy(&mut from_client, &mut io::sink()).map(drop)
}

/// How the end of a request is found.
#[derive(Clone, Copy)]
enum Body {
    Length(u64),
    Chunked,
}

impl Body {
    /// Unset where two readers of these headers could disagree.
    fn of(headers: &[Header<'_>]) -> Option<Self> {
        let values = |name: &str| -> Vec<&[u8]> {
            let named = headers.iter().filter(|header| header.name.eq_ignore_ascii_case(name));
            named.map(|header| header.value.trim_ascii()).collect()
        };
        match (&values("content-length")[..], &values("transfer-encoding")[..]) {
            ([], []) => Some(Self::Length(0)),
            ([length], []) => str::from_utf8(length).ok()?.parse().ok().map(Self::Length),
            ([], [coding]) if coding.eq_ignore_ascii_case(b"chunked") => Some(Self::Chunked),
            _ => None,
        }
    }

    fn copy(self, source: &mut impl BufRead, sink: &mut impl Write) -> io::Result<()> {
        if let Self::Length(length) = self {
            return io::copy(&mut source.take(length), sink).map(drop);
        }
        loop {
            let Ok(Status::Complete((_, length))) = httparse::parse_chunk_size(&read_line(source)?)
            else {
                return Err(io::ErrorKind::InvalidData.into());
            };
            write!(sink, "{length:x}\r\n")?;
            io::copy(&mut source.take(length), sink)?;
            // After the last chunk, this drops the trailers.
            while !read_line(source)?.trim_ascii().is_empty() {}
            sink.write_all(b"\r\n")?;
            if length == 0 {
                return Ok(());
            }
        }
    }
}

fn read_line(source: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    source.take(LONGEST_HEAD as u64).read_until(b'\n', &mut line)?;
    Ok(line)
}
