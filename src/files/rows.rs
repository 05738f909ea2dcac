//! An array on disk, read as rows along its first axis.

use std::io::{self, Read};

use super::{ArrayFile, Bundle, Content, Error, FileFormat, Input, Reading, Result, StoredArray, quoted};
use crate::codec::Layout;

pub struct Matrix {
    name: String,
    array: StoredArray,
    row_bytes: usize,
    next_row: u64,
    storage: Option<Storage>,
}

enum Storage {
    Rows(Input),
    /// Fortran order, as pandas' `to_numpy` gives it, with where the elements start.
    Columns(Content, u64),
}

pub struct MatrixRows {
    pub first: u64,
    pub count: usize,
    pub layout: Layout,
    /// Of one row.
    pub shape: Vec<u64>,
    pub data: Vec<u8>,
}

impl Matrix {
    /// A row may have up to `most` bytes.
    pub fn open(input: Input, format: FileFormat, tensor: Option<&str>, most: usize) -> Result<Self> {
        let ArrayFile { mut input, array, .. } = match format.has_names() {
            true => choose(Bundle::open(input, format, tensor)?, tensor)?,
            false => ArrayFile::open(input, format, &Reading::default())?,
        };
        input.progress.hide();
        let name = input.name().to_owned();
        let row = array.shape.get(1..).unwrap_or_default();
        let row_bytes = StoredArray { shape: row.to_vec(), ..array.clone() }.byte_len();
        if row.is_empty() || row_bytes == 0 {
            let way_out = "save a matrix, such as array.reshape(1, -1)";
            return Err(input.fault(format!(
                "the shape is {:?}, and a document needs a row of values; {way_out}",
                array.shape
            )));
        } else if row_bytes > most as u64 {
            return Err(
                input.fault(format!("a row has {row_bytes} bytes, and the limit is {} MiB", most >> 20))
            );
        }
        let storage = match array.fortran_order {
            true => Storage::Columns(input.content()?, input.position()),
            false => Storage::Rows(input),
        };
        Ok(Self { name, array, row_bytes: row_bytes as usize, next_row: 0, storage: Some(storage) })
    }

    pub fn rows(&self) -> u64 {
        self.array.shape[0]
    }

    /// No rows, with the elements and the shape that each has.
    pub fn no_rows(&self) -> MatrixRows {
        let (layout, shape) = (self.array.layout, self.array.shape[1..].to_vec());
        MatrixRows { first: self.next_row, count: 0, layout, shape, data: Vec::new() }
    }

    /// How many rows make a piece of about so many bytes.
    pub fn rows_in(&self, piece: usize) -> usize {
        // Each column costs a read, so those pieces are larger.
        (if self.array.fortran_order { 8 * piece } else { piece } / self.row_bytes.max(64)).max(1)
    }

    /// Passes over up to `most` rows.
    pub fn skip(&mut self, most: u64) -> Result {
        let count = most.min(self.rows() - self.next_row);
        if let Some(Storage::Rows(input)) = &mut self.storage {
            input.skip_to(input.position() + count * self.row_bytes as u64)?;
        }
        self.next_row += count;
        Ok(())
    }

    /// Up to `most` rows. The call after the last checks the file's end.
    pub fn next_rows(&mut self, most: usize) -> Result<Option<MatrixRows>> {
        let count = (self.rows() - self.next_row).min(most as u64) as usize;
        let mut rows =
            MatrixRows { count, data: Vec::with_capacity(count * self.row_bytes), ..self.no_rows() };
        match (&mut self.storage, count) {
            (None, _) | (_, 0) => {
                return match self.storage.take() {
                    Some(Storage::Rows(input)) => input.end().map(|()| None),
                    _ => Ok(None),
                };
            }
            (Some(Storage::Rows(input)), _) => {
                input.read_exact((count * self.row_bytes) as u64, &mut rows.data)?
            }
            (Some(Storage::Columns(file, start)), _) => {
                rows.data.resize(count * self.row_bytes, 0);
                gather(&self.array, file, *start, &mut rows)
                    .map_err(|error| Error::File(format!("cannot read {}: {error}", self.name)))?;
            }
        }
        self.next_row += count as u64;
        Ok(Some(rows))
    }
}

fn choose(bundle: Bundle, tensor: Option<&str>) -> Result<ArrayFile> {
    if let (None, [first, _, ..]) = (tensor, &bundle.entries[..]) {
        let (file, count, first) = (bundle.name(), bundle.entries.len(), quoted(&first.name));
        return Err(Error::Request(format!(
            "{file} holds {count} arrays; choose the matrix with --tensor, such as {first}"
        )));
    }
    bundle.find(tensor).and_then(|number| bundle.into_array(number))
}

/// Fills `rows` from an array in Fortran order.
fn gather(array: &StoredArray, file: &Content, start: u64, rows: &mut MatrixRows) -> io::Result<()> {
    let (size, strides, row_bytes) =
        (array.layout.size(), array.fortran_strides(), rows.data.len() / rows.count);
    let mut column = vec![0; rows.count * size];
    for index in 0..row_bytes / size {
        let position = array.position(index as u64, false).unwrap_or_default();
        let offset =
            position.iter().zip(&strides).map(|(at, stride)| at * stride.cast_unsigned()).sum::<u64>();
        file.at(start + offset + rows.first * size as u64).read_exact(&mut column)?;
        for (row, element) in rows.data.chunks_exact_mut(row_bytes).zip(column.chunks_exact(size)) {
            row[index * size..][..size].copy_from_slice(element);
        }
    }
    Ok(())
}
