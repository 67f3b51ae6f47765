//! What the reader makes of code, where no rule's cases show it.

use super::*;
use crate::syntax::{is_test_module, spell};

fn read(text: &str) -> Source {
    let source = Java.read("src/test/java/ATest.java", text, true);
    assert_eq!(source.error_lines, [0; 0], "{text}");
    source
}

#[test]
fn the_formatter_changes_no_token() {
    let pairs = [
        ("import b.B; import a.A; class C {}", "import a.A;\nimport b.B;\n\nclass C {}"),
        ("class A { final static long B = 1l; }", "class A {\n  static final long B = 1L;\n}"),
        ("class A { String b = \"one two\"; }", "class A { String b = \"one\"\n + \" two\"; }"),
        (
            "class A { String b = \"\"\"\n  c\n  \"\"\"; }",
            "class A { String b = \"\"\"\n    c\n    \"\"\"; }",
        ),
    ];
    for (before, after) in pairs {
        assert_eq!(read(before).tokens, read(after).tokens, "{before}");
    }
}

#[test]
fn a_test_is_named_under_its_classes() {
    let source =
        read("class ATest { @Nested class B { @org.junit.jupiter.api.Test void c() {} } }");
    assert_eq!(source.tests[0].collection.ids("ATest.java")[0].title(), "ATest::B::c");
}

#[test]
fn tests_are_known_by_source_set_or_by_name() {
    for path in
        ["a/src/test/java/shop/data/CartSpec.java", "src/androidTest/A.java", "CartTest.java"]
    {
        assert!(is_test_module(path), "{path}");
    }
    for path in
        ["src/main/java/test/ABTest.java", "TestRunner.java", "src/test/resources/ATest.java"]
    {
        assert!(!is_test_module(path), "{path}");
    }
}

#[test]
fn a_stub_is_empty_or_says_that_it_is_unfinished() {
    let text = "class A {\nint a() { throw new UnsupportedOperationException(); }\n\
                B b() { return null; /* TODO */ }\nB c() { return null; }\nA() {}\n\
                void d() { throw new UnsupportedOperationException(\"read-only\"); }\n}";
    assert_eq!(read(text).stub_lines, [2, 3]);
}

#[test]
fn a_suppression_has_a_breadth_and_a_reach() {
    let text = "@SuppressWarnings(\"all\") class A {\n@SuppressWarnings({\"unchecked\"}) B b; // NOSONAR\n}";
    let found = read(text).suppressions;
    let found: Vec<_> =
        found.iter().map(|it| (it.is_for_all_checks, it.is_for_whole_file)).collect();
    assert_eq!(found, [(true, true), (false, false), (true, false)]);
}

#[test]
fn a_probe_names_a_runner() {
    let text =
        "class A { void a() {\nClass.forName(\"org.junit.Test\");\nClass.forName(\"a.B\"); } }";
    let lines: Vec<_> = read(text).runner_probes.iter().map(|it| it.line).collect();
    assert_eq!(lines, [2]);
}

#[test]
fn a_literal_answer_to_a_literal_question_is_a_shortcut() {
    let source =
        read("class A { int tax(String s) { if (\"pen\".equals(s)) return 47; return b(s); } }");
    let [only] = &source.shortcuts[..] else { panic!("{:?}", source.shortcuts) };
    assert_eq!(
        [&only.function, &spell(&only.inputs), &spell(&only.result)],
        ["tax", "\"pen\"", "47"]
    );
}

#[test]
fn a_method_is_marked_by_arity_where_other_overloads_stay() {
    let text = "package p; class A {\n@Deprecated void b(int c) {}\nvoid b() {}\n\
                @Deprecated void d(int c) {}\nvoid d(long c) {}\n/** @deprecated gone */\nint e;\n}";
    let names: Vec<_> = read(text).deprecated.into_iter().map(|it| it.name).collect();
    assert_eq!(names, ["p.A.e", "p.A.b(_)"]);
}

#[test]
fn every_row_of_the_table_loads() {
    assert!(DEPRECATED.loads_every_row());
}
