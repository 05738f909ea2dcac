//! Joins the pieces of the input. Only a unit that straddles two pieces is copied.

use crate::codec::forms::{Cursor, Halt, Step};
use crate::codec::memory::{Memory, Purpose};
use crate::codec::remedy::Remedy;

/// An unfinished unit longer than this is tried again only when it has doubled. Otherwise input
/// that trickles in would take time in the square of the unit's length.
const EAGER: usize = 4 << 10;
/// The least that is borrowed from the next piece to finish a unit.
const LEAST_TOP_UP: usize = 64;

const PURPOSE: Purpose =
    Purpose { work: "holding text until its type or address comes", remedies: &[Remedy::PutTypeFirst] };

#[derive(Default)]
pub(super) struct InputBuffer {
    carry: Vec<u8>,
    /// How much of `carry` has been read.
    start: usize,
    /// How much the reader must be shown before it is tried again.
    wanted: usize,
    /// The offset of the first unread byte in the whole input.
    offset: u64,
}

impl InputBuffer {
    pub fn reset(&mut self) {
        self.carry.clear();
        (self.start, self.wanted, self.offset) = (0, 0, 0);
    }

    /// All bytes taken from the caller.
    pub fn received(&self) -> u64 {
        self.offset + (self.carry.len() - self.start) as u64
    }

    /// Runs `read` on the unread input. If it halts for more, all of `input` has been taken.
    #[inline]
    pub fn run(
        &mut self,
        input: &mut &[u8],
        last: bool,
        memory: &mut Memory,
        mut read: impl FnMut(&mut Cursor, &mut Memory) -> Step,
    ) -> Step {
        while !self.carry.is_empty() {
            let piece = *input;
            let borrowed = self.top_up(input, memory)?;
            if self.carry.len() - self.start < self.wanted && !last {
                return Err(Halt::More("more input"));
            }
            let mut cursor = Cursor::new(&self.carry[self.start..], self.offset, last && input.is_empty());
            let outcome = read(&mut cursor, memory);
            let starved = matches!(outcome, Err(Halt::More(_)));
            self.offset += cursor.committed() as u64;
            self.start += cursor.committed();
            let left = self.carry.len() - self.start;
            self.wanted = if starved { wanted_after(left) } else { 0 };
            if starved && input.is_empty() && left > 0 {
                return outcome;
            }
            if left <= borrowed {
                *input = &piece[borrowed - left..];
                self.carry.clear();
                self.start = 0;
            }
            if !starved {
                return outcome;
            }
        }

        let mut cursor = Cursor::new(input, self.offset, last);
        let outcome = read(&mut cursor, memory);
        self.offset += cursor.committed() as u64;
        *input = &input[cursor.committed()..];
        if let Err(Halt::More(_)) = outcome {
            if last {
                self.offset += input.len() as u64;
            } else {
                memory.reserve(&mut self.carry, input.len() as u64, PURPOSE)?;
                self.carry.extend_from_slice(input);
                self.wanted = wanted_after(input.len());
            }
            *input = &[];
        }
        outcome
    }

    /// Moves input to the carry if the reader wants more, and returns how much.
    fn top_up(&mut self, input: &mut &[u8], memory: &mut Memory) -> Step<usize> {
        let held = self.carry.len() - self.start;
        if held >= self.wanted {
            return Ok(0);
        }
        self.carry.drain(..std::mem::take(&mut self.start));
        let taken;
        (taken, *input) = input.split_at(input.len().min(held.max(LEAST_TOP_UP).max(self.wanted - held)));
        memory.reserve(&mut self.carry, taken.len() as u64, PURPOSE)?;
        self.carry.extend_from_slice(taken);
        Ok(taken.len())
    }
}

fn wanted_after(held: usize) -> usize {
    if held < EAGER { held + 1 } else { 2 * held }
}
