//! Where a combiner's changes come from, and whether it says so truly. Nothing here reads the disk.

mod claims;
mod credit;
mod hunks;
#[cfg(test)]
mod tests;
mod trace;

use crate::patch::FileEdit;
use crate::record::{Attribution, TracedHunk};

/// Traces each hunk of `edits` to the `inputs`, which come with their labels, and holds the table
/// in the final `message` against that.
pub fn of(
    edits: &[FileEdit],
    inputs: &[(&str, &[FileEdit])],
    message: &str,
) -> (Vec<TracedHunk>, Vec<Attribution>) {
    let labels: Vec<&str> = inputs.iter().map(|(label, _)| *label).collect();
    let input_hunks: Vec<_> = inputs.iter().map(|(_, edits)| hunks::of(edits)).collect();
    let own_hunks = hunks::of(edits);
    let traces = trace::all(&own_hunks, &input_hunks);
    let claims = claims::read(message, &labels);
    let judged: Vec<_> = claims.iter().map(|claim| credit::judge(claim, &traces)).collect();

    let named = |places: &[usize]| places.iter().map(|&at| labels[at].to_owned()).collect();
    let traced = traces.iter().enumerate().map(|(at, trace)| TracedHunk {
        path: trace.hunk.path.clone(),
        line: trace.hunk.new.start,
        excerpt: trace.hunk.excerpt(),
        origin: trace.origin,
        inputs: named(&trace.sources),
        attribution_missing: credit::is_missing(at, &traces, &judged),
    });
    let attributions = judged.iter().map(|judged| Attribution {
        fix: judged.claim.fix.clone(),
        inputs: named(&judged.claim.inputs),
        hunks: judged.hunks.clone(),
        held_by: named(&judged.holders),
        accuracy: judged.accuracy,
    });
    (traced.collect(), attributions.collect())
}
