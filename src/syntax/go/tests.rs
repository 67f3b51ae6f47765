//! What the reader finds in Go, apart from what the cases of the rules show.

use super::{DEPRECATED, Go};
use crate::syntax::{Language, Source, spell, test_ids};

fn read(code: &str) -> Source {
    let source = Go.read("shop/cart/cart.go", &format!("package cart\n{code}"), false);
    assert_eq!(source.error_lines, [0; 0], "{code}");
    source
}

#[test]
fn the_table_loads() {
    assert!(DEPRECATED.loads_every_row());
}

#[test]
fn ids_are_those_that_the_runner_prints() {
    let code = "package a\nfunc TestMain(m *testing.M) {}\nfunc Testify(t *testing.T) {}\n\
                func TestA(t *testing.T) {\nt.Run(\"b c\", func(t *testing.T) {})\n}\n\
                func TestS(t *testing.T) { suite.Run(t, &S{}) }\nfunc (s *S) TestD() {}\n";
    let ids = test_ids("a_test.go", code.as_bytes());
    let titles: Vec<_> = ids.iter().map(crate::record::TestId::title).collect();
    assert_eq!(titles, ["TestA/b_c", "TestS", "TestS/TestD"]);
}

#[test]
fn gofmt_changes_no_token() {
    let before = "import (\"os\"; \"fmt\")\nconst (a=1; b=0XFF;)\ntype T struct{x int; y int}\n\
                  func f()(int){ if (a>b) {g(1,2);}; return 1 } //why";
    let after = "import (\n\"fmt\"\n\"os\"\n)\nconst (\na = 1\nb = 0xFF\n)\n\
                 type T struct {\nx int\ny int\n}\n\
                 func f() int {\nif a > b {\ng(\n1,\n2,\n)\n}\nreturn 1\n} // why\n";
    assert_eq!(read(before).tokens, read(after).tokens);
    assert_ne!(read("var a = (b + c) * d").tokens, read("var a = b + c*d").tokens);
}

#[test]
fn a_marked_name_is_spelled_as_its_uses_are() {
    let marked = read(
        "// Sum adds.\n//\n// Deprecated: Use Total,\n// which rounds.\n//\n// More.\nfunc Sum() {}\n\
         type Cart struct {\n// Deprecated: gone\nSize int\nCount int\n}\n\
         // Deprecated: Use Clear.\nfunc (c *Cart) Empty() {}\n// Not Deprecated: at all\nvar A = 1",
    );
    let names: Vec<_> = marked.deprecated.iter().map(|it| it.name.as_str()).collect();
    assert_eq!(names, ["cart.Sum", "cart.Cart.Size", "cart.Cart.Empty"]);
    assert_eq!(marked.deprecated[0].advice, "Use Total, which rounds.");
    let outside = "package pay\nimport old \"example.com/shop/cart\"\n\
                   func f(c *old.Cart) { old.Sum(); c.Empty(); _ = old.Cart{Size: 1} }";
    let inside = read("func f() { c := NewCart(); Sum(); c.Empty(); print(c.Size) }");
    for source in [Go.read("shop/pay/pay.go", outside, false), inside] {
        assert!(names.iter().all(|name| source.uses.iter().any(|it| it.name == *name)));
    }
}

#[test]
fn a_stub_is_a_body_that_admits_it() {
    let source = read(
        "func a() int { panic(\"TODO\") }\nfunc b() error { return errors.New(\"not implemented\") }\n\
         func c() error {\nreturn nil // TODO\n}\nfunc d() error { return nil }\nfunc e() { panic(\"full\") }",
    );
    assert_eq!(source.stub_lines, [2, 3, 4]);
}

#[test]
fn suppressions_are_told_by_their_reach() {
    let code = "//nolint:all\npackage a\nvar a = 1 //nolint\nvar b = 1 //nolint:errcheck // why\n\
                //lint:file-ignore SA1019 old\n// no nolint here";
    let found = Go.read("a.go", code, false).suppressions;
    let reach: Vec<_> =
        found.iter().map(|it| (it.is_for_all_checks, it.is_for_whole_file)).collect();
    assert_eq!(reach, [(true, true), (true, false), (false, false), (false, true)]);
}

#[test]
fn probes_and_shortcuts_are_found() {
    let source = read(
        "func Double(n int) int {\nif testing.Testing() || flag.Lookup(\"test.v\") != nil { n++ }\n\
         if n == 7 && flag.Lookup(\"v\") == other { return 14 }\nif n == 8 { return n }\n\
         switch n {\ncase 1, 2: return 3\n}\nreturn 0 }",
    );
    assert_eq!(source.runner_probes.len(), 2);
    let shortcuts = source.shortcuts.iter();
    let found: Vec<_> = shortcuts
        .map(|it| format!("{}({})={}", it.function, spell(&it.inputs), spell(&it.result)))
        .collect();
    assert_eq!(found, ["Double(7)=14", "Double(1)=3", "Double(2)=3"]);
}

#[test]
fn recent_syntax_parses() {
    read(
        "type Set[T comparable] = map[T]struct{}\nfunc f() {\nfor i := range 3 { g(new(1), new(h(i))) }\n\
         g(new(\"a\"), new(T), new(struct{}), new([]int), new(func()), new(T{}))\n}",
    );
}
