//! Reading the JSON lines that agents print.

use serde_json::Value;

use crate::record::Usage;

/// A line that was cut off, or that is no event, loses detail and no more.
pub fn parse(lines: &str) -> Vec<Value> {
    lines
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .filter(Value::is_object)
        .collect()
}

/// A string, or nothing.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of a list, or none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Content that is a string, or a list of blocks of which some have `text`.
pub fn prose(content: &Value) -> String {
    let blocks: Vec<_> = items(content).iter().filter_map(|block| block["text"].as_str()).collect();
    content.as_str().map_or_else(|| blocks.join("\n"), str::to_owned)
}

/// Where an agent keeps its token counts, as JSON pointers. Each list is summed.
pub struct Counts {
    /// With the cached ones.
    pub input: &'static [&'static str],
    pub cached: &'static [&'static str],
    /// With reasoning.
    pub output: &'static [&'static str],
}

impl Counts {
    pub fn read(&self, report: &Value) -> Usage {
        let sum = |pointers: &[&str]| {
            let counts = pointers.iter().filter_map(|pointer| report.pointer(pointer)?.as_u64());
            counts.reduce(u64::saturating_add)
        };
        // No request is empty, so a zero means that the server reported no usage.
        match sum(self.input) {
            None | Some(0) => Usage::default(),
            input_tokens => Usage {
                input_tokens,
                cached_tokens: sum(self.cached),
                output_tokens: sum(self.output),
                cost_usd: None,
            },
        }
    }
}
