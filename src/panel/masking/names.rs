//! The words that may give an author away. All are in lower case, with nothing between their parts.

/// Models, agents and makers whose names mean nothing else.
pub const BRANDS: &str = "aider anthropic chatgpt chatglm claude codestral deepmind deepseek devstral \
    gpt magistral miniswe minisweagent mistralai mixtral moonshotai nemotron olmo openai opencode \
    openrouter qwen qwq smollm tongyi xai zhipu zhipuai";

/// Families of models whose names are other things' too. With a version, they are the model.
pub const FAMILIES: &str = "bard codex copilot ernie falcon gemini gemma glm granite grok haiku hermes \
    hunyuan kimi llama mimo minimax mistral nova opus phi sonnet";

/// Makers that an answer may well mention for another reason.
pub const MAKERS: &str = "alibaba alibabacloud amazon baidu bytedance cohere google ibm meta \
    metaai microsoft moonshot nvidia tencent xiaomi zai";

/// What follows a family's name in a model's.
pub const TIERS: &str = "air cli code coder codex fast flash haiku instruct large lite max medium \
    mini nano opus oss plus preview pro small sonnet thinking turbo ultra";

/// Words that people call contestants, and that any answer may use in earnest.
pub const ORDINARY: &str = "a agent all an and answer answers api assistant async average bad base \
    baseline basic best better big blank bold bot both brief broken bug buggy cache careful careless \
    chat cheap check clean clear clever close cloud code coder command complete control copy \
    correct crash current custom dear deep default detailed different draft echo empty error \
    exact example expert fail fails fair fast final fine first fix fixed fixer fixes flaky four free \
    full gives good great half hard harsh high honest human in kind large last latest lazy leak \
    left lenient light little local lock long loud low main manual medium mid middle mine mini \
    minimal mixed mock model my naive new next nice no none normal nothing of off old on one only \
    open other ours own partial pass patch perfect plain poor quick quiet race random raw real \
    reference remote reply right rough safe same saved script second short shot silent simple slow \
    sloppy small smart solid sound stable standard strict strong stub terse test tests the third \
    thorough thread three tidy tiny tool tools top two up vague verbose weak with without worse \
    worst wrong yes zero";
