//! Model providers, by the prefix of a model's name: their keys and their hosts.

use std::collections::BTreeMap;

use super::user_variable;

/// For a server that wants no key, behind a program that insists on one. It is too short to be masked.
pub const NO_KEY: &str = "none";

struct Known {
    /// Every prefix that an agent gives it.
    names: &'static [&'static str],
    /// The variables that may hold its key.
    keys: &'static [&'static str],
    /// Further variables that its clients read.
    settings: &'static [&'static str],
    /// Its OpenAI-compatible API.
    api: Option<&'static str>,
    /// Beside the host of `api`.
    hosts: &'static [&'static str],
}

const fn plain(
    names: &'static [&'static str],
    keys: &'static [&'static str],
    api: &'static str,
) -> Known {
    Known { names, keys, settings: &[], api: Some(api), hosts: &[] }
}

const KNOWN: &[Known] = &[
    plain(&["openai"], &["OPENAI_API_KEY"], "https://api.openai.com/v1"),
    plain(&["anthropic"], &["ANTHROPIC_API_KEY"], "https://api.anthropic.com/v1"),
    plain(
        &["google", "gemini"],
        &["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GOOGLE_API_KEY"],
        "https://generativelanguage.googleapis.com/v1beta/openai",
    ),
    plain(&["openrouter"], &["OPENROUTER_API_KEY"], "https://openrouter.ai/api/v1"),
    plain(&["opencode"], &["OPENCODE_API_KEY"], "https://opencode.ai/zen/v1"),
    plain(&["deepseek"], &["DEEPSEEK_API_KEY"], "https://api.deepseek.com/v1"),
    plain(&["groq"], &["GROQ_API_KEY"], "https://api.groq.com/openai/v1"),
    plain(&["mistral"], &["MISTRAL_API_KEY"], "https://api.mistral.ai/v1"),
    plain(&["xai"], &["XAI_API_KEY"], "https://api.x.ai/v1"),
    plain(&["cerebras"], &["CEREBRAS_API_KEY"], "https://api.cerebras.ai/v1"),
    plain(&["deepinfra"], &["DEEPINFRA_API_KEY"], "https://api.deepinfra.com/v1/openai"),
    plain(
        &["nvidia", "nvidia_nim"],
        &["NVIDIA_API_KEY", "NVIDIA_NIM_API_KEY"],
        "https://integrate.api.nvidia.com/v1",
    ),
    plain(
        &["togetherai", "together_ai"],
        &["TOGETHER_API_KEY", "TOGETHERAI_API_KEY"],
        "https://api.together.xyz/v1",
    ),
    plain(
        &["fireworks-ai", "fireworks_ai"],
        &["FIREWORKS_API_KEY", "FIREWORKS_AI_API_KEY"],
        "https://api.fireworks.ai/inference/v1",
    ),
    plain(&["moonshotai", "moonshot"], &["MOONSHOT_API_KEY"], "https://api.moonshot.ai/v1"),
    plain(&["zai"], &["ZHIPU_API_KEY", "ZAI_API_KEY"], "https://api.z.ai/api/paas/v4"),
    plain(
        &["alibaba", "dashscope"],
        &["DASHSCOPE_API_KEY"],
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
    ),
    plain(
        &["huggingface"],
        &["HF_TOKEN", "HUGGINGFACE_API_KEY"],
        "https://router.huggingface.co/v1",
    ),
    plain(&["ollama", "ollama_chat"], &[], "http://localhost:11434/v1"),
    plain(&["lmstudio", "lm_studio"], &[], "http://127.0.0.1:1234/v1"),
    Known {
        names: &["azure"],
        keys: &["AZURE_API_KEY"],
        settings: &["AZURE_RESOURCE_NAME", "AZURE_API_BASE", "AZURE_API_VERSION"],
        api: None,
        hosts: &[],
    },
    Known {
        names: &["amazon-bedrock", "bedrock"],
        keys: &["AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY"],
        settings: &["AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_REGION_NAME"],
        api: None,
        hosts: &[],
    },
    Known {
        names: &["github-copilot"],
        keys: &[],
        settings: &[],
        api: None,
        hosts: &["*.githubcopilot.com"],
    },
];

pub struct Provider {
    pub name: String,
    known: Option<&'static Known>,
}

impl Provider {
    /// One that arena does not know has the key `NAME_API_KEY`, and no hosts.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            known: KNOWN.iter().find(|known| known.names.contains(&name)),
        }
    }

    pub fn is_known(&self) -> bool {
        self.known.is_some()
    }

    /// Whether it is known to answer nobody without a key.
    pub fn needs_key(&self) -> bool {
        self.known.is_some_and(|known| known.api.is_some() && !known.keys.is_empty())
            && self.name != "opencode"
    }

    /// The variables that may hold its key, the usual one first.
    pub fn key_variables(&self) -> Vec<String> {
        let by_rule = format!("{}_API_KEY", self.name.to_uppercase().replace(['-', '.'], "_"));
        let listed = self.known.iter().flat_map(|known| known.keys).map(|&name| name.to_owned());
        listed.chain([by_rule]).collect()
    }

    /// The variable that holds its key: the contestant's own, or else the user's.
    pub fn key_variable(&self, own_env: &BTreeMap<String, String>) -> Option<String> {
        let names = self.key_variables();
        let own = names.iter().find(|name| own_env.contains_key(*name));
        own.or_else(|| names.iter().find(|name| user_variable(name).is_some())).cloned()
    }

    /// Those of the user's variables that are for this provider.
    pub fn env(&self) -> BTreeMap<String, String> {
        let settings = self.known.iter().flat_map(|known| known.settings).map(|&name| name.into());
        let names = self.key_variables().into_iter().chain(settings);
        names.filter_map(|name| user_variable(&name).map(|value| (name, value))).collect()
    }

    /// Its OpenAI-compatible API.
    pub fn api(&self) -> Option<&'static str> {
        self.known?.api
    }

    pub fn hosts(&self) -> Vec<String> {
        let env = self.env();
        let region = env.get("AWS_REGION").or(env.get("AWS_REGION_NAME"));
        let listed = self.known.iter().flat_map(|known| known.hosts).map(|&host| host.to_owned());
        listed
            .chain(self.api().and_then(host_of))
            .chain(env.get("AZURE_API_BASE").and_then(|url| host_of(url)))
            .chain(env.get("AZURE_RESOURCE_NAME").map(|name| format!("{name}.openai.azure.com")))
            .chain(region.map(|region| format!("bedrock-runtime.{region}.amazonaws.com")))
            .collect()
    }
}

/// The names of the variables in which the user has some provider's key.
pub fn any_key() -> Option<String> {
    let names = KNOWN.iter().flat_map(|known| known.keys).copied();
    let set: Vec<_> = names.filter(|name| user_variable(name).is_some()).collect();
    (!set.is_empty()).then(|| set.join(", "))
}

/// Google Cloud's hosts for a login and for the models of a region.
pub fn vertex_hosts(region: Option<&String>) -> Vec<String> {
    let regional = region.map(|region| format!("{region}-aiplatform.googleapis.com"));
    ["oauth2.googleapis.com", "aiplatform.googleapis.com"]
        .map(str::to_owned)
        .into_iter()
        .chain(regional)
        .collect()
}

/// For a client that adds the API's version itself.
pub fn without_version(url: &str) -> String {
    url.trim_end_matches('/').trim_end_matches("/v1").trim_end_matches("/v1beta").to_owned()
}

/// As `name:port`.
pub fn host_of(url: &str) -> Option<String> {
    let url = url::Url::parse(url).ok()?;
    Some(format!("{}:{}", url.host_str()?, url.port_or_known_default()?))
}
