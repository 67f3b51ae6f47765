//! The table of deprecated names in the standard library.

use std::{collections::BTreeMap, sync::LazyLock};

use crate::syntax::{Deprecation, Version};

static TABLE: LazyLock<BTreeMap<&str, Deprecation>> =
    LazyLock::new(|| rows().filter_map(parse).map(|entry| (entry.name, entry)).collect());

fn rows() -> impl Iterator<Item = &'static str> {
    include_str!("deprecated.tsv").lines().filter(|line| !line.starts_with('#'))
}

fn parse(row: &'static str) -> Option<Deprecation> {
    let (name, rest) = row.split_once('\t')?;
    let (since, advice) = rest.split_once('\t')?;
    Some(Deprecation { name, since: Version::parse(since)?, advice })
}

/// The entry for the name, or for the outermost module or class around it that has one.
pub fn find(name: &str) -> Option<&'static Deprecation> {
    let ends = name.match_indices('.').map(|(end, _)| end).chain([name.len()]);
    ends.into_iter().find_map(|end| TABLE.get(&name[..end]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_loads() {
        assert_eq!(TABLE.len(), rows().count());
        assert!(TABLE.len() > 200);
    }

    #[test]
    fn a_name_with_one_good_overload_or_a_soft_deprecation_is_left_out() {
        for name in ["shutil.which", "shlex.split", "contextlib.contextmanager", "os.system"] {
            assert!(find(name).is_none(), "{name}");
        }
    }
}
