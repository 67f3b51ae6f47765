//! Drives the real binary over small projects that each test writes for itself.

#[macro_use]
mod project;

mod agents;
mod audit;
mod audit_formats;
mod believing;
mod bundles;
mod capture;
mod chat;
mod checking;
mod combine;
mod containers;
mod contestants;
mod cross;
mod demo;
mod dependencies;
mod doctor;
mod guards;
mod isolation;
mod kinds;
mod layouts;
mod limits;
mod listed;
mod making;
mod network;
mod opencode;
mod outsized;
mod own_tests;
mod panel;
mod patch_sets;
mod questions;
mod refusals;
mod regrade;
mod reports;
mod repositories;
mod resume;
mod retries;
mod right_code;
mod runaways;
mod runners;
mod seven_bugs;
mod slurm;
mod sources;
mod swebench;
mod toolchains;
