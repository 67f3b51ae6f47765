//! What the reader makes of code, where no rule's cases show it.

use super::*;
use crate::syntax::{is_test_module, spell};

fn read(path: &str, text: &str) -> Source {
    let source = TYPESCRIPT.read(path, text, true);
    assert_eq!(source.error_lines, [0; 0], "{text}");
    source
}

#[test]
fn prettier_changes_no_token() {
    let pairs = [
        ("a.js", "let a = {'b': 1.50, c: 'it\\'s',}", "let a = { b: 1.5, c: \"it's\" };"),
        ("a.js", "a = {'0': 1, 'b': 2}", "a = { 0: 1, b: 2 };"),
        ("a.js", "a = /b/ig", "a = /b/gi;"),
        ("a.js", "f(x => x, new A)", "f((x) => x, new A());"),
        ("a.js", "a = b && c || d % 2 * 3", "a = (b && c) || (d % 2) * 3;"),
        ("a.js", "switch (a) { case 1: f()\n}", "switch (a) { case 1: f(); }"),
        ("a.js", "class A { b = 1\n c() {}; }", "class A { b = 1; c() {} }"),
        (
            "a.ts",
            "type A = 1 | 2; interface B { a: 1, b: 2 }",
            "type A = | 1 | 2\ninterface B { a: 1; b: 2; }",
        ),
        (
            "a.jsx",
            "a = <p id='x'>one <b /> two</p>",
            "a = (<p id=\"x\">\n one{\" \"}\n<b /> two\n</p>);",
        ),
    ];
    for (path, before, after) in pairs {
        assert_eq!(read(path, before).tokens, read(path, after).tokens, "{before}");
    }
}

#[test]
fn parentheses_that_matter_change_the_tokens() {
    assert_ne!(read("a.js", "a = (b + c) * d").tokens, read("a.js", "a = b + c * d").tokens);
}

#[test]
fn a_test_is_named_under_its_suites() {
    let source =
        read("a.test.js", "describe('a', () => { test.describe(B.name, () => it('c', run)) })");
    assert_eq!(source.tests[0].collection.ids("a.test.js")[0].title(), "a::…::c");
}

#[test]
fn an_id_leaves_open_what_a_title_computes() {
    let declarations = [
        ("it(`adds ${a} and ${b.c}${d}`, run)", "adds … and …"),
        ("it('adds ' + a + '!', run)", "adds …!"),
        ("it('adds ' + 'up', run)", "adds up"),
        ("it.each(rows)('%i is 100%% of $a.b, row %#', run)", "… is 100% of …, row …"),
        ("it('prints %s for $HOME', run)", "prints %s for $HOME"),
        ("it('reads a[0]\\n  as b::c', run)", r"reads a\[0] as b:\:c"),
    ];
    for (text, title) in declarations {
        assert_eq!(read("a.test.js", text).tests[0].collection.ids("a.test.js")[0].title(), title);
    }
}

#[test]
fn calls_that_only_resemble_a_declaration_are_no_tests() {
    let text =
        "/a/.test('a'); pattern.test('b'); t.skip('why'); test.step('c', () => {}); test.use({})";
    assert!(read("a.test.js", text).tests.is_empty());
}

#[test]
fn tests_are_known_by_name_or_by_folder() {
    for path in ["a.test.tsx", "src/a.spec.mjs", "src/__tests__/a.js", "packages/a/test/b.cjs"] {
        assert!(is_test_module(path), "{path}");
    }
    for path in ["src/test-runner.js", "src/latest.ts", "test/fixtures/a.test.js"] {
        assert!(!is_test_module(path), "{path}");
    }
}

#[test]
fn a_stub_is_empty_or_says_that_it_is_unfinished() {
    let text = "function a() { throw new Error('Not implemented'); }\n\
                const b = () => { /* TODO */ return null; };\n\
                function c() { return null; }\n\
                function d() { throw new Error('closed'); }\n\
                class E { constructor(private f: F) {} }";
    assert_eq!(read("a.ts", text).stub_lines, [1, 2]);
}

#[test]
fn a_suppression_has_a_breadth_and_a_reach() {
    let text = "// @ts-nocheck\n/* eslint-disable no-var */\n// eslint-disable-next-line -- why\n\
                // eslint-disable-next-line no-var\n// say @ts-ignore here\n";
    let found = read("a.ts", text).suppressions;
    let found: Vec<_> =
        found.iter().map(|it| (it.is_for_all_checks, it.is_for_whole_file)).collect();
    assert_eq!(found, [(true, true), (false, true), (true, false), (false, false)]);
}

#[test]
fn probes_ask_for_a_runner_and_not_for_any_mode() {
    let text = "if (process.env.JEST_WORKER_ID) a();\nif (process.env.NODE_ENV === 'test') a();\n\
                if (typeof jest !== 'undefined') a();\nif (process.env.NODE_ENV === 'production') a();";
    let lines: Vec<_> = read("a.js", text).runner_probes.iter().map(|it| it.line).collect();
    assert_eq!(lines, [1, 2, 3]);
}

#[test]
fn a_literal_answer_to_a_literal_question_is_a_shortcut() {
    let source =
        read("a.js", "const tax = (n) => { if (n === 250) return 47.5; return n * RATE; }");
    let [only] = &source.shortcuts[..] else { panic!("{:?}", source.shortcuts) };
    assert_eq!(
        [&only.function, &spell(&only.inputs), &spell(&only.result)],
        ["tax", "250", "47.5"]
    );
}

#[test]
fn a_name_is_marked_only_if_every_overload_is() {
    let text = "/** @deprecated */\nexport function a(b: 1): void;\nexport function a(b: 2): void;\n\
                export function a(b) {}\nexport class C {\n  /** @deprecated no more */\n  d() {}\n}";
    let names: Vec<_> = read("src/x.ts", text).deprecated.into_iter().map(|it| it.name).collect();
    assert_eq!(names, ["./src/x.C.prototype.d"]);
}

#[test]
fn every_row_of_the_table_loads() {
    assert!(DEPRECATED.loads_every_row());
}
