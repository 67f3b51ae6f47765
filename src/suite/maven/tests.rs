//! Surefire's reports and Maven's log, in the forms that they take.

use super::*;
use crate::record::TestId;
use crate::suite::junit::specimen::{Specimen, listed};

const CART: (&str, &str) = (
    "cart/src/test/java/shop/CartTest.java",
    r#"package shop;
    @DisplayName("A cart") class CartTest {
        @Test @DisplayName("adds up (twice)") void total() { f(); }
        @ParameterizedTest void each(int[] n) { f(); }
        @Nested @DisplayName("when empty") class Empty { @Test void total() { f(); } }
    }"#,
);
const TAX: (&str, &str) = (
    "tax/src/test/java/shop/TaxTest.java",
    "package shop; class TaxTest { @Test void rate() { f(); } @Test @Disabled void old() { f(); } }",
);
const CRASH: &str = "The forked VM terminated without properly saying goodbye.\n\
    Command was /bin/sh -c cd '/repo/tax' && '/usr/bin/java' '-jar' 'booter.jar'\n";

fn started(sources: &[(&str, &str)]) -> Specimen {
    let specimen = Specimen::with(sources);
    specimen.leave("maven/started", "");
    specimen
}

/// Writes a report until its time is after the start's, since that clock is coarse.
fn report(specimen: &Specimen, module: &str, class: &str, cases: &str) {
    let file =
        specimen.host.workspace.join(format!("{module}/target/surefire-reports/TEST-{class}.xml"));
    while changed_at(&file) <= changed_at(&specimen.host.exchange.join("maven/started")) {
        files::write(&file, format!("<testsuite>{cases}</testsuite>")).unwrap();
    }
}

fn titles(results: &Results) -> Vec<String> {
    let short = |line: &String| {
        line.replace(&format!("{}::", CART.0), "").replace(&format!("{}::", TAX.0), "")
    };
    listed(results).iter().map(short).collect()
}

#[test]
fn each_versions_spelling_of_a_test_gives_one_id() {
    let spellings = [
        ("shop.CartTest", "total", "CartTest::total"),
        ("shop.CartTest", "total()", "CartTest::total"),
        ("shop.CartTest(nightly)", "total", "CartTest::total"),
        ("shop.CartTest", "each{int[]}[1]", "CartTest::each[1]"),
        ("shop.CartTest", "each(int[])[1]", "CartTest::each[1]"),
        ("shop.CartTest", "each[0: a (b)]", "CartTest::each[0: a (b)]"),
        ("shop.CartTest$Empty", "total", "CartTest::Empty::total"),
        ("shop.CartTest", "inherited", "CartTest::inherited"),
        ("A cart", "adds up (twice)", "CartTest::total"),
        ("when empty", "total", "CartTest::Empty::total"),
    ];
    for (class, name, title) in spellings {
        let specimen = started(&[CART]);
        report(
            &specimen,
            "cart",
            "shop.CartTest",
            &format!("<testcase classname='{class}' name='{name}'/>"),
        );
        assert_eq!(titles(&read(&specimen.remains(0, "")).unwrap()), [format!("Passed {title}")]);
    }
}

#[test]
fn namesakes_in_two_modules_keep_their_own_results() {
    let twin = "cart/src/test/java/shop/TaxTest.java";
    let specimen = started(&[TAX, (twin, TAX.1)]);
    let case =
        |inside| format!("<testcase classname='shop.TaxTest' name='rate'>{inside}</testcase>");
    report(&specimen, "tax", "shop.TaxTest", &case(""));
    report(&specimen, "cart", "shop.TaxTest", &case("<failure/>"));
    assert_eq!(
        titles(&read(&specimen.remains(0, "")).unwrap()),
        [&format!("Failed {twin}::TaxTest::rate"), "Passed TaxTest::rate"]
    );
}

#[test]
fn a_report_from_before_the_run_or_from_a_tests_own_build_is_not_read() {
    let case = "<testcase classname='shop.TaxTest' name='rate'/>";
    let stale = (
        "tax/target/surefire-reports/TEST-shop.TaxTest.xml",
        &*format!("<testsuite>{case}</testsuite>"),
    );
    let specimen = started(&[TAX, stale, ("tax/target/it/sample/pom.xml", "")]);
    report(&specimen, "tax/target/it/sample", "shop.TaxTest", case);
    report(&specimen, "tax/target/test-classes", "shop.TaxTest", case);
    assert!(read(&specimen.remains(0, "Tests are skipped.")).is_none());
}

#[test]
fn a_class_that_fails_around_its_tests_fails_them() {
    let around =
        "<testcase classname='shop.TaxTest' name='shop.TaxTest'><error message='boom'/></testcase>";
    for earlier in ["", "<testcase classname='shop.TaxTest' name='rate'/>"] {
        let specimen = started(&[TAX]);
        report(&specimen, "tax", "shop.TaxTest", &format!("{earlier}{around}"));
        assert_eq!(
            titles(&read(&specimen.remains(0, "")).unwrap()),
            ["Skipped TaxTest::old", "Failed TaxTest::rate", "LoadError TaxTest"]
        );
    }
}

#[test]
fn a_module_that_does_not_compile_hides_no_other() {
    let specimen = started(&[CART, TAX]);
    report(&specimen, "tax", "shop.TaxTest", "<testcase classname='shop.TaxTest' name='rate'/>");
    let log =
        "[ERROR] /repo/cart/src/main/java/Cart.java:[3,9] cannot find symbol\n[INFO] BUILD FAILURE";
    let results = read(&specimen.remains(1, log)).unwrap();
    assert_eq!(titles(&results), ["Passed TaxTest::rate", &format!("LoadError {}", CART.0)]);
    assert_eq!(
        results.load_errors().next().unwrap().reason.unwrap(),
        "Cart.java:[3,9] cannot find symbol"
    );
}

#[test]
fn a_dead_jvm_strands_its_modules_tests_and_fails_them_if_it_dies_again() {
    let specimen = started(&[CART, TAX]);
    let results = read(&specimen.remains(0, CRASH)).unwrap();
    let results =
        results.ended(crate::sandbox::Exit::Code(0), std::time::Duration::ZERO, None, "".into());
    let stranded = results.stranded();
    assert_eq!(stranded, [TestId::new(format!("{}::TaxTest::rate", TAX.0))].into());

    specimen.leave("selection.json", serde_json::to_vec(&stranded).unwrap());
    assert_eq!(builds::left_out(&specimen.host).unwrap(), ["shop.CartTest"]);
    assert_eq!(titles(&read(&specimen.remains(0, CRASH)).unwrap()), ["Failed TaxTest::rate"]);
}

#[test]
fn only_a_goal_that_runs_tests_names_maven() {
    for command in ["mvn -q test", "cd app && ./mvnw clean verify", "mvn surefire:test"] {
        assert!(Maven.is_named_by(command), "{command}");
    }
    for command in ["mvn compile && pytest test", "mvn -DskipTests package && sh test.sh"] {
        assert!(!Maven.is_named_by(command), "{command}");
    }
}
