//! The calls that only Linux has. Sandboxes need them, and `audit` and `report` do not.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod other;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use other::*;

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn keep_heaps_small() {}
