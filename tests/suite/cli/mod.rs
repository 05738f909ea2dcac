//! The real command on real files.

mod arrays;
mod folders;
mod formats;
mod inspect;
mod outputs;
mod sandbox;
mod terminal;
mod usage;
