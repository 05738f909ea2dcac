//! Reads Parquet's lists of floats a list at a time.
//!
//! The library finds where lists start by a step for each value and each depth, which for vectors takes
//! longer than all of the conversion. This takes only columns with no null and no empty list.

use std::sync::Arc;

use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, FixedSizeListArray, LargeListArray, ListArray, PrimitiveArray,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::DataType;
use parquet::basic::Type;
use parquet::column::page::PageReader;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{DataType as Physical, DoubleType, FloatType};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;

/// Gives up to so many rows. `None` means that they are not as this takes them, and the library must read them.
pub type Vectors = Box<dyn FnMut(usize) -> Result<Option<ArrayRef>> + Send>;

/// `None` unless `chunk` is all of a column of lists of floats, and declares no nulls.
pub fn open(
    ty: &DataType,
    chunk: &ColumnChunkMetaData,
    pages: impl FnOnce() -> Result<Box<dyn PageReader>>,
) -> Result<Option<Vectors>> {
    let has_nulls = chunk.statistics().and_then(|own| own.null_count_opt()).is_some_and(|count| count > 0);
    let depth = chunk.column_descr().max_rep_level() as usize;
    let innermost = std::iter::successors(Some(ty), |ty| item_of(ty)).nth(depth);
    Ok(match (innermost, chunk.column_type()) {
        _ if has_nulls || depth == 0 => None,
        (Some(DataType::Float32), Type::FLOAT) => Some(reader::<FloatType, Float32Type>(ty, chunk, pages()?)),
        (Some(DataType::Float64), Type::DOUBLE) => {
            Some(reader::<DoubleType, Float64Type>(ty, chunk, pages()?))
        }
        _ => None,
    })
}

fn item_of(ty: &DataType) -> Option<&DataType> {
    use DataType::*;
    let (List(item) | LargeList(item) | FixedSizeList(item, _)) = ty else { return None };
    Some(item.data_type())
}

fn reader<P: Physical, A: ArrowPrimitiveType<Native = P::T>>(
    ty: &DataType,
    chunk: &ColumnChunkMetaData,
    pages: Box<dyn PageReader>,
) -> Vectors
where
    P::T: arrow_array::ArrowNativeTypeOp,
{
    let (ty, mut column) = (ty.clone(), ColumnReaderImpl::<P>::new(chunk.column_descr_ptr(), pages));
    let (mut definitions, mut repetitions) = (Vec::new(), Vec::new());
    Box::new(move |rows| {
        // About as many as the last batch had.
        let mut numbers = Vec::with_capacity(repetitions.len());
        definitions.clear();
        repetitions.clear();
        column.read_records(rows, Some(&mut definitions), Some(&mut repetitions), &mut numbers)?;
        if numbers.len() != repetitions.len() {
            return Ok(None);
        }
        let lists = nest(&ty, 1, Arc::new(PrimitiveArray::<A>::new(numbers.into(), None)), &repetitions);
        Ok(lists.filter(|(_, levels)| levels.iter().all(|&level| level == 0)).map(|(lists, _)| lists))
    })
}

/// The lists of the type `ty`, and the repetition level that each starts with. An item whose level is
/// `depth` goes on with its list.
fn nest(ty: &DataType, depth: i16, numbers: ArrayRef, levels: &[i16]) -> Option<(ArrayRef, Vec<i16>)> {
    let item = item_of(ty)?;
    if item_of(item).is_none() {
        return lists(ty, depth, numbers, levels);
    }
    let (items, levels) = nest(item, depth + 1, numbers, levels)?;
    lists(ty, depth, items, &levels)
}

/// One depth of [`nest`], with a level for each of `items`.
fn lists(ty: &DataType, depth: i16, items: ArrayRef, levels: &[i16]) -> Option<(ArrayRef, Vec<i16>)> {
    let (mut lengths, mut own, mut rest) = (Vec::new(), Vec::new(), levels);
    while let [first, others @ ..] = rest {
        // Whole chunks are compared with no branch, so that vector instructions do it.
        let goes_on = |chunk: &&[i16; 32]| chunk.iter().fold(true, |all, &level| all & (level == depth));
        let whole = 32 * others.as_chunks().0.iter().take_while(goes_on).count();
        let len = 1 + whole + others[whole..].iter().take_while(|&&level| level == depth).count();
        lengths.push(len);
        own.push(*first);
        rest = &rest[len..];
    }
    let lists: ArrayRef = match ty.clone() {
        DataType::List(item) if i32::try_from(items.len()).is_ok() => {
            Arc::new(ListArray::try_new(item, OffsetBuffer::from_lengths(lengths), items, None).ok()?)
        }
        DataType::LargeList(item) => {
            Arc::new(LargeListArray::try_new(item, OffsetBuffer::from_lengths(lengths), items, None).ok()?)
        }
        DataType::FixedSizeList(item, size) if lengths.iter().all(|&len| len == size as usize) => {
            Arc::new(FixedSizeListArray::try_new(item, size, items, None).ok()?)
        }
        _ => return None,
    };
    Some((lists, own))
}
