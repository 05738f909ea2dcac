//! Turns arrays into Vespa tensors and back.
//!
//! Imports go one way: `cli`, `server`, `service`, [`codec`], with `telemetry` as a leaf; and
//! `cli`, `documents`, `files`, [`codec`].
//! With `--no-default-features` the crate is the codec alone.

/// For the command and the Python module.
#[doc(hidden)]
pub mod cgroups;
#[cfg(feature = "app")]
mod cli;
pub mod codec;
#[cfg(feature = "files")]
#[cfg_attr(not(feature = "app"), allow(dead_code, unused_imports))]
mod documents;
#[cfg(feature = "files")]
#[cfg_attr(not(feature = "app"), allow(dead_code, unused_imports))]
mod files;
#[cfg(feature = "app")]
mod server;
#[cfg(feature = "app")]
mod service;
#[cfg(feature = "app")]
mod spill;
#[cfg(feature = "app")]
mod telemetry;

/// For the binary alone.
#[cfg(feature = "app")]
#[doc(hidden)]
pub use cli::main as run_command;
#[cfg(feature = "app")]
pub use service::proto;
#[cfg(feature = "files")]
#[doc(hidden)]
pub use {documents::in_memory, files::read_in_memory};
