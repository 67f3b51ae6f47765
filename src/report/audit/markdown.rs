//! An audit as a comment for a pull request.

use crate::record::{Audit, Citation, Severity};
use crate::report::markup::{code, escaped, prose};
use crate::report::phrases;
use crate::text::shorten;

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
    let place = phrases::place(finding).map(|place| format!(" in {}", code(&place)));
    let place = place.unwrap_or_default();
    format!("- **{}**{place}: {}", finding.rule, prose(&shorten(&super::statement(finding), 1000)))
}
