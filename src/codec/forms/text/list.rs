//! One block's cells as a list of numbers, flat or nested as the type's dimensions are.

use super::Numbers;
use crate::codec::error::{Fault, Result};
use crate::codec::forms::{Cursor, Sink, Step};
use crate::codec::types::{Dimension, TensorType};

/// Numbers handed to the sink at a time.
const RUN: usize = 1024;

#[derive(Default)]
pub(super) struct ListReader {
    /// The lists that are open, outermost first.
    open: Vec<List>,
    /// How deep the numbers lie, once the first has shown it.
    depth: Option<usize>,
    after_item: bool,
    /// A list has grown too long. It is read to its end for the message, but nothing is kept.
    surplus: bool,
    numbers: Vec<f64>,
}

struct List {
    items: u64,
    /// `None` where this list is the first to show the size.
    expected: Option<u64>,
}

impl ListReader {
    /// Forgets a block that was begun.
    pub fn reset(&mut self) {
        self.open.clear();
        (self.depth, self.after_item, self.surplus) = (None, false, false);
    }

    /// Reads some numbers, and returns true after the block's last bracket.
    pub fn advance(
        &mut self,
        cursor: &mut Cursor,
        ty: &mut TensorType,
        numbers: Numbers,
        sink: &mut dyn Sink,
    ) -> Step<bool> {
        self.numbers.clear();
        let outcome = self.scan(cursor, ty, numbers, sink.room().min(RUN));
        // Even after a halt: these numbers are committed, and a fault in them comes first.
        if !self.numbers.is_empty() {
            sink.numbers(&self.numbers)?;
        }
        outcome
    }

    fn scan(
        &mut self,
        cursor: &mut Cursor,
        ty: &mut TensorType,
        numbers: Numbers,
        most: usize,
    ) -> Step<bool> {
        self.numbers.reserve(most.min(ty.block_len().unwrap_or(u64::MAX) as usize));
        let mut left = most;
        while left > 0 {
            left -= 1;
            cursor.commit();
            match (
                self.after_item,
                cursor.peek(if self.after_item { "',' or ']'" } else { "a number or '['" })?,
            ) {
                (true, b',') => self.after_item = false,
                (after_item, b']') if after_item || self.open.last().is_some_and(|list| list.items == 0) => {
                    self.close(ty).map_err(|error| cursor.fail(error))?;
                    if self.open.is_empty() {
                        (self.depth, self.after_item) = (None, false);
                        cursor.skip(1);
                        return Ok(true);
                    }
                }
                (true, b'0'..=b'9' | b'-' | b'[') => {
                    let found = "a value with no comma before it, as in numpy's printed form; write array.tolist() as JSON";
                    return Err(
                        cursor.fail(Fault::Syntax { expected: "',' or ']'", found: found.to_owned() })
                    );
                }
                (true, _) => return Err(cursor.unexpected("',' or ']'")),
                (false, b'[') => self.begin(ty).map_err(|error| cursor.fail(error))?,
                (false, _) => {
                    if self.depth != Some(self.open.len()) {
                        self.settle_flat(ty).map_err(|error| cursor.fail(error))?;
                    }
                    match self.run(cursor, numbers, left + 1) {
                        0 => {
                            let number = numbers.read(cursor)?;
                            self.count_item();
                            self.numbers.extend((!self.surplus).then_some(number));
                            self.after_item = true;
                        }
                        count => left -= count - 1,
                    }
                    continue;
                }
            }
            cursor.skip(1);
        }
        Ok(false)
    }

    /// Takes and counts up to `most` numbers that have their comma right behind them, as nearly all do.
    fn run(&mut self, cursor: &mut Cursor, numbers: Numbers, most: usize) -> usize {
        let Some(list) = self.open.last_mut().filter(|_| !self.surplus) else { return 0 };
        let room = list.expected.map_or(u64::MAX, |expected| expected - list.items);
        let count = numbers.read_run(cursor, room.min(most as u64) as usize, &mut self.numbers);
        list.items += count as u64;
        count
    }

    #[inline]
    fn count_item(&mut self) {
        if let Some(list) = self.open.last_mut() {
            list.items += 1;
            self.surplus |= list.expected.is_some_and(|expected| list.items > expected);
        }
    }

    fn begin(&mut self, ty: &TensorType) -> Result<()> {
        let (level, rank) = (self.open.len(), ty.indexed_count());
        if level > 0 && level >= *self.depth.get_or_insert(rank) {
            return Err(nesting(level + 1, ty).into());
        }
        self.count_item();
        self.open.push(List { items: 0, expected: ty.indexed().nth(level).and_then(Dimension::fixed_size) });
        Ok(())
    }

    /// A number is in a list that has not held one: fine only if it is the first of a flat list.
    fn settle_flat(&mut self, ty: &TensorType) -> Result<()> {
        let (None, [list]) = (self.depth, &mut self.open[..]) else {
            return Err(nesting(self.open.len(), ty).into());
        };
        list.expected = ty.block_len();
        self.depth = Some(1);
        Ok(())
    }

    fn close(&mut self, ty: &mut TensorType) -> Result<()> {
        if self.depth.is_none() {
            self.settle_flat(ty)?;
        }
        let Some(List { items: found, expected }) = self.open.pop() else { return Ok(()) };
        let level = self.open.len();
        self.after_item = true;
        let flat = self.depth == Some(1);
        match expected {
            Some(expected) if expected == found => Ok(()),
            Some(expected) if flat => {
                Err(Fault::Count { what: "values", found, expected, holder: ty.brief() }.into())
            }
            Some(expected) => {
                let what = if self.depth == Some(level + 1) { "values" } else { "lists" };
                let name = ty.indexed().nth(level).map_or("", Dimension::name);
                let holder = format!("dimension {name} of {}", ty.brief());
                Err(Fault::Count { what, found, expected, holder }.into())
            }
            None if flat => ty.bind_by_count(found, "values"),
            None => ty.bind(level, found),
        }
    }
}

fn nesting(found: usize, ty: &TensorType) -> Fault {
    Fault::Nesting { found, expected: ty.indexed_count().max(1), holder: ty.brief() }
}
