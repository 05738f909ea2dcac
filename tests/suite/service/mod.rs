//! The API, through a real server.

mod batches;
mod options;
mod rows;
mod streams;
mod unary;
mod vectors;
