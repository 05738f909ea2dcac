//! Runs of numbers: conversion, bit packing and transposition.
//!
//! `reference` defines what every conversion gives. The vector kernels in `lanes` handle the
//! ordinary values and only say whether they met any other; such a run is redone by the reference.

mod bits;
mod conversion;
mod converter;
mod gather;
mod lanes;
mod reference;
#[allow(unsafe_code)]
mod simd;

pub(crate) use bits::{Packer, Unpacker};
pub use conversion::{Conversion, Rounding};
pub use converter::Converter;
pub(crate) use gather::{Axis, Gather};
pub use simd::Level;
