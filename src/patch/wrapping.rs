//! Takes off what shells, terminals and documents put around a patch.

use std::borrow::Cow;

const ESCAPE: u8 = 0x1B;

/// The patch's own bytes: not UTF-16, with no byte order mark and no colours.
pub fn unwrap(bytes: &[u8]) -> Cow<'_, [u8]> {
    let bytes = match bytes {
        [0xEF, 0xBB, 0xBF, rest @ ..] => Cow::Borrowed(rest),
        [0xFF, 0xFE, rest @ ..] => narrow(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => narrow(rest, u16::from_be_bytes),
        [1..=0x7F, 0, 1..=0x7F, 0, ..] => narrow(bytes, u16::from_le_bytes),
        [0, 1..=0x7F, 0, 1..=0x7F, ..] => narrow(bytes, u16::from_be_bytes),
        _ => Cow::Borrowed(bytes),
    };
    // A file's own escape codes come after the sign of their line.
    if bytes.split(|&byte| byte == b'\n').any(|line| line.starts_with(&[ESCAPE, b'['])) {
        Cow::Owned(without_colours(&bytes))
    } else {
        bytes
    }
}

fn narrow(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Cow<'_, [u8]> {
    let units = char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit));
    let text: String = units.map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER)).collect();
    Cow::Owned(text.into_bytes())
}

fn without_colours(bytes: &[u8]) -> Vec<u8> {
    let mut pieces = bytes.split(|&byte| byte == ESCAPE);
    let mut plain = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let is_parameter = |byte: &&u8| matches!(byte, b'0'..=b'9' | b';' | b':');
        let end = 1 + piece.iter().skip(1).take_while(is_parameter).count();
        if piece.starts_with(b"[") && matches!(piece.get(end), Some(b'm' | b'K')) {
            plain.extend(&piece[end + 1..]);
        } else {
            plain.push(ESCAPE);
            plain.extend(piece);
        }
    }
    plain
}

/// The lines without their line feeds, and without the margin of a list item or a quotation.
pub fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    let bytes = bytes.strip_suffix(b"\n").unwrap_or(bytes);
    let mut lines: Vec<&[u8]> = bytes.split(|&byte| byte == b'\n').collect();
    let margins = lines.iter().filter_map(|line| {
        let width = line.iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'>')).count();
        let (margin, rest) = line.split_at(width);
        (rest.starts_with(b"diff --git ") || rest.starts_with(b"+++ ")).then_some(margin)
    });
    let margin = margins.min_by_key(|margin| margin.len()).unwrap_or_default();
    for line in &mut lines {
        let shared = line.iter().zip(margin).take_while(|(one, other)| one == other).count();
        *line = &line[shared..];
    }
    lines
}
