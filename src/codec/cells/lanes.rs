//! What one vector lane does to one number, written without branches so that it vectorizes.
//!
//! Each step returns its result, and whether the value needs the scalar reference: it is not
//! finite, does not fit, or is otherwise unusual. The result is then void.

use std::marker::PhantomData;

use super::params::Params;
use super::reference::FloatFormat;
use super::simd::{Lane, Word};

/// Adding one of these rounds a small number to an integer, and leaves that in the low bits.
/// A cast would do the same, but its saturation does not vectorize.
const ROUND_F32: f32 = (3u32 << 22) as f32;
const ROUND_F64: f64 = (3u64 << 51) as f64;

/// Turns an element's bits into a number.
pub(super) trait Load {
    type Word: Word;
    type Number;
    fn load(word: Self::Word, params: &Params) -> (Self::Number, bool);
}

/// Turns a number into an element's bits.
pub(super) trait Store<Number> {
    type Word: Word;
    fn store(number: Number, params: &Params) -> (Self::Word, bool);
}

/// A load and a store in one lane.
pub(super) struct Via<L, S>(PhantomData<(L, S)>);

impl<L: Load, S: Store<L::Number>> Lane for Via<L, S> {
    type In = L::Word;
    type Out = S::Word;

    #[inline(always)]
    fn apply(word: Self::In, params: &Params) -> (Self::Out, bool) {
        let (number, load_needs_scalar) = L::load(word, params);
        let (word, store_needs_scalar) = S::store(number, params);
        (word, load_needs_scalar | store_needs_scalar)
    }
}

/// Leaves the bits as they are, so that only their byte order changes.
pub(super) struct Same<W>(PhantomData<W>);

impl<W: Word> Lane for Same<W> {
    type In = W;
    type Out = W;

    #[inline(always)]
    fn apply(word: W, _: &Params) -> (W, bool) {
        (word, false)
    }
}

macro_rules! loads {
    ($($(#[$doc:meta])* $name:ident: |$bits:ident: $word:ty| -> $number:ty $body:block)*) => {$(
        $(#[$doc])*
        pub(super) struct $name;

        impl Load for $name {
            type Word = $word;
            type Number = $number;

            #[inline(always)]
            fn load($bits: $word, _: &Params) -> ($number, bool) $body
        }
    )*};
}

loads! {
    F64: |bits: u64| -> f64 { (f64::from_bits(bits), false) }
    F32: |bits: u32| -> f32 { (f32::from_bits(bits), false) }
    F16: |bits: u16| -> f32 {
        let (sign, magnitude) = (u32::from(bits & 0x8000) << 16, u32::from(bits & 0x7FFF));
        let normal = f32::from_bits((magnitude << 13) + (112 << 23));
        // A subnormal has no leading one, so it is this instead, which is then the lesser.
        let subnormal = (normal + normal) - 1.0 / (1 << 14) as f32;
        let value = if subnormal < normal { subnormal } else { normal };
        (f32::from_bits(sign | value.to_bits()), magnitude >= 0x7C00)
    }
    Bf16: |bits: u16| -> f32 { (f32::from_bits(u32::from(bits) << 16), false) }
    I8: |bits: u8| -> f32 { (f32::from(bits as i8), false) }
    I16: |bits: u16| -> f32 { (f32::from(bits as i16), false) }
    I32: |bits: u32| -> f64 { (f64::from(bits as i32), false) }
    I64: |bits: u64| -> f64 {
        (f64::from_bits(bits.wrapping_add(ROUND_F64.to_bits())) - ROUND_F64, bits.wrapping_add(1 << 50) >> 51 != 0)
    }
    U8: |bits: u8| -> f32 { (f32::from(bits), false) }
    U16: |bits: u16| -> f32 { (f32::from(bits), false) }
    U32: |bits: u32| -> f64 { (f64::from(bits), false) }
    U64: |bits: u64| -> f64 { (f64::from_bits(bits.wrapping_add(ROUND_F64.to_bits())) - ROUND_F64, bits >> 50 != 0) }
    Bool: |bits: u8| -> f32 { (f32::from(bits), bits > 1) }
    /// A double as the nearest float.
    Narrowed: |bits: u64| -> f32 { (f64::from_bits(bits) as f32, false) }
}

/// Any element as a double, times the scale.
pub(super) struct Scaled<L>(PhantomData<L>);

impl<L: Load<Number: Into<f64>>> Load for Scaled<L> {
    type Word = L::Word;
    type Number = f64;

    #[inline(always)]
    fn load(word: L::Word, params: &Params) -> (f64, bool) {
        let (number, needs_scalar) = L::load(word, params);
        (number.into() * params.scale, needs_scalar)
    }
}

/// A float whose load has already left to the reference all that is not finite.
pub(super) struct Finite;
/// Cuts a float to bfloat16, as Vespa does.
pub(super) struct Bf16Cut;
/// Whether a number is above zero, as a byte.
pub(super) struct Positive;
/// The int8 nearest to a float times the scale, where single precision is sure of it.
pub(super) struct QuickI8;
/// A number that the target holds as it is, so that no option matters. Others are left to the general way.
pub(super) struct Unchanged<S>(PhantomData<S>);
/// Any integer type of this width.
pub(super) struct Integer<W>(PhantomData<W>);

macro_rules! stores {
    ($($name:ty: |$x:ident: $number:ty, $params:pat_param| -> $word:ty $body:block)*) => {$(
        impl Store<$number> for $name {
            type Word = $word;

            #[inline(always)]
            fn store($x: $number, $params: &Params) -> ($word, bool) $body
        }
    )*};
}

// From a float, each with one way of rounding.
stores! {
    F64: |x: f32, _| -> u64 { (f64::from(x).to_bits(), !x.is_finite()) }
    F32: |x: f32, _| -> u32 { (x.to_bits(), !x.is_finite()) }
    Finite: |x: f32, _| -> u32 { (x.to_bits(), false) }
    Bf16Cut: |x: f32, _| -> u16 { ((x.to_bits() >> 16) as u16, !x.is_finite()) }
    Bf16: |x: f32, _| -> u16 {
        let bits = x.to_bits();
        let nearest = bits.wrapping_add(0x7FFF + (bits >> 16 & 1)) >> 16;
        (nearest as u16, bits & 0x7FFF_FFFF >= 0x7F7F_8000)
    }
    F16: |x: f32, _| -> u16 {
        let magnitude = x.abs().to_bits();
        (float16(x, 0xFFF + (magnitude >> 13 & 1)), magnitude >= 0x477F_F000)
    }
    I8: |x: f32, _| -> u8 {
        let byte = (x + ROUND_F32).to_bits() as u8;
        (byte, f32::from(byte as i8) != x)
    }
    QuickI8: |x: f32, params| -> u8 {
        let (product, (low, high)) = (x * params.single_scale, params.single_clamp);
        let x = if product < low { low } else { product };
        let x = if x > high { high } else { x };
        let byte = (x + ROUND_F32).to_bits() as u8;
        (byte, !(product.is_finite() & ((x - f32::from(byte as i8)).abs() < params.sure_within)))
    }
    Positive: |x: f32, _| -> u8 { (u8::from(x > 0.0), !x.is_finite()) }
    Unchanged<Bf16>: |x: f32, _| -> u16 { ((x.to_bits() >> 16) as u16, !x.is_finite() | (x.to_bits() << 16 != 0)) }
    Unchanged<F16>: |x: f32, _| -> u16 {
        let magnitude = x.abs().to_bits();
        let changes = if magnitude < 113 << 23 {
            (x.abs() + 0.5) - 0.5 != x.abs()
        } else {
            (magnitude >= 143 << 23) | (magnitude << 19 != 0)
        };
        (float16(x, 0), changes)
    }
}

/// For widths up to 16 bits.
impl<W: Word> Store<f32> for Unchanged<Integer<W>> {
    type Word = W;

    #[inline(always)]
    fn store(x: f32, params: &Params) -> (W, bool) {
        let (sum, (low, high)) = (x + ROUND_F32, params.single_range);
        (W::low_bits(sum.to_bits().into()), !((sum - ROUND_F32 == x) & (x >= low) & (x <= high)))
    }
}

// From a double, with the rounding in `params`.
stores! {
    F64: |x: f64, _| -> u64 { (x.to_bits(), !x.is_finite()) }
    F32: |x: f64, params| -> u32 {
        let (rounded, needs_scalar) = round_float(x, FloatFormat::SINGLE, params);
        (rounded.to_bits(), needs_scalar)
    }
    Bf16: |x: f64, params| -> u16 {
        let (rounded, needs_scalar) = round_float(x, FloatFormat::BRAIN, params);
        ((rounded.to_bits() >> 16) as u16, needs_scalar)
    }
    F16: |x: f64, params| -> u16 {
        let (rounded, needs_scalar) = round_float(x, FloatFormat::HALF, params);
        (float16(rounded, 0), needs_scalar)
    }
    Positive: |x: f64, _| -> u8 { (u8::from(x > 0.0), !x.is_finite()) }
}

impl<W: Word> Store<f64> for Integer<W> {
    type Word = W;

    #[inline(always)]
    fn store(number: f64, params: &Params) -> (W, bool) {
        let (low, high) = params.clamp;
        let x = if number < low { low } else { number };
        let x = if x > high { high } else { x };
        let nearest = (x + ROUND_F64) - ROUND_F64;
        let overshot = params.toward_zero & (nearest.abs() > x.abs());
        let rounded = nearest - if overshot { 1f64.copysign(x) } else { 0.0 };
        let fits = number.is_finite() & (rounded >= params.range.0) & (rounded <= params.range.1);
        let bits = (rounded + ROUND_F64).to_bits().wrapping_sub(ROUND_F64.to_bits());
        (W::low_bits(bits), !fits | (params.exact & (rounded != x)))
    }
}

/// The bits of a float that is in range. `carry` is added to a normal one's before they are cut.
#[inline(always)]
fn float16(x: f32, carry: u32) -> u16 {
    let magnitude = x.abs().to_bits();
    let normal = (magnitude + carry).wrapping_sub(112 << 23) >> 13;
    // A float near 0.5 counts in the steps of a subnormal float16.
    let subnormal = (x.abs() + 0.5).to_bits() & 0x7FF;
    (x.to_bits() >> 16 & 0x8000 | if magnitude < 113 << 23 { subnormal } else { normal }) as u16
}

/// Rounds a double to a value of `format`, all of which a float holds exactly.
#[inline(always)]
fn round_float(x: f64, format: FloatFormat, params: &Params) -> (f32, bool) {
    let magnitude = x.abs();
    let least_normal = f64::from_bits(((1024 - format.bias()) as u64) << 52);
    let power = f64::from_bits(magnitude.to_bits() & f64::INFINITY.to_bits());
    let step = (if power > least_normal { power } else { least_normal }) / (1u64 << format.mantissa) as f64;
    // A double this large counts in steps, so the sum is rounded to one.
    let shift = step * (1u64 << 52) as f64;
    let nearest = (magnitude + shift) - shift;
    let rounded = nearest - if params.toward_zero & (nearest > magnitude) { step } else { 0.0 };
    let fits = rounded <= format.max();
    (rounded.copysign(x) as f32, !fits | (params.exact & (rounded != magnitude)))
}
