//! Writes elements that come in row-major order to their places in a strided array.

use crate::codec::cells::Axis;

pub(super) struct Scatter {
    size: usize,
    /// The axes outside the innermost, each with its index just now.
    outer: Vec<(Axis, u64)>,
    inner: Axis,
    /// Where the present run along the innermost axis starts, and how much of it is done.
    run_start: usize,
    run_done: usize,
}

impl Scatter {
    pub fn new(size: usize, offset: usize, axes: impl IntoIterator<Item = Axis>) -> Self {
        let mut axes = Axis::merged(axes);
        let inner = axes.pop().unwrap_or(Axis { len: 1, stride: size as i64 });
        let outer = axes.into_iter().map(|axis| (axis, 0)).collect();
        Self { size, outer, inner, run_start: offset, run_done: 0 }
    }

    /// Places the next `elements`.
    pub fn place(&mut self, elements: &[u8], array: &mut [u8]) {
        match self.size {
            1 => self.place_as::<1>(elements, array),
            2 => self.place_as::<2>(elements, array),
            4 => self.place_as::<4>(elements, array),
            _ => self.place_as::<8>(elements, array),
        }
    }

    fn place_as<const N: usize>(&mut self, elements: &[u8], array: &mut [u8]) {
        let (mut rest, run) = (elements.as_chunks::<N>().0, self.inner.len as usize);
        let stride = self.inner.stride as usize;
        while !rest.is_empty() {
            let taken;
            (taken, rest) = rest.split_at(rest.len().min(run - self.run_done));
            let to = array[self.run_start + self.run_done * stride..].as_chunks_mut::<N>().0;
            if stride == N {
                to[..taken.len()].copy_from_slice(taken);
            } else {
                to.iter_mut().step_by(stride / N).zip(taken).for_each(|(to, element)| *to = *element);
            }
            self.run_done += taken.len();
            if self.run_done == run {
                self.next_run();
            }
        }
    }

    fn next_run(&mut self) {
        self.run_done = 0;
        for (axis, index) in self.outer.iter_mut().rev() {
            *index += 1;
            self.run_start += axis.stride as usize;
            if *index < axis.len {
                return;
            }
            *index = 0;
            self.run_start -= axis.len as usize * axis.stride as usize;
        }
    }
}
