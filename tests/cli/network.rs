//! `network: model` and lists of hosts, against servers that each test starts on loopback.
//!
//! Names end in `.test`, and only the stand-in for the user's own proxy ever hears them.

mod litellm;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;

use crate::project::{ADD_TEST, FIX, Project};

/// Answers each request, also one inside a tunnel, with its first line. Gives its port.
pub fn echo_server() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let mut heard = Vec::new();
            while let Some(first) = lines.next() {
                let headers: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
                heard.push(first.replace(" HTTP/1.1", ""));
                heard.extend(headers.into_iter().filter(|line| line.starts_with("Proxy-Auth")));
                write!(&stream, "HTTP/1.1 200 OK\r\n\r\n").unwrap();
                if !first.starts_with("CONNECT") {
                    write!(&stream, "{}", heard.join(", ")).unwrap();
                    break;
                }
            }
        }
    });
    port
}

const CLIENT: &str = r#"
import http.client, os, socket, sys, urllib.parse, urllib.request

def get(url):
    return urllib.request.urlopen(url).read().decode()

def ask(connection):
    connection.request("GET", "/")
    return connection.getresponse().read().decode()

def tunnel(target):
    connection = http.client.HTTPConnection(urllib.parse.urlsplit(os.environ["HTTPS_PROXY"]).netloc)
    connection.set_tunnel(target)
    return ask(connection)

def direct(target):
    return ask(http.client.HTTPConnection(target))

def own(port):
    with socket.create_server(("127.0.0.1", int(port))) as server:
        socket.create_connection(server.getsockname()).close()
    return "mine"

try:
    print(globals()[sys.argv[1]](sys.argv[2]))
except OSError as error:
    print("forbidden" if "403" in str(error) else type(error).__name__)
"#;

in_each_sandbox! { confining:
    fn an_agent_reaches_what_is_listed_and_nothing_else(project) {
        let [upstream, listed, unlisted] = [(); 3].map(|()| echo_server());
        for name in ["http_proxy", "https_proxy"] {
            project.env(name, &format!("http://me:secret@127.0.0.1:{upstream}"));
        }
        let login = "Proxy-Authorization: Basic bWU6c2VjcmV0";
        let calls = [
            ("get http://docs.test/a".to_owned(), format!("GET http://docs.test/a, {login}")),
            ("tunnel eu.files.test:443".to_owned(), format!("CONNECT eu.files.test:443, {login}, GET /")),
            (format!("direct localhost:{listed}"), "GET /".to_owned()),
            (format!("get http://127.0.0.1:{listed}/b"), "GET /b".to_owned()),
            ("get http://other.test/".to_owned(), "forbidden".to_owned()),
            ("tunnel docs.test:22".to_owned(), "forbidden".to_owned()),
            (format!("tunnel localhost:{unlisted}"), "forbidden".to_owned()),
            (format!("direct localhost:{unlisted}"), "ConnectionRefusedError".to_owned()),
            (format!("direct 127.0.0.1:{upstream}"), "ConnectionRefusedError".to_owned()),
            (format!("own {unlisted}"), "mine".to_owned()),
        ];
        let script = calls.iter().map(|(call, _)| format!("python3 client.py {call}")).collect::<Vec<_>>();
        let offline = format!("python3 client.py direct localhost:{listed} | grep Refused");
        project
            .env("no_proxy", "unrelated.test")
            .write("repo/client.py", CLIENT)
            .set("network", json!(["docs.test", "*.files.test", format!("localhost:{listed}")]))
            .set("checks", json!([{"name": "offline", "run": offline}]))
            .contestant("calls", &[FIX, ADD_TEST, "head -c 6; echo", &script.join("\n"), "! env | grep secret"]);

        let report = project.run_with(&["--out", "runs/one"]);
        let trial = report.expect("calls", "clean", &[]);
        let answers = calls.map(|(_, answer)| answer).join("\n");
        assert_eq!(trial["message"], format!("`mean`\n{answers}"));
        assert_eq!([&trial["network"], &trial["test_network"]], ["hosts", "none"]);
        assert_eq!(
            project.read("runs/one/trials/bug/calls/1/refused-hosts.log"),
            format!("other.test:80\ndocs.test:22\nlocalhost:{unlisted}\n")
        );
        let notes = report.notes();
        assert!(notes.contains("could reach *.files.test, docs.test, localhost:"), "{notes}");
        assert!(!notes.contains("network was open"), "{notes}");
    }
}

#[test]
fn a_setting_that_is_no_network_is_refused_with_advice() {
    let mut project = Project::new();
    for (network, advice) in [
        (json!("modle"), "Did you mean `model`?"),
        (json!(["none", "docs.test"]), "both `none` and a list"),
        (json!([]), "`network` is empty"),
        (json!(["localhost"]), "Give the port"),
        (json!("*"), "write `network: open`"),
        (json!(["docs.test/simple"]), "Write a name such as"),
    ] {
        project.set("network", network).check().exits(2).complains(&["bug.yaml", advice]);
    }
}
