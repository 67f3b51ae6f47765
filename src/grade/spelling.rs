//! Finds the tests that a name stands for, however a runner's log or a data set spells it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::record::TestId;
use crate::text;

/// How a test may be named, from the most exact to the loosest. The first that fits decides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    /// Its id, or that of the test, class, file or folder that holds it.
    Own,
    /// As it is left by a reader of pytest's log, which stops at a space and shortens paths.
    Logged,
    /// The first line of its docstring, which unittest prints in place of its name.
    Description,
    /// Its path as Rust spells it, or its title alone.
    Title,
    /// The end of its folders, file and titles, with any separators.
    Ending,
    /// The same for a class, a suite or a test that holds it.
    Holder,
}

const LOOSE_FORMS: [Form; 2] = [Form::Ending, Form::Holder];

#[derive(Default)]
pub struct Spellings {
    tests: BTreeMap<(Form, String), BTreeSet<TestId>>,
}

impl Spellings {
    pub fn add(&mut self, id: &TestId, description: Option<&str>) {
        let mut enter = |form, name: String| {
            self.tests.entry((form, name)).or_default().insert(id.clone());
        };
        let (own, test) = (id.as_str(), id.without_case());
        enter(Form::Own, own.to_owned());
        enter(Form::Own, test.to_string());
        let ends = test.as_str().match_indices("::").chain(id.file().match_indices('/'));
        ends.for_each(|(end, _)| enter(Form::Own, own[..end].to_owned()));

        for name in as_logged(own) {
            enter(Form::Logged, name);
        }
        if let Some(line) = description {
            enter(Form::Description, line.trim().to_owned());
        }

        let (place, titles) = (place_of(id), titles_of(id));
        enter(Form::Title, title_of(id, &place, &titles));
        let parts: Vec<&str> =
            place.iter().copied().chain(titles.iter().map(String::as_str)).collect();
        // A case's name means nothing without its test's.
        let last_start = parts.len().saturating_sub(1 + usize::from(has_case(id)));
        for end in place.len() + 1..=parts.len() {
            let form = if end == parts.len() { Form::Ending } else { Form::Holder };
            (0..end.min(last_start + 1))
                .for_each(|start| enter(form, words(&parts[start..end].join(" "))));
        }
    }

    /// Empty for a name that is no test's.
    pub fn find(&self, name: &str) -> BTreeSet<TestId> {
        let name = name.trim();
        let node = name.trim_start_matches("./").replace("::()", "");
        let dotted = unittest_path(name).map(|path| words(&path));
        let exact = [(Form::Own, node.clone()), (Form::Logged, node.clone())];
        let written = [Form::Description, Form::Title].map(|form| (form, name.to_owned()));
        let loose = dotted.into_iter().chain([words(&without_endings(name))]);
        let loose = loose.flat_map(|name| LOOSE_FORMS.map(|form| (form, name.clone())));
        let mut keys = exact.into_iter().chain(written).chain(loose);
        keys.find_map(|key| self.tests.get(&key).cloned()).unwrap_or_else(|| self.cut_off(&node))
    }

    /// The cases that a name could be the start of, if it ends inside its brackets.
    fn cut_off(&self, name: &str) -> BTreeSet<TestId> {
        if name.matches('[').count() <= name.matches(']').count() {
            return BTreeSet::new();
        }
        let onwards = self.tests.range((Form::Own, name.to_owned())..);
        let longer =
            onwards.take_while(|((form, own), _)| *form == Form::Own && own.starts_with(name));
        longer.flat_map(|(_, tests)| tests).cloned().collect()
    }
}

fn as_logged(id: &str) -> Vec<String> {
    static PATH_CASE: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r"\[/[^/*][^*]*(/[^/*]*\])$"));
    let whole = id
        .replace("<workspace>", "/testbed")
        .replace("MouseButton.LEFT", "1")
        .replace("MouseButton.RIGHT", "3");
    let pieces: Vec<&str> = whole.split_whitespace().collect();
    // Only pytest's ids have their spaces in the case alone.
    let first = pieces.first().filter(|first| first.contains(".py::") && first.contains('['));
    let shortened = first.map(|first| PATH_CASE.replace(first, "[$1").into_owned());
    [Some(pieces.join(" ")), first.map(ToString::to_string), shortened]
        .into_iter()
        .flatten()
        .collect()
}

/// The folders and the file, as the parts of a module's name.
fn place_of(id: &TestId) -> Vec<&str> {
    let (stem, ending) = id.file().rsplit_once('.').unwrap_or((id.file(), ""));
    let mut parts: Vec<&str> = stem.split('/').filter(|part| !part.is_empty()).collect();
    let is_no_module = |last: &mut &str| match ending {
        "py" => *last == "__init__",
        "rs" => ["mod", "lib", "main"].contains(last),
        // The class is named again among the titles.
        "java" | "kt" | "groovy" | "scala" => true,
        _ => false,
    };
    parts.pop_if(is_no_module);
    parts
}

/// A title that is computed is whole in its case.
fn has_case(id: &TestId) -> bool {
    id.without_case() != *id && !id.name().contains(TestId::COMPUTED)
}

/// The titles from the outermost in, and then the case.
fn titles_of(id: &TestId) -> Vec<String> {
    let test = id.without_case();
    let case = &id.as_str()[test.as_str().len()..];
    let case = case.strip_prefix('[').and_then(|case| case.strip_suffix(']'));
    let is_go = id.file().ends_with("_test.go");
    let titles =
        test.title().split("::").flat_map(|title| title.split(move |it| is_go && it == '/'));
    let mut titles: Vec<&str> = titles.collect();
    if case.is_some() && !has_case(id) {
        titles.pop();
    }
    titles.extend(case);
    titles.into_iter().map(|title| title.replace(r"\[", "[").replace(r":\:", "::")).collect()
}

fn title_of(id: &TestId, place: &[&str], titles: &[String]) -> String {
    if id.file().rsplit('.').next() == Some("rs") {
        let root = place.iter().rposition(|part| *part == "src").map_or(place.len(), |at| at + 1);
        let path = place[root..].iter().copied().chain(titles.iter().map(String::as_str));
        path.collect::<Vec<_>>().join("::")
    } else if has_case(id) || id.file().ends_with("_test.go") {
        id.title().to_owned()
    } else {
        titles.last().cloned().unwrap_or_default()
    }
}

/// `test_x (module.Class)` and `test_x (module.Class.test_x)`, whatever was printed around them.
fn unittest_path(name: &str) -> Option<String> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(\w+) \((\w+(?:\.\w+)+)\)"));
    let (_, [method, class]) = NAMED.captures_iter(name).last()?.extract();
    let class = class.strip_suffix(&format!(".{method}")).unwrap_or(class);
    Some(format!("{class}.{method}"))
}

/// Without the ending of a file that it starts with, and without the types of a Java method.
fn without_endings(name: &str) -> String {
    static FILE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"^([^\s:]+)\.\w+(::?| > )"));
    static SIGNATURE: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r"^(\S+ > \w+)\([\w, ]*\)$"));
    let name = SIGNATURE.replace(name, "$1");
    let has_file = FILE.captures(&name).is_some_and(|found| {
        crate::syntax::language_of(found[0].trim_end_matches([':', ' ', '>'])).is_some()
    });
    if has_file { FILE.replace(&name, "$1 ").into_owned() } else { name.into_owned() }
}

fn words(name: &str) -> String {
    let words = name.split(|it: char| it.is_whitespace() || ":/.#$>›-[]()".contains(it));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    const TESTS: &[&str] = &[
        "tests/test_a.py::test_plain",
        "tests/test_a.py::test_plain_too",
        "tests/test_a.py::Cart::test_case[a b]",
        "tests/test_a.py::Cart::test_case[a c]",
        "tests/test_a.py::Cart::test_case[a]",
        "tests/test_a.py::test_path[<workspace>/data/x.txt]",
        "tests/test_a.py::test_share[100%]",
        "tests/shop/tests.py::CartTests::test_total",
        "tests/shop/tests.py::OtherTests::test_total",
        "src/lib.rs::tests::total",
        "src/cart.rs::tests::total",
        "src/shop/tests.rs::rows[case_1]",
        "tests/api.rs::serves",
        "cart/cart_test.go::TestTotal/when_empty",
        "cart/cart_test.go::TestTotal[two_items]",
        "web/cart.test.js::cart::is empty",
        r"web/cart.test.js::cart::reads a\[0]",
        "web/cart.test.js::cart::adds …[adds 1]",
        "src/test/java/shop/CartTest.java::CartTest::sums",
        "src/test/java/shop/CartTest.java::CartTest::Empty::isFree[2]",
    ];

    fn found(name: &str) -> Vec<usize> {
        let mut spellings = Spellings::default();
        for (place, id) in TESTS.iter().enumerate() {
            spellings
                .add(&TestId::new(*id), (place == 7).then_some("A cart (of any size) adds up."));
        }
        let found = spellings.find(name);
        (0..TESTS.len()).filter(|&place| found.contains(&TestId::new(TESTS[place]))).collect()
    }

    #[test]
    fn each_runners_spelling_finds_its_tests_and_no_other() {
        for (name, expected) in [
            ("tests/test_a.py::test_plain", &[0][..]),
            ("./tests/test_a.py::test_plain", &[0]),
            ("test_a.py::test_plain", &[0]),
            ("test_plain", &[0]),
            ("tests/test_a.py:test_plain", &[0]),
            ("tests/test_a.py::Cart", &[2, 3, 4]),
            ("tests/test_a.py::Cart::()::test_case[a]", &[4]),
            ("tests/test_a.py::Cart::test_case[a", &[2, 3]),
            ("tests/test_a.py::Cart::test_case[a b", &[2]),
            ("tests/test_a.py::test_path[/x.txt]", &[5]),
            ("tests/test_a.py::test_path[/testbed/data/x.txt]", &[5]),
            ("tests/shop", &[7, 8]),
            ("test_total (shop.tests.CartTests)", &[7]),
            ("test_total (shop.tests.CartTests.test_total)", &[7]),
            ("Applying x.0001...test_total (shop.tests.OtherTests) (size=1)", &[8]),
            ("shop.tests.OtherTests.test_total", &[8]),
            ("A cart (of any size) adds up.", &[7]),
            ("test_total", &[7, 8]),
            ("tests::total", &[9]),
            ("cart::tests::total", &[10]),
            ("shop::tests::rows::case_1", &[11]),
            ("serves", &[12]),
            ("TestTotal/two_items", &[14]),
            ("TestTotal/when_empty", &[13]),
            ("TestTotal", &[13, 14]),
            ("is empty", &[15]),
            ("cart is empty", &[15]),
            ("web/cart.test.js > cart > is empty", &[15]),
            ("reads a[0]", &[16]),
            ("cart - adds 1", &[17]),
            ("shop.CartTest#sums", &[18]),
            ("CartTest > sums()", &[18]),
            ("shop.CartTest$Empty#isFree", &[19]),
            ("shop.CartTest", &[18, 19]),
        ] {
            assert_eq!(found(name), expected, "{name}");
        }
    }

    #[test]
    fn what_a_log_reader_took_for_a_name_finds_nothing() {
        for junk in
            ["[100%]", "[", "", "[2]", "test_plai", "test_total (other.CartTests)", "OK", "…"]
        {
            assert_eq!(found(junk), [0; 0], "{junk}");
        }
    }
}
