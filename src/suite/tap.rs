//! Any command that prints TAP, the Test Anything Protocol.

mod places;
mod stream;
mod tape;
#[cfg(test)]
mod tests;

pub use tape::Tape;

use self::places::Places;
use self::stream::{Point, Stream};
use super::node::entries::{self, Entry, Progress, Shape};
use super::node::sources::Sources;
use super::{Ended, Instruments, Results, Runner};
use crate::files::FileError;
use crate::record::Status;
use crate::sandbox::Exit;

/// The title under which the assertions that have none of their own count as one test.
const UNTITLED: &str = "untitled assertions";

pub struct Tap;

impl Runner for Tap {
    fn name(&self) -> &'static str {
        "tap"
    }

    fn is_named_by(&self, _: &str) -> bool {
        false
    }

    fn instrument(&self, _: &mut Instruments<'_>) -> Result<(), FileError> {
        Ok(())
    }

    fn read(&self, ended: &Ended<'_>) -> Option<Results> {
        read(ended.output.whole(), ended.exit, &mut Sources::new(&ended.enclosure.host().workspace))
    }
}

fn read(output: &[u8], exit: Exit, sources: &mut Sources<'_>) -> Option<Results> {
    let text = anstream::adapter::strip_str(&String::from_utf8_lossy(output)).to_string();
    let streams = stream::parse(&text);
    if !streams.iter().any(Stream::is_surely_tap) {
        return None;
    }
    let mut results = Results::none_from(Tap.name());
    results.is_complete = true;
    // A failure that no line accounts for may be the one that a stray line has covered.
    let is_contradicted =
        exit != Exit::Code(0) && !streams.iter().flat_map(|it| &it.points).any(Point::has_failed);
    let mut places = Places::new(sources.workspace);
    let mut all = Vec::new();
    for stream in &streams {
        let mut entries = if stream.has_headings() {
            places.of_headings(&stream.points)
        } else {
            let mut entries = Vec::new();
            gather(&stream.points, &[], &mut entries);
            places.assign(&mut entries, stream.file.as_deref());
            entries
        };
        let doubt = stream.flaw().or_else(|| {
            (is_contradicted && stream.has_stray_results)
                .then(|| format!("its TAP has result lines out of turn, and the command {exit}"))
        });
        if let Some(doubt) = doubt {
            results.is_complete = false;
            for entry in &mut entries {
                if matches!(entry.progress, Progress::Ended(Status::Passed, _)) {
                    entry.progress = Progress::Ended(Status::Failed, Some(doubt.clone()));
                }
            }
        }
        all.extend(entries);
    }
    entries::record(all, sources, &mut results);
    Some(results)
}

/// Inside a subtest, a plain point is one of its assertions, and no test of its own.
fn gather(points: &[Point], around: &[String], entries: &mut Vec<Entry>) {
    for point in points.iter().filter(|point| around.is_empty() || point.is_subtest) {
        let title = if point.title.is_empty() { UNTITLED } else { &point.title };
        let titles = [around, &[title.to_owned()]].concat();
        let holds_tests = point.inner.iter().any(|inner| inner.is_subtest);
        let shape = if holds_tests { Shape::Parent } else { Shape::Test };
        entries.push(Entry::new(
            String::new(),
            &titles,
            shape,
            progress(std::slice::from_ref(point)),
        ));
        gather(&point.inner, &titles, entries);
    }
}

/// How a test fared that is made of these points.
fn progress(points: &[Point]) -> Progress {
    match points.iter().find_map(Point::failure) {
        Some(reason) => Progress::Ended(Status::Failed, Some(reason)),
        None if !points.is_empty() && points.iter().all(Point::is_waived) => {
            Progress::Ended(Status::Skipped, None)
        }
        None => Progress::Ended(Status::Passed, None),
    }
}
