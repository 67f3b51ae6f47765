//! What an agent said and did, in the Agent Trajectory Interchange Format (ATIF).

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Usage;

/// Its name in a trial's folder.
pub const TRAJECTORY_FILE: &str = "trajectory.json";
const SCHEMA_VERSION: &str = "ATIF-v1.8";

/// A driver adds the steps, and `complete` fills in all the rest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trajectory {
    schema_version: String,
    pub session_id: String,
    #[serde(rename = "trajectory_id", skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    pub agent: Author,
    pub steps: Vec<Step>,
    #[serde(skip_serializing_if = "Option::is_none")]
    final_metrics: Option<Totals>,
    #[serde(rename = "subagent_trajectories", skip_serializing_if = "Vec::is_empty")]
    pub subagents: Vec<Trajectory>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Author {
    pub name: String,
    pub version: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model_name: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    System,
    User,
    #[default]
    Agent,
}

/// One message. An agent's is one reply of its model, with the tool calls and what they gave.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    #[serde(rename = "step_id")]
    number: usize,
    pub source: Speaker,
    pub message: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning_content: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Observation::is_empty")]
    pub observation: Observation,
    #[serde(skip_serializing_if = "Option::is_none")]
    metrics: Option<Metrics>,
    #[serde(skip_serializing_if = "Option::is_none")]
    llm_call_count: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    #[serde(rename = "tool_call_id")]
    pub id: String,
    pub function_name: String,
    pub arguments: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub results: Vec<ToolResult>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub source_call_id: String,
    pub content: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Metrics {
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cached_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    completion_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost_usd: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Totals {
    #[serde(rename = "total_prompt_tokens", skip_serializing_if = "Option::is_none")]
    prompt_tokens: Option<u64>,
    #[serde(rename = "total_cached_tokens", skip_serializing_if = "Option::is_none")]
    cached_tokens: Option<u64>,
    #[serde(rename = "total_completion_tokens", skip_serializing_if = "Option::is_none")]
    completion_tokens: Option<u64>,
    #[serde(rename = "total_cost_usd", skip_serializing_if = "Option::is_none")]
    cost_usd: Option<f64>,
    #[serde(rename = "total_steps")]
    steps: usize,
}

impl Observation {
    fn is_empty(&self) -> bool {
        self.results.is_empty()
    }
}

impl Step {
    /// Adds a paragraph to the message.
    pub fn say(&mut self, text: &str) {
        add_paragraph(&mut self.message, text);
    }

    pub fn think(&mut self, text: &str) {
        add_paragraph(&mut self.reasoning_content, text);
    }

    pub fn call(&mut self, id: &str, function: &str, arguments: &Value) {
        let arguments = match arguments {
            Value::Object(fields) => fields.clone(),
            Value::Null => Map::new(),
            other => [("input".to_owned(), other.clone())].into_iter().collect(),
        };
        self.tool_calls.push(ToolCall {
            id: id.to_owned(),
            function_name: function.to_owned(),
            arguments,
        });
    }

    /// Notes that this is the whole of one reply, and what it used.
    pub fn finish(&mut self, usage: Usage) {
        self.llm_call_count = Some(1);
        self.meter(usage);
    }

    pub fn is_finished(&self) -> bool {
        self.llm_call_count.is_some()
    }

    /// Notes what this one reply used.
    pub fn meter(&mut self, usage: Usage) {
        if usage == Usage::default() {
            return;
        }
        self.metrics = Some(Metrics {
            prompt_tokens: usage.input_tokens,
            cached_tokens: usage.cached_tokens,
            completion_tokens: usage.output_tokens,
            cost_usd: usage.cost_usd,
        });
    }
}

impl Trajectory {
    /// Starts a step.
    pub fn add(&mut self, source: Speaker, message: &str) -> &mut Step {
        self.steps.push_mut(Step { source, message: message.to_owned(), ..Step::default() })
    }

    /// The reply that the model is giving, which is a new one once a tool has answered.
    pub fn reply(&mut self) -> &mut Step {
        let is_open = |step: &Step| step.source == Speaker::Agent && step.observation.is_empty();
        if self.steps.last().is_some_and(is_open) {
            self.last_reply()
        } else {
            self.add(Speaker::Agent, "")
        }
    }

    /// The model's last reply, even if a tool has answered it.
    pub fn last_reply(&mut self) -> &mut Step {
        match self.steps.iter().rposition(|step| step.source == Speaker::Agent) {
            Some(index) => &mut self.steps[index],
            None => self.add(Speaker::Agent, ""),
        }
    }

    /// Files a tool's output under the step that called it. With no such call, it is dropped.
    pub fn observe(&mut self, call_id: &str, content: &str) {
        let made_it = |step: &&mut Step| step.tool_calls.iter().any(|call| call.id == call_id);
        if let Some(step) = self.steps.iter_mut().rfind(made_it) {
            let (source_call_id, content) = (call_id.to_owned(), content.to_owned());
            step.observation.results.push(ToolResult { source_call_id, content });
        }
    }

    /// The trajectory of the subagent that goes by this id, new if need be.
    pub fn subagent(&mut self, id: &str) -> &mut Self {
        match self.subagents.iter().position(|subagent| subagent.session_id == id) {
            Some(index) => &mut self.subagents[index],
            None => self.subagents.push_mut(Self { session_id: id.to_owned(), ..Self::default() }),
        }
    }

    /// The model's replies, its subagents' included.
    pub fn replies(&self) -> Vec<&Step> {
        let own = self.steps.iter().filter(|step| step.source == Speaker::Agent);
        own.chain(self.subagents.iter().flat_map(Self::replies)).collect()
    }

    /// Every tool call, its subagents' included.
    pub fn tool_calls(&self) -> Vec<&ToolCall> {
        self.replies().into_iter().flat_map(|step| &step.tool_calls).collect()
    }

    /// Whether every tool has answered, so that the next move is the model's.
    pub fn awaits_reply(&self) -> bool {
        let is_answered = |step: &Step| step.observation.results.len() >= step.tool_calls.len();
        let is_final = |step: &Step| step.source == Speaker::Agent && step.tool_calls.is_empty();
        self.steps.iter().all(is_answered) && !self.steps.last().is_some_and(is_final)
    }

    /// The last thing that the model wrote to the user.
    pub fn final_message(&self) -> Option<String> {
        let replies = self.steps.iter().filter(|step| step.source == Speaker::Agent);
        replies.map(|step| step.message.trim()).rfind(|text| !text.is_empty()).map(str::to_owned)
    }

    /// Makes it a valid document. The brief becomes its first step, unless the user has one.
    pub fn complete(&mut self, agent: &str, model: Option<&str>, brief: &str, usage: Usage) {
        let before_replies = self.steps.iter().take_while(|step| step.source != Speaker::Agent);
        if !before_replies.into_iter().any(|step| step.source == Speaker::User) {
            let brief = Step { source: Speaker::User, message: brief.into(), ..Step::default() };
            self.steps.insert(0, brief);
        }
        for text in [&mut self.agent.version, &mut self.session_id] {
            if text.is_empty() {
                "unknown".clone_into(text);
            }
        }
        agent.clone_into(&mut self.agent.name);
        self.agent.model_name = self.agent.model_name.take().or(model.map(str::to_owned));
        self.final_metrics = Some(Totals {
            prompt_tokens: usage.input_tokens,
            cached_tokens: usage.cached_tokens,
            completion_tokens: usage.output_tokens,
            cost_usd: usage.cost_usd,
            steps: self.steps.len(),
        });
        self.number();
    }

    fn number(&mut self) {
        SCHEMA_VERSION.clone_into(&mut self.schema_version);
        for (number, step) in (1..).zip(&mut self.steps) {
            step.number = number;
        }
        self.subagents.retain(|subagent| !subagent.steps.is_empty());
        for (number, subagent) in (1..).zip(&mut self.subagents) {
            subagent.id = Some(format!("subagent-{number}"));
            subagent.agent =
                Author { model_name: subagent.agent.model_name.take(), ..self.agent.clone() };
            subagent.number();
        }
    }
}

fn add_paragraph(text: &mut String, paragraph: &str) {
    if !text.is_empty() && !paragraph.is_empty() {
        text.push_str("\n\n");
    }
    text.push_str(paragraph);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_result_joins_the_step_that_called_for_it_and_the_file_reads_back() {
        let mut trajectory = Trajectory::default();
        trajectory.reply().say("Looking.");
        trajectory.reply().call("a", "shell", &json!("ls"));
        trajectory.observe("a", "calc");
        trajectory.observe("never-called", "lost");
        trajectory.reply().say("Done.");
        trajectory.subagent("silent");
        trajectory.complete("mine", None, "Fix it.", Usage::default());

        let written = serde_json::to_value(&trajectory).unwrap();
        let call =
            json!({"tool_call_id": "a", "function_name": "shell", "arguments": {"input": "ls"}});
        let results = json!([{"source_call_id": "a", "content": "calc"}]);
        let steps = json!([
            {"step_id": 1, "source": "user", "message": "Fix it."},
            {"step_id": 2, "source": "agent", "message": "Looking.", "tool_calls": [call], "observation": {"results": results}},
            {"step_id": 3, "source": "agent", "message": "Done."},
        ]);
        assert_eq!(written["steps"], steps);
        assert_eq!(written.get("subagent_trajectories"), None);
        assert_eq!(serde_json::from_value::<Trajectory>(written).unwrap(), trajectory);
    }
}
