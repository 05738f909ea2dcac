//! Turns arrays into Vespa tensors and back.
//!
//! Imports go one way: `cli`, `server`, `service`, [`codec`], with `telemetry` as a leaf.
//! With `--no-default-features` the crate is the codec alone.

#[cfg(feature = "app")]
pub mod cli;
pub mod codec;
#[cfg(feature = "app")]
mod server;
#[cfg(feature = "app")]
mod service;
#[cfg(feature = "app")]
mod telemetry;

#[cfg(feature = "app")]
pub use service::proto;
