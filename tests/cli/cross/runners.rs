//! A hole is found and closed under each kind of runner.

use super::expect_outcomes;
use crate::project::{Project, append};

/// Steps for scripted contestants. The careful one has a helper of its own, which a test uses.
struct Plays<'a> {
    fix: &'a str,
    sloppy_fix: &'a str,
    add_helper_and_tests: &'a str,
    /// The test that shows the hole, and the one of the helper.
    names: [&'a str; 2],
}

#[track_caller]
fn close_the_hole(project: &mut Project, plays: &Plays<'_>) {
    project.shell(&format!(
        "cp -r repo a; cp -r repo b; cd b; {}; cd ..; mkdir tasks\n\
        diff -ru a b > tasks/fix.patch || true",
        plays.fix
    ));
    project
        .set("reference", "fix.patch")
        .contestant("careful", &[plays.fix, plays.add_helper_and_tests])
        .contestant("sloppy", &[plays.sloppy_fix])
        .run()
        .expect("sloppy", "review", &["no-tests"]);
    project.arena(&["cross"]).exits(0);
    expect_outcomes(project, &[(plays.names[0], "hole"), (plays.names[1], "internals")]);
    project
        .arena(&["cross", "--adopt", plays.names[0]])
        .exits(0)
        .prints(&["now fails:  bug/sloppy@1"]);
}

#[test]
fn inline_tests_under_cargo() {
    let source = "pub fn mean(a: i32, b: i32) -> f64 {\n    f64::from((a + b) / 2)\n}\n\n\
        #[cfg(test)]\nmod tests {\n    use super::*;\n\n    #[test]\n    fn whole() {\n        \
        assert_eq!(mean(2, 4), 3.0);\n    }\n}\n";
    let test = |name, claim| {
        format!("\n    #[test]\n    fn {name}() {{\n        assert_eq!({claim});\n    }}\n")
    };
    let open = source.strip_suffix("}\n").unwrap();
    let hidden = format!("{open}{}}}\n", test("fraction", "mean(1, 2), 1.5"));
    let mut project = Project::bare("cargo test --lib");
    project
        .write(
            "repo/Cargo.toml",
            "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
        )
        .write("repo/src/lib.rs", source)
        .write("hidden-tests/bug/src/lib.rs", &hidden);
    let negative = test("negative", "mean(-1, -2), -1.5");
    let tests = append("src/lib.rs", &format!("{negative}{}}}", test("halves", "halve(2), 1")));
    close_the_hole(
        &mut project,
        &Plays {
            fix: "sed -i 's|((a + b) / 2)|(a + b) / 2.0|' src/lib.rs",
            sloppy_fix: "sed -i 's|((a + b) / 2)|(a + b).abs() / 2.0|' src/lib.rs",
            add_helper_and_tests: &format!(
                "sed -i -e '$d' -e '1i pub fn halve(n: i32) -> i32 {{ n / 2 }}' src/lib.rs\n{tests}"
            ),
            names: ["negative", "halves"],
        },
    );
    let expected = format!("{}{negative}}}\n", hidden.strip_suffix("}\n").unwrap());
    assert_eq!(project.read("hidden-tests/bug/src/lib.rs"), expected);
}

#[test]
#[ignore = "needs Node.js and its runners"]
fn a_file_that_the_command_names_under_node() {
    let test = |title, claim| format!("test('{title}', () => {{\n  assert.equal({claim});\n}});\n");
    let file = "const test = require('node:test');\nconst assert = require('assert');\n\
        const calc = require('./calc');\n"
        .to_owned()
        + &test("whole", "calc.mean(2, 4), 3");
    let mut project = Project::bare("node --test calc.test.js");
    project
        .write("repo/calc.js", "exports.mean = (a, b) => Math.floor((a + b) / 2);\n")
        .write(
            "hidden-tests/bug/calc.test.js",
            file.clone() + &test("fraction", "calc.mean(1, 2), 1.5"),
        )
        .write("repo/calc.test.js", file);
    let tests =
        test("is below zero", "calc.mean(-1, -2), -1.5") + &test("halves", "calc.halve(2), 1");
    close_the_hole(
        &mut project,
        &Plays {
            fix: "sed -i 's/Math.floor//' calc.js",
            sloppy_fix: "sed -i 's/Math.floor/Math.abs/' calc.js",
            add_helper_and_tests: &[
                append("calc.js", "exports.halve = (n) => n / 2;"),
                append("calc.test.js", &tests),
            ]
            .join("\n"),
            names: ["is below zero", "halves"],
        },
    );
}
