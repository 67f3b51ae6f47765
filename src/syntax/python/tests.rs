//! What Python files are read as.

use super::Python;
use crate::syntax::{Language, Token, test_ids};

fn titles(text: &str) -> Vec<String> {
    test_ids("test_x.py", text.as_bytes()).iter().map(|id| id.title().to_owned()).collect()
}

fn tokens(text: &str) -> Vec<Token> {
    Python.read("a.py", text, false).tokens
}

#[test]
fn ids_follow_the_runners_default_collection() {
    let text = "
def test_plain(): ...
async def test_async(): ...
def helper():
    def test_nested(): ...
@pytest.fixture
def test_client(): ...
class Shared:
    def test_shared(self): ...
    def test_overridden(self): ...
class TestOne(Shared):
    def test_overridden(self): ...
    class TestInner:
        def test_inner(self): ...
class Two(Shared, unittest.TestCase): ...
class TestData:
    def __init__(self): ...
    def test_never(self): ...
class TestOff:
    __test__ = False
    def test_off(self): ...
if sys.platform == 'linux':
    def test_guarded(): ...
";
    let expected = [
        "test_plain",
        "test_async",
        "TestOne::test_shared",
        "Two::test_shared",
        "Two::test_overridden",
        "TestOne::test_overridden",
        "TestOne::TestInner::test_inner",
        "test_guarded",
    ];
    assert_eq!(titles(text), expected);
    assert_eq!(test_ids("tests/helpers.py", text.as_bytes()), []);
}

#[test]
fn a_latin_1_file_has_its_tests() {
    assert_eq!(test_ids("test_x.py", b"# caf\xe9\r\ndef test_a():\r\n    pass\r\n").len(), 1);
}

#[test]
fn a_formatter_run_leaves_the_tokens_alone() {
    let before =
        "from a import b,c\nclass K():\n  '''Doc. '''\n  x,y=f( 'it\\'s',0XFF,1. ),(a+b)#c\n";
    let after = "from a import (\n    b,\n    c,\n)\n\n\nclass K:\n    \"\"\"Doc.\"\"\"\n\n    \
                 (x, y) = (\n        f(\"it\" \"'s\", 0xFF, 1.0,),\n        a + b,\n    )  # c\n";
    assert_eq!(tokens(before), tokens(after));
}

#[test]
fn layout_that_carries_meaning_changes_the_tokens() {
    let pairs = [
        ("(a + b) * c", "a + b * c"),
        ("x = 'a b'", "x = 'a  b'"),
        ("x = (1,)", "x = (1)"),
        ("x = r'\\n'", "x = '\\n'"),
        ("if a:\n    b\n    c\n", "if a:\n    b\nc\n"),
    ];
    for (one, other) in pairs {
        assert_ne!(tokens(one), tokens(other), "{one}");
    }
}

#[test]
fn deep_nesting_is_read_without_overflow() {
    let depth = 5_000;
    let expressions = [
        format!("{}1{}", "[(".repeat(depth), ")]".repeat(depth)),
        format!("{}x", "not ".repeat(depth)),
        format!("x{}", " and x.y".repeat(depth)),
        format!("x{}", ".y()".repeat(depth)),
    ];
    for expression in expressions {
        assert_eq!(titles(&format!("def test_deep():\n    assert {expression}\n")), ["test_deep"]);
    }
}
