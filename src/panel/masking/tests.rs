use super::*;
use crate::panel::identity::tests::{command, contestant};

fn mask() -> Mask {
    Mask::for_lineup(&[
        contestant("big-pickle", "opencode", "opencode/big-pickle"),
        contestant("flint", "mini", "openrouter/acme-labs/flint-40b:free"),
        contestant("gem", "chat", "google/gemini-2.5-pro"),
        command("careful", "./a"),
        command("gives-way", "./b"),
        command("a1", "./c"),
    ])
}

#[track_caller]
fn expect(subject: &str, cases: &[(&str, &str)]) {
    let mask = mask();
    for (entry, masked) in cases {
        assert_eq!(mask.apply(entry, subject).replace(MASK, "#"), *masked);
    }
}

#[test]
fn names_go_under_each_spelling() {
    expect(
        "",
        &[
            ("Big Pickle, BIG_PICKLE and bigPickleFix.", "#, # and #Fix."),
            ("openrouter/acme-labs/flint-40b:free says", "# says"),
            ("Flint 40B thinks so, and a1 too.", "# thinks so, and # too."),
            ("Claude Opus 4.5 by Anthropic. 3 bugs", "# by #. 3 bugs"),
            ("gpt-4o-mini, GPT5, Llama 3.1 and DeepSeek-R1", "#, #, # and #"),
            ("Gemini found it", "# found it"),
            ("def test_claude_fix():", "def test_#_fix():"),
            ("我是Qwen，你好", "我是#，你好"),
        ],
    );
}

#[test]
fn an_author_that_speaks_of_itself_is_masked_whatever_its_name() {
    expect(
        "Compare Claude with Gemini.",
        &[
            (
                "I'm Claude, made by Anthropic. Claude is slower.",
                "I'm #, made by #. Claude is slower.",
            ),
            ("As Gemini, I prefer Gemini.", "As #, I prefer Gemini."),
            ("I am careful. Be careful.", "I am #. Be careful."),
            (
                "I am a large language model, trained by Google.",
                "I am a large language model, trained by #.",
            ),
            (
                "I am Zorp 2, an AI assistant built by Blip Labs.",
                "I am #, an AI assistant built by #.",
            ),
            ("I was trained by Meta to help.", "I was trained by # to help."),
            ("My name is Zorp.", "My name is #."),
            ("Done.\n\n— careful\n", "Done.\n\n— #\n"),
            ("Regards,\nGrok", "Regards,\n#"),
            ("+// Co-Authored-By: Claude <noreply@anthropic.com>\n+x", "+// Co-Authored-By: #\n+x"),
            ("🤖 Generated with [Claude Code](https://claude.com/code)", "🤖 Generated with #"),
        ],
    );
}

#[test]
fn an_answer_about_such_a_word_is_left_whole() {
    let untouched = [
        "Be careful: the chat server gives way. I am careful to lock. This is careful.",
        "Google's style guide, a meta tag, minimax search and a mini batch help you grok it.",
        "A sonnet is no haiku. index 3fa1b2..a1c, a 1",
        "```python\nimport openai\nclient = openai.OpenAI()\n```",
        "Models such as Claude, or Claude 3, differ. Claude Shannon measured it.",
        "-- google the error\n+    model: careful_choice = None",
        "As a result, the model trained by Google wins.",
    ];
    expect("Who was Claude Shannon?", &untouched.map(|entry| (entry, entry)));
}

#[test]
fn a_patch_keeps_the_names_that_its_base_has() {
    let patch =
        "--- a/flint.py\n+++ b/flint.py\n@@ -1 +1,2 @@\n anthropic = 1\n+anthropic += 1  # Qwen\n";
    assert_eq!(mask().apply(patch, &kept_by(patch)), patch.replace("Qwen", MASK));
}
