//! Finds ids that occur twice anywhere, by a hash of each.

use std::hash::{BuildHasher, RandomState};

use foldhash::HashSet;

/// Each set grows by itself, so that all are never held twice.
const SETS: usize = 256;
const EXAMPLES: usize = 10;

pub struct Repeats {
    /// With 128 bits, no two ids of any corpus are taken for one.
    keys: [RandomState; 2],
    seen: Vec<HashSet<u128>>,
    room: u64,
    /// The documents whose id an earlier one has.
    pub count: u64,
    pub examples: Vec<String>,
    /// Those that came after the limit, and were compared only with the ones before it.
    pub unchecked: u64,
}

impl Repeats {
    /// It remembers up to `most` ids.
    pub fn new(most: u64) -> Self {
        let (keys, count, examples, unchecked) = Default::default();
        Self { keys, seen: vec![HashSet::default(); SETS], room: most, count, examples, unchecked }
    }

    pub fn add(&mut self, id: &str) {
        let [high, low] = self.keys.each_ref().map(|key| key.hash_one(id));
        let (set, hash) = (&mut self.seen[low as usize % SETS], u128::from(high) << 64 | u128::from(low));
        if set.contains(&hash) {
            self.count += 1;
            if self.examples.len() < EXAMPLES && self.examples.iter().all(|known| known != id) {
                self.examples.push(id.to_owned());
            }
        } else if self.room == 0 {
            self.unchecked += 1;
        } else {
            set.insert(hash);
            self.room -= 1;
        }
    }
}
