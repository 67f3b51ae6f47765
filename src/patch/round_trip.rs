//! Whatever git writes, we read back and apply to the same files.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::Command,
};

use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    sample::{Index, select},
    test_runner::RngSeed,
};

use super::{Content, FileMode, apply, read, sketch};

type Tree = BTreeMap<PathBuf, Content>;

const NAMES: &[&str] =
    &["f.py", "a/f.py", "b/a/g", "with space", "x b/y z", "é/ü.txt", "quo\"te", "t\tab", "-- x"];
/// Many of these look like the patch's own syntax.
const LINES: &[&[u8]] = &[
    b"one\n",
    b"two\n",
    b"def three():\n",
    b"    four\n",
    b"\n",
    b" \n",
    b"crlf\r\n",
    b"caf\xe9\n",
    b"-- x\n",
    b"++ y\n",
    b"- \n",
    b"@@ -1 +1 @@\n",
    b"diff --git a/x b/x\n",
    b"```\n",
    b"\\ No newline at end of file\n",
    b"no end",
];
const OPTIONS: &[&[&str]] = &[
    &["--no-renames"],
    &["-M"],
    &["-C", "--find-copies-harder"],
    &["-U0"],
    &["-U1", "--no-prefix"],
    &["--src-prefix=old/v1/", "--dst-prefix=new/"],
    &["--binary", "--stat", "-p"],
    &["-W"],
];

fn content() -> impl Strategy<Value = Content> {
    let text = || vec(select(LINES), 0..30).prop_map(|lines| lines.concat());
    let file = |mode| move |bytes| Content { mode, bytes };
    prop_oneof![
        8 => text().prop_map(file(FileMode::Regular)),
        2 => text().prop_map(file(FileMode::Executable)),
        1 => select(NAMES).prop_map(Vec::from).prop_map(file(FileMode::Symlink)),
    ]
}

#[derive(Clone, Debug)]
enum Step {
    Write(Content),
    Delete,
    /// Puts a line in the place of a few others.
    Edit(Index, usize, &'static [u8]),
    Move(&'static str),
    Copy(&'static str),
}

fn commit() -> impl Strategy<Value = Vec<(&'static str, Step)>> {
    let edit = (any::<Index>(), 0..3_usize, select(LINES));
    let step = prop_oneof![
        1 => content().prop_map(Step::Write),
        1 => Just(Step::Delete),
        6 => edit.prop_map(|(at, count, line)| Step::Edit(at, count, line)),
        1 => select(NAMES).prop_map(Step::Move),
        1 => select(NAMES).prop_map(Step::Copy),
    ];
    vec((select(NAMES), step), 1..14)
}

fn change(tree: &mut Tree, name: &str, step: Step) {
    let old = tree.remove(Path::new(name));
    let new = match (step, old) {
        (Step::Write(content), _) => Some(content),
        (Step::Delete, _) | (_, None) => None,
        (Step::Edit(at, count, line), Some(old)) if old.mode != FileMode::Symlink => {
            let mut lines: Vec<_> = old.bytes.split_inclusive(|&byte| byte == b'\n').collect();
            let start = at.index(lines.len() + 1);
            lines.splice(start..lines.len().min(start + count), [line]);
            Some(Content { mode: old.mode, bytes: lines.concat() })
        }
        (Step::Edit(..), old) => old,
        (Step::Move(to), Some(old)) => tree.insert(to.into(), old).filter(|_| to != name),
        (Step::Copy(to), Some(old)) => {
            tree.insert(to.into(), old.clone());
            Some(old)
        }
    };
    tree.extend(new.map(|content| (name.into(), content)));
}

fn git(root: &Path, arguments: &[&str]) -> Vec<u8> {
    let output = Command::new("git")
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
        .args(arguments)
        .current_dir(root)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn record(root: &Path, tree: &Tree) {
    for name in NAMES {
        let path = root.join(name);
        let _ = fs::remove_file(&path);
        let Some(Content { mode, bytes }) = tree.get(Path::new(name)) else { continue };
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if *mode == FileMode::Symlink {
            symlink(str::from_utf8(bytes).unwrap(), path).unwrap();
        } else {
            fs::write(&path, bytes).unwrap();
            let bits = if *mode == FileMode::Executable { 0o755 } else { 0o644 };
            fs::set_permissions(path, fs::Permissions::from_mode(bits)).unwrap();
        }
    }
    git(root, &["add", "--all"]);
    git(root, &["commit", "--quiet", "--allow-empty", "-m", "Change\n\n- this\n+ that"]);
}

fn check(written: &[u8], base: &Tree, wanted: &Tree) {
    let shown = String::from_utf8_lossy(written);
    let patches = read(written).unwrap_or_else(|error| panic!("{error}\n{shown}"));
    let edits = apply(&patches, &|path| base.get(path).cloned());
    let mut tree = base.clone();
    for edit in edits.unwrap_or_else(|error| panic!("{error}\n{shown}")) {
        tree.remove(&edit.path);
        tree.extend(edit.after.map(|content| (edit.path, content)));
    }
    assert_eq!(&tree, wanted, "{shown}");
    // With no base, each line that is said to be known is the file's, under its true number.
    for file in sketch(&patches) {
        let sides = [(&file.old_path, &file.before, base), (&file.new_path, &file.after, wanted)];
        for (side, (path, known, tree)) in sides.into_iter().enumerate() {
            let Some(path) = path else { continue };
            let whole: Vec<_> = tree[path].bytes.split_inclusive(|&byte| byte == b'\n').collect();
            for (at, line) in known.split_inclusive(|&byte| byte == b'\n').enumerate() {
                let mut gaps = file.gaps.iter().map(|gap| [&gap.before, &gap.after][side]);
                assert!(
                    gaps.any(|gap| gap.contains(&at)) || whole[at] == line,
                    "{path:?}\n{shown}"
                );
            }
            assert!(!file.gaps.is_empty() || *known == tree[path].bytes, "{path:?}\n{shown}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        cases: std::env::var("PROPTEST_CASES").map_or(16, |cases| cases.parse().unwrap()),
        ..ProptestConfig::default()
    })]

    #[test]
    fn whatever_git_writes_gives_the_same_files(
        base in btree_map(select(NAMES).prop_map(PathBuf::from), content(), 3..8),
        commits in [commit(), commit()],
    ) {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        git(root, &["init", "--quiet"]);
        record(root, &base);
        let mut tree = base.clone();
        for commit in commits {
            for (name, step) in commit {
                change(&mut tree, name, step);
            }
            record(root, &tree);
        }
        prop_assume!(tree != base);
        for options in OPTIONS {
            check(&git(root, &[&["diff", "HEAD~2", "HEAD"], *options].concat()), &base, &tree);
        }
        check(&git(root, &["-c", "core.quotePath=false", "diff", "--color", "HEAD~2"]), &base, &tree);
        check(&git(root, &["format-patch", "--stdout", "HEAD~2"]), &base, &tree);
        check(&git(root, &["log", "-p", "--reverse", "HEAD~2.."]), &base, &tree);
    }
}
