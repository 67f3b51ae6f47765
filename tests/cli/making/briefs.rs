//! The warnings about a brief that says too much, or too little.

use super::{commit, draft, fixed, unfixed};
use crate::project::{HIDDEN, SOURCE};

const WARNING: &str = "gives the fix away";

#[test]
fn a_brief_that_holds_the_fix_is_told_from_one_that_shows_the_bug() {
    let mut project = fixed();
    let [bug, fix] =
        ["HEAD^", "HEAD"].map(|it| project.shell(&format!("git -C repo rev-parse {it}")));
    let page = "https://github.example/owner/calc";
    let telling = [
        "Write:\n```python\nreturn total(values) / len(values)\n```".to_owned(),
        "It should be `total(values)/len(values)`.".to_owned(),
        "--- a/calc/__init__.py\n+++ b/calc/__init__.py\n@@ -1 +1 @@\n-a\n+b\n".to_owned(),
        "```diff\n-    return total(values) // len(values)\n+    return fmean(values)\n```"
            .to_owned(),
        format!("See {page}/commit/{fix:.9}."),
        format!("See {page}/pull/8/files."),
        format!("This is fixed in {page}/pull/99."),
    ];
    let fair = [
        format!("The code is:\n```python\n{SOURCE}```"),
        "```diff\n- expected 1.5\n+ got 1\n```".to_owned(),
        "--- a/tests/test_calc.py\n+++ b/tests/test_calc.py\n@@ -1 +1,2 @@\n a\n+b\n".to_owned(),
        format!("It broke in {page}/commit/{bug}, which is {page}/pull/80. Like #8."),
        format!("The fix in {page}/pull/3 was not enough."),
    ];
    for (number, brief) in telling.iter().chain(&fair).enumerate() {
        project.write(&format!("briefs/t{number}.md"), brief);
        let ran = draft(&project, &format!("t{number}"), "HEAD").exits(0);
        assert_eq!(ran.stdout.contains(WARNING), number < telling.len(), "{brief}\n{}", ran.stdout);
    }
    let ran = project.arena(&["check", "t0", "t4", "t7"]).exits(0);
    ran.prints(&["a line that the reference adds to calc/__init__.py", "names the fixing commit"]);
    assert_eq!(ran.stdout.matches(WARNING).count(), 2, "{}", ran.stdout);
}

#[test]
fn a_name_that_only_the_reference_has_must_be_in_the_brief() {
    let mut project = unfixed();
    let added = "\n\ndef exact_mean(values):\n    \"\"\"\n    calc.exact_mean([10, 20, 40]) > 23\n    \"\"\"\n    \
                 if not values:\n        raise ValueError(\"there is no value\")\n    return _share(values)\n\n\n\
                 def _share(values):\n    return total(values) / len(values)\n";
    project
        .write("repo/calc/__init__.py", [SOURCE, added].concat())
        .write("repo/tests/test_mean.py", HIDDEN.replace("calc.mean", "calc.exact_mean"));
    commit(&project, "Add a mean with its fraction");
    draft(&project, "a", "HEAD").exits(0).prints(&["hidden tests use `exact_mean`, which only"]);

    let interface = "Add `def exact_mean(values):`, so that `calc.exact_mean([10, 20, 40]) > 23`. \
                     With none it must `raise ValueError(\"there is no value\")`.";
    let ran = draft(project.write("briefs/b.md", interface), "b", "HEAD").exits(0);
    assert!(
        !ran.stdout.contains("hidden tests use") && !ran.stdout.contains(WARNING),
        "{}",
        ran.stdout
    );
}
