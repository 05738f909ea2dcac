//! Tables, records, matrices and Vespa's own operations to a feed.

mod addresses;
mod batch;
mod beside;
mod changes;
mod feeder;
mod heading;
mod lines;
mod operations;
mod row;
mod strays;
mod types;
mod unseen;
mod writer;

pub use batch::Batch;
pub use beside::{Beside, Matrix};
pub use feeder::Feeder;
pub use heading::Heading;
pub use lines::Lines;
pub(super) use row::Row;
pub use unseen::Unseen;
