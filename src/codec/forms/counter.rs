//! Writes or recognizes the labels of numbered blocks, with no division and no call for most of them.

/// What a form puts before and after a number of so many digits. Together they have at most six
/// bytes, and the first ends in one that is no digit.
type Around = fn(usize) -> [&'static [u8]; 2];

pub(super) struct Counter {
    number: u64,
    around: Around,
    /// A number that differs from `number` in its last digit at most, with what goes around it.
    text: [u8; Self::SIZE],
    len: usize,
    last_digit: usize,
}

impl Counter {
    /// The most that it writes for a block.
    pub const SIZE: usize = 16;

    pub fn at(number: u64, around: Around) -> Self {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(number).as_bytes();
        let ([before, after], mut text, mut len) = (around(digits.len()), [0; Self::SIZE], 0);
        for part in [before, digits, after] {
            text[len..][..part.len()].copy_from_slice(part);
            len += part.len();
        }
        Self { number, around, text, len, last_digit: len - after.len() - 1 }
    }

    #[inline]
    pub fn write_and_step(&mut self, out: &mut Vec<u8>) {
        // A copy of fixed size is one instruction, where one of the right size is a call.
        let start = out.len();
        out.extend_from_slice(&self.text);
        out.truncate(start + self.len);
        out[start + self.last_digit] = b'0' + (self.number % 10) as u8;
        self.step();
    }

    /// What follows this block's text, which must end in its last digit, if `bytes` start with that.
    #[inline]
    pub fn strip_from<'a>(&self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        let (&last, start) = bytes.get(..self.len)?.split_last()?;
        let is_same = start.iter().zip(&self.text).all(|(found, own)| found == own);
        (is_same && last == b'0' + (self.number % 10) as u8).then(|| &bytes[self.len..])
    }

    #[inline]
    pub fn step(&mut self) {
        self.number += 1;
        if self.number.is_multiple_of(10) {
            match &mut self.text[self.last_digit - 1] {
                tens @ b'0'..=b'8' => *tens += 1,
                _ => *self = Self::at(self.number, self.around),
            }
        }
    }
}
