//! The API, through a real server.

mod batches;
mod streams;
mod unary;
mod vectors;
