//! The patches that a round two was given, frozen beside its task's other files.

use std::io;
use std::path::PathBuf;

use super::{FrozenTask, sync_up_to};
use crate::digest;
use crate::files::{self, FileContext, FileError};
use crate::record::Input;

impl FrozenTask {
    fn inputs_folder(&self) -> PathBuf {
        self.brief().with_file_name("inputs")
    }

    pub fn save_inputs(&self, inputs: &[Input]) -> Result<(), FileError> {
        let folder = self.inputs_folder();
        for input in inputs {
            files::write_whole(&folder.join(format!("{}.patch", input.label)), &input.patch)?;
            sync_up_to(folder.parent().unwrap_or(&folder), &folder)?;
        }
        Ok(())
    }

    /// The inputs of a stored definition, each with its patch.
    pub fn with_patches(&self, inputs: &[Input]) -> Result<Vec<Input>, FileError> {
        let folder = self.inputs_folder();
        let read = |input: &Input| {
            let file = folder.join(format!("{}.patch", input.label));
            let refuse = |problem: &str| Err(io::Error::other(problem)).cannot("use", &file);
            // A run may come from anywhere, and a label becomes a path.
            if !input.label.bytes().all(|letter| letter.is_ascii_uppercase()) {
                return refuse("an input's label must be capital letters");
            }
            let patch = files::read(&file)?;
            if digest::sha256(&patch) != input.sha256 {
                return refuse("it has changed since the run started, so put it back");
            }
            Ok(Input { patch, ..input.clone() })
        };
        inputs.iter().map(read).collect()
    }
}
