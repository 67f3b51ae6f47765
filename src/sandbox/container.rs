//! A task's own image, through podman or Docker: a new container for each command.
//!
//! The [engine] only builds the walls. The container's first process is arena itself, which takes
//! the command, its variables and its streams over a [link], and supervises it there. So the engine
//! sees no secret, its exit codes are never the command's, and the container ends with the link.

mod elf;
pub mod engine;
mod guest;
pub mod kit;
pub mod link;
mod mounts;
mod survey;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{FIXED_ROOT, Folders, Launch, Process, Sandbox, SandboxError, Toolchain, View};
use crate::record::Network;
use engine::Engine;
use kit::Kit;
use mounts::Mounts;
use survey::Survey;

/// An image as a task asks for it.
pub struct Wanted<'a> {
    pub name: &'a str,
    /// The only id that the name may stand for.
    pub id: Option<&'a str>,
    pub workdir: Option<&'a Path>,
    pub activate: Option<&'a str>,
    /// The task's own PATH and the host paths that it exposes, where further programs may be.
    pub search_path: Option<&'a str>,
    pub exposed: &'a [PathBuf],
    pub time_to_pull: Duration,
}

#[derive(Clone)]
pub struct Container {
    engine: &'static Engine,
    kit: Kit,
    pub name: String,
    pub id: String,
    /// Unset, the workspace is at its usual place, and covers nothing of the image.
    workdir: Option<PathBuf>,
    pub survey: Survey,
    /// An image's profile is often for root's eyes alone, and Docker's root is not the user.
    is_root_needed: bool,
}

impl Container {
    /// Pulls the image if it is missing, and learns what is in it. `kit` is a folder to keep.
    pub(super) fn open(
        host: &Sandbox,
        wanted: &Wanted<'_>,
        kit: &Path,
        announce: &dyn Fn(&str),
    ) -> Result<Self, SandboxError> {
        let refuse = |problem| SandboxError::Image { name: wanted.name.to_owned(), problem };
        let engine = Engine::connect()?;
        let image = engine.image(wanted.name, wanted.time_to_pull, announce)?;
        if let Some(recorded) = wanted.id.filter(|&id| id != image.id) {
            return Err(refuse(format!(
                "it is now {}, and the run's was {recorded}, so the results would not compare. \
                 Start a new run, or put the name back:\n  {} tag {recorded} {}",
                image.id,
                engine.name(),
                wanted.name
            )));
        }
        let bare = Self {
            engine,
            kit: Kit::pack(kit)?,
            name: wanted.name.to_owned(),
            id: image.id.clone(),
            workdir: None,
            survey: Survey::default(),
            is_root_needed: false,
        };
        let surveyor = host.with(Self { is_root_needed: true, ..bare.clone() });
        let survey = Survey::take(surveyor, &image, wanted, bare.kit.scratch()).map_err(
            |error| match error {
                SandboxError::Start(problem) => refuse(problem),
                other => other,
            },
        )?;
        Ok(Self { workdir: wanted.workdir.map(Path::to_owned), survey, ..bare })
    }

    /// The engine and the image, in a line.
    pub fn describe(&self) -> String {
        let Engine { version, is_rootless, .. } = self.engine;
        let rights = if *is_rootless { "rootless" } else { "as root" };
        format!("{} {version}, {rights}, runs {} ({:.19})", self.engine.name(), self.name, self.id)
    }

    /// The same image, with its own files at `workdir` in sight.
    pub(super) fn uncovered(&self) -> Self {
        let survey = Survey { histories: Vec::new(), ..self.survey.clone() };
        Self { workdir: None, survey, ..self.clone() }
    }

    pub(super) fn folders(&self) -> Folders {
        let usual = Folders::under(Path::new(FIXED_ROOT));
        Folders { workspace: self.workdir.clone().unwrap_or(usual.workspace), ..usual }
    }

    /// Turns a launch on the host into one in a new container. `view` is the enclosure's own.
    pub(super) fn confine(
        &self,
        launch: &mut Launch,
        process: &Process,
        host: &Folders,
        view: &View,
    ) -> Result<(), SandboxError> {
        let inside = self.folders();
        let mut mounts = Mounts::default();
        let mut view = view.clone();
        if let Some(program) = &process.host_program {
            let guest = guest::lodge(program, &process.shown, &view, &self.kit, &mut mounts)?;
            if let Some(place) = launch.arguments.iter().position(|word| word == program) {
                launch.arguments.splice(place..=place, guest);
            }
            self.lend_what_the_image_lacks(&mut launch.env, &mut mounts);
            let named = Toolchain::paths_named_by(&process.env);
            view.show(process.shown.iter().filter(|path| named.contains(path)));
        } else {
            view.show(process.shown.iter().filter(|path| !is_system_software(path)));
        }
        mounts.add_view(&view, Path::new("/"));
        if let Some(path) = mounts.targets().find(|path| path.starts_with(&inside.workspace)) {
            return Err(SandboxError::Start(format!(
                "{} of this machine is needed inside, where the workspace is. Move it.",
                path.display()
            )));
        }
        for history in &self.survey.histories {
            mounts.blank(history);
        }
        for (host, inside) in host.all().into_iter().zip(inside.all()) {
            mounts.writable(host, inside);
        }
        for temporary in ["/tmp", "/var/tmp"] {
            mounts.make_points_below(Path::new(temporary), &host.tmp)?;
            mounts.writable(&host.tmp, Path::new(temporary));
        }
        self.kit.mount(&mut mounts);

        let name = format!("arena-{:016x}", fastrand::u64(..));
        let folder = host.tmp.with_file_name(&name);
        mounts.read_only(&folder, Path::new(link::FOLDER));
        let run = engine::Run {
            name: &name,
            image: &self.id,
            has_network: process.network == Network::Open,
            is_root_needed: self.is_root_needed,
            mounts: &mounts,
            command: [kit::arena(), vec![link::KEEP_ARGUMENT.into()]].concat(),
        };
        launch.container = Some(link::Errand {
            start: self.engine.to_run(&run),
            remove: self.engine.to_remove(&name),
            env: std::env::vars_os().collect(),
            folder,
            is_root_needed: self.is_root_needed,
        });
        launch.writable = inside.all().map(Path::to_owned).into();
        launch.folder = inside.workspace;
        Ok(())
    }

    fn lend_what_the_image_lacks(&self, env: &mut BTreeMap<String, String>, mounts: &mut Mounts) {
        if let Some(place) = kit::host_loader().filter(|_| !self.survey.has_loader) {
            mounts.read_only(&self.kit.loader(), place);
        }
        let mut bundles = survey::CERTIFICATES.iter().map(Path::new);
        if let Some(bundle) = bundles.find(|path| path.is_file())
            && !self.survey.has_certificates
        {
            let place = format!("{FIXED_ROOT}/certificates");
            mounts.read_only(bundle, Path::new(&place));
            env.entry("SSL_CERT_FILE".to_owned()).or_insert(place);
        }
    }
}

/// What would cover the image's own programs and libraries, were it mounted at its own path.
fn is_system_software(path: &Path) -> bool {
    const PROGRAMS: &[&str] =
        &["/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin"];
    if path.is_dir() {
        guest::SYSTEM.iter().any(|system| path.starts_with(system))
    } else {
        PROGRAMS.iter().any(|folder| path.parent() == Some(Path::new(folder)))
    }
}

/// The program that the kernel needs in order to start this file: a script's interpreter, or a
/// binary's loader.
pub fn interpreter_of(file: &Path) -> Option<PathBuf> {
    guest::named_by_script(file).or_else(|| Some(elf::Loader::of(file)?.path))
}
