//! Reads any bytes as a patch, sketches its files, and applies it.

#![no_main]

#[expect(dead_code, unused_imports, reason = "the rest serves the program")]
#[path = "../../src/patch/mod.rs"]
mod patch;

use std::path::{Component, Path};

use patch::{Content, FileMode};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(patches) = patch::read(bytes) else { return };
    let sketches = patch::sketch(&patches);
    for sketch in &sketches {
        for pair in sketch.gaps.windows(2) {
            assert!(pair[0].before.end <= pair[1].before.start, "gaps out of order");
            assert!(pair[0].after.end <= pair[1].after.start, "gaps out of order");
        }
    }
    // The patch's own old lines are a base that its hunks fit; the other is one that they do not.
    let fitting = |path: &Path| {
        let sketch = sketches.iter().find(|sketch| sketch.old_path.as_deref() == Some(path))?;
        let bytes = sketch.before.iter().copied().take(10_000).collect();
        Some(Content { mode: FileMode::Regular, bytes })
    };
    let other = |_: &Path| Some(Content { mode: FileMode::Regular, bytes: b"a\r\n\nb".to_vec() });
    for edit in [patch::apply(&patches, &fitting), patch::apply(&patches, &other)]
        .iter()
        .flatten()
        .flatten()
    {
        let is_inside = edit.path.components().all(|part| matches!(part, Component::Normal(_)));
        assert!(is_inside && edit.path.file_name().is_some(), "{:?} leaves the tree", edit.path);
    }
});
