//! Cuts an array into boxes, each of which is one run of its elements in row-major order.

use std::ops::Range;

pub(super) struct Tiles {
    lens: Vec<u64>,
    /// A tile has one index of each axis outside this one, `step` of this, and all of those inside.
    axis: usize,
    step: u64,
}

pub(super) struct Tile {
    /// Its elements, as numbered in the whole array.
    pub elements: Range<u64>,
    pub ranges: Vec<Range<u64>>,
}

impl Tiles {
    /// Tiles of at most `most` elements, which is 1 or more.
    pub fn new(lens: Vec<u64>, most: u64) -> Self {
        let (mut axis, mut inside) = (lens.len() - 1, 1);
        while axis > 0 && inside * lens[axis] <= most {
            inside *= lens[axis];
            axis -= 1;
        }
        Self { axis, step: (most / inside).min(lens[axis]), lens }
    }

    /// The number of the element at these indexes.
    pub fn number(&self, indexes: impl Iterator<Item = u64>) -> u64 {
        indexes.zip(&self.lens).fold(0, |number, (index, len)| number * len + index)
    }

    /// The tile that has element `number`.
    pub fn around(&self, mut number: u64) -> Tile {
        let mut ranges: Vec<_> = self.lens.iter().map(|&len| 0..len).collect();
        for (axis, range) in ranges.iter_mut().enumerate().rev() {
            let index = number % range.end;
            number /= range.end;
            if axis <= self.axis {
                let step = if axis == self.axis { self.step } else { 1 };
                let start = index - index % step;
                *range = start..range.end.min(start + step);
            }
        }
        let start = self.number(ranges.iter().map(|range| range.start));
        Tile { elements: start..start + ranges.iter().map(len).product::<u64>(), ranges }
    }
}

pub(super) fn len(range: &Range<u64>) -> u64 {
    range.end - range.start
}
