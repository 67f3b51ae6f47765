//! Takes the test command out of a 5.x record's `eval_script`, and leaves what arena does itself.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::text;

const START: &str = ">>>>> Start Test Output";
const END: &str = ">>>>> End Test Output";
pub const WORKDIR: &str = "/testbed";

/// Steps that activate the environment, show the tree, or lay the hidden tests over it.
static HOUSEKEEPING: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"^(#|set [-+]|git |echo [^>|]*$|conda activate|(source|\.) \S*conda\S*/bin/activate)|locale-gen",
    )
});
static INSTALL: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"\bpip3? install\b|\bsetup\.py (install|develop|build)"));
static HERE_DOCUMENT: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r#"^git apply\b.*<<-?\s*['"]?(\w+)"#));
static EXPORT: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"^export \w+=[^$`;&|]*$"));

#[derive(Debug, Default, PartialEq)]
pub struct Script {
    /// Empty where the script has no markers.
    pub test: String,
    /// Steps that come before the tests, such as a build.
    pub preparation: Vec<String>,
    /// How it installs a Python project again.
    pub install: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub workdir: Option<String>,
    pub test_patch: String,
}

impl Script {
    pub fn read(text: &str) -> Self {
        let mut script = Self::default();
        let mut steps = Vec::new();
        // A line end in the here-document is the patch's own.
        let mut lines = text.split_inclusive('\n');
        while let Some(line) = lines.next().map(str::trim) {
            if let Some(found) = HERE_DOCUMENT.captures(line) {
                script
                    .test_patch
                    .extend(lines.by_ref().take_while(|line| line.trim_end() != &found[1]));
            } else if line.contains(START) {
                let tests: Vec<&str> = lines.by_ref().map(str::trim_end).collect();
                let end = tests.iter().position(|line| line.contains(END)).unwrap_or(0);
                tests[..end].join("\n").trim().clone_into(&mut script.test);
            } else if !line.is_empty() && !HOUSEKEEPING.is_match(line) {
                steps.push(line);
            }
        }
        for step in steps {
            script.take(step);
        }
        script
    }

    fn take(&mut self, step: &str) {
        let words = shlex::split(step).unwrap_or_default();
        match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["cd", folder]
                if folder.starts_with('/')
                    && self.workdir.as_ref().is_none_or(|it| it == folder) =>
            {
                self.workdir = Some((*folder).to_owned());
            }
            ["rm", .., file] if self.test_patch.contains(&format!(" b/{file}")) => {}
            ["export", settings @ ..] if EXPORT.is_match(step) => {
                for (name, value) in settings.iter().filter_map(|setting| setting.split_once('=')) {
                    // The image is read-only here, so no locale can be generated in it.
                    self.env.insert(name.to_owned(), value.replace("en_US.UTF-8", "C.UTF-8"));
                }
            }
            _ if INSTALL.is_match(step) => self.install.push(step.to_owned()),
            _ => self.preparation.push(step.to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_arena_does_not_do_itself_is_kept() {
        let patch = format!("--- /dev/null\n+++ b/t/new.py\n@@ -0,0 +1 @@\n+print('{START}')\r\n");
        let text = format!(
            "#!/bin/bash\nset -uxo pipefail\nsource /opt/miniconda3/bin/activate\nconda activate testbed\n\
             cd /code\nsed -i 's/^# //' /etc/locale.gen && locale-gen\nexport LANG=en_US.UTF-8\n\
             export PATH=$PATH:/x\ngit status\ncd /code\npython -m pip install -e .\nrm -f t/new.py\n\
             git apply -v - <<'EOF_1'\n{patch}EOF_1\nmake\n: '{START}'\npytest -rA t/new.py\npytest u\n\
             : '{END}'\ngit checkout abc t/old.py\nmake clean\n"
        );
        let expected = Script {
            test: "pytest -rA t/new.py\npytest u".into(),
            preparation: vec!["export PATH=$PATH:/x".into(), "make".into()],
            install: vec!["python -m pip install -e .".into()],
            env: [("LANG".into(), "C.UTF-8".into())].into(),
            workdir: Some("/code".into()),
            test_patch: patch,
        };
        assert_eq!(Script::read(&text), expected);
        assert_eq!(Script::read(&format!(": '{START}'\npytest\n")).test, "");
    }
}
