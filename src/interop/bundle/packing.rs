//! Writes a folder as the kind of archive that its name calls for.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use zip::write::SimpleFileOptions;

use crate::files::{self, FileContext, FileError};
use crate::workspace::{Entries, public_mode, write_tar};

/// The archive appears whole or not at all. It unpacks into one folder, named after it.
pub fn pack(root: &Path, output: &Path) -> Result<(), FileError> {
    let entries = files::walk(root, |_, _| true)?;
    let top = top_folder(output);
    let write = || -> io::Result<()> {
        let mut builder = tempfile::Builder::new();
        builder.permissions(Permissions::from_mode(0o666));
        let draft = builder.tempfile_in(output.parent().unwrap_or(Path::new(".")))?;
        let file = BufWriter::new(draft.as_file());
        let ending = output.extension().unwrap_or_default().to_ascii_lowercase();
        let mut file = match ending.to_str() {
            Some("zip") => write_zip(file, root, &entries, Path::new(&top))?,
            Some("tar") => write_tar(file, root, &entries, Path::new(&top))?,
            _ => {
                let gzip = GzEncoder::new(file, Compression::default());
                write_tar(gzip, root, &entries, Path::new(&top))?.finish()?
            }
        };
        file.flush()?;
        drop(file);
        draft.as_file().sync_data()?;
        draft.persist(output)?;
        Ok(())
    };
    write().cannot("write", output)
}

fn top_folder(output: &Path) -> String {
    let name = output.file_stem().unwrap_or_default().to_string_lossy();
    let name = name.trim_end_matches(".tar").trim_start_matches('.');
    if name.is_empty() { "bundle" } else { name }.to_owned()
}

fn write_zip<W: Write + io::Seek>(
    out: W,
    root: &Path,
    entries: &Entries,
    top: &Path,
) -> io::Result<W> {
    let mut zip = zip::ZipWriter::new(out);
    for (path, metadata) in entries {
        let name = top.join(path).to_string_lossy().into_owned();
        let options = SimpleFileOptions::default()
            .unix_permissions(public_mode(metadata))
            .large_file(metadata.len() >= u64::from(u32::MAX));
        if metadata.is_dir() {
            zip.add_directory(name, options)?;
        } else {
            zip.start_file(name, options)?;
            io::copy(&mut File::open(root.join(path))?, &mut zip)?;
        }
    }
    Ok(zip.finish()?)
}
