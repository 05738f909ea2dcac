//! Blocks that are labelled 0, 1, 2, ... as the rows of an array.

use std::collections::{BTreeMap, VecDeque};

use crate::codec::{Description, Output};
use crate::files::quoted;

/// Puts blocks in the order of their numbers. Those that come early are held until it is their turn.
pub struct Numbered {
    count: u64,
    block_bytes: usize,
    /// Of the blocks whose labels have come, and whose elements are yet to come in full.
    coming: VecDeque<u64>,
    /// Bytes of the first of those that have come.
    begun: usize,
    early: BTreeMap<u64, Vec<u8>>,
    next: u64,
    ordered: Vec<u8>,
}

impl Numbered {
    /// For an array with one mapped dimension.
    pub fn new(description: &Description) -> Self {
        let shape = description.shape();
        let block_bytes = shape[1..].iter().product::<u64>() as usize * description.element_type.size();
        let (coming, begun, early, next, ordered) = Default::default();
        Self { count: shape[0], block_bytes, coming, begun, early, next, ordered }
    }

    /// The elements that `piece` lets go out. No label occurs twice, so none is missing at the end.
    pub fn order(&mut self, piece: &Output) -> Result<&[u8], String> {
        for label in piece.labels.iter() {
            let number =
                label.parse().ok().filter(|number: &u64| *number < self.count && number.to_string() == label);
            self.coming.push_back(number.ok_or_else(|| {
                format!("{} does not number one of its {} blocks from 0", quoted(label), self.count)
            })?);
        }
        self.ordered.clear();
        let mut rest = &piece.bytes[..];
        while let Some(&number) = self.coming.front().filter(|_| !rest.is_empty()) {
            let part;
            (part, rest) = rest.split_at(rest.len().min(self.block_bytes - self.begun));
            let place =
                if number == self.next { &mut self.ordered } else { self.early.entry(number).or_default() };
            place.extend_from_slice(part);
            self.begun = (self.begun + part.len()) % self.block_bytes;
            if self.begun == 0 && self.coming.pop_front() == Some(self.next) {
                self.next += 1;
                while let Some(block) = self.early.remove(&self.next) {
                    self.ordered.extend(block);
                    self.next += 1;
                }
            }
        }
        Ok(&self.ordered)
    }
}
