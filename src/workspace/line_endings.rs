//! Line endings that a repository's attributes tell git to overlook.

use git2::{AttrCheckFlags, AttrValue, Repository};

use crate::patch::{FileEdit, FileMode};

/// Whether the file's lines no longer all end as they did.
pub fn are_changed(edit: &FileEdit) -> bool {
    let Some((before, after)) = edit.before.as_ref().zip(edit.after.as_ref()) else { return false };
    let is_text = after.mode != FileMode::Symlink && !after.bytes.contains(&0);
    is_text
        && only_ending(&before.bytes)
            .is_some_and(|ending| only_ending(&after.bytes) != Some(ending))
}

/// Ends every line as in the base, if a commit would have. `repository`'s index holds the base.
pub fn restore(edit: &mut FileEdit, repository: &Repository) -> Result<(), git2::Error> {
    let attribute = |name| {
        let flags = AttrCheckFlags::INDEX_ONLY | AttrCheckFlags::NO_SYSTEM;
        repository.get_attr(&edit.path, name, flags).map(AttrValue::from_string)
    };
    let (text, eol) = (attribute("text")?, attribute("eol")?);
    let Some((before, after)) = edit.before.as_ref().zip(edit.after.as_mut()) else {
        return Ok(());
    };
    let Some(ending) = only_ending(&before.bytes) else { return Ok(()) };
    let is_converted = text != AttrValue::False
        && match eol {
            AttrValue::String("crlf") => ending == b"\r\n",
            AttrValue::String("lf") => ending == b"\n",
            _ => text != AttrValue::Unspecified && ending == b"\n",
        };
    if is_converted {
        let lines = after.bytes.split_inclusive(|&byte| byte == b'\n');
        after.bytes = lines
            .flat_map(|line| match line.strip_suffix(b"\n") {
                Some(line) => [line.strip_suffix(b"\r").unwrap_or(line), ending].concat(),
                None => line.to_vec(),
            })
            .collect();
    }
    Ok(())
}

/// Unset for text with both kinds, or with none.
fn only_ending(text: &[u8]) -> Option<&'static [u8]> {
    let lines = text.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
    let mut endings = lines.map(|line| if line.ends_with(b"\r\n") { &b"\r\n"[..] } else { b"\n" });
    let first = endings.next()?;
    endings.all(|ending| ending == first).then_some(first)
}
