//! One array, from a file of any format that holds arrays.

use std::io::{self, Read};

use super::content::Content;
use super::{Bundle, FileFormat, Input, Result, StoredArray, TextOptions, matrix, npy, raw, vecs};
use crate::codec::{ElementType, TensorType};

/// What the user says where a file does not.
#[derive(Clone, Copy, Default)]
pub struct Reading<'a> {
    /// Which of several named arrays.
    pub tensor: Option<&'a str>,
    /// The type that the array is meant for. It gives raw bytes their shape.
    pub ty: Option<&'a TensorType>,
    /// Whether eight elements go into each of that type's cells.
    pub packs_bits: bool,
    /// The elements of raw bytes.
    pub source_type: Option<ElementType>,
    pub text: TextOptions,
}

pub struct ArrayFile {
    /// Gives the elements next. [`Input::end`] then proves the file whole.
    pub input: Input,
    pub array: StoredArray,
    /// Its name among several.
    pub name: Option<String>,
    /// What was left out, for the user to know.
    pub notes: Vec<String>,
}

impl ArrayFile {
    /// Reads as far as the elements.
    pub fn open(mut input: Input, format: FileFormat, reading: &Reading) -> Result<Self> {
        use FileFormat::*;
        match format {
            Npy => npy::read_header(&mut input).map(|array| Self::new(input, array)),
            Raw => raw::describe(&mut input, reading).map(|array| Self::new(input, array)),
            Fvecs => vecs::open(input, ElementType::Float32),
            Bvecs => vecs::open(input, ElementType::UInt8),
            Ivecs => vecs::open(input, ElementType::Int32),
            Fbin => vecs::open_bin(input, ElementType::Float32),
            U8bin => vecs::open_bin(input, ElementType::UInt8),
            I8bin => vecs::open_bin(input, ElementType::Int8),
            Parquet | Arrow | Jsonl => {
                Err(input.question("this is a table, not an array; tensorwire feed and inspect read it"))
            }
            Text | Csv | Tsv => matrix::open(input, format, reading),
            Safetensors | SafetensorsIndex | Npz => {
                let bundle = Bundle::open(input, format, reading.tensor)?;
                let number = bundle.find(reading.tensor)?;
                bundle.into_array(number)
            }
            Tbf | Json | JsonHex | Hex | Literal => Err(input.question("a Vespa tensor is not an array")),
        }
    }

    pub(super) fn new(input: Input, array: StoredArray) -> Self {
        Self { input, array, name: None, notes: Vec::new() }
    }

    /// An array whose elements `next` makes of a file's other bytes. It appends some each time, and
    /// none only at the end.
    pub(super) fn of_pieces(
        name: &str,
        array: StoredArray,
        next: impl FnMut(&mut Vec<u8>) -> Result + Send + 'static,
    ) -> Result<Self> {
        let mut input = Input::of_stream(name, Pieces { next, piece: io::Cursor::default() }, None);
        input.declare_rest(array.byte_len(), "its first reading")?;
        Ok(Self::new(input, array))
    }
}

struct Pieces<F> {
    next: F,
    piece: io::Cursor<Vec<u8>>,
}

impl<F: FnMut(&mut Vec<u8>) -> Result> Read for Pieces<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.piece.position() == self.piece.get_ref().len() as u64 {
            self.piece.set_position(0);
            self.piece.get_mut().clear();
            (self.next)(self.piece.get_mut()).map_err(io::Error::other)?;
        }
        self.piece.read(buffer)
    }
}

/// For the fuzzer: the element type, the shape and the elements of a file in the named format.
pub fn read_in_memory(format: &str, file: &[u8]) -> Result<(ElementType, Vec<u64>, Vec<u8>), String> {
    let format = clap::ValueEnum::from_str(format, false)?;
    let read = || -> Result<_> {
        let input = Input::of_content("input", Content::of_bytes(file));
        let ArrayFile { mut input, array, .. } = ArrayFile::open(input, format, &Reading::default())?;
        let mut elements = Vec::new();
        input.read_exact(array.byte_len(), &mut elements)?;
        input.end()?;
        Ok((array.layout.element_type, array.shape, elements))
    };
    read().map_err(|error| error.to_string())
}
