//! How patches to build files split.

use crate::change::{Layout, Split};
use crate::patch::{Content, FileEdit, FileMode};

const JUNIT: &str = "<dependency><artifactId>junit</artifactId><scope>test</scope></dependency>";
const GUAVA: &str = "<dependency><artifactId>guava</artifactId></dependency>";
const SKIPPING: &str = "<plugin><artifactId>maven-surefire-plugin</artifactId>\
    <configuration><skip>true</skip></configuration></plugin>";

/// The file in the source part and in the test part, without its spaces. Empty if it is not there.
fn split(path: &str, before: Option<&str>, after: &str) -> [String; 2] {
    let content = |text: &str| Content { mode: FileMode::Regular, bytes: text.into() };
    let (before, after) = (before.map(content), Some(content(after)));
    let split = Split::of(&[FileEdit { path: path.into(), before, after }], &Layout::default());
    [split.source, split.tests].map(|part| {
        let bytes = part.into_iter().flat_map(|edit| edit.after.unwrap().bytes).collect();
        squeezed(&String::from_utf8(bytes).unwrap())
    })
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

fn pom(dependencies: &str, rest: &str) -> String {
    format!(
        "\u{feff}<project><!-- é --><dependencies>{dependencies}</dependencies>{rest}</project>"
    )
}

#[test]
fn surefire_and_test_dependencies_go_with_the_tests_and_the_rest_with_the_source() {
    let plugins = format!("<build><plugins>{SKIPPING}</plugins></build>");
    let after = pom(&format!("{GUAVA}{JUNIT}"), &plugins);
    let source = pom(GUAVA, "<build><plugins></plugins></build>");
    assert_eq!(
        split("cart/pom.xml", Some(&pom("", "")), &after),
        [squeezed(&source), squeezed(&pom(JUNIT, &plugins))]
    );
}

#[test]
fn a_skip_property_in_a_profile_stays_out_of_the_source() {
    let profile = |properties| {
        pom("", &format!("<profiles><profile><id>ci</id>{properties}</profile></profiles>"))
    };
    let skipping = profile("<properties><skipTests>true</skipTests></properties>");
    let [source, tests] = split("pom.xml", Some(&profile("<properties/>")), &skipping);
    assert!(!source.contains("skipTests"), "{source}");
    assert_eq!(tests, squeezed(&skipping));
}

#[test]
fn a_dependency_that_changes_scope_goes_with_the_source() {
    let for_tests = pom(&GUAVA.replace("</dependency>", "<scope>test</scope></dependency>"), "");
    for (before, after) in [(&for_tests, &pom(GUAVA, "")), (&pom(GUAVA, ""), &for_tests)] {
        assert_eq!(split("pom.xml", Some(before), after), [squeezed(after), String::new()]);
    }
}

#[test]
fn a_test_dependency_brings_the_property_that_holds_its_version() {
    let dependency = JUNIT.replace("<scope>", "<version>${junit}</version><scope>");
    let after = pom(&dependency, "<properties><junit>5</junit></properties>");
    assert_eq!(split("pom.xml", Some(&pom("", "")), &after)[1], squeezed(&after));
}

#[test]
fn a_new_module_and_a_file_that_does_not_parse_are_source() {
    let module = pom(JUNIT, "");
    assert_eq!(split("tax/pom.xml", None, &module), [squeezed(&module), String::new()]);
    for (path, before, broken) in
        [("pom.xml", &*module, "<project><a></project>"), ("build.gradle", "test {}", "test {")]
    {
        assert_eq!(split(path, Some(before), broken), [squeezed(broken), String::new()]);
    }
}

#[test]
fn gradle_test_blocks_split_in_both_languages() {
    let blocks = [
        "test {\n  exclude '**/Hidden*' // }\n}",
        "test.enabled = false",
        "tasks.test { filter { excludeTestsMatching(\"}*${name}\") } }",
        "tasks.named<Test>(\"test\") {\n  enabled = false\n}",
        "tasks.withType(Test)\n  .configureEach { ignoreFailures = true }",
    ];
    let script = |version, inner| format!("version = '{version}'\nsubprojects {{\n{inner}\n}}\n");
    for block in blocks {
        assert_eq!(
            split("build.gradle.kts", Some(&script(1, "")), &script(2, block)),
            [squeezed(&script(2, "")), squeezed(&script(1, block))],
        );
    }
}

#[test]
fn gradle_dependencies_split_by_configuration() {
    let script = |lines: &[&str]| format!("dependencies {{\n{}\n}}", lines.join("\n"));
    let (product, tests) =
        ("implementation 'a:b:1'", "testImplementation('c:d:1') {\n exclude group: 'e'\n}");
    assert_eq!(
        split("build.gradle", Some(&script(&[])), &script(&[product, tests])),
        [squeezed(&script(&[product])), squeezed(&script(&[tests]))]
    );
}

#[test]
fn launchers_and_what_junit_loads_by_itself_are_the_test_part() {
    let paths = ".mvn/maven.config gradlew app/gradle/wrapper/gradle-wrapper.properties \
        src/main/resources/junit-platform.properties src/test/resources/sample/pom.xml \
        src/main/resources/META-INF/services/org.junit.platform.launcher.PostDiscoveryFilter";
    for path in paths.split_whitespace() {
        assert_eq!(split(path, None, "x"), ["", "x"], "{path}");
    }
    for path in ["src/main/resources/templates/mvnw", "src/main/resources/META-INF/services/a.B"] {
        assert_eq!(split(path, None, "x"), ["x", ""], "{path}");
    }
}
