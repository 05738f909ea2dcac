//! Turns arrays into Vespa tensors and back, and rows into documents and queries.
//!
//! Imports go one way: `cli`, `server`, `service`, `documents`, [`codec`], with `telemetry` as a leaf;
//! and `cli`, `files`, [`codec`].
//! With `--no-default-features` the crate is the codec alone, and the feature `documents` adds the engine.

#[cfg(feature = "documents")]
pub mod application;
/// For the command and the Python module.
#[doc(hidden)]
pub mod cgroups;
#[cfg(feature = "app")]
mod cli;
pub mod codec;
#[cfg(feature = "documents")]
pub mod documents;
#[cfg(any(feature = "documents", feature = "files"))]
#[cfg_attr(not(feature = "files"), allow(dead_code))]
mod escape;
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
#[cfg(feature = "files")]
#[doc(hidden)]
pub use files::read_in_memory;
#[cfg(feature = "app")]
pub use service::proto;
