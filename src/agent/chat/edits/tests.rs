//! Replies in the forms that models use, against a tree of a few files.

use super::*;

const OLD: &str = "import math\n\n\ndef mean(xs):\n    return sum(xs) // len(xs)\n\n\ndef top(xs):\n    return max(xs)\n";
const HUNK: &str =
    " def mean(xs):\n-    return sum(xs) // len(xs)\n+    return sum(xs) / len(xs)\n";

fn fixed() -> String {
    OLD.replace("//", "/")
}

/// Each changed path with its new text, or why the reply cannot be applied.
fn changed(reply: &str) -> Result<Vec<(String, String)>, String> {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().join("tree");
    let shown =
        [("src/calc.py", OLD), ("README.md", "# Calc\n"), ("dos.txt", "\u{feff}a\r\nb\r\n")];
    let shown: Shown = shown.map(|(path, text)| (path.to_owned(), text.to_owned())).into();
    for (path, text) in &shown {
        files::write(&root.join(path), text).unwrap();
    }
    std::os::unix::fs::symlink(scratch.path(), root.join("link")).unwrap();
    let reply = reply.replace("FIXED", &fixed()).replace("HUNK", HUNK);
    let changes = read(&reply, &root, &shown)?;
    crate::workspace::lay(&root, &changes).unwrap();
    let text = |path: &Path| std::fs::read_to_string(root.join(path)).unwrap_or("gone".to_owned());
    Ok(changes.iter().map(|edit| (edit.name(), text(&edit.path))).collect())
}

fn one(path: &str, text: &str) -> Vec<(String, String)> {
    vec![(path.to_owned(), text.to_owned())]
}

#[test]
fn every_usual_form_gives_the_same_fix() {
    let replies = [
        "src/calc.py\n```\nFIXED```",
        "### 1. **Updated file: `./src/calc.py`** (fixes it)\n\n```python\nFIXED```\nDone.",
        "```python:src/calc.py\nFIXED```",
        "~~~python title=\"src/calc.py\"\nFIXED~~~",
        "```python\n# File: src/calc.py\nFIXED```",
        "```\nsrc/calc.py\nFIXED```",
        "Here is `calc.py`, with `math.floor` left alone:\n```python\nFIXED```",
        "Here you go.\n```python\nFIXED```\nRun it:\n```bash\npytest tests/test_calc.py\n```",
        "src/calc.py\r\n```python\r\nFIXED",
        "The bug in `src/calc.py` is here:\n```python\n    return sum(xs) // len(xs)\n```\nsrc/calc.py\n```\nFIXED```\n\
         So in src/calc.py we now have:\n```python\n    return sum(xs) / len(xs)\n```",
        "src/calc.py\n```\nFIXED```\nAs a diff:\n```diff\n--- a/src/calc.py\n+++ b/src/calc.py\n@@ -4,2 +4,2 @@\nHUNK```",
        "```diff\n--- a/src/calc.py\n+++ b/src/calc.py\n@@ -40,7 +40,9 @@\nHUNK```",
        "Try this:\n\n--- src/calc.py\n+++ src/calc.py\n@@ ... @@\nHUNK\nThat is all.",
        "src/calc.py\n```diff\n@@ -4,2 +4,2 @@\nHUNK```",
        "```diff\nHUNK```",
        "*** Begin Patch\n*** Update File: src/calc.py\n@@\nHUNK*** End Patch",
        "src/calc.py\n```python\n<<<<<<< SEARCH\n    return sum(xs) // len(xs)\n=======\n    return sum(xs) / len(xs)\n>>>>>>> REPLACE\n```",
    ];
    for reply in replies {
        assert_eq!(changed(reply), Ok(one("src/calc.py", &fixed())), "{reply}");
    }
}

#[test]
fn a_file_may_hold_fences_of_its_own() {
    let documents = [
        "# Calc\n\n```python\nmean([1])\n```\n\nMore.\n",
        "# Calc\n\n```\npip install calc\n```\n",
    ];
    for document in documents {
        for fence in ["```", "````"] {
            let reply =
                format!("README.md\n{fence}\n{document}{fence}\n\nThen:\n```\npytest\n```\n");
            assert_eq!(changed(&reply), Ok(one("README.md", document)), "{reply}");
        }
    }
    let source = "def f():\n    \"\"\"\n    ```\n    f()\n    ```\n    \"\"\"\n";
    assert_eq!(changed(&format!("new.py\n```\n{source}```")), Ok(one("new.py", source)));
}

#[test]
fn files_are_added_and_deleted_and_keep_their_line_ends() {
    let added = Ok(one("tests/test_a.py", "x = 1\n"));
    assert_eq!(changed("Now add a test in `tests/test_a.py`:\n```python\nx = 1\n```"), added);
    assert_eq!(changed("1. tests/test_a.py\n   ```python\n   x = 1\n   ```"), added);
    assert_eq!(
        changed("```diff\n--- /dev/null\n+++ b/tests/test_a.py\n@@ -0,0 +1,5 @@\n+x = 1\n```"),
        added
    );
    assert_eq!(
        changed("```diff\n--- a/README.md\n+++ /dev/null\n@@ -1 +0,0 @@\n-# Calc\n```"),
        Ok(one("README.md", "gone"))
    );
    assert_eq!(changed("dos.txt\n```\na\nc\n```"), Ok(one("dos.txt", "\u{feff}a\r\nc\r\n")));
}

#[test]
fn words_and_snippets_change_nothing() {
    for reply in [
        "",
        "I cannot.",
        "Use `math.floor` and/or this:\n```python\nx = 1\n```",
        "Run tests/test_a.py with:\n```sh\npytest\n```",
    ] {
        assert_eq!(changed(reply), Ok(Vec::new()), "{reply}");
    }
}

#[test]
fn one_edit_that_cannot_be_made_stops_them_all() {
    let good = "src/calc.py\n```\nFIXED```\n";
    for path in
        ["../out.py", "/out.py", "src/../../out.py", ".git/config", "link/out.py", "README.md/a.py"]
    {
        let problem = changed(&format!("{good}{path}\n```\nx\n```")).unwrap_err();
        assert!(problem.contains("not a plain file inside"), "{path}: {problem}");
        let diff = format!("{good}```diff\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n```");
        assert!(changed(&diff).is_err(), "{path}");
    }
    let stale =
        format!("{good}```diff\n--- a/README.md\n+++ b/README.md\n@@ -1 +1 @@\n-other\n+new\n```");
    assert!(changed(&stale).unwrap_err().contains("does not match"));
}

#[test]
fn the_final_message_leaves_the_edits_out() {
    let reply =
        "First.\n\ntests/test_a.py\n```\ndef test_gone(): ...\n```\n\nRun:\n```sh\npytest\n```";
    assert_eq!(blocks::without_edits(reply), "First.\n\nRun:\n```sh\npytest\n```");
}
