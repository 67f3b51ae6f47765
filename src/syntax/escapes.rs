//! Gives a string literal its value, so that two spellings of one string compare equal.

/// What an escape stands for, if anything, and its length after the backslash.
pub type Escape = (Option<char>, usize);

/// `own` reads the language's own escapes, from the text after a backslash. One that nobody knows
/// is kept as it is written.
pub fn unescape(text: &str, own: impl Fn(&str) -> Option<Escape>) -> String {
    let mut value = String::new();
    let mut rest = text;
    while let Some((plain, escape)) = rest.split_once('\\') {
        value.push_str(plain);
        let (character, length) = own(escape).or_else(|| common(escape)).unwrap_or((Some('\\'), 0));
        value.extend(character);
        rest = &escape[length..];
    }
    value + rest
}

fn common(escape: &str) -> Option<Escape> {
    match escape.chars().next()? {
        same @ ('\\' | '\'' | '"') => Some((Some(same), 1)),
        'n' => Some((Some('\n'), 1)),
        'r' => Some((Some('\r'), 1)),
        't' => Some((Some('\t'), 1)),
        'x' => code_point(escape.get(1..3)?, 1),
        'u' => code_point(escape.get(1..5)?, 1),
        _ => None,
    }
}

/// `marks` counts the escape's other characters.
pub fn code_point(digits: &str, marks: usize) -> Option<Escape> {
    let character = char::from_u32(u32::from_str_radix(digits, 16).ok()?)?;
    Some((Some(character), digits.len() + marks))
}
