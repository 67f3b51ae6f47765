//! The user's own toolchains work in the sandbox, and builds are warm and private.

use crate::project::{ADD_TEST, FIX, Project, UNITTEST};

const SECRET: &str = "the-users-own-secret";

/// Gives arena a home of the test's own. The machine's toolchains stay where they are.
fn move_home(project: &mut Project) {
    let real = std::env::home_dir().unwrap();
    for (name, folder) in [("PYENV_ROOT", ".pyenv"), ("RUSTUP_HOME", ".rustup")] {
        let folder =
            std::env::var(name).unwrap_or_else(|_| real.join(folder).display().to_string());
        project.env(name, &folder);
    }
    let at = |path: &str| project.path(path).display().to_string();
    let places = [
        ("HOME", at("home")),
        ("CARGO_HOME", at("home/.cargo")),
        ("GOMODCACHE", at("home/go/pkg/mod")),
    ];
    for (name, folder) in places {
        project.env(name, &folder);
    }
}

/// A program that works only if it can read a file of its installation.
fn install(project: &mut Project, prefix: &str, program: &str) {
    let script = "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/../lib/data\"\n";
    project.write_program(&format!("home/{prefix}/bin/{program}"), script);
    project.write(&format!("home/{prefix}/lib/data"), "works\n");
}

in_each_sandbox! { confining:
    fn toolchains_in_the_users_home_work_and_their_credentials_stay_hidden(project) {
        move_home(project);
        install(project, ".nvm/versions/node/v22.0.0", "from-nvm");
        install(project, "miniconda3/envs/work", "from-conda");
        install(project, ".local/share/uv/tools/lint", "from-uv-tool");
        install(project, ".local/share/uv/python/cpython-3.99.0", "from-uv-python");
        install(project, "sdk/go1.26", "from-go");
        project.shell(
            "mkdir -p home/.local/bin home/links/bin; cd home
             ln -s ../../.local/share/uv/tools/lint/bin/from-uv-tool links/bin
             ln -s ../../links/bin/from-uv-tool .local/bin",
        );
        let on_path = [".nvm/versions/node/v22.0.0/bin", "miniconda3/envs/work/bin", "sdk/go1.26/bin", ".local/bin", ".cargo/bin"];
        let on_path = on_path.map(|folder| project.path(&format!("home/{folder}")).display().to_string());
        project.env("PATH", &format!("{}:{}", on_path.join(":"), std::env::var("PATH").unwrap()));

        let secrets = [
            (".cargo/credentials.toml", format!("[registry]\ntoken = '{SECRET}'\n")),
            (".cargo/config.toml", format!("[registries.work]\nindex = 'sparse+https://crates.test/'\ntoken = '{SECRET}'\n")),
            (".cargo/registry/src/later-release/lib.rs", SECRET.to_owned()),
            ("go/pkg/mod/later-release/a.go", SECRET.to_owned()),
            (".npmrc", format!("registry=https://npm.test/\n//npm.test/:_authToken={SECRET}\n")),
            (".nvm/versions/node/v22.0.0/etc/npmrc", SECRET.to_owned()),
            ("miniconda3/envs/work/.condarc", SECRET.to_owned()),
            (".m2/settings.xml", format!("<settings><servers><server><password>{SECRET}</password></server></servers></settings>")),
            (".gradle/gradle.properties", SECRET.to_owned()),
            (".codex/auth.json", SECRET.to_owned()),
        ];
        let mut files = Vec::new();
        for (path, text) in secrets {
            project.write(&format!("home/{path}"), text);
            files.push(format!("{} \"$HOME/{path}\"", project.path(&format!("home/{path}")).display()));
        }
        let files = files.join(" ");
        let probe = format!(
            "for tool in nvm conda uv-tool uv-python go; do test \"$(from-$tool)\" = works || exit 1; done
             grep -q npm.test ~/.npmrc && grep -q crates.test ~/.cargo/config.toml || exit 2
             if cat {files} 2>/dev/null | grep {SECRET}; then exit 3; fi"
        );
        project.set("setup", probe.as_str()).set("test", format!("{probe}\n{UNITTEST}"));
        project.contestant("fixes", &[&probe, FIX, ADD_TEST]).run().expect("fixes", "clean", &[]);

        // Not even when the folder around them is exposed.
        let home = project.path("home").display().to_string();
        project.set("expose", home).run().expect("fixes", "clean", &[]);
    }
}

/// A crate that needs `hex`, which the build of arena itself has put into the user's cache.
fn crate_with_a_dependency(project: &mut Project) {
    let lock = std::fs::read_to_string(format!("{}/Cargo.lock", crate::project::ROOT)).unwrap();
    let hex = lock.split("\n\n").find(|package| package.contains("name = \"hex\"")).unwrap();
    project.shell("rm -r repo hidden-tests");
    project
        .write("repo/Cargo.toml", "[package]\nname = 'calc'\nversion = '1.0.0'\nedition = '2021'\n[dependencies]\nhex = '0.4'\n")
        .write("repo/Cargo.lock", format!("version = 4\n\n[[package]]\nname = \"calc\"\nversion = \"1.0.0\"\ndependencies = [\n \"hex\",\n]\n\n{hex}\n"))
        .write("repo/src/lib.rs", "pub fn half(n: f64) -> f64 {\n    (n / 2.0).floor()\n}\n")
        .write("repo/tests/old.rs", "#[test]\nfn even() {\n    assert_eq!(calc::half(2.0), 1.0);\n}\n")
        .write("hidden-tests/bug/tests/hidden.rs", "#[test]\nfn odd() {\n    assert_eq!(calc::half(1.0), 0.5);\n}\n")
        .set("test", "cargo test --offline --tests");
}

in_each_sandbox! { confining:
    fn no_trial_builds_a_dependency_or_runs_anothers_binary(project) {
        crate_with_a_dependency(project);
        let build = "cargo test --offline --tests 2>&1 | tee \"$TMPDIR/build\"; if grep 'Compiling hex' \"$TMPDIR/build\"; then exit 1; fi";
        // Both edits leave the file's size as it was, and one workspace serves both in turn.
        project
            .contestant("right", &["sed -i 's/floor/clone/' src/lib.rs", build])
            .contestant("wrong", &["sed -i 's/floor/trunc/' src/lib.rs"]);
        let report = project.run_with(&["--jobs", "1", "--out", "runs/1"]);
        report.expect("right", "review", &["no-tests"]);
        report.expect_failed("wrong", 0);
        let builds = project.shell("cat runs/1/trials/bug/*/1/logs/*.log | grep Compiling | cut -d'(' -f1 | sort -u");
        assert_eq!(builds, "Compiling calc v1.0.0");
    }
}

#[test]
fn a_download_that_fails_is_no_broken_build_and_is_not_cached() {
    let mut project = Project::new();
    crate_with_a_dependency(&mut project);
    let cargo_home = project.path("home/.cargo").display().to_string();
    let closed_port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    project
        .write("home/.cargo/config.toml", format!("[source.crates-io]\nreplace-with = 'down'\n[source.down]\nregistry = 'sparse+http://{closed_port}/'\n"))
        .env("CARGO_HOME", &cargo_home)
        .env("NO_PROXY", "127.0.0.1")
        .set("env", serde_json::json!({"CARGO_NET_RETRY": "0"}))
        .set("test", "cargo test --tests");
    project.check().exits(2).complains(&["`test` exited with 101", "once with the network"]);
    assert_eq!(project.shell("find cache -name frozen"), "");
}

#[test]
#[ignore = "needs go"]
fn go_takes_its_modules_from_the_users_cache() {
    let mut project = Project::bare("go test ./...");
    move_home(&mut project);
    let downloads = "home/go/pkg/mod/cache/download/lib.test/round/@v";
    project
        .write("module/lib.test/round@v1.0.0/go.mod", "module lib.test/round\n")
        .write("module/lib.test/round@v1.0.0/round.go", "package round\n\nfunc Down(n float64) float64 { return float64(int(n)) }\n")
        .write(&format!("{downloads}/v1.0.0.mod"), "module lib.test/round\n")
        .write(&format!("{downloads}/v1.0.0.info"), "{\"Version\":\"v1.0.0\"}")
        .write("home/.config/go/env", "GOPROXY=off\nGOSUMDB=off\n")
        .write("repo/go.mod", "module calc\n\ngo 1.21\n\nrequire lib.test/round v1.0.0\n")
        .write("repo/calc.go", "package calc\n\nimport \"lib.test/round\"\n\nfunc Half(n float64) float64 { return round.Down(n / 2) }\n")
        .write("hidden-tests/bug/odd_test.go", "package calc\n\nimport \"testing\"\n\nfunc TestOdd(t *testing.T) {\n\tif Half(1) != 0.5 {\n\t\tt.Fatal(\"rounded\")\n\t}\n}\n")
        .set("setup", "go mod download lib.test/round")
        .shell(&format!(
            "cd module; python3 -c \"import glob, zipfile; z = zipfile.ZipFile('../{downloads}/v1.0.0.zip', 'w'); [z.write(f) for f in glob.glob('lib.test/*/*')]; z.close()\""
        ));
    crate::runners::go::spare_compiling_the_library(&mut project);
    project.check().exits(0).prints(&["1 to fix", "rounded"]);
}
