//! All tests, in one binary: the codec directly, and the real server and command as processes.

#[cfg(feature = "app")]
mod cli;
mod codec;
#[cfg(feature = "documents")]
mod documents;
mod imports;
#[cfg(feature = "app")]
mod server;
#[cfg(feature = "app")]
mod service;
mod support;
