//! Runs of numbers: conversion, work along the last axis, and transposition.
//!
//! `reference` defines what every conversion gives. The vector kernels in `lanes` handle the
//! ordinary values and only say whether they met any other; such a run is redone by the reference.

mod axis;
mod bits;
mod conversion;
mod converter;
mod gather;
mod lanes;
mod last_axis;
mod matrix;
mod normalize;
mod params;
mod reference;
#[allow(unsafe_code)]
mod simd;
#[cfg(test)]
mod tests;
mod tile;
mod zeros;

pub(crate) use axis::Axis;
pub(crate) use bits::Unpacker;
pub use conversion::{Conversion, Normalize, Rounding};
pub(crate) use converter::Converter;
pub(crate) use gather::Gather;
pub(crate) use last_axis::LastAxis;
pub use simd::instruction_set;
#[cfg(feature = "documents")]
pub(crate) use simd::read_ahead;
pub(crate) use simd::{Level, prefetch};
pub(crate) use zeros::ZeroTest;
