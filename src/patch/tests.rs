//! Patches as they really come.

use std::path::Path;

use super::{Content, FileMode, PatchError, apply, read, sketch};

const BASE: &str = "one\ntwo\n\nfour\nfive\nsix\n";
const PATCHED: &str = "one\ntwo\n\n4\nfive\nsix\n";
const HUNK: &str = "@@ -1,6 +1,6 @@\n one\n two\n \n-four\n+4\n five\n six\n";
const HEADER: &str =
    "diff --git a/s/f.txt b/s/f.txt\nindex 1111111..2222222 100644\n--- a/s/f.txt\n+++ b/s/f.txt\n";

fn git_diff() -> String {
    [HEADER, HUNK].concat()
}

/// A changed path and its new content.
type Outcome = (String, Option<Vec<u8>>);

/// What the patch changes, where `s/f.txt` and `s/g.txt` held `base`.
fn applied_to(base: &[u8], patch: &[u8]) -> Result<Vec<Outcome>, PatchError> {
    let read_base = |path: &Path| {
        let content = Content { mode: FileMode::Regular, bytes: base.to_vec() };
        (path == "s/f.txt" || path == "s/g.txt").then_some(content)
    };
    let edits = apply(&read(patch)?, &read_base)?;
    Ok(edits.into_iter().map(|edit| (edit.name(), edit.after.map(|it| it.bytes))).collect())
}

#[track_caller]
fn assert_patches(patch: impl AsRef<[u8]>, paths: &[&str]) {
    let wanted = paths.iter().map(|&path| (path.to_owned(), Some(PATCHED.into()))).collect();
    let shown = String::from_utf8_lossy(patch.as_ref());
    assert_eq!(applied_to(BASE.as_bytes(), patch.as_ref()), Ok(wanted), "{shown}");
}

#[test]
fn every_style_of_header_names_the_same_file() {
    let headers = [
        HEADER,
        "diff --git s/f.txt s/f.txt\n--- s/f.txt\n+++ s/f.txt\n",
        "diff --git i/s/f.txt w/s/f.txt\n--- i/s/f.txt\n+++ w/s/f.txt\n",
        "diff --git a/s/f.txt b/s/f.txt\n",
        "--- a/s/f.txt\n+++ b/s/f.txt\n",
        "--- ./s/f.txt\n+++ ./s/f.txt\n",
        "--- s/f.txt.orig\t2020-01-02 03:04:05 +0000\n+++ s/f.txt\t2020-01-02 03:04:06 +0000\n",
        "--- s/f.txt  2020-01-02 03:04:05\n+++ s/f.txt.new  2020-01-02 03:04:06\n",
        "--- a/s/f.txt\t1970-01-01 00:00:00 +0000\n+++ b/s/f.txt\t1970-01-01 00:00:00 +0000\n",
        "diff -ru shop-1.0/s/f.txt shop-1.1/s/f.txt\n--- shop-1.0/s/f.txt\n+++ shop-1.1/s/f.txt\n",
        "--- /tmp/old/shop/s/f.txt\n+++ /tmp/new/shop/s/f.txt\n",
        "Index: s/f.txt\n=======\n--- s/f.txt\t(revision 7)\n+++ s/f.txt\t(working copy)\n",
    ];
    for header in headers {
        assert_patches([header, HUNK].concat(), &["s/f.txt"]);
    }
}

#[test]
fn what_shells_and_documents_put_around_a_patch_is_taken_off() {
    let diff = git_diff();
    let each_line = |change: &dyn Fn(&str) -> String| diff.lines().map(change).collect::<String>();
    let texts = [
        diff.replace('\n', "\r\n"),
        format!("\u{feff}{diff}"),
        diff.trim_end().to_owned(),
        each_line(&|line| format!("\x1b[1;32m{line}\x1b[m\n")),
        each_line(&|line| format!("> {line}\n")),
        format!("1. Apply:\n   ```diff\n{}   ```\n", each_line(&|line| format!("   {line}\n"))),
        format!("Here:\n\n```diff\n{diff}```\n\n- it is shorter\n+ and faster\n"),
        format!("Here:\n{diff}\nWhat changed:\n- the fourth line\n"),
        format!("{diff}\n- the fourth line is shorter\n"),
    ];
    for text in texts {
        assert_patches(text, &["s/f.txt"]);
    }
    let wide = format!("\u{feff}{}", diff.replace('\n', "\r\n"));
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let encoded: Vec<u8> = wide.encode_utf16().flat_map(bytes).collect();
        assert_patches(&encoded, &["s/f.txt"]);
        assert_patches(&encoded[2..], &["s/f.txt"]);
    }
}

#[test]
fn a_damaged_hunk_is_read_by_its_signs_and_swallows_no_later_file() {
    let hunks = [
        HUNK.replace(" six\n", ""),
        HUNK.replace(" five\n six\n", ""),
        HUNK.replace("\n \n", "\n\n"),
        HUNK.replace(" two\n", "two\n"),
        HUNK.replace("-1,6 +1,6", "-1,2 +1,2"),
        HUNK.replace("-1,6 +1,6", "-1,2 +1,2").replace("\n \n", "\n\n"),
        HUNK.replace("-1,6 +1,6", "-40,60 +40,9"),
        HUNK.replace("-1,6 +1,6", "..."),
        HUNK.replace(" one\n", " uno\n"),
    ];
    for hunk in hunks {
        for header in [HEADER, "--- a/s/f.txt\n+++ b/s/f.txt\n"] {
            let first = [header, &hunk].concat();
            assert_patches(
                first.clone() + &first.replace("f.txt", "g.txt"),
                &["s/f.txt", "s/g.txt"],
            );
        }
    }
}

#[test]
fn a_series_changes_one_file_twice() {
    let mail = |diff: &str| {
        format!(
            "From 0123456789abcdef Mon Sep 17 00:00:00 2001\nSubject: [PATCH] Count\n\n\
             - in digits\n---\n s/f.txt | 2 +-\n\n{diff}-- \n2.47.0\n\n"
        )
    };
    let first = git_diff().replace("+4", "+IV");
    let series = mail(&first) + &mail(&git_diff().replace("-four", "-IV"));
    assert_patches(&series, &["s/f.txt"]);
    let older = first.replace("2222222", "3333333");
    let newer = git_diff().replace("-four", "-IV").replace("1111111", "3333333");
    assert_patches(format!("commit 2345678\n\n{newer}\ncommit 1234567\n\n{older}"), &["s/f.txt"]);
    let [file] = &sketch(&read(series.as_bytes()).unwrap())[..] else { panic!("not one file") };
    assert_eq!((&file.before[..], &file.after[..]), (BASE.as_bytes(), PATCHED.as_bytes()));
}

#[test]
fn a_file_keeps_its_own_line_ends_and_encoding() {
    let crlf = |text: &str| text.replace('\n', "\r\n").into_bytes();
    for patch in [git_diff().into_bytes(), crlf(&git_diff())] {
        assert_eq!(applied_to(&crlf(BASE), &patch).unwrap()[0].1, Some(crlf(PATCHED)));
    }
    let patch = [HEADER.as_bytes(), b"@@ -1 +1 @@\n-caf\xe9\n+th\xe9\n"].concat();
    assert_eq!(applied_to(b"caf\xe9\n", &patch).unwrap()[0].1, Some(b"th\xe9\n".to_vec()));
}

#[test]
fn what_is_not_a_patch_is_never_read_as_an_empty_one() {
    assert_eq!(read(b" \r\n\n"), Ok(Vec::new()));
    let texts = [
        "I fixed it.\n- one\n+ two\n",
        "# No patch was generated",
        HEADER,
        HUNK,
        &format!("{HEADER}@@ -1 +1 @@\n[-one-]{{+1+}}\n"),
        "*** a/f\n--- b/f\n***************\n*** 1 ****\n! one\n--- 1 ----\n! 1\n",
    ];
    for text in texts {
        assert!(
            read(text.as_bytes()).unwrap_err().to_string().starts_with("not a patch"),
            "{text}"
        );
    }
    let merge = b"diff --cc f\n--- a/f\n+++ b/f\n@@@ -1 -1 +1 @@@\n- a\n -b\n++c\n";
    assert_eq!(read(merge), Err(PatchError::Combined { line: 1 }));
}

#[test]
fn a_patch_that_does_not_fit_names_the_file_and_the_hunk() {
    let error = |base: &str, patch: &str| {
        applied_to(base.as_bytes(), patch.as_bytes()).unwrap_err().to_string()
    };
    assert_eq!(
        error("x\n", &git_diff()),
        "hunk 1 of \"s/f.txt\" does not match the base near line 1"
    );
    assert!(error(PATCHED, &git_diff()).contains("already applied"));
    assert!(error(BASE, &git_diff().replace("f.txt", "h.txt")).contains("does not have"));
    for path in ["/f.txt", "../f.txt", "s/../../f.txt", ".git/config"] {
        let patch = format!("--- /dev/null\n+++ {path}\n@@ -0,0 +1 @@\n+x\n");
        assert!(error(BASE, &patch).contains("not a path inside"), "{path}");
    }
}

#[test]
fn a_sketch_has_true_line_numbers_and_says_what_is_unknown() {
    let patch = "--- a/f\n+++ b/f\n@@ -3,2 +3,3 @@ def f():\n c\n+new\n d\n@@ -6 +7 @@\n-f\n+F\n";
    let [file] = &sketch(&read(patch.as_bytes()).unwrap())[..] else { panic!("not one file") };
    assert_eq!(file.before, b"\n\nc\nd\n\nf\n");
    assert_eq!(file.after, b"\n\nc\nnew\nd\n\nF\n");
    let gaps: Vec<_> = file.gaps.iter().map(|gap| (gap.after.clone(), &gap.heading[..])).collect();
    assert_eq!(gaps, [(0..2, "def f():"), (5..6, ""), (7..7, "")]);
}

#[test]
fn a_line_number_that_no_file_has_costs_no_memory() {
    let patch = "--- a/f\n+++ b/f\n@@ -4000000000 +4000000000 @@\n-a\n+b\n";
    assert_eq!(sketch(&read(patch.as_bytes()).unwrap())[0].after, b"\nb\n");
}
