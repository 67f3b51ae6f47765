//! No sandbox. A process still gets its own folders and environment, and ends with its trial.

use std::sync::Arc;

use super::{Backend, Folders, Launch, View};
use crate::record::Network;

struct Unconfined;

#[expect(clippy::unnecessary_wraps, reason = "every back end has the same probe")]
pub fn probe() -> Result<Arc<dyn Backend>, String> {
    Ok(Arc::new(Unconfined))
}

impl Backend for Unconfined {
    fn can_close_network(&self) -> bool {
        false
    }

    fn confine(&self, _: &mut Launch, _: &Folders, _: &View, _: Network) {}
}
