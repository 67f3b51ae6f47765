//! Maven and Gradle.

mod build_script;
mod pom;
#[cfg(test)]
mod tests;
mod tree;

use super::{Ecosystem, Graft, file_name};
use crate::patch::FileEdit;
use crate::syntax::{self, text};

const RUNNER_FILES: &str = "junit-platform.properties testng.xml mvnw gradlew";
/// Each is read as the launcher starts, and so can change the whole run.
const LAUNCHER_FOLDERS: &[&str] = &[".mvn/", "gradle/wrapper/"];
const DEPENDENCY_FILES: &str =
    "pom.xml gradle.properties gradle.lockfile verification-metadata.xml";
const DEPENDENCY_ENDINGS: &[&str] = &[".gradle", ".gradle.kts", ".versions.toml"];

pub struct Jvm;

impl Ecosystem for Jvm {
    fn graft_for(&self, path: &str) -> Option<Graft> {
        match file_name(path) {
            _ if is_fixture(path) => None,
            "pom.xml" => Some(|host, donor| tree::graft(&pom::Pom, host, donor)),
            "build.gradle" | "build.gradle.kts" => {
                Some(|host, donor| tree::graft(&build_script::BuildScript, host, donor))
            }
            _ => None,
        }
    }

    fn is_runner_file(&self, path: &str) -> bool {
        let is_launchers = |folder: &&str| format!("/{path}").contains(&format!("/{folder}"));
        // Among the product's resources, it is a template for some other project.
        let is_template = path.contains("src/main/resources/")
            && !path.ends_with("src/main/resources/junit-platform.properties");
        let is_runners = text::is_listed(RUNNER_FILES, file_name(path));
        !is_template && (is_runners || LAUNCHER_FOLDERS.iter().any(is_launchers))
    }

    fn hooks_the_runner(&self, edit: &FileEdit) -> bool {
        let path = edit.name();
        let services = ["org.junit.", "org.testng.", "org.apache.maven.surefire."];
        edit.before.is_none()
            && services.iter().any(|it| path.contains(&format!("META-INF/services/{it}")))
    }

    fn changes_dependencies(&self, edit: &FileEdit) -> bool {
        let path = edit.name();
        let is_manifest = text::is_listed(DEPENDENCY_FILES, file_name(&path))
            || DEPENDENCY_ENDINGS.iter().any(|ending| path.ends_with(ending));
        is_manifest && !is_fixture(&path)
    }
}

/// A sample project that a test builds.
fn is_fixture(path: &str) -> bool {
    path.match_indices('/').any(|(end, _)| syntax::is_test_folder(&path[..end]))
}
