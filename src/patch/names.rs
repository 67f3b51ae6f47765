//! Works out which path of the repository a header means.

use std::{ffi::OsString, os::unix::ffi::OsStringExt, path::PathBuf};

/// What git puts before paths: by default, and with `diff.mnemonicPrefix`.
const OLD_PREFIXES: &[&[u8]] = &[b"a/", b"i/", b"c/", b"o/", b"1/"];
const NEW_PREFIXES: &[&[u8]] = &[b"b/", b"w/", b"i/", b"2/"];

/// A name as a header gives it, prefix and all.
#[derive(Clone, Debug, Default)]
pub struct Label {
    pub name: Vec<u8>,
    /// Whether the header says that there is no such file on this side.
    pub is_absent: bool,
}

impl Label {
    /// Reads what follows `---` or `+++`.
    pub fn read(text: &[u8]) -> Self {
        let text = text.trim_ascii_start();
        let (name, remark) = unquote(text).unwrap_or_else(|| {
            let (name, remark) = text.split_at(end_of_name(text));
            (if remark.starts_with(b"\t") { name } else { name.trim_ascii_end() }.to_vec(), remark)
        });
        let remark = remark.trim_ascii();
        let marks: [&[u8]; 5] =
            [b"1970-01-01", b"1969-12-31", b"Thu Jan  1", b"(nonexistent)", b"(revision 0)"];
        let is_epoch_or_missing = marks.iter().any(|mark| remark.starts_with(mark));
        if matches!(&name[..], b"/dev/null" | b"dev/null" | b"a/dev/null" | b"b/dev/null" | b"NUL")
        {
            return Self { name: Vec::new(), is_absent: true };
        }
        Self { name, is_absent: is_epoch_or_missing }
    }
}

/// Where the timestamp or revision starts: at a tab, or at the spaces that a tab has become.
fn end_of_name(text: &[u8]) -> usize {
    let starts_remark = |at: &usize| match &text[*at..] {
        [b' ', b'1' | b'2', _, _, _, b'-', _, _, b'-', _, _, b' ', _, _, b':', ..] => true,
        rest => [&b" (revision "[..], b" (working copy)", b" (nonexistent)"]
            .iter()
            .any(|remark| rest.starts_with(remark)),
    };
    let tab = text.iter().position(|&byte| byte == b'\t');
    tab.or_else(|| (0..text.len()).find(starts_remark)).unwrap_or(text.len())
}

/// Reads a name in C's quotes, and gives what follows it too.
fn unquote(text: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let mut rest = text.strip_prefix(b"\"")?;
    let mut name = Vec::new();
    loop {
        let (byte, length) = match *rest {
            [] => return None,
            [b'"', ..] => return Some((name, &rest[1..])),
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] => {
                ((high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0'), 4)
            }
            [b'\\', letter, ..] => {
                let mut controls = b"abtnvfr".iter().zip(7..);
                (controls.find(|(it, _)| **it == letter).map_or(letter, |(_, code)| code), 2)
            }
            [byte, ..] => (byte, 1),
        };
        name.push(byte);
        rest = &rest[length..];
    }
}

/// Reads a name that has nothing after it.
pub fn whole_name(text: &[u8]) -> Vec<u8> {
    unquote(text).map_or_else(|| text.to_vec(), |(name, _)| name)
}

/// Splits two names that may both hold the separator, at the place where they end most alike.
pub fn split_pair(text: &[u8], separator: &[u8]) -> Option<[Vec<u8>; 2]> {
    /// Bounds the work on a line that is nothing but separators.
    const MAX_PLACES: usize = 200;
    if let Some((first, rest)) = unquote(text) {
        return Some([first, whole_name(rest.strip_prefix(separator)?)]);
    }
    let places = (0..text.len()).filter(|&at| text[at..].starts_with(separator));
    let pairs = places.take(MAX_PLACES).map(|at| [&text[..at], &text[at + separator.len()..]]);
    let pair = pairs.max_by_key(|[old, new]| (shared_end(old, new), new.starts_with(b"b/")))?;
    Some(pair.map(whole_name))
}

/// The length of the whole components with which both paths end.
fn shared_end(one: &[u8], other: &[u8]) -> usize {
    let [one, other] = [one, other].map(|path| path.rsplit(|&byte| byte == b'/'));
    let shared = one.zip(other).take_while(|(one, other)| one == other);
    shared.map(|(part, _)| part.len() + 1).sum::<usize>().saturating_sub(1)
}

/// What stands before the paths of one patch, as its files with two names show.
#[derive(Default)]
pub struct Prefixes {
    old: Vec<u8>,
    new: Vec<u8>,
    /// Whether some file has the same name on both sides, so that `a/` may be a real folder.
    are_left_out: bool,
}

impl Prefixes {
    pub fn learn(&mut self, old: &[u8], new: &[u8]) {
        let shared = shared_end(old, new);
        if old == new {
            self.are_left_out |= !old.is_empty();
        } else if shared > 0 && old.len() - shared + new.len() - shared > self.length() {
            self.old = old[..old.len() - shared].to_vec();
            self.new = new[..new.len() - shared].to_vec();
        }
    }

    fn length(&self) -> usize {
        self.old.len() + self.new.len()
    }

    /// The path of a file that is only created or only deleted, if a learnt prefix starts it.
    pub fn strip_learnt<'a>(&self, name: &'a [u8], is_old: bool) -> Option<&'a [u8]> {
        let prefix = if is_old { &self.old } else { &self.new };
        name.strip_prefix(prefix.as_slice()).filter(|_| !prefix.is_empty())
    }

    pub fn strip<'a>(&self, name: &'a [u8], is_old: bool) -> &'a [u8] {
        let usual = [OLD_PREFIXES, NEW_PREFIXES][usize::from(!is_old)];
        let guess = usual.iter().find_map(|prefix| name.strip_prefix(*prefix));
        self.strip_learnt(name, is_old).or(guess.filter(|_| !self.are_left_out)).unwrap_or(name)
    }

    /// The old and new path of a file that has two names and no word of a rename.
    pub fn resolve<'a>(&self, old: &'a [u8], new: &'a [u8], is_git: bool) -> [&'a [u8]; 2] {
        let usual = old.strip_prefix(b"a/").zip(new.strip_prefix(b"b/"));
        let shared = shared_end(old, new);
        let (old, new) = match usual {
            Some(pair) if !is_git => pair,
            _ if shared > 0 => return [&new[new.len() - shared..]; 2],
            _ => (self.strip(old, true), self.strip(new, false)),
        };
        // As in `cart.py.orig` against `cart.py`, or `cart.py` against `cart.py.new`.
        if new.starts_with(old) {
            [old; 2]
        } else if old.starts_with(new) || usual.is_none() {
            [new; 2]
        } else {
            [old, new]
        }
    }
}

pub fn path(mut name: &[u8]) -> PathBuf {
    while let Some(rest) = name.strip_prefix(b"./") {
        name = rest;
    }
    OsString::from_vec(name.to_vec()).into()
}
