//! Finds the inputs that hold each hunk of a combiner's patch.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::hunks::{Hunk, Line};
use crate::record::HunkOrigin;

/// Changes this close in the base are at the same place.
const NEAR: usize = 3;
/// A lighter line, such as `exit 1`, is the same change only at the same place.
const TELLING_WEIGHT: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Unlike,
    Alike,
    /// But for layout, quotes and the names of locals.
    Same,
}

/// A changed line, and how each input stands to it.
pub struct TracedLine<'a> {
    pub line: &'a Line,
    pub weight: usize,
    pub inputs: Vec<Likeness>,
}

pub struct Trace<'a> {
    pub hunk: &'a Hunk,
    /// The added lines, then the removed ones.
    pub lines: Vec<TracedLine<'a>>,
    pub origin: HunkOrigin,
    /// The inputs that it comes from, by position.
    pub sources: Vec<usize>,
    /// The inputs that change the same place or bring the same names, in whatever way.
    neighbours: Vec<usize>,
}

impl Trace<'_> {
    /// Whether the input has a line much like one of its own, or is a neighbour.
    pub fn is_kin_of(&self, input: usize) -> bool {
        self.neighbours.contains(&input)
            || self.lines.iter().any(|it| it.weight > 0 && it.inputs[input] > Likeness::Unlike)
    }
}

pub fn all<'a>(own: &'a [Hunk], inputs: &[Vec<Hunk>]) -> Vec<Trace<'a>> {
    let inputs: Vec<_> = inputs.iter().map(|hunks| Index::of(hunks)).collect();
    own.iter().map(|hunk| trace(hunk, &inputs)).collect()
}

/// One input's hunks, and its added lines by their shape.
struct Index<'a> {
    by_path: HashMap<&'a str, Vec<&'a Hunk>>,
    by_shape: HashMap<Vec<&'a str>, Vec<(&'a Hunk, &'a Line)>>,
}

impl<'a> Index<'a> {
    fn of(hunks: &'a [Hunk]) -> Self {
        let mut index = Self { by_path: HashMap::new(), by_shape: HashMap::new() };
        for hunk in hunks {
            index.by_path.entry(&hunk.path).or_default().push(hunk);
            for line in &hunk.added {
                // A name may be bound in one file and not in another.
                for shape in BTreeSet::from([line.shape(), spelling(line)]) {
                    index.by_shape.entry(shape).or_default().push((hunk, line));
                }
            }
        }
        index
    }

    fn in_file(&self, hunk: &Hunk) -> &[&'a Hunk] {
        self.by_path.get(hunk.path.as_str()).map_or(&[], Vec::as_slice)
    }

    fn twins<'b>(&'b self, line: &'b Line) -> impl Iterator<Item = &'b Hunk> {
        let by_shape: &'b HashMap<Vec<&'b str>, _> = &self.by_shape;
        let alike = [line.shape(), spelling(line)].into_iter().filter_map(|it| by_shape.get(&it));
        alike.flatten().filter(|(_, other)| line.is_same(other)).map(|(hunk, _)| *hunk)
    }
}

fn spelling(line: &Line) -> Vec<&str> {
    line.tokens.iter().map(|token| token.text.as_str()).collect()
}

fn is_near(one: &Hunk, other: &Hunk) -> bool {
    one.distance(other).is_some_and(|distance| distance <= NEAR)
}

/// What one input does at a hunk's place.
struct Vicinity<'a> {
    hunks: Vec<&'a Hunk>,
    /// Whether it has all of the hunk's added text, however that is broken into lines.
    holds_whole: bool,
    pairs: HashSet<[&'a str; 2]>,
}

impl<'a> Vicinity<'a> {
    fn of(hunk: &Hunk, input: &Index<'a>) -> Self {
        let hunks: Vec<_> =
            input.in_file(hunk).iter().copied().filter(|other| is_near(hunk, other)).collect();
        // Formatters add a comma when they break a line.
        let joined = |hunk: &Hunk| -> String {
            let tokens = hunk.added.iter().flat_map(|line| &line.tokens);
            tokens.map(|token| token.text.as_str()).filter(|text| *text != ",").collect()
        };
        let whole = joined(hunk);
        Self {
            holds_whole: hunks.iter().any(|other| joined(other) == whole),
            pairs: hunks.iter().flat_map(|other| &other.added).flat_map(pairs).collect(),
            hunks,
        }
    }

    /// Whether it has most of what the line adds to the lines that it replaces.
    fn resembles(&self, line: &Line, replaced: &HashSet<[&str; 2]>) -> bool {
        let novel: Vec<_> = pairs(line).into_iter().filter(|it| !replaced.contains(it)).collect();
        let shared = novel.iter().filter(|pair| self.pairs.contains(*pair)).count();
        shared >= 3 && shared * 10 >= novel.len() * 7
    }

    fn remover_of(&self, line: &Line) -> Option<&Hunk> {
        let removes =
            |hunk: &&Hunk| hunk.removed.binary_search_by_key(&line.number, |it| it.number).is_ok();
        self.hunks.iter().copied().find(removes)
    }
}

fn pairs(line: &Line) -> Vec<[&str; 2]> {
    line.shape().windows(2).map(|pair| [pair[0], pair[1]]).collect()
}

fn trace<'a>(hunk: &'a Hunk, inputs: &[Index<'_>]) -> Trace<'a> {
    let vicinities: Vec<_> = inputs.iter().map(|input| Vicinity::of(hunk, input)).collect();
    let replaced = hunk.removed.iter().flat_map(pairs).collect();
    let added = hunk.added.iter().map(|it| trace_added(hunk, it, inputs, &vicinities, &replaced));
    let removed = hunk.removed.iter().map(|line| trace_removed(hunk, line, &vicinities));
    let mut lines: Vec<_> = added.chain(removed).collect();
    if lines.iter().all(|line| line.weight == 0) {
        let telling = if hunk.added.is_empty() { lines.len() } else { hunk.added.len() };
        lines[..telling].iter_mut().for_each(|line| line.weight = 1);
    }

    let is_neighbour = |input: &usize| {
        let shared = |other: &&Hunk| hunk.new_words.intersection(&other.new_words).count();
        let most = inputs[*input].in_file(hunk).iter().map(shared).max().unwrap_or(0);
        !vicinities[*input].hunks.is_empty() || most >= 2 && most * 2 >= hunk.new_words.len()
    };
    let (origin, sources) = sources(&lines, inputs.len());
    Trace {
        hunk,
        lines,
        origin,
        sources,
        neighbours: (0..inputs.len()).filter(is_neighbour).collect(),
    }
}

fn trace_added<'a>(
    hunk: &Hunk,
    line: &'a Line,
    inputs: &[Index<'_>],
    vicinities: &[Vicinity<'_>],
    replaced: &HashSet<[&str; 2]>,
) -> TracedLine<'a> {
    let weight = line.weight();
    let has_it_here = |(input, vicinity): (&Index<'_>, &Vicinity<'_>)| {
        vicinity.holds_whole || input.twins(line).any(|other| is_near(hunk, other))
    };
    let here: Vec<bool> = inputs.iter().zip(vicinities).map(has_it_here).collect();
    let likeness = |at: usize| {
        let has_it_elsewhere =
            || weight >= TELLING_WEIGHT && inputs[at].twins(line).next().is_some();
        if here[at] {
            Likeness::Same
        } else if has_it_elsewhere() {
            // Where another input has it at this very place, it may be another fix.
            if here.contains(&true) { Likeness::Alike } else { Likeness::Same }
        } else if vicinities[at].resembles(line, replaced) {
            Likeness::Alike
        } else {
            Likeness::Unlike
        }
    };
    TracedLine { line, weight, inputs: (0..inputs.len()).map(likeness).collect() }
}

/// A line that is replaced says nothing, as every fix of it removes it. One that is only deleted does.
fn trace_removed<'a>(hunk: &Hunk, line: &'a Line, vicinities: &[Vicinity<'_>]) -> TracedLine<'a> {
    let removers: Vec<_> = vicinities.iter().map(|vicinity| vicinity.remover_of(line)).collect();
    let is_deleted =
        hunk.added.is_empty() || removers.iter().flatten().any(|it| it.added.is_empty());
    let likeness = |remover: &Option<&Hunk>| match remover {
        Some(other) if other.added.is_empty() || !hunk.added.is_empty() => Likeness::Same,
        Some(_) => Likeness::Alike,
        None => Likeness::Unlike,
    };
    let weight = if is_deleted { line.weight() } else { 0 };
    TracedLine { line, weight, inputs: removers.iter().map(likeness).collect() }
}

/// The fewest inputs that hold the most of these lines, and any that hold as much as one of those.
fn sources(lines: &[TracedLine<'_>], inputs: usize) -> (HunkOrigin, Vec<usize>) {
    let total: usize = lines.iter().map(|line| line.weight).sum();
    // In halves, of which a line that is only alike earns one.
    let gain = |input: usize, held: &[Likeness]| -> usize {
        let gained = |(line, held): (&TracedLine<'_>, &Likeness)| {
            line.weight * (line.inputs[input] as usize).saturating_sub(*held as usize)
        };
        lines.iter().zip(held).map(gained).sum()
    };
    let mut held = vec![Likeness::Unlike; lines.len()];
    let (mut sources, mut picks, mut halves) = (BTreeSet::new(), 0, 0);
    loop {
        let gains: Vec<usize> = (0..inputs).map(|input| gain(input, &held)).collect();
        let Some(best) = (0..inputs).max_by_key(|&input| gains[input]) else { break };
        if gains[best] < (2 * TELLING_WEIGHT).min(total / 2).max(1) {
            break;
        }
        let before = held.clone();
        for (held, line) in held.iter_mut().zip(lines) {
            *held = line.inputs[best].max(*held);
        }
        // As good, and for the same lines.
        let is_equal = |&input: &usize| {
            gain(input, &before) * 10 >= gains[best] * 9 && gain(input, &held) * 10 <= gains[best]
        };
        sources.extend((0..inputs).filter(is_equal));
        (picks, halves) = (picks + 1, halves + gains[best]);
    }
    let origin = match (100 * halves / (2 * total).max(1), picks) {
        (90.., 1) => HunkOrigin::Taken,
        (90.., _) => HunkOrigin::Merged,
        (25.., _) => HunkOrigin::Adapted,
        // A short fix is still taken when much new work follows it.
        _ if halves >= 8 * TELLING_WEIGHT => HunkOrigin::Adapted,
        _ => return (HunkOrigin::New, Vec::new()),
    };
    (origin, sources.into_iter().collect())
}
