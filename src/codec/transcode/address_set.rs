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
    /// A hash and a position among the stored addresses. With the hash at hand, growing the table
    /// does not have to visit the labels.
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
        self.numbered + self.table.len() as u64
    }

    #[inline]
    pub fn clear(&mut self, memory: &mut Memory) {
        self.numbered = 0;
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
            Some(number) if number == self.numbered && self.table.is_empty() && number < MAX_SIZE => {
                self.numbered += 1;
                Ok(Found::New(number))
            }
            _ => self.look_up(address, memory),
        }
    }

    fn look_up(&mut self, address: LabelSlice, memory: &mut Memory) -> Result<Found> {
        let mut hasher = self.hasher.build_hasher();
        address.iter().for_each(|label| label.hash(&mut hasher));
        let hash = hasher.finish() as u32;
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
        if self.table.len() == self.table.capacity() {
            // The table doubles, and the old one lives until its entries have moved.
            let old = self.table.allocation_size() as u64;
            memory.take(old + old / 2, PURPOSE)?;
            self.table_bytes += old + old / 2;
            self.table.reserve(64, |&(hash, _)| spread(hash));
        }
        address.iter().try_for_each(|label| self.labels.push_metered(label, memory, PURPOSE))?;
        let position = self.table.len() as u32;
        self.table.insert_unique(spread(hash), (hash, position), |&(hash, _)| spread(hash));
        Ok(Found::New(block))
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
