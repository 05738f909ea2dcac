//! A list of labels in two allocations, however many it holds.

use crate::codec::error::{Result, quote};
use crate::codec::limits::{Memory, Purpose};

/// Labels in order: one block's address, or the addresses of many blocks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels {
    text: String,
    ends: Vec<usize>,
}

impl Labels {
    /// The number of labels.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The length of all labels together, in bytes.
    pub fn text_len(&self) -> usize {
        self.text.len()
    }

    /// The bytes that the list has allocated.
    pub fn allocated(&self) -> usize {
        self.text.capacity() + self.ends.capacity() * size_of::<usize>()
    }

    /// The label at `index`, which must be below [`len`](Self::len).
    #[inline]
    pub fn get(&self, index: usize) -> &str {
        &self.text[self.start(index)..self.ends[index]]
    }

    /// The labels in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Adds a label at the end.
    #[inline]
    pub fn push(&mut self, label: &str) {
        self.text.push_str(label);
        self.ends.push(self.text.len());
    }

    /// Removes all labels and keeps the allocations.
    pub fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
    }

    pub(crate) fn append(&mut self, LabelSlice { list, first, len }: LabelSlice) {
        let (start, own) = (list.start(first), self.text.len());
        self.text.push_str(&list.text[start..list.start(first + len)]);
        self.ends.extend(list.ends[first..first + len].iter().map(|end| end - start + own));
    }

    /// Removes the first `count` labels.
    pub(crate) fn remove_first(&mut self, count: usize) {
        let bytes = self.start(count);
        self.text.drain(..bytes);
        self.ends.drain(..count);
        self.ends.iter_mut().for_each(|end| *end -= bytes);
    }

    /// As [`push`](Self::push), for a list that grows with the input.
    #[inline]
    pub(crate) fn push_metered(&mut self, label: &str, memory: &mut Memory, purpose: Purpose) -> Result<()> {
        let (len, capacity) = (self.text.len(), self.text.capacity());
        if len + label.len() > capacity {
            let wanted = (len + label.len()).max(2 * capacity);
            memory.take((wanted - capacity) as u64, purpose)?;
            self.text.reserve_exact(wanted - len);
        }
        memory.reserve(&mut self.ends, 1, purpose)?;
        self.push(label);
        Ok(())
    }

    /// Some of the labels.
    #[inline]
    pub(crate) fn slice(&self, first: usize, len: usize) -> LabelSlice<'_> {
        LabelSlice { list: self, first, len }
    }

    #[inline]
    pub(crate) fn all(&self) -> LabelSlice<'_> {
        self.slice(0, self.len())
    }

    #[inline]
    fn start(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.ends[before])
    }
}

impl<'a> Extend<&'a str> for Labels {
    fn extend<I: IntoIterator<Item = &'a str>>(&mut self, labels: I) {
        labels.into_iter().for_each(|label| self.push(label));
    }
}

/// Labels that follow each other in a list.
#[derive(Clone, Copy)]
pub(crate) struct LabelSlice<'a> {
    list: &'a Labels,
    first: usize,
    len: usize,
}

impl<'a> LabelSlice<'a> {
    pub fn len(self) -> usize {
        self.len
    }

    pub fn text_len(self) -> usize {
        self.list.start(self.first + self.len) - self.list.start(self.first)
    }

    #[inline]
    pub fn get(self, index: usize) -> &'a str {
        self.list.get(self.first + index)
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = &'a str> {
        (0..self.len).map(move |index| self.get(index))
    }

    /// Splits the labels evenly among `blocks`.
    #[inline]
    pub fn addresses(self, blocks: usize) -> impl Iterator<Item = Self> {
        let len = self.len / blocks;
        (0..blocks).map(move |block| self.list.slice(self.first + block * len, len))
    }

    /// An address as it goes into a message.
    pub fn quoted(self) -> String {
        let shown: Vec<_> = self.iter().take(4).map(quote).collect();
        shown.join(", ") + if self.len > shown.len() { ", ..." } else { "" }
    }
}
