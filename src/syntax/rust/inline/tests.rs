use super::*;

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn graft(host: &str, donor: &str) -> String {
    squeezed(&Inline.graft(host, donor, &Seams::new()))
}

const ALLOWED: &str = "#[cfg(test)] #[allow(unused_imports)]";

#[test]
fn tests_are_swapped_wherever_they_stand() {
    let file = |code: u8, test: u8| {
        format!(
            "\n\n//! é\r\nfn f() {{ {code} }}\n/// Doc {test}\n#[test]\nfn top() {{ {test} }}\n\
             impl A {{ fn g() {{ {code} }} #[cfg(test)] fn fake() {{ {test} }} }}\n\
             mod inner {{ fn h() {{ {code} }} #[cfg(all(test, unix))] mod checks {{ #[test] fn t() {{ {test} }} }} }}\n\
             #[cfg(any(test, unix))] fn shared() {{ {code} }}\n\
             proptest! {{ #[test] fn p(n in 0..9) {{ {test} }} }}\n// the end\n\n"
        )
    };
    assert_eq!(Inline.graft(&file(1, 2), &file(3, 4), &Seams::new()), file(1, 4));
    let titles = Inline.parts(&file(1, 2), &Seams::new()).tests.into_iter().map(|it| it.title);
    assert_eq!(titles.collect::<Vec<_>>(), ["top", "inner::checks::t", "p"]);
}

#[test]
fn tests_come_and_go_with_their_documentation_and_macros_come_first() {
    let code = "#![deny(warnings)]\n/// F\nfn f() {}";
    let tested = "#![deny(warnings)]\n#[cfg(test)] #[macro_use] mod macros;\n/// F\nfn f() {}\n\
                  /// Tests\n#[cfg(test)] mod tests { #[test] fn t() {} }";
    assert_eq!(graft(code, tested), squeezed(tested));
    assert_eq!(graft(tested, code), squeezed(code));
}

#[test]
fn a_fake_that_the_code_uses_stays_with_the_code() {
    let seams = "#[cfg(not(test))] use std::time::Instant; #[cfg(test)] use fake::Instant; \
                 #[cfg(test)] mod fake { pub struct Instant; } \
                 #[cfg(test)] thread_local! { static CALLS: u8 = 0; } \
                 fn f() { #[cfg(test)] CALLS.with(count); }";
    let host = format!("{seams} #[cfg(test)] fn helper() {{}}");
    assert_eq!(graft(&host, "fn f() {}"), squeezed(seams));
}

#[test]
fn a_helper_that_became_code_is_not_defined_twice() {
    let donor = "#[cfg(test)] use a::{B, C}; #[cfg(test)] fn helper() { 1 }";
    let host = "use a::B; fn helper() { 2 }";
    assert_eq!(graft(host, donor), format!("{host} {ALLOWED} use a::C as C;"));
}

#[test]
fn tests_keep_the_imports_that_the_code_dropped() {
    let tests =
        "#[cfg(test)] mod tests { use super::*; #[test] fn t() { Map::new().parse(); moved(); } }";
    let donor = format!("use std::fmt::Write; use a::{{Map, parse}}; fn moved() {{}} {tests}");
    let host = "#[cfg(test)] mod tests { use super::util::moved; use fake::other; }";
    let imports = ["self::util::moved as moved", "std::fmt::Write as Write", "a::Map as Map"];
    let imports = imports.map(|import| format!("{ALLOWED} use {import};")).join(" ");
    assert_eq!(graft(host, &donor), format!("{tests} {imports}"));
}

#[test]
fn an_import_in_the_hosts_tests_does_not_stand_in_for_the_code() {
    let donor =
        "fn f() {} #[cfg(test)] mod tests { use super::*; #[test] fn t() { assert!(f()) } }";
    let host = "fn f() {} #[cfg(test)] mod tests { use fake::{f, assert}; }";
    assert_eq!(graft(host, donor), donor);
}

#[test]
fn any_text_can_be_grafted() {
    let whole =
        "é #[cfg(test)] mod tests { /// é\n #[test] fn t() { \"é\" } } impl A { #[test] fn u(";
    for (end, _) in whole.char_indices() {
        for part in [&whole[..end], &whole[end..]] {
            let unchanged = Inline.replace_tests(part, &|test| Some(test.text.clone()));
            assert_eq!(unchanged, part);
            assert!(Inline.graft(part, "#[test] fn v() {}", &Seams::new()).contains("fn v()"));
            Inline.graft(whole, part, &Seams::new());
        }
    }
}

#[test]
fn modules_are_found_as_rustc_finds_them() {
    let text = "mod a; #[path = \"../x.rs\"] mod b; #[cfg(test)] mod c { mod r#d; #[path = \"y.rs\"] mod e; } \
                cfg_if! { if #[cfg(unix)] { mod f; } }";
    let describe = |module: Module| {
        format!("{} {} {}", module.names.join("::"), module.files[0], module.is_test_code)
    };
    let found: Vec<_> = Inline.modules("src/m.rs", text, false).into_iter().map(describe).collect();
    let expected = [
        "a src/m/a.rs false",
        "b x.rs false",
        "c::r#d src/m/c/d.rs true",
        "c::e src/m/c/y.rs true",
        "f src/m/f.rs false",
    ];
    assert_eq!(found, expected);
    assert_eq!(Inline.modules("lib.rs", "mod a;", true)[0].files, ["a.rs", "a/mod.rs"]);
}
