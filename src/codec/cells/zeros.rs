//! Finds the cells that are not zero, from their bytes alone.

use super::simd::{Level, read_ahead};
use crate::codec::types::{ByteOrder, Layout};

#[derive(Clone, Copy)]
pub(crate) struct ZeroTest {
    /// The bits that tell a cell from zero, repeated: all but a float's sign.
    bits: [u8; 8],
    level: Level,
}

impl ZeroTest {
    pub fn new(layout: Layout) -> Self {
        let sign_byte = if layout.order == ByteOrder::Big { 0 } else { layout.size() - 1 };
        let is_float = layout.element_type.integer_range().is_none();
        let bits = |byte| if is_float && byte % layout.size() == sign_byte { 0x7F } else { 0xFF };
        Self { bits: std::array::from_fn(bits), level: Level::best() }
    }

    /// The offset of some byte of the first cell that is not zero.
    #[inline(always)]
    pub fn first_other(self, cells: &[u8]) -> Option<usize> {
        const GROUP: usize = 128;
        let other_bits = |word: u64| word & u64::from_le_bytes(self.bits);
        let (mut start, mut rest) = (0, cells);
        while let Some((group, after)) = rest.split_first_chunk::<GROUP>() {
            let words = group.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
            if other_bits(words.clone().fold(0, |all, word| all | word)) != 0 {
                // With no branch for each word, which could not be foreseen.
                let found =
                    words.rev().fold(0u32, |found, word| found << 1 | u32::from(other_bits(word) != 0));
                let word = found.trailing_zeros() as usize;
                let bits = other_bits(u64::from_le_bytes(group.as_chunks().0[word]));
                return Some(start + 8 * word + bits.trailing_zeros() as usize / 8);
            }
            (start, rest) = (start + GROUP, after);
        }
        (start..cells.len()).find(|&offset| cells[offset] & self.bits[offset % 8] != 0)
    }

    /// Replaces `places` and `others` with the blocks of `len` bytes that have a cell that is not zero.
    pub fn other_blocks(self, cells: &[u8], len: usize, places: &mut Vec<usize>, others: &mut Vec<u8>) {
        places.clear();
        others.clear();
        self.level.run(
            #[inline(always)]
            || match len {
                1 => self.other_cells::<1>(cells, places, others),
                2 => self.other_cells::<2>(cells, places, others),
                4 => self.other_cells::<4>(cells, places, others),
                8 => self.other_cells::<8>(cells, places, others),
                _ => {
                    let mut start = 0;
                    while let Some(offset) = self.first_other(&cells[start..]) {
                        let place = (start + offset) / len;
                        places.push(place);
                        start = (place + 1) * len;
                        others.extend_from_slice(&cells[start - len..start]);
                    }
                }
            },
        );
    }

    /// For blocks of a word, as in a sparse row. No branch depends on where the others are, since each
    /// would be mispredicted.
    #[inline(always)]
    fn other_cells<const N: usize>(self, cells: &[u8], places: &mut Vec<usize>, others: &mut Vec<u8>) {
        const GROUP: usize = 16;
        const GROUPS: usize = 256;
        let is_other = |cell: &[u8; N]| {
            let mut word = [0; 8];
            word[..N].copy_from_slice(cell);
            u64::from_le_bytes(word) & u64::from_le_bytes(self.bits) != 0
        };
        let cells = cells.as_chunks::<N>().0;
        let (groups, rest) = cells.as_chunks::<GROUP>();
        for (first, groups) in (0..).step_by(GROUPS).zip(groups.chunks(GROUPS)) {
            let (mut found, mut count) = ([0u8; GROUPS], 0);
            for (number, group) in groups.iter().enumerate() {
                read_ahead(group.as_flattened());
                found[count % GROUPS] = number as u8;
                count += usize::from(*group != [[0; N]; GROUP]);
            }
            for number in found[..count].iter().map(|&number| usize::from(number)) {
                let each = groups[number].iter().enumerate();
                let mut flags = each.fold(0u32, |flags, (at, cell)| flags | u32::from(is_other(cell)) << at);
                while flags != 0 {
                    places.push((first + number) * GROUP + flags.trailing_zeros() as usize);
                    flags &= flags - 1;
                }
            }
        }
        places.extend((cells.len() - rest.len()..cells.len()).filter(|&place| is_other(&cells[place])));
        others.extend(places.iter().flat_map(|&place| cells[place]));
    }
}
