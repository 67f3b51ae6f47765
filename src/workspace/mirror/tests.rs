use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::{fs, io};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const FILES: [&str; 5] = ["top/a", "top/b", "top/in/a", "top/in/deep/a", "top/other/a"];
const PLACES: [&str; 10] = [
    "top/a",
    "top/b",
    "top/in",
    "top/in/a",
    "top/in/deep",
    "top/in/deep/a",
    "top/in/new",
    "top/other",
    "top/other/a",
    "top/new",
];

fn mirror_in(scratch: &Path) -> Mirror {
    for file in FILES {
        files::write(&scratch.join("frozen").join(file), file).unwrap();
    }
    let mut mirror = Mirror::new(scratch.join("frozen"), scratch.join("work"), true);
    mirror.reset().unwrap();
    mirror
}

fn contents(root: &Path) -> Vec<(PathBuf, u32, Option<Vec<u8>>, Time)> {
    let describe = |(path, it): (PathBuf, fs::Metadata)| {
        let bytes = it.is_file().then(|| fs::read(root.join(&path)).unwrap());
        (path, it.mode(), bytes, (it.mtime(), it.mtime_nsec()))
    };
    files::walk(root, |_, _| true).unwrap().into_iter().map(describe).collect()
}

/// Many of these fail, as they would for an agent.
fn meddle(root: &Path, kind: u8, place: &str, other: &str) -> io::Result<()> {
    let (place, other) = (root.join(place), root.join(other));
    let rewrite = |file: &Path| {
        let before = fs::metadata(file)?;
        fs::write(file, "x".repeat(fs::read(file)?.len()))?;
        File::open(file)?.set_modified(before.modified()?)
    };
    match kind {
        0 => rewrite(&place),
        1 => files::remove(&place).map_err(|error| error.cause),
        2 => fs::rename(place, other),
        3 => fs::create_dir(place),
        4 => fs::write(place, "new"),
        5 => symlink(other, place),
        6 => fs::set_permissions(place, fs::Permissions::from_mode(0o711)),
        _ => {
            let link = root.join("top/link");
            fs::hard_link(place, &link)?;
            rewrite(&link).and(fs::remove_file(link))
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_change_is_suspected_and_then_undone(
        rounds in prop::collection::vec(prop::collection::vec((0..8_u8, 0..10_usize, 0..10_usize), 0..6), 2)
    ) {
        let scratch = tempfile::tempdir().unwrap();
        let mut mirror = mirror_in(scratch.path());
        let (frozen, work) = (mirror.frozen.clone(), mirror.folder.clone());
        for steps in rounds {
            for (kind, place, other) in steps {
                let _ = meddle(&work, kind, PLACES[place], PLACES[other]);
            }
            let suspects = mirror.suspects(Path::new("top"), &|_| true);
            let beyond_suspicion = |root: &Path| {
                let mut all = contents(&root.join("top"));
                all.retain(|(path, _, bytes, _)| {
                    bytes.is_some() && !suspects.iter().any(|it| path.starts_with(it))
                });
                all
            };
            prop_assert_eq!(beyond_suspicion(&work), beyond_suspicion(&frozen));
            mirror.reset().unwrap();
            prop_assert_eq!(contents(&work), contents(&frozen));
            prop_assert!(mirror.suspects(Path::new("top"), &|_| true).is_empty());
        }
    }
}

#[test]
fn a_reset_copies_only_what_changed() {
    let scratch = tempfile::tempdir().unwrap();
    let mut mirror = mirror_in(scratch.path());
    let stamps = || FILES.map(|file| Stamp::at(&scratch.path().join("work").join(file)).unwrap());
    let before = stamps();
    meddle(&mirror.folder, 0, "top/in/a", "").unwrap();
    assert_eq!(mirror.suspects(Path::new("top"), &|_| true), [Path::new("in/a")]);
    mirror.reset().unwrap();

    let after = stamps();
    let copied: Vec<_> = (0..FILES.len()).filter(|&at| before[at] != after[at]).collect();
    assert_eq!(copied, [2]);
}

#[test]
fn a_folder_keeps_no_attribute_of_an_earlier_use() {
    let scratch = tempfile::tempdir().unwrap();
    let mut mirror = mirror_in(scratch.path());
    let folder = mirror.folder.join("top/in");
    let flags = rustix::fs::XattrFlags::empty();
    // Where the file system takes none, none can stay either.
    let set = rustix::fs::setxattr(&folder, "user.note", b"the answer", flags);
    assert!(matches!(set, Ok(()) | Err(rustix::io::Errno::NOTSUP)));
    mirror.reset().unwrap();
    assert!(rustix::fs::getxattr(&folder, "user.note", &mut [0_u8; 64][..]).is_err());
    assert_eq!(contents(&mirror.folder), contents(&mirror.frozen));
}

#[test]
fn a_folder_that_changed_after_its_reset_is_not_adopted() {
    let scratch = tempfile::tempdir().unwrap();
    let Mirror { frozen, folder, .. } = mirror_in(scratch.path());
    let time = Stamp::at(&folder.with_extension("clock")).unwrap().changed;
    let is_adopted = || {
        let mut mirror = Mirror::new(frozen.clone(), folder.clone(), true);
        mirror.adopt(time).unwrap();
        mirror.entries.is_some()
    };
    assert!(is_adopted());
    fs::remove_file(folder.join("top/in/deep/a")).unwrap();
    assert!(!is_adopted());
}

#[test]
fn a_renewal_makes_every_covered_file_anew_and_leaves_the_rest() {
    let scratch = tempfile::tempdir().unwrap();
    let mut mirror = mirror_in(scratch.path());
    let covered = |path: &Path| !path.starts_with("top/other");
    let stamps = || FILES.map(|file| Stamp::at(&scratch.path().join("work").join(file)).unwrap());
    let kept = |before: [Stamp; 5]| -> Vec<bool> {
        before.iter().zip(stamps()).map(|(before, after)| *before == after).collect()
    };

    let before = stamps();
    mirror.renew(&covered).unwrap();
    assert_eq!(kept(before), [true; 5], "it was never used");

    mirror.begin_use();
    mirror.renew(&covered).unwrap();
    assert_eq!(kept(before), [false, false, false, false, true]);

    // A folder that was made again would stand out among the others.
    let before = stamps();
    mirror.begin_use();
    files::remove(&scratch.path().join("work/top/in")).unwrap();
    mirror.reset().unwrap();
    mirror.renew(&covered).unwrap();
    assert_eq!(kept(before), [false; 5]);
}

#[test]
fn pictures_are_renewed_only_once_one_was_changed() {
    let scratch = tempfile::tempdir().unwrap();
    for name in ["a.png", "b.png"] {
        files::write(&scratch.path().join("frozen/top").join(name), name).unwrap();
    }
    let mut mirror = mirror_in(scratch.path());
    let picture = |name: &str| scratch.path().join("work/top").join(name);
    let first = Stamp::at(&picture("a.png")).unwrap();
    let mut is_kept = || {
        mirror.begin_use();
        mirror.renew(&|_| true).unwrap();
        Stamp::at(&picture("a.png")).unwrap() == first
    };
    assert!(is_kept());
    fs::write(picture("b.png"), "drawn again").unwrap();
    assert!(!is_kept());
}
