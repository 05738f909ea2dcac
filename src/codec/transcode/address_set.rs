//! The addresses of all blocks so far, to find duplicates and to replay held blocks.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::codec::error::{Fault, Place, Result};
use crate::codec::limits::{self, MAX_SIZE};
use crate::codec::memory::{Memory, Purpose};
use crate::codec::remedy::Remedy;
use crate::codec::types::{LabelSlice, Labels};

const PURPOSE: Purpose =
    Purpose { work: "checking labels for duplicates", remedies: &[Remedy::NumberBlocks] };

const SMALL_TABLE: usize = 4096;

#[derive(Default)]
pub(super) struct AddressSet {
    /// How many blocks at the start have their own number as their only label. Those are not stored.
    numbered: u64,
    labels: Labels,
    /// The last of `labels` while they are a few rising numbers, as a sparse vector's are. Those cannot repeat.
    greatest: u64,
    /// A hash and a position among the stored addresses, or nothing while they rise. With the hash at
    /// hand, growing the table does not have to visit the labels.
    table: HashTable<(u32, u32)>,
    /// What the table has been charged.
    table_bytes: u64,
    hasher: RandomState,
}

/// An address's block number, and whether it is new.
pub(super) enum Found {
    New(u64),
    Old(u64),
}

impl AddressSet {
    pub fn len(&self) -> u64 {
        self.numbered + if self.table.is_empty() { self.labels.len() } else { self.table.len() } as u64
    }

    #[inline]
    pub fn clear(&mut self, memory: &mut Memory) {
        (self.numbered, self.greatest) = (0, 0);
        if self.table.is_empty() && self.labels.is_empty() {
            return;
        }
        self.labels.clear();
        // Clearing costs as much as the table is large, which small tensors must not pay for long.
        if self.table.capacity() > SMALL_TABLE.max(64 * self.table.len()) {
            self.table = HashTable::new();
            memory.give_back(std::mem::take(&mut self.table_bytes));
        }
        self.table.clear();
    }

    /// Adds an address that must be new.
    #[inline]
    pub fn add(&mut self, address: LabelSlice, memory: &mut Memory) -> Result<()> {
        match self.find_or_add(address, memory)? {
            Found::New(_) => Ok(()),
            Found::Old(_) => {
                Err(Fault::Duplicate(format!("the address {}", address.quoted()))
                    .at(Place::Block(self.len())))
            }
        }
    }

    /// Adds blocks to a tensor in which all are numbered.
    pub fn add_numbered(&mut self, count: usize) -> Result<()> {
        self.numbered += count as u64;
        limits::check("the number of blocks", self.numbered, MAX_SIZE)
    }

    #[inline]
    pub fn find_or_add(&mut self, address: LabelSlice, memory: &mut Memory) -> Result<Found> {
        match block_number(address) {
            Some(number) if number < self.numbered => Ok(Found::Old(number)),
            Some(number) if number == self.numbered && number == self.len() && number < MAX_SIZE => {
                self.numbered += 1;
                Ok(Found::New(number))
            }
            Some(number)
                if number > self.greatest && self.table.is_empty() && self.len() < SMALL_TABLE as u64 =>
            {
                self.greatest = number;
                self.labels.push_metered(address.get(0), memory, PURPOSE)?;
                Ok(Found::New(self.len() - 1))
            }
            _ => self.look_up(address, memory),
        }
    }

    fn look_up(&mut self, address: LabelSlice, memory: &mut Memory) -> Result<Found> {
        if self.table.is_empty() {
            for position in 0..self.labels.len() {
                self.insert(self.hash(self.labels.slice(position, 1)), memory)?;
            }
        }
        let hash = self.hash(address);
        let is_same = |&(other, position): &(u32, u32)| {
            let first = position as usize * address.len();
            other == hash
                && address.iter().enumerate().all(|(index, label)| label == self.labels.get(first + index))
        };
        if let Some(&(_, position)) = self.table.find(spread(hash), is_same) {
            return Ok(Found::Old(self.numbered + u64::from(position)));
        }

        let block = self.len();
        limits::check("the number of blocks", block + 1, MAX_SIZE)?;
        self.insert(hash, memory)?;
        address.iter().try_for_each(|label| self.labels.push_metered(label, memory, PURPOSE))?;
        Ok(Found::New(block))
    }

    #[inline]
    fn hash(&self, address: LabelSlice) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        address.iter().for_each(|label| label.hash(&mut hasher));
        hasher.finish() as u32
    }

    /// Gives `hash` the next position.
    #[inline]
    fn insert(&mut self, hash: u32, memory: &mut Memory) -> Result<()> {
        if self.table.len() == self.table.capacity() {
            // The table doubles, and the old one lives until its entries have moved.
            let old = self.table.allocation_size() as u64;
            memory.take(old + old / 2, PURPOSE)?;
            self.table_bytes += old + old / 2;
            self.table.reserve(64, |&(hash, _)| spread(hash));
        }
        let position = self.table.len() as u32;
        self.table.insert_unique(spread(hash), (hash, position), |&(hash, _)| spread(hash));
        Ok(())
    }

    /// Puts the address of `block`, which has `count` labels, in `address`.
    pub fn address_of(&self, block: u64, count: usize, address: &mut Labels) {
        address.clear();
        self.push_address_of(block, count, address);
    }

    #[inline]
    pub fn push_address_of(&self, block: u64, count: usize, address: &mut Labels) {
        match block.checked_sub(self.numbered) {
            None => address.push_number(block),
            Some(position) => address.append(self.labels.slice(position as usize * count, count)),
        }
    }
}

/// The table takes its bucket from the low bits and its tag from the high ones.
fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

/// The number that an address spells, if it is a lone label of plain digits.
#[inline]
fn block_number(address: LabelSlice) -> Option<u64> {
    let digits = (address.len() == 1).then(|| address.get(0).as_bytes())?;
    if !matches!(digits, [b'0'] | [b'1'..=b'9', ..]) || digits.len() > 10 {
        return None;
    }
    digits
        .iter()
        .try_fold(0, |number, digit| digit.is_ascii_digit().then(|| number * 10 + u64::from(digit - b'0')))
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn an_address_is_old_if_and_only_if_it_came_before() {
        let (mut set, mut memory) = (AddressSet::default(), Memory::new(None));
        for seed in 0..600 {
            let mut random = fastrand::Rng::with_seed(seed);
            let len = if seed % 50 == 0 { 2 * SMALL_TABLE } else { random.usize(1..20) };
            let (mut blocks, mut next, step) = (HashMap::new(), random.u64(0..2), random.u64(1..4));
            set.clear(&mut memory);
            for _ in 0..len {
                let label = match random.usize(0..len) {
                    0 => random.u64(0..=next).to_string(),
                    1 => format!("0{next}"),
                    _ => {
                        let later = next + random.u64(1..=step);
                        std::mem::replace(&mut next, later).to_string()
                    }
                };
                let count = blocks.len() as u64;
                let block = *blocks.entry(label.clone()).or_insert(count);
                match set.find_or_add(LabelSlice::lone(&label), &mut memory).unwrap() {
                    Found::New(found) => assert_eq!([found, block], [count; 2], "seed {seed}"),
                    Found::Old(found) => assert!(found == block && block < count, "seed {seed}"),
                }
            }
            let mut address = Labels::default();
            for (label, block) in blocks {
                set.address_of(block, 1, &mut address);
                assert_eq!(address.text(), label, "seed {seed}");
            }
        }
    }
}
