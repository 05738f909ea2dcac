//! The bytes that Arrow's values stand for, with each that is shared counted for each use.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int16Type, Int32Type, Int64Type, RunEndIndexType};
use arrow_array::{Array, GenericListViewArray, OffsetSizeTrait, RecordBatch};
use arrow_schema::DataType;

/// About what it costs to look at a value that is empty.
const VALUE: u64 = 8;

/// Those of one array's values.
enum Weights {
    Each(u64),
    /// Of all values before each place. They stop growing at the largest number.
    Sums(Vec<u64>),
}

impl Weights {
    fn listed(weights: impl Iterator<Item = u64>) -> Self {
        let mut sum = 0u64;
        let sums = weights.map(|weight| {
            sum = sum.saturating_add(weight).saturating_add(VALUE);
            sum
        });
        Self::Sums([0].into_iter().chain(sums).collect())
    }

    /// A null may point anywhere.
    fn of(&self, rows: Range<usize>) -> u64 {
        match self {
            Self::Each(weight) => weight.saturating_mul(rows.len() as u64),
            Self::Sums(sums) => match sums.get(rows.start..=rows.end) {
                Some([.., u64::MAX]) => u64::MAX,
                Some([first, .., last]) => last - first,
                _ => 0,
            },
        }
    }

    fn at(&self, row: usize) -> u64 {
        self.of(row..row.saturating_add(1))
    }
}

pub fn of_table(table: &RecordBatch) -> u64 {
    let rows = table.num_rows();
    table
        .columns()
        .iter()
        .map(|column| weigh(column).of(0..rows))
        .fold(VALUE * rows as u64, u64::saturating_add)
}

fn weigh(array: &dyn Array) -> Weights {
    use DataType::*;
    let rows = 0..array.len();
    let of_views = |views: &[u128]| Weights::listed(views.iter().map(|&view| u64::from(view as u32)));
    match array.data_type() {
        Utf8 => spans(array.as_string::<i32>().offsets(), Weights::Each(1)),
        Binary => spans(array.as_binary::<i32>().offsets(), Weights::Each(1)),
        LargeUtf8 => spans(array.as_string::<i64>().offsets(), Weights::Each(1)),
        LargeBinary => spans(array.as_binary::<i64>().offsets(), Weights::Each(1)),
        Utf8View => of_views(array.as_string_view().views()),
        BinaryView => of_views(array.as_binary_view().views()),
        FixedSizeBinary(size) => Weights::Each(VALUE + *size as u64),
        List(_) => spans(array.as_list::<i32>().offsets(), weigh(array.as_list::<i32>().values())),
        LargeList(_) => spans(array.as_list::<i64>().offsets(), weigh(array.as_list::<i64>().values())),
        Map(..) => spans(array.as_map().offsets(), weigh(array.as_map().entries())),
        ListView(_) => viewed(array.as_list_view::<i32>()),
        LargeListView(_) => viewed(array.as_list_view::<i64>()),
        FixedSizeList(_, size) => {
            let (size, items) = (*size as usize, weigh(array.as_fixed_size_list().values()));
            Weights::listed(rows.map(|row| items.of(row * size..(row + 1) * size)))
        }
        Struct(fields) => {
            // Each row may write the names.
            let names = fields.iter().map(|field| field.name().len() as u64).sum();
            let members: Vec<_> = array.as_struct().columns().iter().map(|member| weigh(member)).collect();
            Weights::listed(
                rows.map(|row| members.iter().map(|own| own.at(row)).fold(names, u64::saturating_add)),
            )
        }
        Dictionary(..) if array.as_any_dictionary().values().is_empty() => Weights::Each(VALUE),
        Dictionary(..) => {
            let values = weigh(array.as_any_dictionary().values());
            Weights::listed(array.as_any_dictionary().normalized_keys().into_iter().map(|key| values.at(key)))
        }
        RunEndEncoded(ends, _) => match ends.data_type() {
            Int16 => runs::<Int16Type>(array),
            Int32 => runs::<Int32Type>(array),
            _ => runs::<Int64Type>(array),
        },
        other => Weights::Each(other.primitive_width().map_or(VALUE, |width| width as u64)),
    }
}

fn spans<O: OffsetSizeTrait>(offsets: &[O], items: Weights) -> Weights {
    Weights::listed(offsets.windows(2).map(|ends| items.of(ends[0].as_usize()..ends[1].as_usize())))
}

fn viewed<O: OffsetSizeTrait>(lists: &GenericListViewArray<O>) -> Weights {
    let (items, spans) = (weigh(lists.values()), lists.offsets().iter().zip(lists.sizes()));
    Weights::listed(spans.map(|(start, len)| items.of(start.as_usize()..start.as_usize() + len.as_usize())))
}

fn runs<R: RunEndIndexType>(array: &dyn Array) -> Weights {
    let (runs, values) = (array.as_run::<R>(), weigh(array.as_run::<R>().values()));
    Weights::listed((0..runs.len()).map(|row| values.at(runs.get_physical_index(row))))
}
