//! No stored field is lost on the way through the types. `tests/cli/formats.rs` uses the same files.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::SavedTurn;
use crate::config::{Contestant, Task};
use crate::files;
use crate::record::{Crossing, Judgment, Manifest, Panel, Trajectory, Trial};

fn format_1() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/1")
}

fn keeps(stored: &Value, kept: &Value) -> bool {
    match (stored, kept) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().all(|(key, it)| keeps(it, &kept[key]))
        }
        (Value::Array(stored), Value::Array(kept)) => {
            stored.len() == kept.len()
                && stored.iter().zip(kept).all(|(one, other)| keeps(one, other))
        }
        _ => stored == kept,
    }
}

#[track_caller]
fn expect_whole<T: Serialize + DeserializeOwned>(stored: &Value) -> T {
    let read = serde_json::from_value(stored.clone()).unwrap();
    let kept = serde_json::to_value(&read).unwrap();
    assert!(keeps(stored, &kept), "{stored:#}\nbecame\n{kept:#}");
    read
}

#[test]
fn every_file_of_a_run_of_format_1_is_read_whole() {
    let mut count = 0;
    for run in ["run", "round-two"].map(|name| format_1().join(name)) {
        let all = files::walk(&run, |_, _| true).unwrap().into_iter().map(|(path, _)| path);
        for path in all.filter(|path| path.extension() == Some("json".as_ref())) {
            let stored: Value = files::read_json(&run.join(&path)).unwrap();
            match path.file_stem().unwrap().to_str().unwrap() {
                "manifest" => {
                    for task in expect_whole::<Manifest>(&stored).tasks {
                        expect_whole::<Task>(&task.definition);
                        expect_whole::<Vec<Contestant>>(&task.lineup);
                    }
                }
                "record" => drop(expect_whole::<Trial>(&stored)),
                "turn" => drop(expect_whole::<SavedTurn>(&stored)),
                "trajectory" => drop(expect_whole::<Trajectory>(&stored)),
                "crossing" => drop(expect_whole::<Crossing>(&stored)),
                "panel" => drop(expect_whole::<Panel>(&stored)),
                "judgment" => drop(expect_whole::<Judgment>(&stored)),
                _ => panic!("nothing reads {}", path.display()),
            }
            count += 1;
        }
    }
    assert!(count > 30);
}
