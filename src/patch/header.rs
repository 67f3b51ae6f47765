//! The lines that come before a file's hunks.

use super::{
    FileMode, FilePatch,
    model::{Hunk, Sign},
    names::{self, Label, Prefixes},
};

/// One file's part of a patch, before its paths are worked out.
#[derive(Default)]
pub struct Section {
    /// The two names on a `diff --git` line.
    git_names: Option<[Vec<u8>; 2]>,
    /// The names on the `---` and `+++` lines.
    labels: Option<[Label; 2]>,
    /// The names on `rename` or `copy` lines, which have no prefix.
    source: Option<Vec<u8>>,
    target: Option<Vec<u8>>,
    /// The ids of the old and the new content, from the `index` line.
    blobs: Option<(Vec<u8>, Vec<u8>)>,
    is_created: bool,
    is_deleted: bool,
    /// Whether the patch itself was saved with CRLF, whatever line ends the file has.
    pub has_carriage_returns: bool,
    pub patch: FilePatch,
}

impl Section {
    pub fn new(step: usize, first_line: &[u8]) -> Self {
        let has_carriage_returns = first_line.ends_with(b"\r");
        let patch = FilePatch { step, ..FilePatch::default() };
        Self { has_carriage_returns, patch, ..Self::default() }
    }

    pub fn is_git(&self) -> bool {
        self.git_names.is_some()
    }

    /// Whether the `---` and `+++` lines or the word of a binary change may still follow.
    pub fn awaits_content(&self) -> bool {
        self.labels.is_none() && self.patch.hunks.is_empty() && !self.patch.is_binary
    }

    /// Takes what follows `diff --git`.
    pub fn set_git_names(&mut self, text: &[u8]) {
        let alone = || [names::whole_name(text), names::whole_name(text)];
        self.git_names = Some(names::split_pair(text, b" ").unwrap_or_else(alone));
    }

    pub fn set_labels(&mut self, old: &[u8], new: &[u8]) {
        self.labels = Some([old, new].map(Label::read));
    }

    /// Takes the `X and Y` of a line that says that binary files differ.
    pub fn set_binary(&mut self, text: &[u8]) {
        self.patch.is_binary = true;
        if !self.is_git() {
            let pair = names::split_pair(text, b" and ");
            self.labels = pair.map(|pair| pair.map(|name| Label::read(&name)));
        }
    }

    /// Takes one of git's extended header lines, and ignores any other.
    pub fn extend(&mut self, line: &[u8]) {
        let after = |start: &str| line.strip_prefix(start.as_bytes());
        if let Some(mode) = after("new file mode ") {
            self.is_created = true;
            self.set_mode(mode);
        } else if let Some(mode) = after("deleted file mode ") {
            self.is_deleted = true;
            self.patch.is_submodule = mode == b"160000";
        } else if let Some(mode) = after("new mode ") {
            self.set_mode(mode);
        } else if let Some(name) = after("rename from ").or(after("copy from ")) {
            self.source = Some(names::whole_name(name));
            self.patch.is_copy = line.starts_with(b"copy");
        } else if let Some(name) = after("rename to ").or(after("copy to ")) {
            self.target = Some(names::whole_name(name));
        } else if let Some(blobs) = after("index ") {
            self.patch.is_from_git = true;
            let mut ids =
                blobs.split(|byte| matches!(byte, b'.' | b' ')).filter(|it| !it.is_empty());
            self.blobs = ids.next().map(<[u8]>::to_vec).zip(ids.next().map(<[u8]>::to_vec));
            self.patch.is_submodule |= blobs.ends_with(b" 160000");
        } else if after("similarity index ").is_some() {
            self.patch.is_from_git = true;
        } else if line == b"GIT binary patch" {
            self.patch.is_binary = true;
        }
    }

    fn set_mode(&mut self, mode: &[u8]) {
        self.patch.is_submodule |= mode == b"160000";
        self.patch.new_mode = Some(match mode.trim_ascii() {
            b"100755" => FileMode::Executable,
            b"120000" => FileMode::Symlink,
            _ => FileMode::Regular,
        });
    }

    /// The old and the new name, with their prefixes. One that is not given is empty.
    fn names(&self) -> [&[u8]; 2] {
        [0, 1].map(|side| {
            let label = self.labels.as_ref().map(|labels| labels[side].name.as_slice());
            let git_name = self.git_names.as_ref().map(|names| names[side].as_slice());
            label.filter(|name| !name.is_empty()).or(git_name).unwrap_or_default()
        })
    }

    /// The file as it finds it and as it leaves it, each by its name and the id of its content.
    pub fn states(&self) -> Option<[(&[u8], &[u8]); 2]> {
        let ((old, new), [_, name]) = (self.blobs.as_ref()?, self.git_names.as_ref()?);
        Some([(name, old), (name, new)])
    }

    pub fn teach(&self, prefixes: &mut Prefixes) {
        let [old, new] = self.names();
        if self.source.is_none() {
            prefixes.learn(old, new);
        }
    }

    /// Whether the file does not exist on the side whose lines have this sign.
    fn is_absent(&self, sign: Sign) -> bool {
        let (side, other, is_said) = match sign {
            Sign::Removed => (0, Sign::Added, self.is_created),
            _ => (1, Sign::Removed, self.is_deleted),
        };
        // Reproducible builds date real files to 1970 too.
        let is_empty = |hunk: &Hunk| hunk.without(other).next().is_none();
        let is_absent = |label: &Label| {
            label.is_absent && (label.name.is_empty() || self.patch.hunks.iter().all(is_empty))
        };
        is_said || self.labels.as_ref().is_some_and(|labels| is_absent(&labels[side]))
    }

    /// The file's patch, unless it changes nothing or names no file.
    pub fn finish(self, prefixes: &Prefixes) -> Option<FilePatch> {
        let (is_created, is_deleted) = (self.is_absent(Sign::Removed), self.is_absent(Sign::Added));
        let [old, new] = self.names();
        let [old, new] = match (&self.source, &self.target) {
            (Some(source), Some(target)) => [source.as_slice(), target],
            _ if old.is_empty() => [prefixes.strip(new, false); 2],
            _ if new.is_empty() => [prefixes.strip(old, true); 2],
            _ => {
                let both = prefixes.resolve(old, new, self.is_git());
                // Comparing two folders, git gives both sides of a lone file the one folder's name.
                let lone = prefixes.strip_learnt(if is_deleted { old } else { new }, is_deleted);
                let is_shorter = |lone: &&[u8]| lone.len() < both[0].len();
                lone.filter(|_| is_created || is_deleted)
                    .filter(is_shorter)
                    .map_or(both, |lone| [lone; 2])
            }
        };
        if old.is_empty() || new.is_empty() || is_created && is_deleted {
            return None;
        }
        let old_path = (!is_created).then(|| names::path(old));
        let new_path = (!is_deleted).then(|| names::path(new));
        let is_said = self.is_created || self.is_deleted || self.target.is_some();
        let patch = FilePatch { old_path, new_path, ..self.patch };
        (is_said || patch.is_binary || patch.new_mode.is_some() || !patch.hunks.is_empty())
            .then_some(patch)
    }
}
