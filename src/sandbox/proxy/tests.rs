//! The proxy's HTTP, between a client and a server that each test plays itself.

use std::net::SocketAddr;

use super::*;

/// A server on loopback, and the client's end of a connection to a proxy with these settings.
/// `PORT` in them is the server's.
fn connect(allowed: &str, env: &[(&str, &str)]) -> (TcpStream, TcpListener, u16) {
    let [server, door] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let port = server.local_addr().unwrap().port();
    let filled = |text: &str| text.replace("PORT", &port.to_string());
    let mut env = env.iter().map(|&(name, value)| (name.to_owned(), filled(value))).collect();
    let routes = Routes::take_from(&mut env).unwrap();
    assert_eq!(env, BTreeMap::new());
    let proxy = Proxy::new(Policy {
        allowed: vec![filled(allowed).parse().unwrap()],
        routes,
        refusals: None,
    });
    let client = TcpStream::connect(door.local_addr().unwrap()).unwrap();
    thread::spawn(move || http::serve(&door.accept().unwrap().0, &proxy));
    (client, server, port)
}

fn say(mut stream: &TcpStream, bytes: impl AsRef<[u8]>) {
    stream.write_all(bytes.as_ref()).unwrap();
}

#[track_caller]
fn hear(mut stream: &TcpStream, expected: impl AsRef<[u8]>) {
    let mut heard = vec![0; expected.as_ref().len()];
    stream.set_read_timeout(Some(Duration::from_mins(1))).unwrap();
    stream.read_exact(&mut heard).unwrap();
    assert_eq!(heard.escape_ascii().to_string(), expected.as_ref().escape_ascii().to_string());
}

fn rest(stream: &TcpStream) -> String {
    io::read_to_string(stream).unwrap()
}

const ESTABLISHED: &str = "HTTP/1.1 200 Connection established\r\n\r\n";

#[test]
fn a_plain_request_and_its_answer_stream_through() {
    let (client, server, port) = connect("127.0.0.1:PORT", &[("HTTP_PROXY", "unused.invalid")]);
    let chunked = "Transfer-Encoding: chunked\r\n";
    say(&client, format!("POST http://127.0.0.1:{port}/v1?a=b HTTP/1.1\r\nHost: other.test\r\n"));
    say(&client, format!("Proxy-Connection: keep-alive\r\n{chunked}\r\n2;x\r\nhi\r\n"));
    let server = server.accept().unwrap().0;
    hear(&server, format!("POST /v1?a=b HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n{chunked}"));
    hear(&server, "Connection: close\r\n\r\n2\r\nhi\r\n");
    say(&client, "0\r\nTrailer: 1\r\n\r\n");
    hear(&server, "0\r\n\r\n");
    say(
        &server,
        "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nConnection: keep-alive\r\n\r\none",
    );
    hear(&client, "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nConnection: close\r\n\r\none");
    say(&server, "two");
    drop(server);
    assert_eq!(rest(&client), "two");
}

#[test]
fn a_second_request_on_a_connection_never_reaches_the_upstream() {
    let (client, upstream, _) = connect("api.test", &[("http_proxy", "me:p%40ss@127.0.0.1:PORT")]);
    say(&client, "POST http://api.test/ HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi");
    say(&client, "GET http://other.test/ HTTP/1.1\r\n\r\n");
    client.shutdown(Shutdown::Write).unwrap();
    assert_eq!(
        rest(&upstream.accept().unwrap().0),
        "POST http://api.test/ HTTP/1.1\r\nHost: api.test\r\nProxy-Authorization: Basic bWU6cEBzcw==\r\n\
         Content-Length: 2\r\nConnection: close\r\n\r\nhi"
    );
}

#[test]
fn a_tunnel_through_an_upstream_loses_no_early_byte() {
    let (client, upstream, _) = connect("*.api.test", &[("HTTPS_PROXY", "http://127.0.0.1:PORT/")]);
    say(&client, "CONNECT EU.api.test:443 HTTP/1.1\r\n\r\nhello");
    let upstream = upstream.accept().unwrap().0;
    hear(&upstream, "CONNECT eu.api.test:443 HTTP/1.1\r\nHost: eu.api.test:443\r\n\r\n");
    say(&upstream, "HTTP/1.0 200 OK\r\n\r\nwelcome");
    hear(&upstream, "hello");
    hear(&client, format!("{ESTABLISHED}welcome"));
}

#[test]
fn a_socks_upstream_gets_the_login_and_the_name() {
    let (client, upstream, _) =
        connect("api.test", &[("ALL_PROXY", "socks5h://me:pw@127.0.0.1:PORT")]);
    say(&client, "CONNECT api.test:443 HTTP/1.1\r\n\r\n");
    let upstream = upstream.accept().unwrap().0;
    let exchanges: [(&[u8], &[u8]); 3] = [
        (&[5, 2, 0, 2], &[5, 2]),
        (b"\x01\x02me\x02pw", &[1, 0]),
        (b"\x05\x01\x00\x03\x08api.test\x01\xbb", b"\x05\0\0\x01\0\0\0\0\0\0welcome"),
    ];
    for (request, answer) in exchanges {
        hear(&upstream, request);
        say(&upstream, answer);
    }
    hear(&client, format!("{ESTABLISHED}welcome"));
}

#[test]
fn an_upstreams_refusal_is_passed_on_as_its_own() {
    let (client, upstream, _) = connect("api.test", &[("HTTPS_PROXY", "127.0.0.1:PORT")]);
    say(&client, "CONNECT api.test:443 HTTP/1.1\r\n\r\n");
    let upstream = upstream.accept().unwrap().0;
    say(&upstream, "HTTP/1.1 407 Log in\r\n\r\n");
    let answer = rest(&client);
    assert!(
        answer.starts_with("HTTP/1.1 502") && answer.ends_with("answered 407 Log in\n"),
        "{answer}"
    );
}

#[test]
fn what_is_unlisted_or_unclear_is_turned_away() {
    let both = "POST http://api.test/ HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked";
    for (request, status) in [
        ("CONNECT api.test:22 HTTP/1.1", 403),
        ("GET http://api.test@other.test/ HTTP/1.1\r\nHost: api.test", 403),
        ("CONNECT api.test HTTP/1.1", 400),
        ("GET / HTTP/1.1\r\nHost: api.test", 400),
        ("nonsense", 400),
        (both, 400),
    ] {
        let (client, _upstream, _) = connect("api.test", &[("ALL_PROXY", "127.0.0.1:PORT")]);
        say(&client, format!("{request}\r\n\r\n"));
        hear(&client, format!("HTTP/1.1 {status}"));
    }
}

#[test]
fn a_name_that_leads_to_this_machine_is_refused() {
    let addresses =
        |all: &[&str]| -> Vec<SocketAddr> { all.iter().map(|it| it.parse().unwrap()).collect() };
    let home = addresses(&["127.0.1.1:80", "0.0.0.0:80", "[::1]:80", "[::ffff:127.0.0.1]:80"]);
    assert!(route::away_from_home(home.clone()).unwrap_err().is_refusal());
    let away = addresses(&["192.0.2.1:80"]);
    assert_eq!(route::away_from_home([home, away.clone()].concat()).unwrap(), away);
}

#[test]
fn an_upstream_that_cannot_be_used_is_named_without_its_password() {
    let mut env = [("HTTPS_PROXY".to_owned(), "https://me:secret@proxy.test".to_owned())].into();
    let problem = Routes::take_from(&mut env).unwrap_err();
    assert!(problem.starts_with("HTTPS_PROXY is not") && !problem.contains("secret"), "{problem}");
}
