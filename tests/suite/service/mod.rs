//! The API, through a real server.

mod batches;
mod documents;
mod options;
mod rows;
mod streams;
mod tables;
mod unary;
mod vectors;
