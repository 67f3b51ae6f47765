//! The build tools that need no `setup`: Go, Maven, Gradle and make.

use super::{Commands, Ecosystem, Project, quoted};
use crate::patch::FileMode;
use crate::text;

pub const GO: Ecosystem =
    Ecosystem { endings: &["go"], manifests: &["go.mod"], nests: false, guess: go };

pub const JVM: Ecosystem = Ecosystem {
    endings: &["java", "kt", "groovy", "scala"],
    manifests: &[
        "pom.xml",
        "settings.gradle",
        "settings.gradle.kts",
        "build.gradle",
        "build.gradle.kts",
    ],
    nests: true,
    guess: jvm,
};

fn go(project: &Project<'_>) -> Option<Commands> {
    // Only a tag of the project's own, on its own: `linux` and the like are Go's to set.
    let constraint = text::pattern(r"(?m)^//go:build (\w*(?:test|unit|integration|e2e)\w*)\s*$");
    let tag =
        |(path, _): (String, _)| Some(constraint.captures(&project.read(&path))?[1].to_owned());
    let tags = project.hidden().find_map(tag).map(|tag| format!(" -tags {}", quoted(&tag)));
    project
        .has("go.mod")
        .then(|| Commands::test(format!("go test{} ./...", tags.unwrap_or_default())))
}

fn jvm(project: &Project<'_>) -> Option<Commands> {
    let wrapper = |script: &str, needed: &str| {
        let content = project.tree.read(format!("{}{script}", project.folder).as_ref())?;
        let shell = if content.mode == FileMode::Executable { "" } else { "sh " };
        project.has(needed).then(|| format!("{shell}./{script}"))
    };
    if project.has("pom.xml") {
        let maven = wrapper("mvnw", ".mvn/wrapper/maven-wrapper.properties");
        return Some(Commands::test(format!("{} -B test", maven.as_deref().unwrap_or("mvn"))));
    }
    let gradle = wrapper("gradlew", "gradle/wrapper/gradle-wrapper.jar");
    let is_gradle = JVM.manifests.iter().any(|name| project.has(name));
    is_gradle.then(|| Commands::test(format!("{} test", gradle.as_deref().unwrap_or("gradle"))))
}

pub fn make(project: &Project<'_>) -> Option<Commands> {
    let makefile =
        ["GNUmakefile", "makefile", "Makefile"].into_iter().find(|it| project.has(it))?;
    let makefile = project.read(makefile);
    let is_target = |target: &&str| {
        text::pattern(&format!(r"(?m)^([\w.-]+ +)*{target}( +[\w.-]+)* *::?([^=:]|$)"))
            .is_match(&makefile)
    };
    let target = ["test", "tests", "check"].into_iter().find(is_target)?;
    Some(Commands::test(format!("make {target}")))
}
