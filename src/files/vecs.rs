//! The vectors of the nearest-neighbour benchmarks. In `.fvecs`, `.bvecs` and `.ivecs`, each comes after
//! its length as an int32. In `.fbin`, `.u8bin` and `.i8bin`, all come after their count and their length.

use std::io::{self, BufReader, Read};

use super::{ArrayFile, Input, Result, StoredArray};
use crate::codec::ElementType;

/// Bytes that are passed on at a time.
const PIECE: u64 = 64 << 10;

pub(super) fn open_bin(mut input: Input, element_type: ElementType) -> Result<ArrayFile> {
    let mut header = Vec::new();
    input.read_exact(8, &mut header)?;
    let shape: Vec<_> = header.as_chunks().0.iter().map(|size| u32::from_le_bytes(*size).into()).collect();
    if shape[1] == 0 {
        return Err(input.fault("this is no file of vectors: each would have 0 elements"));
    }
    let array = StoredArray::new(element_type, shape);
    input.declare_rest(array.byte_len(), "its header")?;
    Ok(ArrayFile::new(input, array))
}

pub(super) fn open(mut input: Input, element_type: ElementType) -> Result<ArrayFile> {
    let len = input.measure()?;
    let Ok(first) = <[u8; 4]>::try_from(input.start(4)?) else {
        return Err(input.fault(if len == 0 { "the file is empty" } else { "the file is cut short" }));
    };
    let columns = i32::from_le_bytes(first);
    let Ok(columns @ 1..) = u64::try_from(columns) else {
        return Err(
            input.fault(format!("this is no file of vectors: the first would have {columns} elements"))
        );
    };
    let row_bytes = columns * element_type.size() as u64;
    if !len.is_multiple_of(4 + row_bytes) {
        return Err(input.fault(format!(
            "the file has {len} bytes, which is no whole number of vectors of {columns} {} like the first; it is cut short, or has another format",
            element_type.name()
        )));
    }
    let (rows, name) = (len / (4 + row_bytes), input.name().to_owned());
    input.progress.hide();
    let mut vectors =
        Vectors { file: BufReader::with_capacity(PIECE as usize, input), first, row_bytes, rows, done: 0 };
    ArrayFile::of_pieces(&name, StoredArray::new(element_type, vec![rows, columns]), move |piece| {
        vectors.next(piece).map_err(|error| vectors.file.get_ref().unreadable(&error))
    })
}

struct Vectors {
    file: BufReader<Input>,
    /// The first length, which all must have.
    first: [u8; 4],
    row_bytes: u64,
    rows: u64,
    /// Bytes of elements so far.
    done: u64,
}

impl Vectors {
    fn next(&mut self, piece: &mut Vec<u8>) -> io::Result<()> {
        let (row, within) = (self.done / self.row_bytes, self.done % self.row_bytes);
        if row == self.rows {
            return Ok(());
        }
        if within == 0 {
            let mut len = [0; 4];
            self.file.read_exact(&mut len)?;
            if len != self.first {
                let [found, first] = [len, self.first].map(i32::from_le_bytes);
                return Err(io::Error::other(format!(
                    "vector {row} has {found} elements, and vector 0 has {first}; a matrix needs all alike"
                )));
            }
        }
        piece.resize((self.row_bytes - within).min(PIECE) as usize, 0);
        self.done += piece.len() as u64;
        self.file.read_exact(piece)
    }
}
