//! Tests lifted, placed and read, in each language.

use std::path::Path;

use super::{Adoptee, Internals, Known, TestPart, TestText, text_of};
use crate::patch::{Content, FileEdit, FileMode};
use crate::record::TestId;

/// From a diff with no headers. A file with no old line is new.
fn edit(path: &str, diff: &str) -> FileEdit {
    let side = |other: char| {
        let lines = diff.lines().filter(|line| !line.starts_with(other));
        let text: String = lines.flat_map(|line| [line.get(1..).unwrap_or(""), "\n"]).collect();
        (!text.is_empty()).then(|| Content { mode: FileMode::Regular, bytes: text.into_bytes() })
    };
    FileEdit { path: path.into(), before: side('+'), after: side('-') }
}

fn ids(path: &str, titles: &[&str]) -> Vec<TestId> {
    titles.iter().map(|title| TestId::new(format!("{path}::{title}"))).collect()
}

fn after(edit: &FileEdit) -> &str {
    text_of(edit.after.as_ref()).unwrap()
}

/// The placements of the first of these tests.
fn placements(own: &[FileEdit], titles: &[&str], hidden: &[FileEdit]) -> Vec<Vec<FileEdit>> {
    let tests = ids(&own[0].name(), titles);
    let base_has = |path: &Path| own.iter().any(|edit| edit.path == path && edit.before.is_some());
    let part = TestPart::new(own.to_vec(), &tests);
    Adoptee { part: &part, test: &tests[0], hidden, base_has: &base_has }.placements()
}

const PYTHON: &str = "\
\x20import unittest
+from fractions import Fraction

-from calc import total
+from calc import _divide, mean, total


+def halves():
+    return [Fraction(1, 2)]
+
+
+def pairs():
+    return [1, 2]
+
+
 class CalcTest(unittest.TestCase):
     def test_total(self):
         self.assertEqual(total([1]), 1)
+
+    @unittest.skipIf(False, 'never')
+    def test_mean(self):
+        self.assertEqual(mean(pairs()), 1.5)
+
+
+class DivideTest(unittest.TestCase):
+    def test_divide(self):
+        self.assertEqual(_divide(halves()), 0.5)
";
const PYTHON_TESTS: [&str; 2] = ["CalcTest::test_mean", "DivideTest::test_divide"];

#[test]
fn a_test_takes_its_helpers_and_imports_and_leaves_the_others() {
    let own = [edit("tests/test_calc.py", PYTHON)];
    let [alone] = &placements(&own, &PYTHON_TESTS, &[])[0][..] else { panic!() };
    assert_eq!(alone.name(), "tests/test_calc_adopted.py");
    assert_eq!(
        after(alone),
        "import unittest\n\nfrom calc import mean\n\n\ndef pairs():\n    return [1, 2]\n\n\n\
         class CalcTest(unittest.TestCase):\n    @unittest.skipIf(False, 'never')\n    \
         def test_mean(self):\n        self.assertEqual(mean(pairs()), 1.5)\n"
    );
}

#[test]
fn a_hidden_test_of_the_same_file_and_name_stays_as_it_is() {
    let hidden = "+import unittest\n+from calc import mean\n+class CalcTest(unittest.TestCase):\n\
                  +    def test_mean(self):\n+        assert mean([4]) == 4\n";
    let hidden = [edit("tests/test_calc.py", hidden)];
    let merged = &placements(&[edit("tests/test_calc.py", PYTHON)], &PYTHON_TESTS, &hidden)[1][0];
    assert_eq!(
        after(merged),
        "import unittest\nfrom calc import mean\ndef pairs():\n    return [1, 2]\n\n\n\
         class CalcTest(unittest.TestCase):\n    def test_mean(self):\n        assert mean([4]) == 4\n\n    \
         @unittest.skipIf(False, 'never')\n    def test_mean_adopted(self):\n        \
         self.assertEqual(mean(pairs()), 1.5)\n"
    );
}

#[test]
fn a_fixture_and_a_data_file_come_only_with_a_test_that_uses_them() {
    let own = [
        edit(
            "tests/test_a.py",
            "+def test_a(rows):\n+    read('a.csv')\n+def test_b(cells):\n+    read('b.csv')\n",
        ),
        edit("tests/conftest.py", "+@fixture\n+def rows(): ...\n+@fixture\n+def cells(): ...\n"),
        edit("tests/a.csv", "+1\n"),
        edit("tests/b.csv", "+2\n"),
    ];
    let placement = &placements(&own, &["test_a", "test_b"], &[])[0];
    let names: Vec<_> = placement.iter().map(FileEdit::name).collect();
    assert_eq!(names, ["tests/test_a.py", "tests/conftest.py", "tests/a.csv"]);
    assert_eq!(after(&placement[1]), "@fixture\ndef rows(): ...\n");
}

#[test]
fn a_suite_that_is_left_empty_goes_too() {
    let diff = "\
\x20const { mean } = require('../calc');
+const { divide } = require('../divide');
 describe('mean', () => {
   it('is whole', () => {
     expect(mean([1])).toBe(1);
   });
+  it('keeps the fraction', () => {
+    expect(mean([1, 2])).toBe(1.5);
+  });
 });
+describe('divide', () => {
+  it('halves', () => expect(divide(1, 2)).toBe(0.5));
+});
";
    let titles = ["mean::keeps the fraction", "divide::halves"];
    let alone = &placements(&[edit("test/calc.test.js", diff)], &titles, &[])[0][0];
    assert_eq!(alone.name(), "test/calc_adopted.test.js");
    assert_eq!(
        after(alone),
        "const { mean } = require('../calc');\ndescribe('mean', () => {\n  \
         it('keeps the fraction', () => {\n    expect(mean([1, 2])).toBe(1.5);\n  });\n});\n"
    );
}

#[test]
fn go_gets_no_import_that_is_unused_or_there_twice() {
    let diff = "\
\x20package calc
 import (
+\t\"math\"
+\t\"strings\"
 \t\"testing\"
 )
 func TestOld(t *testing.T) {
 }
+func TestNaN(t *testing.T) {
+\t_ = math.IsNaN(Mean(nil))
+}
+func TestName(t *testing.T) {
+\t_ = strings.ToUpper(name())
+}
";
    let own = edit("calc_test.go", diff);
    let merged = &placements(&[own], &["TestNaN", "TestName"], &[])[0][0];
    assert_eq!(
        after(merged),
        "package calc\nimport (\n\t\"testing\"\n)\nimport (\n\t\"math\"\n)\n\
         func TestOld(t *testing.T) {\n}\n\nfunc TestNaN(t *testing.T) {\n\t_ = math.IsNaN(Mean(nil))\n}\n"
    );
}

#[test]
fn a_java_test_joins_its_class() {
    let diff = "\
\x20package calc;
+import java.util.List;
 import org.junit.jupiter.api.Test;
 class CalcTest {
     @Test
     void old() {
     }
+    @Test
+    void empty() {
+        Calc.mean(List.of());
+    }
+    @Test void other() { Calc.divide(1); }
 }
";
    let own = edit("src/test/java/calc/CalcTest.java", diff);
    let merged = &placements(&[own], &["CalcTest::empty", "CalcTest::other"], &[])[0][0];
    assert_eq!(
        after(merged),
        "package calc;\nimport org.junit.jupiter.api.Test;\nimport java.util.List;\nclass CalcTest {\n    \
         @Test\n    void old() {\n    }\n\n    @Test\n    void empty() {\n        Calc.mean(List.of());\n    }\n}\n"
    );
}

/// What ties a test with this body to a fix with this source, when it fails another.
fn tie(source: &str, body: &str, failure: &str) -> Option<String> {
    let known = Known {
        brief: "`mean` must refuse an empty list, and take `strict`. Add `median`.".to_owned(),
        hidden: String::new(),
        base: ["mean", "values"].map(String::from).into(),
    };
    let old = " def mean(values):\n";
    let internals = Internals::of(&[edit("calc.py", &format!("{old}{source}"))], &known);
    let tests = ids("test_calc.py", &["test_it"]);
    let own = edit("test_calc.py", &format!("+def test_it():\n+    {body}\n"));
    let text = TestText::of(&TestPart::new(vec![own], &tests), &tests[0]);
    let other = [edit("calc.py", &format!("{old}+    return 0\n"))];
    internals.name_in(&text).map(str::to_owned).or_else(|| internals.tie(&text, &other, failure))
}

#[test]
fn a_test_that_leans_on_how_its_fix_is_written_is_tied_to_it() {
    let absent = "AttributeError: module 'calc' has no attribute 'fsum'";
    let cases = [
        ("+def _divide(a): ...\n", "assert calc._divide(1)", "", "_divide"),
        ("+def halve(a): ...\n", "patch('calc.halve')", "", "halve"),
        ("+    mean.calls = 1\n", "assert mean.calls == 1", "", "calls"),
        ("+def mean(values, exact=False): ...\n", "mean([], exact=True)", "", "exact"),
        ("+from math import fsum\n", "assert calc.fsum", absent, "fsum"),
        ("+    math.fsum(values)\n", "patch('math.fsum')", "", "math.fsum"),
        ("+    raise ValueError('empty list')\n", "raises(ValueError, match='empty')", "", "empty"),
        ("+    fail(f'got {n} values')\n", "assert 'values' in error", "", "values"),
        ("+    pass\n", "assert cache._rows == []", "", "_rows"),
    ];
    for (source, body, failure, name) in cases {
        assert!(tie(source, body, failure).is_some_and(|it| it.contains(name)), "{body}");
    }
}

#[test]
fn a_test_of_behaviour_is_not() {
    let cases = [
        ("+    result = sum(values)\n", "result = mean([1]); assert result == 1"),
        ("+    raise ValueError('empty list')\n", "raises(ValueError, mean, [])"),
        ("+def median(values): ...\n", "assert median([1]) == 1"),
        ("+def mean(values, strict=False): ...\n", "mean([], strict=True)"),
        ("+    return math.isnan(values)\n", "assert math.isnan(mean([]))"),
        ("+def check(values): ...\n", "assert mean([1]) == 1  # a check"),
    ];
    for (source, body) in cases {
        assert_eq!(tie(source, body, "assert 0 == 1"), None, "{body}");
    }
}
