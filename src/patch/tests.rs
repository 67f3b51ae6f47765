//! Patches as they really come.
