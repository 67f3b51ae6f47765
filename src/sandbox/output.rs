//! Copies a child's output to a log, and keeps the start and the end of an endless one.

use std::collections::VecDeque;
use std::io::{self, Read, Write};

/// What the shell inside the sandbox prints before the command, to show that the sandbox is up.
pub const STARTED_MARK: u8 = 0;

#[derive(Clone, Copy)]
pub struct Limit {
    head: usize,
    tail: usize,
}

pub const LIMIT: Limit = Limit { head: 32 << 20, tail: 4 << 20 };

/// Reads up to the mark. An error holds what the sandbox printed instead of it.
pub fn await_start(source: &mut impl io::BufRead) -> Result<(), Vec<u8>> {
    let mut before = Vec::new();
    let is_read = source.read_until(STARTED_MARK, &mut before).is_ok();
    if is_read && before.last() == Some(&STARTED_MARK) { Ok(()) } else { Err(before) }
}

pub fn copy(mut source: impl Read, mut log: impl Write, limit: Limit) -> io::Result<()> {
    io::copy(&mut source.by_ref().take(limit.head as u64), &mut log)?;
    let mut tail = VecDeque::new();
    let mut left_out = 0;
    let mut chunk = vec![0; 64 << 10];
    loop {
        match source.read(&mut chunk) {
            Ok(0) => break,
            Ok(length) => tail.extend(&chunk[..length]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        let excess = tail.len().saturating_sub(limit.tail);
        tail.drain(..excess);
        left_out += excess;
    }
    if left_out > 0 {
        writeln!(log, "\n[{left_out} bytes left out]")?;
    }
    log.write_all(tail.make_contiguous())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_output_beyond_the_limit_is_cut() {
        let copied = |output: &str| {
            let mut log = Vec::new();
            copy(output.as_bytes(), &mut log, Limit { head: 2, tail: 3 }).unwrap();
            String::from_utf8(log).unwrap()
        };
        assert_eq!(copied("abcde"), "abcde");
        assert_eq!(copied("abcdefghi"), "ab\n[4 bytes left out]\nghi");
    }
}
