//! Folders as a test command leaves them, for the tests of the readers.

use std::path::Path;

use super::Remains;
use crate::files;
use crate::logs::Log;
use crate::sandbox::{Exit, Folders};
use crate::suite::Results;

pub struct Specimen {
    _root: tempfile::TempDir,
    pub host: Folders,
}

impl Specimen {
    /// With these files in the workspace, which the command saw as `/repo`.
    pub fn with(sources: &[(&str, &str)]) -> Self {
        let root = tempfile::tempdir().unwrap();
        let host = Folders::under(root.path());
        host.create().unwrap();
        for (path, text) in sources {
            files::write(&host.workspace.join(path), text).unwrap();
        }
        Self { _root: root, host }
    }

    pub fn leave(&self, path: &str, bytes: impl AsRef<[u8]>) -> &Self {
        files::write(&self.host.exchange.join(path), bytes).unwrap();
        self
    }

    pub fn remains(&self, code: i32, output: &str) -> Remains<'_> {
        let log = self.host.tmp.join("log");
        files::write(&log, output).unwrap();
        let (root, output) = (Path::new("/repo"), Box::leak(Box::new(Log::open(&log).unwrap())));
        Remains { host: &self.host, root, exit: Exit::Code(code), output }
    }
}

/// Each test and each load error, as `Status id`.
pub fn listed(results: &Results) -> Vec<String> {
    let tests = results.ids().map(|id| results.result(id));
    tests.chain(results.load_errors()).map(|it| format!("{:?} {}", it.status, it.id)).collect()
}
