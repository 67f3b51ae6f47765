//! The report as one page that needs nothing else. The overview is plain HTML, and a script draws
//! each trial from data in the page when it is opened.

mod address;
mod blocks;
mod diff;
mod excerpt;
mod failures;
mod highlight;
mod matrix;
mod obstacles;
mod opening;
mod overview;
mod privacy;
mod rates;
mod scatter;
mod transcript;
mod trials;

use std::io::{self, Write};

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use crate::record::{Archive, Run};
use overview::Overview;
use privacy::Privacy;

const STYLE: &str = concat!(
    include_str!("html/style/base.css"),
    include_str!("html/style/marks.css"),
    include_str!("html/style/tables.css"),
    include_str!("html/style/overview.css"),
    include_str!("html/style/trial.css"),
    include_str!("html/style/code.css"),
);
/// One module, in which each file uses those before it.
const SCRIPT: &str = concat!(
    include_str!("html/script/elements.js"),
    include_str!("html/script/prose.js"),
    include_str!("html/script/diff.js"),
    include_str!("html/script/transcript.js"),
    include_str!("html/script/trial.js"),
    include_str!("html/script/compare.js"),
    include_str!("html/script/keyboard.js"),
    include_str!("html/script/navigation.js"),
);

#[derive(Template)]
#[template(path = "page.html")]
struct Page {
    title: String,
    policy: String,
    overview: String,
}

impl Page {
    fn of(run: &Run, archive: &dyn Archive, privacy: &Privacy) -> Self {
        let overview = Overview::of(run, archive, privacy);
        let (title, markup) = (privacy.fit(&overview.title()), overview.to_string());
        // That of a large run takes tens of megabytes.
        drop(overview);
        Self { title, policy: policy(), overview: privacy.fit_markup(&markup) }
    }
}

pub fn write(run: &Run, archive: &dyn Archive, out: &mut dyn Write) -> io::Result<()> {
    let privacy = Privacy::new(&run.manifest, archive.location(), dirs::home_dir());
    write!(out, "{}", Page::of(run, archive, &privacy))?;
    trials::write_data(out, run, archive, &privacy)?;
    out.write_all(b"</body>\n</html>\n")
}

/// Only the page's own style and script may run, nothing may be fetched, and no text may become markup.
fn policy() -> String {
    let [style, script] = [STYLE, SCRIPT].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; \
         img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
}
