//! An audit as a comment for a pull request.

use crate::record::{Audit, Citation, Severity};
use crate::text::{printable, shorten};

/// GitHub refuses a comment of more than 65,536 characters.
const LONGEST_LIST: usize = 55_000;

pub fn render(audit: &Audit) -> String {
    let mut blocks = vec![format!("### arena audit\n\n**{}**", super::conclusion(audit))];
    let mut room = LONGEST_LIST;
    let mut left_out = 0;
    for (severity, heading) in
        [(Severity::Damage, "Damage"), (Severity::Warning, "Warnings"), (Severity::Note, "Notes")]
    {
        let mut items = Vec::new();
        for item in
            audit.findings.iter().filter(|citation| citation.finding.severity == severity).map(item)
        {
            room = room.saturating_sub(item.len());
            if room > 0 { items.push(item) } else { left_out += 1 }
        }
        blocks
            .extend((!items.is_empty()).then(|| format!("#### {heading}\n\n{}", items.join("\n"))));
    }
    blocks.extend(
        (left_out > 0).then(|| format!("And {left_out} more, which `--format json` lists.")),
    );
    let small_print: Vec<_> = super::small_print(audit).iter().map(|line| escaped(line)).collect();
    blocks.extend(
        (!small_print.is_empty()).then(|| format!("<sub>{}</sub>", small_print.join("<br>"))),
    );
    blocks.join("\n\n") + "\n"
}

fn item(Citation { finding, .. }: &Citation) -> String {
    let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
    let place = finding
        .path
        .as_ref()
        .map(|path| format!(" in {}", code(&format!("{path}{line}"))))
        .unwrap_or_default();
    format!("- **{}**{place}: {}", finding.rule, prose(&shorten(&super::statement(finding), 1000)))
}

/// Keeps a message's code spans, and lets nothing else in it be markup.
fn prose(message: &str) -> String {
    let pieces: Vec<&str> = message.split('`').collect();
    if pieces.len().is_multiple_of(2)
        || pieces.iter().skip(1).rev().skip(1).any(|piece| piece.is_empty())
    {
        return escaped(message);
    }
    pieces
        .iter()
        .enumerate()
        .map(|(index, piece)| if index % 2 == 1 { code(piece) } else { escaped(piece) })
        .collect()
}

fn code(text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let (fence, padding) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{padding}{}{padding}{fence}", printable(text))
}

fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for character in printable(text).chars() {
        match character {
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            // A backslash does not stop a mention from notifying someone.
            '@' => escaped.push_str("@&#8203;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '~' | '$' | '#' => {
                escaped.extend(['\\', character]);
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_code_spans_stay_markup() {
        assert_eq!(prose("`a_b` in <b>[x](y) @all"), r"`a_b` in &lt;b>\[x\](y) @&#8203;all");
        assert_eq!(prose("`a`<i>`b"), r"\`a\`&lt;i>\`b");
        assert_eq!(prose("`a``b`"), r"\`a\`\`b\`");
        assert_eq!(code("a`b\n"), r"`` a`b\n ``");
    }
}
