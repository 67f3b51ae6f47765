//! The table of deprecated names in the standard library.

use crate::syntax::{Deprecation, deprecations::Table};

static TABLE: Table = Table::new(include_str!("deprecated.tsv"), ".");

pub fn find(name: &str) -> Option<&'static Deprecation> {
    TABLE.find(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_loads() {
        assert!(TABLE.loads_every_row());
    }

    #[test]
    fn a_name_with_one_good_overload_or_a_soft_deprecation_is_left_out() {
        for name in ["shutil.which", "shlex.split", "contextlib.contextmanager", "os.system"] {
            assert!(find(name).is_none(), "{name}");
        }
    }
}
