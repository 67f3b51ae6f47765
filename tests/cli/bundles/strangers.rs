//! A bundle gets nothing of the machine that reads it.

use serde_json::{Value, json};

use super::{SUM_AGAIN, export, reader_of};
use crate::project::{FIX, Project};
use crate::regrade::edit_json;

#[test]
fn a_bundle_cannot_name_the_readers_paths_or_have_their_variables() {
    let mut author = Project::new();
    author.sandbox("none").contestant("mine", &[FIX]).run();
    export(&author, &[]).exits(0);
    let mut reader = reader_of(&author, "b.tar.gz");
    let own = reader.write("own/note", "the reader's").path("own").display().to_string();
    reader.env("PIP_INDEX_URL", "https://me:pw@pypi.test").env("MY_KEY", "the reader's");
    let check_with = |reader: &mut Project, keys: Value, more: &[&str]| {
        reader.shell("rm -rf b; tar xf b.tar.gz");
        edit_json(reader, "b/manifest.json", |manifest| {
            manifest["terms"]["origin"] = json!({"sandbox": "none"});
            for (key, value) in keys.as_object().unwrap() {
                manifest["tasks"][0]["definition"][key] = value.clone();
            }
        });
        reader.shell(SUM_AGAIN);
        reader.arena(&[&["regrade", "--check", "b"], more].concat())
    };

    for source in [
        json!({"folder": {"path": own}}),
        json!({"git-url": {"url": format!("file://{own}"), "rev": "0".repeat(40)}}),
        json!({"archive": {"location": {"path": own}, "sha256": null}}),
        json!({"fetch": {"command": format!("cp {own}/note ."), "sha256": null}}),
    ] {
        let ran = check_with(&mut reader, json!({"source": source}), &[]);
        ran.exits(2).complains(&["its source is neither in the bundle nor pinned"]);
    }
    check_with(&mut reader, json!({"expose": [own]}), &[]).exits(2).complains(&["`expose`"]);

    let setup = format!("! cat {own}/note && test -z \"$PIP_INDEX_URL$MY_KEY$LD_LIBRARY_PATH\"");
    let keys = json!({"setup": setup, "env": {"LD_LIBRARY_PATH": own}, "hidden_tests": own});
    check_with(&mut reader, keys.clone(), &[])
        .exits(0)
        .prints(&["lacks the variable LD_LIBRARY_PATH"]);
    check_with(&mut reader, keys, &["--expose", "own"]).exits(3).prints(&["the reader's"]);

    for command in ["resume", "regrade"] {
        for bundle in ["b", "b.tar.gz"] {
            reader.arena(&[command, bundle]).exits(2).complains(&["bundle"]);
        }
    }
    reader.shell(&format!("ln -s {own} b/tasks/bug/hidden-tests; tar czf linked.tgz b"));
    reader.arena(&["regrade", "--check", "linked.tgz"]).exits(2).complains(&["is a link"]);
    reader.shell("tar czf other.tgz own; head -c 900 b.tar.gz > short.tgz");
    reader.arena(&["report", "other.tgz"]).exits(2).complains(&["it has no bundle.json"]);
    reader.arena(&["report", "short.tgz"]).exits(2).complains(&["may be cut short"]);
}
