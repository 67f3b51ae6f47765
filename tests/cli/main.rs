//! Drives the real binary over small projects that each test writes for itself.

#[macro_use]
mod project;

mod audit;
mod audit_formats;
mod believing;
mod capture;
mod contestants;
mod demo;
mod dependencies;
mod isolation;
mod kinds;
mod opencode;
mod own_tests;
mod refusals;
mod reports;
mod right_code;
mod sources;
