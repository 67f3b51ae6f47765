//! Cuts long texts down to what the page has room for.

use serde::Serialize;

use crate::record::Contents;
use crate::text;

/// One line may not take the room of many.
pub const LONGEST_LINE: usize = 1000;

#[derive(Serialize)]
pub struct Excerpt {
    pub text: String,
    pub is_cut: bool,
}

impl Excerpt {
    /// All that was read of a file.
    pub fn of_file(contents: &Contents) -> Self {
        match contents {
            Contents::Whole(bytes) => Self { text: plain_output(bytes), is_cut: false },
            Contents::Ends { head, left_out, tail } => {
                let gap = gap(usize::try_from(*left_out).unwrap_or(usize::MAX), "byte");
                let text = format!("{}\n{gap}\n{}", plain_output(head), plain_output(tail));
                Self { text, is_cut: true }
            }
        }
    }

    /// The start and the end of a text, in about `room` bytes.
    pub fn of(text: &str, room: usize) -> Self {
        if text.len() <= room {
            return Self { text: text.to_owned(), is_cut: false };
        }
        let head = &text[..text.floor_char_boundary(room / 2)];
        let tail = &text[text.ceil_char_boundary(text.len() - room / 2)..];
        let head = head.rsplit_once('\n').map_or(head, |(lines, _)| lines);
        let tail = tail.split_once('\n').map_or(tail, |(_, lines)| lines);
        let gap = gap(text.len() - head.len() - tail.len(), "byte");
        Self { text: format!("{head}\n{gap}\n{tail}"), is_cut: true }
    }

    /// Of a test run's output: its end, what follows each mention of `names`, and then what fits.
    pub fn around(text: &str, names: &[&str], room: usize) -> Self {
        const ENDING: usize = 10;
        const AFTER_MENTION: usize = 40;
        if text.len() <= room {
            return Self::of(text, room);
        }
        let lines: Vec<&str> = text.lines().collect();
        let mentions: Vec<usize> = (0..lines.len())
            .filter(|&index| names.iter().any(|name| lines[index].contains(name)))
            .collect();
        let following = (0..AFTER_MENTION)
            .flat_map(|offset| mentions.iter().map(move |mention| mention + offset));
        let from_end = (0..lines.len()).rev();
        let mut is_kept = vec![false; lines.len()];
        let mut used = 0;
        for index in from_end.clone().take(ENDING).chain(following).chain(from_end) {
            if used >= room {
                break;
            }
            if is_kept.get(index) == Some(&false) {
                is_kept[index] = true;
                used += lines[index].len().min(LONGEST_LINE) + 1;
            }
        }
        let marked: Vec<(&str, bool)> = lines.into_iter().zip(is_kept).collect();
        let mut shown = Vec::new();
        for stretch in marked.chunk_by(|one, other| one.1 == other.1) {
            if stretch[0].1 {
                shown.extend(stretch.iter().map(|(line, _)| text::shorten(line, LONGEST_LINE)));
            } else {
                shown.push(gap(stretch.len(), "line"));
            }
        }
        Self { text: shown.join("\n"), is_cut: true }
    }
}

fn gap(count: usize, unit: &str) -> String {
    format!("[… {} left out …]", text::counted(count, unit))
}

/// A program's output without its colours.
pub fn plain_output(bytes: &[u8]) -> String {
    let plain = anstream::adapter::strip_str(&String::from_utf8_lossy(bytes)).to_string();
    plain.trim_end().to_owned()
}

/// The most that each may take, so that the small are whole and all together fit in `room`.
pub fn fair_share(sizes: impl IntoIterator<Item = usize>, mut room: usize) -> usize {
    let mut sizes = Vec::from_iter(sizes);
    sizes.sort_unstable();
    for (index, &size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - index);
        if size > share {
            return share;
        }
        room -= size;
    }
    usize::MAX
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_keeps_both_ends_and_splits_no_character() {
        let cut = Excerpt::of(&format!("a{}z", "é".repeat(100)), 8);
        assert_eq!(cut.text, "aé\n[… 196 bytes left out …]\néz");
        assert!(cut.is_cut && !Excerpt::of("short", 5).is_cut);
    }

    #[test]
    fn a_failure_in_the_middle_of_a_long_log_is_kept() {
        let passes = "ok\n".repeat(5000);
        let log = format!("{passes}FAIL test_mean\nexpected 1.5\n{passes}1 failed");
        let shown = Excerpt::around(&log, &["test_mean"], 300).text;
        assert!(shown.starts_with("[… 5000 lines left out …]\nFAIL test_mean\nexpected 1.5\n"));
        assert!(shown.ends_with("ok\n1 failed") && shown.len() < 400);
    }

    #[test]
    fn the_small_stay_whole_and_the_large_share_the_rest() {
        assert_eq!(fair_share([10, 500, 900], 110), 50);
        assert_eq!(fair_share([10, 20], 30), usize::MAX);
    }
}
