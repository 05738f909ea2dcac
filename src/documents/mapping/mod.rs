//! The one choice of where each column goes and what is done to it, which every door applies.

mod compiled;
mod file;
mod inputs;
mod routes;
mod set;
mod spec;
mod targets;
mod template;

pub use compiled::Mapping;
pub use inputs::Form;
pub use routes::{Own, Route, splits};
pub use set::Mappings;
pub use spec::{KEYS, Key, Spec};
pub use targets::Target;
pub use template::{Part, Template};
