use crate::change::{Layout, Moves, Split, laid_over};
use crate::patch::{Content, FileEdit, FileMode};
use crate::record::TestId;

/// An empty text stands for no file.
fn edit(path: &str, before: &str, after: &str) -> FileEdit {
    let content = |text: &str| {
        (!text.is_empty()).then(|| Content { mode: FileMode::Regular, bytes: text.into() })
    };
    FileEdit { path: path.into(), before: content(before), after: content(after) }
}

fn split(edits: &[FileEdit]) -> Split {
    Split::of(edits, &Layout::default())
}

fn shown(part: &[FileEdit]) -> Vec<String> {
    let show = |edit: &FileEdit| {
        let text = edit.after.as_ref().map_or("gone", |it| str::from_utf8(&it.bytes).unwrap());
        format!("{}: {}", edit.name(), text.split_whitespace().collect::<Vec<_>>().join(" "))
    };
    part.iter().map(show).collect()
}

/// A module of tests, from words such as `a=1`.
fn tests(bodies: &str) -> String {
    let test = |body: &str| format!("#[test] fn {} }}", body.replace('=', "() { "));
    format!(
        "#[cfg(test)] mod tests {{ {} }}",
        bodies.split(' ').map(test).collect::<Vec<_>>().join(" ")
    )
}

fn file(code: &str, bodies: &str) -> String {
    format!("fn f() {{ {code} }} {}", tests(bodies))
}

#[test]
fn each_part_has_one_half_of_the_file_from_the_base() {
    let parts = split(&[edit("src/a.rs", &file("1", "a=1"), &file("2", "a=2 b=2"))]);
    assert_eq!(shown(&parts.source), [format!("src/a.rs: {}", file("2", "a=1"))]);
    assert_eq!(shown(&parts.tests), [format!("src/a.rs: {}", file("1", "a=2 b=2"))]);

    let lengths = |after: &str| {
        let parts = split(&[edit("src/a.rs", &file("1", "a=1"), after)]);
        (parts.source.len(), parts.tests.len())
    };
    assert_eq!(lengths(&file("2", "a=1")), (1, 0));
    assert_eq!(lengths(&file("1", "a=2")), (0, 1));
}

#[test]
fn a_file_is_a_test_by_how_it_is_declared_and_not_by_its_name() {
    let declared = "mod load_test; #[cfg(test)] mod checks; #[cfg(test)] mod fake;";
    let parts = split(&[
        edit("src/lib.rs", "fn f() {}", declared),
        edit(
            "src/load_test.rs",
            "",
            "#[cfg(not(test))] use a::Clock; #[cfg(test)] use crate::fake::Clock;",
        ),
        edit("src/fake.rs", "", "pub struct Clock;"),
        edit("src/checks.rs", "", "mod data;"),
        edit("src/checks/data.rs", "", "const A: u8 = 1;"),
        edit("src/snapshots/a__b.snap", "", "1"),
    ]);
    assert_eq!(names(&parts.source), ["src/lib.rs", "src/load_test.rs", "src/fake.rs"]);
    assert_eq!(shown(&parts.source)[0], "src/lib.rs: mod load_test; #[cfg(test)] mod fake;");
    let expected = ["src/lib.rs", "src/checks.rs", "src/checks/data.rs", "src/snapshots/a__b.snap"];
    assert_eq!(names(&parts.tests), expected);
}

#[test]
fn a_hidden_source_file_brings_its_tests_and_not_its_fix() {
    let base = file("1", "a=1");
    let hidden = split(&[edit("src/a.rs", &base, &file("answer", "a=1 h=1"))]).tests;
    assert_eq!(shown(&laid_over(&[], &hidden)), [format!("src/a.rs: {}", file("1", "a=1 h=1"))]);
    let source = split(&[edit("src/a.rs", &base, &file("2", "h=0"))]).source;
    assert_eq!(
        shown(&laid_over(&source, &hidden)),
        [format!("src/a.rs: {}", file("2", "a=1 h=1"))]
    );
}

#[test]
fn tests_follow_a_renamed_file() {
    let base = file("1", "a=1 b=1");
    let patch = [edit("src/a.rs", &base, ""), edit("src/b/mod.rs", "", &file("2", "a=0 c=0"))];
    let parts = split(&patch);
    let restored = format!(
        "src/b/mod.rs: {}",
        base.replacen('1', "2", 1).replace("#[cfg", "#[allow(unused)] #[cfg")
    );
    assert_eq!(shown(&parts.source), ["src/a.rs: gone".to_owned(), restored]);
    assert_eq!(shown(&parts.tests), [format!("src/a.rs: {}", file("1", "a=0 c=0"))]);

    let hidden = [edit("src/a.rs", &base, &file("1", "a=1 b=1 h=1"))];
    let laid = shown(&laid_over(&parts.source, &hidden));
    assert_eq!(laid, [format!("src/b/mod.rs: {}", file("2", "a=1 b=1 h=1"))]);
    let new_ids = Moves::of(&parts.source).new_ids(&TestId::new("src/a.rs::tests::h"));
    assert_eq!(new_ids, [TestId::new("src/b/mod.rs::tests::h")]);
}

#[test]
fn a_test_that_moves_with_its_code_runs_there_as_the_base_wrote_it() {
    let base = format!("fn g() {{}} {}", file("1", "f=1 g=1"));
    let patch = [
        edit("src/a.rs", &base, &file("1", "f=1")),
        edit("src/b.rs", "", &format!("fn g() {{}} {}", tests("g=0"))),
    ];
    let source = split(&patch).source;
    let left = file("1", "f=1").replace("#[cfg", "#[allow(unused)] #[cfg");
    let expected = [format!("src/a.rs: {left}"), format!("src/b.rs: fn g() {{}} {}", tests("g=1"))];
    assert_eq!(shown(&source), expected);
    let hidden = [edit("src/a.rs", &base, &file("1", "f=1 g=1 h=1"))];
    assert!(!shown(&laid_over(&source, &hidden))[0].contains("fn g"));
}

#[test]
fn a_file_of_tests_moves_with_the_file_that_declares_it() {
    let module = "fn f() {} #[cfg(test)] mod tests;";
    let parts = split(&[
        edit("src/a.rs", module, ""),
        edit("src/a/tests.rs", "#[test] fn t() { 1 }", ""),
        edit("src/b.rs", "", module),
        edit("src/b/tests.rs", "", "#[test] fn t() { 0 }"),
    ]);
    let expected = [
        "src/a.rs: gone".to_owned(),
        "src/a/tests.rs: gone".to_owned(),
        "src/b/tests.rs: #[test] fn t() { 1 }".to_owned(),
        format!("src/b.rs: {module}"),
    ];
    assert_eq!(shown(&parts.source), expected);
}

#[test]
fn two_tests_of_one_name_each_move_as_they_are() {
    let base = file("1", "a=1 a=2");
    let source = split(&[edit("src/a.rs", &base, ""), edit("src/b.rs", "", &base)]).source;
    assert_eq!(shown(&source)[1], format!("src/b.rs: {base}"));
}

fn names(part: &[FileEdit]) -> Vec<String> {
    part.iter().map(FileEdit::name).collect()
}

/// How many edits are in the source part, and in the test part.
fn sizes(edit: FileEdit) -> (usize, usize) {
    let parts = split(&[edit]);
    (parts.source.len(), parts.tests.len())
}

#[test]
fn a_link_is_not_read_as_the_code_that_its_target_spells() {
    let mut link = edit("src/a.rs", "", &file("1", "a=1"));
    link.after.as_mut().unwrap().mode = FileMode::Symlink;
    assert_eq!(sizes(link), (1, 0));
}

#[test]
fn a_file_that_nothing_in_the_patch_declares_is_a_test_by_its_name_and_its_shape() {
    let bare_test = "fn f() {} #[test] fn a() {}";
    assert_eq!(sizes(edit("src/a/tests.rs", "", "fn helper() {}")), (0, 1));
    assert_eq!(sizes(edit("src/load_test.rs", "", bare_test)), (0, 1));
    assert_eq!(sizes(edit("src/load_test.rs", "", &file("1", "a=1"))), (1, 1));
    assert_eq!(sizes(edit("src/a.rs", "", bare_test)), (1, 1));
}

#[test]
fn a_hidden_file_that_repeats_the_bases_is_there_for_its_tests() {
    let repeated = |text: &str| sizes(edit("src/a.rs", text, text));
    assert_eq!(repeated(&file("1", "a=1")), (0, 1));
    assert_eq!(repeated("fn f() {}"), (1, 0));
}

#[test]
fn a_test_that_moves_alone_brings_both_files_into_the_source_part_and_no_other() {
    let parts = split(&[
        edit("src/a.rs", &file("1", "a=1 m=1"), &file("1", "a=1")),
        edit("src/b.rs", &file("1", "b=1"), &file("1", "b=0 m=0")),
        edit("src/c.rs", &file("1", "c=1"), &file("1", "c=0")),
    ]);
    assert_eq!(names(&parts.source), ["src/a.rs", "src/b.rs"]);
    assert_eq!(shown(&parts.source)[1], format!("src/b.rs: {}", file("1", "b=1 m=1")));
}

#[test]
fn a_new_file_that_takes_all_the_tests_of_one_that_stays_has_a_test_part_of_its_own() {
    let parts = split(&[
        edit("src/a.rs", &file("1", "a=1"), "mod b;"),
        edit("src/b.rs", "", &file("2", "a=1 new=2")),
    ]);
    assert_eq!(names(&parts.tests), ["src/a.rs", "src/b.rs"]);
}

#[test]
fn a_module_of_code_that_moves_with_its_parent_keeps_the_patchs_change() {
    let parent = "fn f() {} mod inner;";
    let parts = split(&[
        edit("src/a.rs", parent, ""),
        edit("src/a/inner.rs", "fn g() { 1 }", ""),
        edit("src/b.rs", "", parent),
        edit("src/b/inner.rs", "", "fn g() { 2 }"),
    ]);
    let mut inner = shown(&parts.source);
    inner.retain(|line| line.starts_with("src/b/inner.rs"));
    assert_eq!(inner, ["src/b/inner.rs: fn g() { 2 }"]);
}

#[test]
fn hidden_tests_go_into_their_own_file_among_several() {
    let base = file("1", "a=1");
    let source =
        [edit("src/0.rs", "fn g() {}", "fn h() {}"), edit("src/a.rs", &base, &file("2", "a=1"))];
    let hidden = [edit("src/a.rs", &base, &file("1", "a=1 h=1"))];
    assert_eq!(
        shown(&laid_over(&source, &hidden)),
        [format!("src/a.rs: {}", file("2", "a=1 h=1"))]
    );
}
