//! The real command on real files.

mod arrays;
mod bundles;
mod compressed;
mod constants;
mod corpus;
mod folders;
mod formats;
mod inspect;
mod matrices;
mod outputs;
mod raw;
mod sandbox;
mod terminal;
mod usage;
mod values;
