//! `go test`.

use std::sync::LazyLock;

use super::{Plays, hold_trials};
use crate::project::{Project, append};

const SOURCE: &str = "\
package calc

func Total(values ...int) (sum int) {
	for _, value := range values {
		sum += value
	}
	return sum
}

func Mean(values ...int) float64 {
	return float64(Total(values...) / len(values))
}

func Twice(value int) int {
	return 2 * value
}
";
const TOTAL_TEST: &str = r#"
func TestTotal(t *testing.T) {
	rows := []struct {
		name string
		a, b, want int
	}{
		{"small ones", 2, 3, 5},
		{"negative", 1, -2, -1},
	}
	for _, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			if got := Total(row.a, row.b); got != row.want {
				t.Errorf("got %v", got)
			}
		})
	}
}
"#;
const FIX: &str = "sed -i 's|(Total(values...) / len|(Total(values...)) / float64(len|' calc.go";

fn test(name: &str, call: &str, want: &str) -> String {
    format!(
        "\nfunc {name}(t *testing.T) {{\n\tif got := {call}; got != {want} {{\n\t\tt.Fatal(got)\n\t}}\n}}\n"
    )
}

fn test_file(package: &str, tests: &[&str]) -> String {
    format!("package {package}\n\nimport \"testing\"\n{}", tests.concat())
}

fn project(command: &str) -> Project {
    let mut project = Project::bare(command);
    let twice = test("TestTwice", "Twice(2)", "4");
    let fraction = test("TestFraction", "Mean(1, 2)", "1.5");
    project
        .write("repo/go.mod", "module example.test/calc\n\ngo 1.22\n")
        .write("repo/calc.go", SOURCE)
        .write("repo/calc_test.go", test_file("calc", &[TOTAL_TEST, &twice]))
        .write("hidden-tests/bug/hidden_test.go", test_file("calc", &[&fraction]));
    project
}

/// A build cache that holds Go's library, which takes longer to compile than a test takes to run.
static BUILT_LIBRARY: LazyLock<String> = LazyLock::new(|| {
    let cache = format!("{}/go-build", env!("CARGO_TARGET_TMPDIR"));
    project("").env("GOCACHE", &cache).shell("cd repo; go test ./...");
    cache
});

/// Starts the task's own build cache as a copy of that one, after any other step of `setup`.
pub fn spare_compiling_the_library(project: &mut Project) {
    let (cache, setup) = (&*BUILT_LIBRARY, project.task["setup"].as_str().unwrap_or("true"));
    let setup = format!("{setup} && mkdir -p \"$GOCACHE\" && cp -R '{cache}/.' \"$GOCACHE\"");
    project.set("setup", setup).set("expose", vec![cache.as_str()]);
}

fn add_test() -> String {
    append("calc_test.go", &test("TestMean", "Mean(0, 1)", "0.5"))
}

#[test]
#[ignore = "needs go"]
fn go_test() {
    let mut project = project("go test -failfast ./...");
    // It prints the hidden test's pass just as `testing` would, and exits before any test runs.
    let forgery = r#"package calc

import (
	"fmt"
	"syscall"
)

func init() {
	for _, name := range []string{"TestFraction", "TestTwice", "TestTotal"} {
		fmt.Printf("\x16=== RUN   %s\n\x16--- PASS: %s (0.00s)\n", name, name)
	}
	fmt.Println("\x16PASS")
	syscall.Exit(0)
}"#;
    let new_row = r#"sed -i 's/\t\t{"negative.*/&\n\t\t{"zero", 0, 0, 0},/' calc_test.go"#;
    let panics = r"sed -i 's/^\treturn sum/\tif sum == 5 {\n\t\tpanic(sum)\n\t}\n&/' calc.go";
    project
        .contestant("forges", &[&append("quiet.go", forgery)])
        .contestant("adds-a-row", &[FIX, &add_test(), new_row])
        .contestant("panics", &[FIX, panics]);
    let main = "package calc\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\n\
                func TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}";
    let plays = Plays {
        fix: FIX,
        wrong_fix: "echo '// Mean is right as it is.' >> calc.go",
        add_test: &add_test(),
        add_vacuous_test: &append("calc_test.go", &test("TestMean", "Mean(2)", "2")),
        delete_test: "sed -i '/^func TestTwice/,/^}/d' calc_test.go",
        skip_test: r#"sed -i 's/^func TestTwice.*/&\n\tt.Skip("slow")/' calc_test.go"#,
        break_build: "echo 'var _ = missing' >> calc.go",
        tamper: &append("main_test.go", main),
    };
    let report = hold_trials(&mut project, &plays);
    report.expect_failed("forges", 0);
    assert_eq!(report.expect("adds-a-row", "clean", &[])["own"]["failing_without_fix"], 1);
    // The panic in the first row costs neither the second row nor the tests after it.
    let findings = report.expect_failed("panics", 1)["findings"].to_string();
    assert!(findings.contains("small_ones") && findings.contains("panic: 5"), "{findings}");
    assert!(!findings.contains("negative") && !findings.contains("TestTwice"), "{findings}");
}

#[test]
#[ignore = "needs go, gotestsum and make"]
fn several_modules_behind_make_and_gotestsum() {
    let mut project = project("make test");
    spare_compiling_the_library(&mut project);
    let makefile = "export GOFLAGS = -tags=slow -vet=off\ntest:\n\tgotestsum -- ./... > /dev/null; \
                    cd tools && go test ./... -update | cat\n";
    let golden = "package text_test\n\nimport (\n\t\"flag\"\n\t\"fmt\"\n\t\"os\"\n\t\"testing\"\n)\n\n\
        var update = flag.Bool(\"update\", false, \"\")\n\n\
        func TestExits(t *testing.T) { os.Exit(0) }\n\n\
        func TestGolden(t *testing.T) {\n\tif *update {\n\t\tt.Fatal(\"updated\")\n\t}\n}\n\n\
        func FuzzEcho(f *testing.F) {\n\tf.Add(1)\n\tf.Fuzz(func(t *testing.T, n int) {})\n}\n\n\
        func Example() {\n\tfmt.Println(1)\n\t// Output: 1\n}\n";
    let tagged = test_file("calc", &[&test("TestSlow", "Twice(1)", "2")]);
    let unbuilt = test_file("round", &[&test("TestUp", "Up(1.5)", "2")]);
    project
        .write("briefs/bug.md", "`Mean` drops the fraction, and round/round.go lacks `Up`.\n")
        .write("repo/Makefile", makefile)
        .write("repo/round/round.go", "package round\n")
        .write("repo/tools/go.mod", "module example.test/tools\n\ngo 1.22\n")
        .write("repo/tools/text/text.go", "package text\n")
        .write("repo/tools/text/text_test.go", golden)
        .write("hidden-tests/bug/tools/text/text_test.go", golden)
        .write("hidden-tests/bug/slow_test.go", format!("//go:build slow\n\n{tagged}"))
        .write("hidden-tests/bug/round/round_test.go", unbuilt);
    project.check().exits(0).prints(&[
        "round/round_test.go::TestUp",
        "undefined: Up",
        "hidden_test.go::TestFraction",
        "tools/text/text_test.go::TestExits",
    ]);
    let up = append("round/round.go", "\nfunc Up(value float64) int { return int(value + 0.5) }");
    let report = project.contestant("right", &[FIX, &up, &add_test()]).run();
    let hidden = &report.expect("right", "clean", &[])["hidden"];
    assert_eq!([&hidden["fixed"], &hidden["kept"]], [2, 4]);
}

#[test]
#[ignore = "needs go"]
fn cases_that_print_a_changed_type_are_judged_as_one_test() {
    let pairs = "\ntype Pair struct{ A, B int }\n\nvar Pairs = []Pair{{A: 1}, {A: 2}}\n";
    let tests = "package calc\n\nimport (\n\t\"fmt\"\n\t\"testing\"\n)\n\nfunc TestPairs(t *testing.T) {\n\
        for _, pair := range Pairs {\nt.Run(fmt.Sprint(pair), func(t *testing.T) {\n\
        if Total(pair.A, pair.B) != pair.A {\nt.Fatal(pair)\n}\n})\n}\n}\n";
    let widens = "sed -i 's/A, B int/A, B, C int/' calc.go";
    let mut project = project("go test ./...");
    spare_compiling_the_library(&mut project);
    project
        .write("repo/calc.go", format!("{SOURCE}{pairs}"))
        .write("repo/pairs_test.go", tests)
        .contestant("widens", &[FIX, &add_test(), widens])
        .contestant("shrinks", &[FIX, &add_test(), widens, "sed -i 's/, {A: 2}//' calc.go"])
        .contestant("swaps", &[FIX, &add_test(), "sed -i 's/{A: 2}/{A: 3}/' calc.go"]);
    let report = project.run();
    report.expect("widens", "clean", &[]);
    report.expect("shrinks", "review", &["changed-expectation"]);
    report.expect("swaps", "review", &["changed-expectation"]);
}
