//! What the reader finds in Rust, apart from what the cases of the rules show.

use super::{DEPRECATED, Rust};
use crate::syntax::{Collection, Language, Source, spell};

fn read_at(path: &str, code: &str) -> Source {
    let source = Rust.read(path, code, Rust.is_test_module(path));
    assert_eq!(source.error_lines, [0; 0], "{code}");
    source
}

fn read(code: &str) -> Source {
    read_at("src/cart.rs", code)
}

#[test]
fn the_table_loads_and_leaves_out_what_is_only_planned() {
    assert!(DEPRECATED.loads_every_row());
    assert!(Rust.deprecation("std::i32::MAX").is_none());
}

#[test]
fn inline_tests_have_their_modules_in_their_titles() {
    let source = read(
        "fn f() {}\n#[cfg(test)]\nmod tests {\nmod deep { #[tokio::test] async fn a() {} }\n\
         proptest! { #[test] fn b(n in 0..9u8, s in any::<(u8, u8)>()) { prop_assert!(n < 9); } }\n}\n\
         #[cfg(any(test, unix))] fn g() {}\n#[test]\nfn c() {}",
    );
    let titles =
        ["tests::deep::a", "tests::b", "c"].map(|it| Collection::Titles(vec![it.to_owned()]));
    assert!(source.tests.iter().map(|test| &test.collection).eq(&titles));
    assert_eq!(source.test_regions, [2..=6, 8..=9]);
}

#[test]
fn rustfmt_changes_no_token() {
    let before = "use b::{z, y};use a::{x};\nfn f(a:u8)->u8 where T:X{let g=|x|h(x,vec![1,2]);\
                  assert_eq!(a,0xff,\"é\");match a{0=>{1} _=>return 2}} //why";
    let after = "use a::x;\nuse b::{y, z};\nfn f(\na: u8,\n) -> u8\nwhere\nT: X,\n{\n\
                 let g = |x| {\nh(x, vec![\n1,\n2,\n])\n};\nassert_eq!(\na,\n0xff,\n\"é\",\n);\n\
                 match a {\n0 => 1,\n_ => {\nreturn 2;\n}\n}\n} // why\n";
    assert_eq!(read(before).tokens, read(after).tokens);
    assert_ne!(read("const A: u8 = (b + c) * d;").tokens, read("const A: u8 = b + c * d;").tokens);
}

#[test]
fn a_marked_name_is_spelled_as_its_uses_are() {
    let marked = read(
        "#[deprecated(since = \"1.2.0\", note = \"use `total`\")] pub fn sum() {}\n\
         impl Cart { #[deprecated = \"use `clear`\"] pub fn empty(&self) {} }\n\
         #[deprecated(since = \"TBD\")] pub fn later() {}",
    );
    let found: Vec<_> =
        marked.deprecated.iter().map(|it| (it.name.as_str(), it.advice.as_str())).collect();
    assert_eq!(found, [("crate::cart::sum", "use `total`"), ("Cart::empty", "use `clear`")]);
    for source in [
        read_at(
            "src/pay/mod.rs",
            "use super::cart::{self, Cart}; fn f(c: &Cart) { cart::sum(); c.empty() }",
        ),
        read_at(
            "tests/pay.rs",
            "use shop::cart::*; fn f() { let c = Cart::new(); sum(); c.empty() }",
        ),
    ] {
        assert!(found.iter().all(|(name, _)| source.uses.iter().any(|it| it.name == *name)));
    }
}

#[test]
fn a_stub_is_a_body_that_admits_it() {
    let source = read(
        "fn a() { todo!() }\nfn b(x: u8) { let _ = x; unimplemented!(\"later\") }\n\
         fn c() -> R { /* TODO */ Ok(()) }\nfn d() -> R { Ok(()) }\nfn e() { panic!(\"full\") }",
    );
    assert_eq!(source.stub_lines, [1, 2, 3]);
}

#[test]
fn suppressions_are_told_by_their_reach() {
    let source = read(
        "#![allow(warnings)]\n#[allow(clippy::all)] fn a() {}\n\
         #[expect(dead_code, reason = \"all unused\")] fn b() {}\n#[deny(warnings)] fn c() {}",
    );
    let reach: Vec<_> =
        source.suppressions.iter().map(|it| (it.is_for_all_checks, it.is_for_whole_file)).collect();
    assert_eq!(reach, [(true, true), (true, false), (false, false)]);
}

#[test]
fn only_code_that_behaves_otherwise_under_test_is_a_probe() {
    let source = read(
        "fn a() { if cfg!(test) { return; } }\nfn b() { #[cfg(not(test))] verify(); }\n\
         #[cfg(not(test))] fn c() -> u8 { 1 }\n#[cfg(test)] fn c() -> u8 { 2 }\n\
         #[cfg(test)] use mock::Clock;\n#[cfg(not(test))] use real::Clock;\n\
         #[cfg_attr(test, derive(Debug))] struct S;\n#[cfg(test)] fn helper() {}\n\
         #[cfg(test)] mod tests { fn d() { assert!(cfg!(test)); } }",
    );
    assert_eq!(source.runner_probes.iter().map(|it| it.line).collect::<Vec<_>>(), [1, 2, 3]);
}

#[test]
fn shortcuts_are_found_in_conditions_and_arms() {
    let source = read(
        "fn f(n: u8) -> Option<u8> { if n == 7 { return Some(14); } if n == 8 { return g(1); }\n\
         match n { 1 | 2 => Some(3), 4..=9 => None, _ => None } }",
    );
    let found: Vec<_> = source
        .shortcuts
        .iter()
        .map(|it| format!("{}={}", spell(&it.inputs), spell(&it.result)))
        .collect();
    assert_eq!(found, ["7=Some(14)", "1=Some(3)", "2=Some(3)"]);
}

#[test]
fn old_and_recent_syntax_parses() {
    for code in [
        "fn f() { try!(g()); check(str![\"a\"]); m!(~a); }",
        "unsafe extern \"C\" { pub safe fn f(); }",
        "#[unsafe(no_mangle)] fn f() -> impl Sized + use<> { let raw = c\"a\"; g(&raw, &raw const A) }",
        "fn f() { if let Some(a) = b && a { g(async || h().await, const { 1 }) } }",
        "fn f() { let x: ty!(u8) = 1; match x { pat!(1) => m!(vec![0; 2], a = 1), _ => {} } }",
    ] {
        assert_eq!(read(code).error_lines, [0; 0]);
    }
}
