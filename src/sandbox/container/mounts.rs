//! What a container gets of the host, as the engine's `--mount` values.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::files::{self, FileError};
use crate::sandbox::View;
use crate::sandbox::view::Layer;

enum Mount {
    ReadOnly(PathBuf),
    Writable(PathBuf),
    /// An empty folder.
    Blank,
}

/// By their place inside, and so with each before those that lie in it.
#[derive(Default)]
pub struct Mounts(BTreeMap<PathBuf, Mount>);

impl Mounts {
    pub fn read_only(&mut self, host: &Path, inside: &Path) {
        self.0.insert(inside.to_owned(), Mount::ReadOnly(host.to_owned()));
    }

    pub fn writable(&mut self, host: &Path, inside: &Path) {
        self.0.insert(inside.to_owned(), Mount::Writable(host.to_owned()));
    }

    pub fn blank(&mut self, inside: &Path) {
        self.0.insert(inside.to_owned(), Mount::Blank);
    }

    /// Shows the view, with the host's `/` at `root`.
    pub fn add_view(&mut self, view: &View, root: &Path) {
        for layer in view.layers() {
            match layer {
                Layer::Show(path) => self.read_only(&path, &below(root, &path)),
                Layer::Hide(path) if path.is_dir() => self.blank(&below(root, &path)),
                Layer::Hide(path) => self.read_only(Path::new("/dev/null"), &below(root, &path)),
            }
        }
    }

    /// Makes the mount points that will lie in the host's `folder`, once that is mounted at `inside`.
    /// Docker would make them as root, and the user could not remove them.
    pub fn make_points_below(&self, inside: &Path, folder: &Path) -> Result<(), FileError> {
        for (target, mount) in &self.0 {
            let Ok(rest) = target.strip_prefix(inside) else { continue };
            let is_file = matches!(mount, Mount::ReadOnly(host) if !host.is_dir());
            let point = folder.join(rest);
            // A command may have left a link on the way.
            if point.exists() || rest.ancestors().any(|part| folder.join(part).is_symlink()) {
                continue;
            }
            if is_file { files::write(&point, "") } else { files::create_folder(&point) }?;
        }
        Ok(())
    }

    pub fn targets(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(PathBuf::as_path)
    }

    /// `blank` is how the engine spells an empty folder.
    pub fn values(&self, blank: &str) -> impl Iterator<Item = String> {
        self.0.iter().map(move |(inside, mount)| {
            let target = field("target", inside);
            let bind = |host| format!("type=bind,{},{target}", field("source", host));
            match mount {
                Mount::ReadOnly(host) => format!("{},readonly", bind(host)),
                Mount::Writable(host) => bind(host),
                Mount::Blank => format!("{blank},{target}"),
            }
        })
    }
}

pub fn below(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

/// Both engines read the value as a line of CSV.
fn field(name: &str, path: &Path) -> String {
    let field = format!("{name}={}", path.display());
    if field.contains([',', '"', '\n']) {
        format!("\"{}\"", field.replace('"', "\"\""))
    } else {
        field
    }
}
