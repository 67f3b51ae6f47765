//! Runs an agent that is installed on the host inside an image, whose commands stay the image's.
//!
//! The agent's files appear below [`HOST`] and never at their own paths, where they could cover the
//! image's: both may have a `/usr/local` or an `/opt/miniconda3`. Its Node or Python comes along,
//! with the host's libc.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::elf::Loader;
use super::kit::{self, Kit};
use super::mounts::{self, Mounts};
use crate::files::{FileContext, FileError};
use crate::sandbox::{View, installation_of, own_program};

const HOST: &str = "/run/arena/host";
pub const SYSTEM: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];

/// Where a path of the host's is inside.
pub fn inside(path: &Path) -> PathBuf {
    mounts::below(Path::new(HOST), path)
}

/// Mounts the program, which is made of `parts`, and gives the words that start it. What `view`
/// hides stays hidden.
pub fn lodge(
    program: &Path,
    parts: &[PathBuf],
    view: &View,
    kit: &Kit,
    mounts: &mut Mounts,
) -> Result<Vec<OsString>, FileError> {
    let real = program.canonicalize().cannot("find", program)?;
    let interpreter = named_by_script(&real).and_then(|name| find_interpreter(&name));
    let mut view = view.with_nothing_shown();
    view.show(SYSTEM);
    view.show(parts);
    for program in interpreter.iter().map(PathBuf::as_path).chain([program]) {
        view.show(installation_of(program));
        view.show(environment_of(program));
    }
    mounts.add_view(&view, Path::new(HOST));
    kit.mount_library_list(mounts);

    Ok(match interpreter {
        Some(interpreter) => {
            [start_interpreter(&interpreter, kit, mounts)?, vec![inside(&real).into()]].concat()
        }
        None if real == own_program() => kit::arena(),
        None if is_named(&real, "python") => start_interpreter(program, kit, mounts)?,
        // An agent in one file reads its own code through `/proc/self/exe`, so it starts as it is.
        None => vec![inside(&real).into()],
    })
}

fn start_interpreter(
    interpreter: &Path,
    kit: &Kit,
    mounts: &mut Mounts,
) -> Result<Vec<OsString>, FileError> {
    let real = interpreter.canonicalize().cannot("find", interpreter)?;
    if is_named(&real, "python") {
        let place = match environment_of(interpreter) {
            Some(environment) => kit.environment(&environment, &real)?,
            None => inside(&real),
        };
        let prefix = real.ancestors().nth(2).unwrap_or(&real);
        return Ok(kit::loading(&real, &inside(&prefix.join("lib")), &place));
    }
    // Node starts itself again by `/proc/self/exe`, which must therefore not be the loader.
    if let Some(loader) = Loader::of(&real) {
        mounts.read_only(&kit.rehomed(&real, &loader)?, &inside(&real));
    }
    Ok(vec![inside(&real).into()])
}

fn is_named(program: &Path, start: &str) -> bool {
    program.file_name().is_some_and(|name| name.to_string_lossy().starts_with(start))
}

fn environment_of(python: &Path) -> Option<PathBuf> {
    let folder = python.ancestors().nth(2)?.canonicalize().ok()?;
    folder.join("pyvenv.cfg").is_file().then_some(folder)
}

/// The host's Node or Python of that name. A shell script gets the image's shell.
fn find_interpreter(name: &Path) -> Option<PathBuf> {
    let found = which::which(name).ok()?;
    if is_named(name, "python") {
        return Some(found);
    }
    let real = found.canonicalize().ok().filter(|_| is_named(name, "node"))?;
    if is_named(&real, "node") && named_by_script(&real).is_none() {
        return Some(real);
    }
    // A version manager's shim knows which Node it stands for.
    let printed = Command::new(found).args(["-p", "process.execPath"]).output().ok()?.stdout;
    Some(PathBuf::from(String::from_utf8(printed).ok()?.trim())).filter(|node| node.is_file())
}

/// The interpreter in a script's first line: a path, or a name for the PATH.
pub fn named_by_script(script: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    File::open(script).ok()?.take(2048).read_to_end(&mut start).ok()?;
    interpreter_in(&String::from_utf8_lossy(&start)).map(PathBuf::from)
}

fn interpreter_in(script: &str) -> Option<String> {
    let mut lines = script.strip_prefix("#!")?.lines();
    let mut words = lines.next()?.split_whitespace();
    // So pip and uv write a path that is too long for the first line.
    if let Some(command) = lines.next().and_then(|line| line.strip_prefix("'''exec' ")) {
        return shlex::split(command)?.into_iter().next();
    }
    let first = words.next()?;
    let is_setting = |word: &&str| word.starts_with('-') || word.contains('=');
    let name = if first.ends_with("/env") { words.find(|word| !is_setting(word))? } else { first };
    Some(name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_names_its_interpreter() {
        let cases = [
            ("#!/bin/sh -e\n", Some("/bin/sh")),
            ("#! /usr/bin/env -S A=b node --no-warnings\n", Some("node")),
            ("#!/bin/sh\n'''exec' '/a b/bin/python' \"$0\" \"$@\"\n", Some("/a b/bin/python")),
            ("#!/usr/bin/env\n", None),
            ("echo", None),
        ];
        for (script, interpreter) in cases {
            assert_eq!(interpreter_in(script).as_deref(), interpreter, "{script}");
        }
    }
}
