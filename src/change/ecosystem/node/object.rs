//! An object of JSON or JavaScript as text, so that one key can change and the rest stay as it is.

#[derive(Clone, Debug)]
pub struct Object {
    /// The text between its commas, with the blanks and comments before each.
    members: Vec<String>,
    /// What stands between the last member and the closing brace.
    tail: String,
    /// In the text that it was read from.
    pub length: usize,
}

impl Object {
    /// Reads the object with which the text starts.
    pub fn read(text: &str) -> Option<Self> {
        let mut members = Vec::new();
        let (mut start, mut at, mut depth) = (1, 1, 0_usize);
        let mut last_code = 1;
        text.starts_with('{').then_some(())?;
        loop {
            let rest = &text[at..];
            let character = rest.chars().next()?;
            if let Some(length) = blank_length(rest) {
                at += length;
                continue;
            }
            let starts_pattern =
                character == '/' && text[..last_code].ends_with([':', ',', '(', '[']);
            match character {
                '}' if depth == 0 => break,
                ',' if depth == 0 => {
                    members.push(text[std::mem::replace(&mut start, at + 1)..at].to_owned());
                }
                '{' | '[' | '(' => depth += 1,
                '}' | ']' | ')' => depth = depth.checked_sub(1)?,
                _ => {}
            }
            let is_quoted = starts_pattern || "\"'`".contains(character);
            at += if is_quoted { quoted_length(rest, character)? } else { character.len_utf8() };
            last_code = at;
        }
        let tail = if last_code > start {
            members.push(text[start..last_code].to_owned());
            &text[last_code..at]
        } else {
            // A trailing comma is kept.
            &text[if members.is_empty() { start } else { start - 1 }..at]
        };
        Some(Self { members, tail: tail.to_owned(), length: at + 1 })
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.members.iter().filter_map(|member| Some(split(member)?.0))
    }

    /// As JSON has it, the last member with this key counts.
    pub fn value(&self, key: &str) -> Option<&str> {
        self.members.iter().filter_map(|it| split(it)).rfind(|it| it.0 == key).map(|it| it.1)
    }

    /// Makes this key as it is in `donor`.
    pub fn take(&mut self, key: &str, donor: &Self) {
        let has_key = |member: &String| split(member).is_some_and(|it| it.0 == key);
        if self.value(key) != donor.value(key) {
            let place = self.members.iter().position(has_key).unwrap_or(self.members.len());
            self.members.retain(|member| !has_key(member));
            self.members
                .splice(place..place, donor.members.iter().rfind(|it| has_key(it)).cloned());
        }
    }

    pub fn set(&mut self, key: &str, value: &str) {
        let member = self.members.iter_mut().rfind(|it| split(it).is_some_and(|it| it.0 == key));
        match member {
            Some(member) => {
                let old = split(member).map_or(0, |(_, old)| old.len());
                *member = format!("{}{value}", &member[..member.len() - old]);
            }
            None => self.members.push(format!("\n  \"{key}\": {value}")),
        }
    }

    pub fn text(&self) -> String {
        let tail =
            if self.members.is_empty() { self.tail.trim_start_matches(',') } else { &self.tail };
        format!("{{{}{tail}}}", self.members.join(","))
    }
}

/// A member's key and value. In `{ test }`, the name is both.
fn split(mut member: &str) -> Option<(&str, &str)> {
    while let Some(length) = blank_length(member) {
        member = &member[length..];
    }
    let first = member.chars().next()?;
    let end = if "\"'".contains(first) {
        quoted_length(member, first)?
    } else {
        member.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(member.len())
    };
    let (key, rest) = member.split_at(end);
    let value =
        if rest.trim().is_empty() { member } else { rest.trim_start().strip_prefix(':')? };
    Some((key.trim_matches(['"', '\'']), value.trim_start()))
}

/// The length of the blank or the comment with which the text starts.
fn blank_length(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        text.find('\n')
    } else if let Some(comment) = text.strip_prefix("/*") {
        comment.find("*/").map(|end| end + 4)
    } else {
        text.chars().next().filter(|it| it.is_whitespace()).map(char::len_utf8)
    }
}

fn quoted_length(text: &str, quote: char) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            (_, '\\') => drop(characters.next()),
            (at, found) if found == quote => return Some(at + 1),
            _ => {}
        }
    }
}
