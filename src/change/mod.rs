//! A patch read by syntax and split in two.

mod assertions;
mod cases;
mod delta;
mod difference;
mod ecosystem;
mod file;
mod footprint;
mod history;
mod inline;
mod layout;
mod modules;
mod moves;
mod pairing;
mod partial;
mod reading;
mod reformatting;
mod restatement;
mod rows;
mod skips;
mod specimen;
mod split;
mod steps;
mod values;

pub use delta::Delta;
pub use difference::{Difference, DifferenceKind};
pub use ecosystem::changes_dependencies;
pub use file::{ChangedFile, FileVersion, Role};
pub use footprint::Footprint;
pub use history::{ExistingTest, Fate, Kept, Loss};
pub use layout::Layout;
pub use moves::Moves;
pub use reading::Change;
pub use reformatting::Reformatting;
pub use split::{Split, laid_over};
