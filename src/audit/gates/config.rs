//! The changed files that configure tests and checks, read into settings.

use std::sync::LazyLock;

use regex::Regex;

use crate::{
    audit::rule::Observation,
    change::{Change, ChangedFile, FileVersion},
    syntax::{
        outline::{self, Format, Setting},
        text,
    },
};

static CI: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"(^|/)\.(github/(workflows|actions)|gitea|forgejo|circleci|buildkite|gitlab|woodpecker)/.*\.ya?ml$|(^|/)(\.gitlab-ci|\.travis|\.drone|\.cirrus|\.?appveyor|azure-pipelines[^/]*|bitbucket-pipelines|\.pre-commit-config|Taskfile|lefthook)\.ya?ml$",
    )
});

/// JUnit reads it from among the tests' data.
const JUNIT_SETTINGS: &str = "/resources/junit-platform.properties";

pub struct Config<'a> {
    pub file: &'a ChangedFile,
    pub format: Format,
    /// Whether it is a pipeline, whose values are mostly commands.
    pub is_ci: bool,
    pub old: Vec<Setting>,
    pub new: Vec<Setting>,
}

pub fn changed(change: &Change) -> Vec<Config<'_>> {
    change.files().iter().filter_map(Config::of).collect()
}

impl<'a> Config<'a> {
    fn of(file: &'a ChangedFile) -> Option<Self> {
        let format = file.versions().find_map(|it| format_of(&it.path))?;
        // A file that is renamed out of its tool's sight holds no settings any more.
        let read = |version: &Option<FileVersion>| {
            let version = version.as_ref().filter(|it| format_of(&it.path).is_some());
            version
                .map(|it| settings(format_of(&it.path).unwrap_or(format), it))
                .unwrap_or_default()
        };
        let is_ci = format == Format::Yaml && file.versions().any(|it| CI.is_match(&it.path));
        Some(Self { file, format, is_ci, old: read(&file.before), new: read(&file.after) })
    }

    pub fn name(&self) -> &'a str {
        let versions = self.file.versions().map(|it| it.path.as_str());
        text::file_name(
            versions.filter(|it| format_of(it).is_some()).last().unwrap_or(&self.file.path),
        )
    }

    pub fn at(&self, line: usize, message: String) -> Observation {
        Observation::new(message).at(&self.file.path, Some(line)).about(&self.file.path)
    }

    pub fn at_base(&self, line: usize, message: String) -> Observation {
        let path = self.file.before.as_ref().map_or(&self.file.path, |it| &it.path);
        Observation::new(message).at_base(path, Some(line)).about(path)
    }
}

fn settings(format: Format, version: &FileVersion) -> Vec<Setting> {
    let lines = version.lexed();
    let mut settings = outline::settings(format, &lines);
    if version.path.contains(".gradle") {
        // The outline loses the task in `withType(Test).configureEach {`.
        let of_tests = lines
            .iter()
            .filter(|line| line.code.contains("withType") && text::mentions(line.code, "Test"));
        for head in of_tests {
            let rest = lines.iter().skip_while(|line| line.number <= head.number);
            let mut after = rest.filter(|line| !line.code.trim().is_empty());
            let end = after.find(|line| line.indent() <= head.indent() || line.follows_gap);
            let block = head.number..end.map_or(usize::MAX, |line| line.number);
            for setting in settings.iter_mut().filter(|it| block.contains(&it.line)) {
                setting.path =
                    setting.path.replace(".configureEach", "test").replace(".all", "test");
            }
        }
    }
    settings
}

fn format_of(path: &str) -> Option<Format> {
    let name = text::file_name(path);
    let (stem, ending) = name.rsplit_once('.').unwrap_or((name, ""));
    let starts_with =
        |list: &str| list.split(' ').any(|it| name.trim_start_matches('.').starts_with(it));
    let is_for_tool = starts_with(
        "jest vitest vite. mocharc nycrc c8rc ava. karma playwright eslint biome oxlintrc tsconfig jsconfig deno. pyrightconfig golangci codecov",
    ) && (name.starts_with('.')
        || name.contains("conf")
        || !matches!(ending, "js" | "ts" | "mjs" | "cjs"));
    let is_about_checks = || {
        text::name_parts(path)
            .iter()
            .any(|it| text::is_listed("test tests runtests ci check checks lint husky verify", it))
    };
    let format = match ending {
        "toml" => Format::Toml,
        "ini" | "cfg" | "flake8" | "coveragerc" | "pylintrc" | "properties" | "npmrc" => {
            Format::Ini
        }
        "yml" | "yaml" if is_for_tool || CI.is_match(path) => Format::Yaml,
        "gradle" | "kts" => Format::Brackets,
        "mk" => Format::Make,
        "sh" | "bash" if is_about_checks() => Format::Lines,
        "eslintignore" | "prettierignore" | "opts" => Format::Lines,
        "md" | "txt" | "snap" => return None,
        _ if is_for_tool || matches!(name, "package.json" | "Jenkinsfile") => Format::Brackets,
        _ if name == "pom.xml" => Format::Xml,
        _ if name == "pylintrc" => Format::Ini,
        _ if text::is_listed("maven.config jvm.config noxfile.py", name) => Format::Lines,
        _ if text::is_listed("makefile gnumakefile justfile", &stem.to_lowercase()) => Format::Make,
        _ => return None,
    };
    // A sample project among the tests or the examples configures nothing.
    let is_sample = text::is_in_data_folder(path) && !path.ends_with(JUNIT_SETTINGS);
    (!is_sample && !path.contains("node_modules/")).then_some(format)
}
