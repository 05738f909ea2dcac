//! A list of labels in two allocations, however many it holds.

use crate::codec::error::{Result, quote};
use crate::codec::memory::{Memory, Purpose};

/// Labels in order: one block's address, or the addresses of many blocks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels {
    text: String,
    ends: Vec<usize>,
}

impl Labels {
    /// With room for so many labels, and so many bytes of them.
    pub fn with_capacity(labels: usize, bytes: usize) -> Self {
        Self { text: String::with_capacity(bytes), ends: Vec::with_capacity(labels) }
    }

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

    /// All labels with nothing between them.
    pub fn text(&self) -> &str {
        &self.text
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

    /// Adds a number's digits as a label.
    #[inline]
    pub(crate) fn push_number(&mut self, number: u64) {
        self.push(itoa::Buffer::new().format(number));
    }

    pub(crate) fn push_numbers(&mut self, numbers: impl Iterator<Item = u64>) {
        self.ends.reserve(numbers.size_hint().0);
        numbers.for_each(|number| self.push_number(number));
    }

    /// Removes all labels and keeps the allocations.
    pub fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
    }

    /// Keeps the first `len` labels.
    pub(crate) fn truncate(&mut self, len: usize) {
        self.text.truncate(self.start(len));
        self.ends.truncate(len);
    }

    pub(crate) fn append(&mut self, LabelSlice { text, start, end, between, len }: LabelSlice) {
        let own = self.text.len();
        self.text.push_str(&text[start..end]);
        self.ends.extend(between.iter().map(|end| end - start + own));
        self.ends.extend((len > 0).then_some(self.text.len()));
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
        let between = &self.ends[first..first + len.saturating_sub(1)];
        LabelSlice { text: &self.text, start: self.start(first), end: self.start(first + len), between, len }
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
    text: &'a str,
    /// Where in `text` the first label starts and the last ends, and where all but the first start.
    start: usize,
    end: usize,
    between: &'a [usize],
    len: usize,
}

impl<'a> LabelSlice<'a> {
    /// An address of one label.
    #[inline]
    pub fn lone(label: &'a str) -> Self {
        Self { text: label, start: 0, end: label.len(), between: &[], len: 1 }
    }

    pub fn len(self) -> usize {
        self.len
    }

    /// The labels with nothing between them.
    pub fn text(self) -> &'a str {
        &self.text[self.start..self.end]
    }

    pub fn text_len(self) -> usize {
        self.end - self.start
    }

    #[inline]
    pub fn get(self, index: usize) -> &'a str {
        &self.text[self.boundary(index)..self.boundary(index + 1)]
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = &'a str> {
        (0..self.len).map(move |index| self.get(index))
    }

    /// Splits the labels, of which there must be some, evenly among `blocks`.
    #[inline]
    pub fn addresses(self, blocks: usize) -> impl Iterator<Item = Self> {
        let len = self.len / blocks;
        (0..blocks).map(move |block| {
            let first = block * len;
            let (start, end) = (self.boundary(first), self.boundary(first + len));
            Self { start, end, between: &self.between[first..first + len - 1], len, ..self }
        })
    }

    /// Where the label at `index` starts, or would start.
    #[inline]
    fn boundary(self, index: usize) -> usize {
        index
            .checked_sub(1)
            .map_or(self.start, |before| self.between.get(before).copied().unwrap_or(self.end))
    }

    /// An address as it goes into a message.
    pub fn quoted(self) -> String {
        let shown: Vec<_> = self.iter().take(4).map(quote).collect();
        shown.join(", ") + if self.len > shown.len() { ", ..." } else { "" }
    }
}
