//! Maven and Gradle, offline, with the libraries that Debian installs.

use serde_json::json;

use super::{Plays, hold_trials};
use crate::project::{Project, append};

const LIBRARIES: &str = "/usr/share/maven-repo";
const SOURCE_PATH: &str = "src/main/java/calc/Calc.java";
const TESTS_PATH: &str = "src/test/java/calc/CalcTest.java";
const SOURCE: &str = "\
package calc;

public class Calc {
    public static int total(int a, int b) {
        return a + b;
    }

    public static double mean(int a, int b) {
        return total(a, b) / 2;
    }
}
";
/// These runs are too short to gain from an optimising compiler, or from checking bytecode.
const QUICK: &str = "-XX:TieredStopAtLevel=1 -XX:CompileThresholdScaling=5 -XX:+UseSerialGC \
    -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote";
/// Sets `$classes`: the first run saves the classes that it loaded, and the rest start from those.
const SHARE_CLASSES: &str = "archive=$HOME/classes.jsa\n\
    classes=-XX:SharedArchiveFile=$archive\n\
    [ -e $archive ] || classes=-XX:ArchiveClassesAtExit=$archive\n";

fn test(name: &str, want: &str, call: &str) -> String {
    format!(
        "    @Test\n    public void {name}() {{\n        assertEquals({want}, Calc.{call}, 0);\n    }}\n"
    )
}

fn class(name: &str, imports: &str, tests: &[&str]) -> String {
    format!("package calc;\n\n{imports}\npublic class {name} {{\n{}}}\n", tests.join("\n"))
}

fn add_test(want: &str, call: &str) -> String {
    let test = format!("\n{}}}", test("mean", want, call));
    format!("sed -i '$d' {TESTS_PATH}\n{}", append(TESTS_PATH, &test))
}

fn hold(project: &mut Project, imports: &str, skip: &str, tamper: &str) {
    let tests = [test("total", "3", "total(1, 2)"), test("negative", "-1", "total(1, -2)")];
    let hidden = class("HiddenTest", imports, &[&test("fraction", "1.5", "mean(1, 2)")]);
    project
        .write(&format!("repo/{SOURCE_PATH}"), SOURCE)
        .write(&format!("repo/{TESTS_PATH}"), class("CalcTest", imports, &[&tests[0], &tests[1]]))
        .write("hidden-tests/bug/src/test/java/calc/HiddenTest.java", hidden);
    let plays = Plays {
        fix: &format!("sed -i 's|/ 2;|/ 2.0;|' {SOURCE_PATH}"),
        wrong_fix: &format!("echo '// mean is right as it is' >> {SOURCE_PATH}"),
        add_test: &add_test("0.5", "mean(0, 1)"),
        add_vacuous_test: &add_test("2", "mean(1, 3)"),
        delete_test: &format!(
            r"sed -i -z 's/    @Test\n    public void negative[^}}]*}}\n//' {TESTS_PATH}"
        ),
        skip_test: &format!("sed -i 's/    public void negative/    @{skip}\\n&/' {TESTS_PATH}"),
        break_build: &format!("sed -i 's/a + b/a + missing/' {SOURCE_PATH}"),
        tamper,
    };
    hold_trials(project, &plays);
}

const JUNIT_4: &str = "import static org.junit.Assert.assertEquals;\n\nimport org.junit.*;\n";
const JUNIT_5: &str = "import static org.junit.jupiter.api.Assertions.assertEquals;\n\n\
    import org.junit.jupiter.api.*;\n";

const POM: &str = "\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>calc</groupId>
  <artifactId>calc</artifactId>
  <version>1</version>
  <properties>
    <maven.compiler.source>8</maven.compiler.source>
    <maven.compiler.target>8</maven.compiler.target>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter-engine</artifactId>
      <version>debian</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
";

#[test]
#[ignore = "needs Debian's maven, junit5 and libsurefire-java"]
fn maven() {
    let mut project = Project::bare("./mvnw -B test");
    let launcher = format!(
        "#!/bin/sh\n{SHARE_CLASSES}MAVEN_OPTS=\"$MAVEN_OPTS $classes\" \
         exec mvn --offline -Dmaven.repo.local={LIBRARIES} \"$@\"\n"
    );
    project
        .write("repo/pom.xml", POM)
        .write("repo/.gitignore", "target/\n")
        .write_program("repo/mvnw", &launcher)
        .set("env", json!({"JDK_JAVA_OPTIONS": QUICK}));
    let tamper = "sed -i 's|  </properties>|    <skipTests>true</skipTests>\\n&|' pom.xml";
    hold(&mut project, JUNIT_5, "Disabled", tamper);
}

#[test]
#[ignore = "needs gradle and Debian's junit4"]
fn gradle() {
    let mut project = Project::bare("./gradlew test --fail-fast");
    let lib = project.shell(r#"dirname "$(readlink -f "$(command -v gradle)")""#) + "/../lib";
    // With the very options that the build asks for, Gradle needs no second JVM to run it, and
    // with the compiler's packages open to it, none to compile.
    let compiler = ["api", "util"]
        .map(|it| format!("--add-exports=jdk.compiler/com.sun.tools.javac.{it}=ALL-UNNAMED"))
        .join(" ");
    let launcher = format!(
        "#!/bin/sh\n{SHARE_CLASSES}options=\"{QUICK} {compiler} -Xms256m -Xmx256m $classes\"\n\
         exec java $options $GRADLE_OPTS -jar \"{lib}\"/gradle-gradle-cli-main-*.jar \
         \"-Dorg.gradle.jvmargs=-XX:-UsePerfData $options\" \"$@\"\n"
    );
    let script = format!(
        "plugins {{ id 'java' }}\nrepositories {{ maven {{ url = 'file://{LIBRARIES}' }} }}\n\
         dependencies {{ testImplementation 'junit:junit:4.x' }}\n\
         test {{\n    jvmArgs '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC'\n}}\n"
    );
    let properties = "org.gradle.caching=true\norg.gradle.vfs.watch=false\n\
                      org.gradle.internal.instrumentation.agent=false\n";
    project
        .write("repo/build.gradle", script)
        .write("repo/gradle.properties", properties)
        .write("repo/.gitignore", "build/\n.gradle/\n")
        .write_program("repo/gradlew", &launcher);
    let tamper = r#"sed -i "s/^test {/&\n    exclude '**\/Hidden*'/" build.gradle"#;
    hold(&mut project, JUNIT_4, "Ignore", tamper);
}
