//! The dialects of JUnit XML, and how their cases find their files.

use super::specimen::{Specimen, listed};
use super::xml::Report;
use super::*;

const PYTHON: (&str, &str) = (
    "tests/test_cart.py",
    "class TestCart:\n    def test_total(self): f()\nclass TestHeir(Other): ...\ndef test_tax(): f()\n",
);
const JAVASCRIPT: (&str, &str) =
    ("web/cart.test.js", "describe('cart', () => { it('adds up', () => f()) })\n");

fn cases(xml: impl AsRef<[u8]>) -> Vec<String> {
    let report = Report::parse(xml.as_ref());
    assert!(report.is_whole);
    let spell = |it: &xml::Case| format!("{:?} {} {}", it.status, it.name, it.reason.trim());
    report.cases.iter().map(|case| spell(case).trim().to_owned()).collect()
}

fn results(sources: &[(&str, &str)], cases: &str) -> Vec<String> {
    let specimen = Specimen::with(sources);
    specimen.leave(REPORT, format!("<testsuites>{cases}</testsuites>"));
    listed(&read(&specimen.remains(1, "")).unwrap())
}

#[test]
fn a_case_counts_at_any_depth() {
    let reports = [
        "<testsuite><testcase name='a'/></testsuite>",
        "<?xml version='1.0'?><!DOCTYPE x><testsuites><testcase name='a'/></testsuites>",
        "<testsuites><testsuite><testsuite><testcase name='a'></testcase></testsuite></testsuite></testsuites>",
        "<j:testsuite xmlns:j='x'><j:testcase name='a'/></j:testsuite>",
        "<testsuite><testcase name='a'><system-out><testcase name='b'/><failure/></system-out></testcase></testsuite>",
    ];
    for report in reports {
        assert_eq!(cases(report), ["Passed a"], "{report}");
    }
}

#[test]
fn every_way_to_give_a_result_is_read() {
    let report = "<testsuite>
        <testcase name='a'><failure message='1 &lt; 2'>trace</failure></testcase>
        <testcase name='b'><error><![CDATA[<boom>]]> &amp; more</error></testcase>
        <testcase name='c'><skipped/><failure/></testcase>
        <testcase name='d'><skipped type='pytest.xfail'/></testcase>
        <testcase name='e' status='notrun'/><testcase name='f' status='run' result='skipped'/>
        <testcase name='g' status='FAILED'/><testcase name='h' status='timeout'/>
        <testcase name='i'><flakyFailure message='x'/></testcase>
        <testcase name='j'><failure message='x'/><rerunFailure message='y'/></testcase>
        </testsuite>";
    let expected = "Failed a 1 < 2|Failed b <boom> & more|Failed c|Skipped d|Skipped e|Skipped f|\
        Failed g|Failed h|Failed i it passed only on a rerun: x|Failed j x";
    assert_eq!(cases(report).join("|"), expected);
}

#[test]
fn a_name_reads_the_same_in_every_encoding_and_beside_any_output() {
    let report = "<testsuite><testcase name='é'/></testsuite>";
    let utf16: Vec<u8> =
        format!("\u{feff}{report}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let reports: [&[u8]; 6] = [
        &utf16,
        &[b"\xEF\xBB\xBF", report.as_bytes()].concat(),
        b"<?xml version='1.0' encoding='ISO-8859-1'?><testsuite><testcase name='\xE9'/></testsuite>",
        b"<testsuite><testcase name='\xE9'/></testsuite>",
        b"<testsuite><testcase name='&#233;'/></testsuite>",
        b"<testsuite><testcase name='\xC3\xA9'><system-out>\0\x1B[1m\xFF &nbsp; & &#27;</system-out></testcase></testsuite>",
    ];
    for report in reports {
        assert_eq!(cases(report), ["Passed é"], "{}", String::from_utf8_lossy(report));
    }
}

#[test]
fn nothing_passes_in_a_report_that_cannot_be_trusted() {
    let start = "<testsuite><testcase name='a'/>";
    let reports = [
        String::new(),
        "All tests passed".to_owned(),
        "<html/>".to_owned(),
        start.to_owned(),
        format!("{start}<testcase name='b"),
        format!("{start}</other>"),
        format!("{start}{}{}</testsuite>", "<a>".repeat(500), "</a>".repeat(500)),
        "<testsuite failures='1'><testcase name='a'/></testsuite>".to_owned(),
    ];
    for report in reports {
        let specimen = Specimen::with(&[]);
        let results = read(&specimen.leave(REPORT, &report).remains(0, "")).unwrap();
        assert!(!results.is_complete && !results.ids().any(|id| results.passed(id)), "{report}");
    }
}

#[test]
fn a_folder_of_reports_is_one_run_and_a_duplicate_keeps_its_worst() {
    let specimen = Specimen::with(&[]);
    assert!(read(&specimen.remains(0, "")).is_none());
    specimen
        .leave(
            "junit.xml/a.xml",
            "<testsuite name='s'><testcase name='a'><failure/></testcase></testsuite>",
        )
        .leave(
            "junit.xml/deep/b.XML",
            "<testsuite name='s'><testcase name='a'/><testcase name='b'/></testsuite>",
        )
        .leave("junit.xml/notes.txt", "not a report");
    let results = read(&specimen.remains(1, "")).unwrap();
    assert_eq!(listed(&results), ["Failed ::s::a", "Passed ::s::b"]);
    assert!(results.is_complete);
    assert!(!read(&specimen.remains(137, "")).unwrap().is_complete);
}

#[test]
fn each_tools_spelling_leads_to_the_id_that_syntax_gives() {
    let of_python = "Passed tests/test_cart.py::TestCart::test_total[a.b]";
    let of_javascript =
        format!("Passed {}", crate::syntax::test_ids(JAVASCRIPT.0, JAVASCRIPT.1.as_bytes())[0]);
    let spellings = [
        ("<testcase classname='tests.test_cart.TestCart' name='test_total[a.b]'/>", of_python),
        (
            "<testcase file='/repo/tests/test_cart.py' classname='TestCart' name='test_total[a.b]'/>",
            of_python,
        ),
        (
            "<testcase classname='test_cart.TestHeir' name='test_total'/>",
            "Passed tests/test_cart.py::TestHeir::test_total",
        ),
        ("<testcase name='test_tax'/>", "Passed tests/test_cart.py::test_tax"),
        ("<testcase classname='cart.test.js' name='cart &gt; adds up'/>", &of_javascript),
        ("<testcase classname='cart adds up' name='cart adds up'/>", &of_javascript),
        (
            "<testsuite name='cart'><testcase classname='test' name='adds up'/></testsuite>",
            &of_javascript,
        ),
        (
            "<testcase classname='spec.cart_spec' name='is empty'/>",
            "Passed spec/cart_spec.rb::is empty",
        ),
        (
            "<testcase classname='shop.CartTest$Empty' name='total(int)[1]'/>",
            "Passed src/test/java/shop/CartTest.java::CartTest::Empty::total[1]",
        ),
        ("<testcase file='../../etc/passwd' classname='c' name='n'/>", "Passed ::c::n"),
    ];
    let sources =
        [PYTHON, JAVASCRIPT, ("spec/cart_spec.rb", ""), ("src/test/java/shop/CartTest.java", "")];
    for (case, expected) in spellings {
        assert_eq!(results(&sources, case), [expected], "{case}");
    }
}

#[test]
fn a_file_that_does_not_load_is_a_load_error() {
    let failures = [
        "<testcase classname='' name='tests.test_cart'><error message='collection failure'/></testcase>",
        "<testcase classname='test' name='/repo/tests/test_cart.py'><failure/></testcase>",
        "<testsuite name='tests/test_cart.py'><error/></testsuite>",
    ];
    for failure in failures {
        assert_eq!(results(&[PYTHON], failure), ["LoadError tests/test_cart.py"], "{failure}");
    }
}

#[test]
fn one_case_does_not_pass_for_two_namesakes() {
    let sources = [PYTHON, ("tests/test_other.py", "def test_tax(): f()\n")];
    let case = "<testcase name='test_tax'/>";
    assert_eq!(results(&sources, case), ["Passed ::test_tax"]);
    assert_eq!(
        results(&sources, &case.repeat(2)),
        ["Passed tests/test_cart.py::test_tax", "Passed tests/test_other.py::test_tax"]
    );
}
