//! Compiles each lane's loop once per instruction set, and picks one at run time.
//! This is the only file with unsafe code.

use std::mem::MaybeUninit;
use std::sync::LazyLock;

use super::params::Params;
use super::tile::Tile;
use crate::codec::types::ByteOrder;

/// An instruction set that this CPU has. No other can be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Level(Set);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Set {
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Level {
    /// The levels of this CPU, slowest first.
    pub fn available() -> Vec<Self> {
        let sets = [
            (Set::Baseline, true),
            #[cfg(target_arch = "x86_64")]
            (Set::Avx2, is_x86_feature_detected!("avx2")),
            #[cfg(target_arch = "x86_64")]
            (
                Set::Avx512,
                is_x86_feature_detected!("avx512f")
                    && is_x86_feature_detected!("avx512bw")
                    && is_x86_feature_detected!("avx512dq")
                    && is_x86_feature_detected!("avx512vl"),
            ),
        ];
        sets.into_iter().filter_map(|(set, present)| present.then_some(Self(set))).collect()
    }

    /// The fastest level of this CPU.
    pub fn best() -> Self {
        static BEST: LazyLock<Level> =
            LazyLock::new(|| Level::available().pop().unwrap_or(Level(Set::Baseline)));
        *BEST
    }

    /// Runs `work`, compiled for this instruction set as far as it is inlined.
    #[inline]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        match self.0 {
            Set::Baseline => work(),
            // SAFETY: a `Level` exists only for what this CPU has.
            #[cfg(target_arch = "x86_64")]
            Set::Avx2 => unsafe { with_avx2(work) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Set::Avx512 => unsafe { with_avx512(work) },
        }
    }

    /// See [`Tile::turn`].
    #[inline]
    pub(super) fn turn<const N: usize>(self, tile: &Tile, out: &mut [u8], pitch: usize) {
        match self.0 {
            Set::Baseline => tile.turn::<N>(out, pitch),
            // SAFETY: as above, and AVX-512 includes AVX2.
            #[cfg(target_arch = "x86_64")]
            Set::Avx2 | Set::Avx512 => unsafe { tile.turn_avx2::<N>(out, pitch) },
        }
    }

    /// The name of the instruction set.
    pub fn name(self) -> &'static str {
        match self.0 {
            Set::Baseline => "baseline",
            #[cfg(target_arch = "x86_64")]
            Set::Avx2 => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Set::Avx512 => "AVX-512",
        }
    }
}

/// The name of the instruction set that conversions use on this CPU.
pub fn instruction_set() -> &'static str {
    Level::best().name()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// How far ahead of its work a loop asks for memory. The CPU's own foresight gets half the speed.
const FORESIGHT: usize = 8 << 10;

/// Asks for what will follow `bytes`, in a loop that has other work to do meanwhile.
#[inline(always)]
pub(crate) fn read_ahead(bytes: &[u8]) {
    (bytes.len().saturating_sub(FORESIGHT)..bytes.len())
        .step_by(64)
        .for_each(|offset| prefetch(bytes, offset + FORESIGHT));
}

/// Asks for the cache line at `offset`, which may lie anywhere.
#[inline(always)]
pub(crate) fn prefetch(bytes: &[u8], offset: usize) {
    ask::<false>(bytes.as_ptr().wrapping_add(offset));
}

/// The same, only as far as the second-level cache.
#[inline(always)]
pub(super) fn prefetch_far(bytes: &[u8], offset: usize) {
    ask::<true>(bytes.as_ptr().wrapping_add(offset));
}

#[inline(always)]
fn ask<const FAR: bool>(_line: *const u8) {
    // SAFETY: every such CPU has SSE, and a prefetch reads nothing.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if FAR {
            _mm_prefetch::<_MM_HINT_T1>(_line.cast())
        } else {
            _mm_prefetch::<_MM_HINT_T0>(_line.cast())
        }
    }
}

/// The bits of one element.
///
/// # Safety
/// [`write`](Self::write) must fill all of its bytes, since a kernel's output then counts as written.
pub(super) unsafe trait Word: Copy {
    fn read(bytes: &[u8], big: bool) -> Self;
    /// `bytes` is as long as the word.
    fn write(self, bytes: &mut [MaybeUninit<u8>], big: bool);
    fn low_bits(bits: u64) -> Self;
}

macro_rules! words {
    ($($word:ty)*) => {$(
        // SAFETY: the copy panics unless it is as long as the bytes.
        unsafe impl Word for $word {
            #[inline(always)]
            fn read(bytes: &[u8], big: bool) -> Self {
                let word: Self = bytemuck::pod_read_unaligned(bytes);
                if big { Self::from_be(word) } else { Self::from_le(word) }
            }

            #[inline(always)]
            fn write(self, bytes: &mut [MaybeUninit<u8>], big: bool) {
                bytes.write_copy_of_slice(&if big { self.to_be_bytes() } else { self.to_le_bytes() });
            }

            #[inline(always)]
            fn low_bits(bits: u64) -> Self {
                bits as Self
            }
        }
    )*};
}

words!(u8 u16 u32 u64);

/// What happens to one element: its new bits, and whether it needs the scalar reference instead.
pub(super) trait Lane {
    type In: Word;
    type Out: Word;
    fn apply(word: Self::In, params: &Params) -> (Self::Out, bool);
}

type Loop = unsafe fn(&[u8], &mut [MaybeUninit<u8>], Params) -> bool;

/// A lane's loop for one instruction set and one pair of byte orders.
#[derive(Clone, Copy)]
pub(super) struct Kernel {
    run: Loop,
    in_shift: u8,
    out_shift: u8,
}

impl Kernel {
    pub fn new<L: Lane>(level: Level, from: ByteOrder, to: ByteOrder) -> Self {
        if const { size_of::<L::In>() == 1 } || from == ByteOrder::Little {
            Self::reading::<L, false>(level, to)
        } else {
            Self::reading::<L, true>(level, to)
        }
    }

    /// As [`new`](Self::new), with half as many loops to compile.
    pub fn reading<L: Lane, const BIG_IN: bool>(level: Level, to: ByteOrder) -> Self {
        if const { size_of::<L::Out>() == 1 } || to == ByteOrder::Little {
            Self::ordered::<L, BIG_IN, false>(level)
        } else {
            Self::ordered::<L, BIG_IN, true>(level)
        }
    }

    pub fn ordered<L: Lane, const BIG_IN: bool, const BIG_OUT: bool>(level: Level) -> Self {
        let run: Loop = match level.0 {
            Set::Baseline => run::<L, BIG_IN, BIG_OUT>,
            #[cfg(target_arch = "x86_64")]
            Set::Avx2 => run_avx2::<L, BIG_IN, BIG_OUT>,
            #[cfg(target_arch = "x86_64")]
            Set::Avx512 => run_avx512::<L, BIG_IN, BIG_OUT>,
        };
        Self { run, in_shift: size_of::<L::In>().ilog2() as u8, out_shift: size_of::<L::Out>().ilog2() as u8 }
    }

    /// Appends the converted elements and returns true, or appends nothing if any needs the scalar reference.
    #[inline]
    pub fn append(&self, input: &[u8], out: &mut Vec<u8>, params: &Params) -> bool {
        let bytes = input.len() >> self.in_shift << self.out_shift;
        out.reserve(bytes);
        // SAFETY: `run` was picked by a `Level`, which exists only for what this CPU has.
        let needs_scalar = unsafe { (self.run)(input, &mut out.spare_capacity_mut()[..bytes], *params) };
        if !needs_scalar {
            // SAFETY: the loop wrote one whole word for each element, which is `bytes` in all.
            unsafe { out.set_len(out.len() + bytes) };
        }
        !needs_scalar
    }
}

/// Elements that need the scalar reference are only counted, since a loop with an early exit does
/// not vectorize. Nor does one that ORs the flags, once a lane has more than one cause for them.
#[inline(always)]
fn run<L: Lane, const BIG_IN: bool, const BIG_OUT: bool>(
    input: &[u8],
    out: &mut [MaybeUninit<u8>],
    params: Params,
) -> bool {
    let mut unusual = 0u32;
    for (from, to) in input.chunks_exact(size_of::<L::In>()).zip(out.chunks_exact_mut(size_of::<L::Out>())) {
        let (word, needs_scalar) = L::apply(L::In::read(from, BIG_IN), &params);
        word.write(to, BIG_OUT);
        unusual = unusual.wrapping_add(needs_scalar.into());
    }
    unusual != 0
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn run_avx2<L: Lane, const BIG_IN: bool, const BIG_OUT: bool>(
    input: &[u8],
    out: &mut [MaybeUninit<u8>],
    params: Params,
) -> bool {
    run::<L, BIG_IN, BIG_OUT>(input, out, params)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
fn run_avx512<L: Lane, const BIG_IN: bool, const BIG_OUT: bool>(
    input: &[u8],
    out: &mut [MaybeUninit<u8>],
    params: Params,
) -> bool {
    run::<L, BIG_IN, BIG_OUT>(input, out, params)
}
