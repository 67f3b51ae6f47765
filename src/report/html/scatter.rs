//! The chart of time against cost, or of time alone where costs are unknown or all nothing.

use askama::Template;

use crate::record::Run;
use crate::report::phrases::{cost_line, dollars, duration, percent};
use crate::report::standings::Standings;
use crate::text;

/// Labels cannot shrink with a chart, so there is one for each size of screen.
const SIZES: [(&str, f64, f64); 3] =
    [("wide", 1060.0, 400.0), ("medium", 660.0, 400.0), ("narrow", 330.0, 380.0)];
const LEFT: f64 = 48.0;
const RIGHT: f64 = 20.0;
const TOP: f64 = 36.0;
const BOTTOM: f64 = 48.0;
const LETTER_WIDTH: f64 = 7.0;
const LINE_HEIGHT: f64 = 16.0;

#[derive(Template)]
#[template(path = "scatter.html")]
pub struct Effort<'a> {
    points: Vec<Point<'a>>,
    /// Empty where there are no costs to tell contestants apart.
    charts: Vec<Chart>,
    notes: Vec<String>,
}

struct Point<'a> {
    contestant: &'a str,
    seconds: f64,
    cost: Option<f64>,
    clean: f64,
    /// In percent of the longest time.
    length: f64,
}

struct Chart {
    size: &'static str,
    width: f64,
    height: f64,
    is_logarithmic: bool,
    times: Vec<(f64, String)>,
    costs: Vec<(f64, String)>,
    dots: Vec<Dot>,
}

struct Dot {
    x: f64,
    y: f64,
    name: String,
    clean: String,
    /// How much of it is filled, in percent.
    fill: f64,
    description: String,
    label: Area,
    /// Where a line from the dot meets a label that found no room beside it.
    leader: Option<(f64, f64)>,
}

/// `y` is its middle.
#[derive(Clone, Copy)]
struct Area {
    x: f64,
    y: f64,
    width: f64,
}

struct Axis {
    ticks: Vec<f64>,
    is_logarithmic: bool,
}

impl<'a> Effort<'a> {
    /// Unset where no time is known.
    pub fn of(run: &Run, standings: &Standings<'a>) -> Option<Self> {
        let times = standings.contestants.iter().filter_map(|standing| standing.median_seconds);
        let longest = times.reduce(f64::max)?.max(0.1);
        let mut points = Vec::new();
        for standing in &standings.contestants {
            points.extend(standing.median_seconds.map(|seconds| Point {
                contestant: standing.contestant,
                seconds,
                cost: standing.mean_cost_usd,
                clean: standing.clean.rate.unwrap_or_default(),
                length: 100.0 * seconds / longest,
            }));
        }
        let (priced, unpriced): (Vec<&Point<'_>>, Vec<_>) =
            points.iter().partition(|point| point.cost.is_some());
        let is_chart = priced.len() > 1 && priced.iter().any(|point| point.cost > Some(0.0));
        let charts =
            SIZES.iter().filter(|_| is_chart).map(|&size| Chart::of(&priced, size)).collect();
        let mut notes: Vec<String> = standings.timing().into_iter().chain(cost_line(run)).collect();
        if priced.is_empty() {
            notes.push("No contestant's cost is known in full.".to_owned());
        } else if is_chart && !unpriced.is_empty() {
            let named = unpriced.iter().map(|it| format!("{} ({})", it.contestant, it.time()));
            let named = named.collect::<Vec<_>>().join(", ");
            notes.push(format!("Not drawn, since their cost is unknown: {named}."));
        }
        points.sort_by(|left, right| left.seconds.total_cmp(&right.seconds));
        Some(Self { points, charts, notes })
    }

    pub fn title(&self) -> &'static str {
        if self.charts.is_empty() { "Time" } else { "Time against cost" }
    }
}

impl Point<'_> {
    fn time(&self) -> String {
        duration(self.seconds)
    }

    fn price(&self) -> String {
        self.cost.map(dollars).unwrap_or_default()
    }
}

impl Chart {
    fn of(points: &[&Point<'_>], (size, width, height): (&'static str, f64, f64)) -> Self {
        let costs: Vec<f64> = points.iter().filter_map(|point| point.cost).collect();
        let across = Axis::of_costs(&costs, width / 110.0);
        let up = Axis::of_times(points.iter().map(|point| point.seconds).fold(0.0, f64::max));
        let x = |cost| LEFT + across.position(cost) * (width - LEFT - RIGHT);
        let y = |seconds| height - BOTTOM - up.position(seconds) * (height - TOP - BOTTOM);
        let places: Vec<(f64, f64)> =
            points.iter().zip(&costs).map(|(point, &cost)| (x(cost), y(point.seconds))).collect();
        let mut taken: Vec<Area> =
            places.iter().map(|&(x, y)| Area { x: x - 9.0, y, width: 18.0 }).collect();
        let mut dots = Vec::new();
        for (point, &(x, y)) in points.iter().zip(&places) {
            let name = text::shorten(point.contestant, if width < 400.0 { 18 } else { 30 });
            let (contestant, clean) = (point.contestant, percent(point.clean));
            let letters = name.chars().chain(clean.chars()).map(|_| LETTER_WIDTH);
            let label = place((x, y), letters.sum::<f64>() + LETTER_WIDTH, &taken, (width, height));
            taken.push(label);

            dots.push(Dot {
                x,
                y,
                name,
                clean: clean.clone(),
                fill: 100.0 * point.clean,
                description: format!(
                    "{contestant}: {}, {}, {clean} clean",
                    point.time(),
                    point.price()
                ),
                leader: ((label.y - y).abs() > LINE_HEIGHT / 2.0)
                    .then(|| (x.clamp(label.x - 2.0, label.x + label.width), label.y)),
                label,
            });
        }
        Self {
            size,
            width,
            height,
            is_logarithmic: across.is_logarithmic,
            times: up.ticks.iter().map(|&tick| (y(tick), round_time(tick))).collect(),
            costs: across.ticks.iter().map(|&tick| (x(tick), round_cost(tick))).collect(),
            dots,
        }
    }
}

/// The nearest place beside a dot that is on the chart and covers the least.
fn place((x, y): (f64, f64), width: f64, taken: &[Area], chart: (f64, f64)) -> Area {
    let shifts = (0..24).flat_map(|step| [-1.0, 1.0].map(|way| way * f64::from(step) * 6.0));
    let candidates = shifts.flat_map(|shift| {
        let sides = [x + 14.0, x - 14.0 - width];
        sides.map(|x| Area { x: x.min(chart.0 - width).max(LEFT + 2.0), y: y + shift, width })
    });
    let overlaps = |area: &Area| {
        let meets = |other: &&Area| {
            (area.y - other.y).abs() < LINE_HEIGHT
                && area.x < other.x + other.width
                && other.x < area.x + area.width
        };
        taken.iter().filter(meets).count()
    };
    let on_chart = candidates.filter(|area| (TOP - 6.0..=chart.1 - BOTTOM).contains(&area.y));
    on_chart.min_by_key(overlaps).unwrap_or(Area { x, y, width })
}

impl Axis {
    fn of_times(longest: f64) -> Self {
        let steps = [0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 15.0, 30.0];
        let minutes = [1.0, 2.0, 5.0, 10.0, 15.0, 30.0, 60.0].map(|minutes| minutes * 60.0);
        let step = steps.into_iter().chain(minutes).find(|step| step * 5.0 >= longest);
        Self::linear(longest, step.unwrap_or((longest / 5.0 / 3600.0).ceil() * 3600.0))
    }

    /// Logarithmic where the cheap would otherwise crowd into a corner.
    fn of_costs(costs: &[f64], ticks: f64) -> Self {
        let least = costs.iter().copied().fold(f64::MAX, f64::min);
        let most = costs.iter().copied().fold(0.0, f64::max);
        let round = |factors: &'static [f64]| {
            (-9..9).flat_map(move |power| factors.iter().map(move |it| it * 10_f64.powi(power)))
        };
        if least < 1e-9 || most < 15.0 * least || most > 1e8 {
            let step = round(&[1.0, 2.0, 5.0]).find(|step| step * ticks >= most);
            return Self::linear(most, step.unwrap_or(most));
        }
        let factors: &[f64] =
            if 2.0 * (most / least).log10() < ticks + 1.0 { &[1.0, 3.0] } else { &[1.0] };
        let first = round(factors).take_while(|&tick| tick <= least).last().unwrap_or(least);
        let top = round(factors).find(|&tick| tick >= most).unwrap_or(most);
        let ticks = round(factors).filter(|tick| (first..=top).contains(tick)).collect();
        Self { ticks, is_logarithmic: true }
    }

    fn linear(most: f64, step: f64) -> Self {
        let ticks = (0..20).map(|count| f64::from(count) * step);
        let ticks = ticks.take_while(|&tick| tick <= step || tick < most + step).collect();
        Self { ticks, is_logarithmic: false }
    }

    /// From 0 at its first tick to 1 at its last.
    fn position(&self, value: f64) -> f64 {
        let scaled = |value: f64| if self.is_logarithmic { value.ln() } else { value };
        let [first, last] =
            [self.ticks.first(), self.ticks.last()].map(|tick| tick.map_or(0.0, |&it| scaled(it)));
        (scaled(value) - first) / (last - first)
    }
}

fn round_time(seconds: f64) -> String {
    duration(seconds).replace(".0s", "s").replace("m00s", "m").replace("h00m", "h")
}

fn round_cost(amount: f64) -> String {
    let exact = format!("{amount:.9}");
    match exact.trim_end_matches('0').split_once('.') {
        Some((whole, "")) => format!("${whole}"),
        Some((whole, fraction)) => format!("${whole}.{fraction:0<2}"),
        None => exact.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &Axis, label: fn(f64) -> String) -> String {
        axis.ticks.iter().map(|&tick| label(tick)).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn ticks_are_round_and_span_the_values() {
        assert_eq!(labels(&Axis::of_times(430.0), round_time), "0s 2m 4m 6m 8m");
        assert_eq!(labels(&Axis::of_times(0.0), round_time), "0s 0.1s");
        assert_eq!(labels(&Axis::of_costs(&[0.0, 1.2], 3.0), round_cost), "$0 $0.50 $1 $1.50");
        let spread = Axis::of_costs(&[0.004, 0.9], 9.0);
        assert_eq!(labels(&spread, round_cost), "$0.003 $0.01 $0.03 $0.10 $0.30 $1");
    }

    #[test]
    fn contestants_on_one_spot_get_labels_that_do_not_overlap() {
        let point =
            Point { contestant: "same", seconds: 9.0, cost: Some(1.0), clean: 0.05, length: 0.0 };
        for size in SIZES {
            let dots = Chart::of(&[&point; 9], size).dots;
            for (index, Dot { label: one, .. }) in dots.iter().enumerate() {
                assert!(one.x >= 0.0 && one.x + one.width <= size.1);
                for Dot { label: other, .. } in &dots[..index] {
                    let is_apart = (one.x - other.x).abs() >= one.width;
                    assert!(is_apart || (one.y - other.y).abs() >= LINE_HEIGHT);
                }
            }
        }
    }
}
