//! Reads JUnit XML. The format has no standard, so this takes a `testcase` wherever it stands.

use std::path::Path;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use crate::record::Status;
use crate::{files, syntax};

const MOST_BYTES: u64 = 256 << 20;
const DEEPEST: usize = 200;

#[derive(Debug, Default)]
pub struct Report {
    pub cases: Vec<Case>,
    /// Whether it was read to its end and agrees with itself. If not, none of its cases passes.
    pub is_whole: bool,
}

/// A failure of a whole suite is a case with no name.
#[derive(Clone, Debug)]
pub struct Case {
    /// The names of the suites around it, outermost first.
    pub suites: Vec<String>,
    pub class: String,
    pub name: String,
    /// Its own `file` attribute, or else that of the nearest suite.
    pub file: String,
    pub status: Status,
    pub reason: String,
}

impl Report {
    pub fn read(file: &Path) -> Self {
        let is_small = file.symlink_metadata().is_ok_and(|it| it.len() <= MOST_BYTES);
        let bytes = is_small.then(|| files::read_untrusted(file)).flatten();
        bytes.map(|bytes| Self::parse(&bytes)).unwrap_or_default()
    }

    pub fn parse(bytes: &[u8]) -> Self {
        let text = decode(bytes);
        let mut reader = Reader::from_str(&text);
        reader.config_mut().allow_dangling_amp = true;
        reader.config_mut().expand_empty_elements = true;
        let mut walk = Walk::default();
        let reached_end = loop {
            match reader.read_event() {
                Ok(Event::Start(element)) if walk.open.len() < DEEPEST => walk.enter(&element),
                Ok(Event::End(_)) => walk.leave(),
                Ok(Event::Text(text)) => walk.add_text(&text),
                Ok(Event::CData(text)) => walk.add_text(&text),
                Ok(Event::GeneralRef(name)) => walk.add_text(&plain(&format!("&{};", &*name))),
                Ok(Event::Eof) => break walk.open.is_empty(),
                Ok(Event::Start(_)) | Err(_) => break false,
                Ok(_) => {}
            }
        };
        let Walk { mut cases, declares_failure, has_root, .. } = walk;
        let hides_failure =
            declares_failure && cases.iter().all(|case| case.status == Status::Passed);
        let is_whole = reached_end && has_root && !hides_failure;
        for case in cases.iter_mut().filter(|case| !is_whole && case.status == Status::Passed) {
            case.status = Status::Unreported;
        }
        Self { cases, is_whole }
    }
}

/// A test's output may put any byte into a report, which must not change how its names read.
fn decode(bytes: &[u8]) -> String {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(80)]).to_lowercase();
    let is_latin = ["iso-8859", "latin", "1252"].iter().any(|name| head.contains(name))
        && head.starts_with("<?xml");
    let is_marked = bytes.starts_with(b"\xFF\xFE") || bytes.starts_with(b"\xFE\xFF");
    let lossy = || String::from_utf8_lossy(bytes).into_owned();
    let has_utf8 = || bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
    if is_marked || is_latin || !head.contains("utf-8") && !has_utf8() {
        syntax::text::decode(bytes).unwrap_or_else(lossy)
    } else {
        lossy()
    }
}

/// An entity that XML does not define stays as it is written.
fn plain(escaped: &str) -> String {
    unescape(escaped).map_or_else(|_| escaped.to_owned(), std::borrow::Cow::into_owned)
}

fn attribute(element: &BytesStart<'_>, names: &[&str]) -> String {
    let value = |name: &&str| {
        let mut attributes = element.attributes();
        attributes.with_checks(false).flatten().find(|it| it.key.into_inner() == *name)
    };
    names.iter().find_map(value).map(|it| plain(&it.value)).unwrap_or_default()
}

enum Open {
    Suite {
        name: String,
        file: String,
    },
    /// By its place among the cases.
    Case(usize),
    /// An element whose text is the reason for a case's result.
    Reason(usize),
    Other,
}

#[derive(Default)]
struct Walk {
    open: Vec<Open>,
    cases: Vec<Case>,
    has_root: bool,
    declares_failure: bool,
}

impl Walk {
    fn enter(&mut self, element: &BytesStart<'_>) {
        let tag = element.local_name().into_inner().to_ascii_lowercase();
        let open = match (tag.as_str(), self.open.last()) {
            // What a test prints may look like a report.
            (_, Some(Open::Other | Open::Reason(_))) if self.has_root => Open::Other,
            ("testsuite" | "testsuites" | "testrun", _) => self.suite(element),
            ("testcase", _) => self.case(element),
            // Surefire leaves this summary among Failsafe's reports.
            ("failsafe-summary", None) => {
                self.has_root = true;
                Open::Other
            }
            ("failure" | "error", Some(Open::Suite { .. })) => {
                self.cases.push(self.blank_case());
                self.result(&tag, element, self.cases.len() - 1)
            }
            (_, Some(&Open::Case(case))) => self.result(&tag, element, case),
            _ => Open::Other,
        };
        self.open.push(open);
    }

    fn leave(&mut self) {
        self.open.pop();
    }

    fn suite(&mut self, element: &BytesStart<'_>) -> Open {
        self.has_root = true;
        self.declares_failure |= ["failures", "errors"]
            .iter()
            .any(|count| attribute(element, &[count]).parse().is_ok_and(|count: u64| count > 0));
        // The outermost element names the run, and no group of tests.
        let is_run = element.local_name().into_inner() != "testsuite";
        let name = if is_run { String::new() } else { attribute(element, &["name"]) };
        Open::Suite { name, file: attribute(element, &["file", "filepath"]) }
    }

    fn blank_case(&self) -> Case {
        let suites = || {
            self.open.iter().filter_map(|open| match open {
                Open::Suite { name, file } => Some((name, file)),
                _ => None,
            })
        };
        Case {
            suites: suites().map(|it| it.0.clone()).filter(|name| !name.is_empty()).collect(),
            class: String::new(),
            name: String::new(),
            file: suites()
                .map(|it| it.1)
                .rfind(|file| !file.is_empty())
                .cloned()
                .unwrap_or_default(),
            status: Status::Passed,
            reason: String::new(),
        }
    }

    fn case(&mut self, element: &BytesStart<'_>) -> Open {
        self.has_root = true;
        let mut case = self.blank_case();
        case.class = attribute(element, &["classname", "class"]);
        case.name = attribute(element, &["name"]);
        let file = attribute(element, &["file", "filepath"]);
        if !file.is_empty() {
            case.file = file;
        }
        for word in ["status", "result"].map(|name| attribute(element, &[name]).to_lowercase()) {
            case.worsen(match word.as_str() {
                "" | "run" | "completed" | "ok" | "pass" | "passed" | "success" | "successful" => {
                    Status::Passed
                }
                "notrun" | "skip" | "skipped" | "disabled" | "ignored" | "pending" | "todo"
                | "suppressed" | "untested" | "xfail" => Status::Skipped,
                // Some tools put a count of assertions here.
                _ if word.parse::<u64>().is_ok() => Status::Passed,
                _ => Status::Failed,
            });
        }
        self.cases.push(case);
        Open::Case(self.cases.len() - 1)
    }

    fn result(&mut self, tag: &str, element: &BytesStart<'_>, place: usize) -> Open {
        let message = attribute(element, &["message"]);
        let (status, reason) = match tag {
            "failure" | "error" | "rerunfailure" | "rerunerror" => (Status::Failed, message),
            // arena does its own reruns, and a test to fix must pass the first time.
            "flakyfailure" | "flakyerror" => {
                (Status::Failed, format!("it passed only on a rerun: {message}"))
            }
            "skipped" | "skip" => (Status::Skipped, message),
            _ => return Open::Other,
        };
        let case = &mut self.cases[place];
        if case.worsen(status) || case.status == status && case.reason.is_empty() {
            case.reason = reason;
            if case.reason.is_empty() {
                return Open::Reason(place);
            }
        }
        Open::Other
    }

    fn add_text(&mut self, text: &str) {
        if let Some(&Open::Reason(place)) = self.open.last() {
            self.cases[place].reason.push_str(text);
        }
    }
}

impl Case {
    /// Says whether the status changed.
    fn worsen(&mut self, status: Status) -> bool {
        let is_worse =
            self.status != status && (self.status == Status::Passed || status == Status::Failed);
        if is_worse {
            self.status = status;
        }
        is_worse
    }
}
