//! An Arrow array, with its many layouts brought down to a few.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type, DecimalType, Float16Type,
};
use arrow_array::{Array, ArrowPrimitiveType, OffsetSizeTrait};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_schema::{DataType, Field};

use crate::codec::{ByteOrder, ElementType, Layout};
use crate::documents::tensors::{Cells, NULL_CELL};
use crate::documents::value::{Kind, Value};
use crate::documents::{MAX_DEPTH, Outcome, too_deep};

pub struct Column<'a> {
    nulls: Option<NullBuffer>,
    pub(super) data: Data<'a>,
}

type Getter<'a, T> = Box<dyn Fn(usize) -> T + 'a>;

pub(super) enum Data<'a> {
    Null,
    Bool(&'a BooleanBuffer),
    Numbers(Layout, Buffer),
    Decimal(Getter<'a, String>),
    Text(Getter<'a, &'a str>),
    Bytes(Getter<'a, &'a [u8]>),
    List { span: Getter<'a, Range<usize>>, size: Option<u64>, items: Box<Column<'a>> },
    Map { span: Getter<'a, Range<usize>>, keys: Box<Column<'a>>, values: Box<Column<'a>> },
    Struct(Vec<(&'a str, Column<'a>)>),
    Dictionary(Vec<usize>, Box<Column<'a>>),
}

impl<'a> Column<'a> {
    /// Fails for a type that has no counterpart in Vespa.
    pub fn try_new(field: &Field, array: &'a dyn Array) -> Outcome<Self> {
        Self::nested(field, array, 0)
    }

    fn nested(field: &Field, array: &'a dyn Array, depth: usize) -> Outcome<Self> {
        use DataType as T;
        use ElementType::*;
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let inner = |field: &Field, array: &'a dyn Array| Self::nested(field, array, depth + 1).map(Box::new);
        let numbers = |element_type| {
            Data::Numbers(
                Layout { element_type, order: ByteOrder::NATIVE },
                array.to_data().buffers()[0].clone(),
            )
        };
        let list = |item, items, span| inner(item, items).map(|items| Data::List { span, size: None, items });
        macro_rules! getter {
            ($typed:expr) => {{
                let typed = $typed;
                Box::new(move |row| typed.value(row))
            }};
        }
        let data = match array.data_type() {
            T::Null => Data::Null,
            T::Boolean => Data::Bool(array.as_boolean().values()),
            T::Int8 => numbers(Int8),
            T::Int16 => numbers(Int16),
            T::Int32 => numbers(Int32),
            T::Int64 => numbers(Int64),
            T::UInt8 => numbers(UInt8),
            T::UInt16 => numbers(UInt16),
            T::UInt32 => numbers(UInt32),
            T::UInt64 => numbers(UInt64),
            T::Float16 => numbers(Float16),
            T::Float32 => numbers(Float32),
            T::Float64 => numbers(Float64),
            T::Decimal32(..) => decimals::<Decimal32Type>(array),
            T::Decimal64(..) => decimals::<Decimal64Type>(array),
            T::Decimal128(..) => decimals::<Decimal128Type>(array),
            T::Decimal256(..) => decimals::<Decimal256Type>(array),
            T::Utf8 => Data::Text(getter!(array.as_string::<i32>())),
            T::LargeUtf8 => Data::Text(getter!(array.as_string::<i64>())),
            T::Utf8View => Data::Text(getter!(array.as_string_view())),
            T::Binary => Data::Bytes(getter!(array.as_binary::<i32>())),
            T::LargeBinary => Data::Bytes(getter!(array.as_binary::<i64>())),
            T::BinaryView => Data::Bytes(getter!(array.as_binary_view())),
            T::FixedSizeBinary(_) => Data::Bytes(getter!(array.as_fixed_size_binary())),
            T::List(item) => {
                list(item, array.as_list::<i32>().values(), between(array.as_list::<i32>().offsets()))?
            }
            T::LargeList(item) => {
                list(item, array.as_list::<i64>().values(), between(array.as_list::<i64>().offsets()))?
            }
            T::ListView(item) => list(item, array.as_list_view::<i32>().values(), viewed::<i32>(array))?,
            T::LargeListView(item) => list(item, array.as_list_view::<i64>().values(), viewed::<i64>(array))?,
            T::FixedSizeList(item, size) => {
                let mut column = *inner(item, array.as_fixed_size_list().values())?;
                for size in shape(field, *size as usize)?.into_iter().rev() {
                    let span = Box::new(move |row| row * size..(row + 1) * size);
                    column = Self {
                        nulls: None,
                        data: Data::List { span, size: Some(size as u64), items: column.into() },
                    };
                }
                column.data
            }
            T::Map(..) => {
                let (map, (key, value)) = (array.as_map(), array.as_map().entries_fields());
                Data::Map {
                    span: between(map.offsets()),
                    keys: inner(key, map.keys())?,
                    values: inner(value, map.values())?,
                }
            }
            T::Struct(fields) => {
                let members = fields.iter().zip(array.as_struct().columns());
                Data::Struct(
                    members
                        .map(|(field, array)| Ok((&**field.name(), *inner(field, array)?)))
                        .collect::<Outcome<_>>()?,
                )
            }
            T::Dictionary(..) => {
                let (dictionary, values) = (array.as_any_dictionary(), array.as_any_dictionary().values());
                let keys = if values.is_empty() { Vec::new() } else { dictionary.normalized_keys() };
                Data::Dictionary(keys, inner(field, values)?)
            }
            other if other.is_temporal() => {
                return Err(format!(
                    "it holds {other}, and Vespa has no type for times; save strings, or integers in the unit that you want"
                ));
            }
            other => return Err(format!("it holds {other}, for which Vespa has no type")),
        };
        Ok(Self { nulls: array.logical_nulls().filter(|nulls| nulls.null_count() > 0), data })
    }

    #[inline]
    pub fn at(&self, row: usize) -> Cell<'_, 'a> {
        match &self.data {
            Data::Dictionary(keys, values) if !self.is_null(row) => values.at(keys[row]),
            _ => Cell { column: self, row },
        }
    }

    #[inline]
    fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// What a dictionary's keys stand for.
    pub(super) fn plain(&self) -> &Data<'a> {
        if let Data::Dictionary(_, values) = &self.data { values.plain() } else { &self.data }
    }
}

fn decimals<T: DecimalType>(array: &dyn Array) -> Data<'_> {
    let typed = array.as_primitive::<T>();
    Data::Decimal(Box::new(move |row| typed.value_as_string(row)))
}

fn between<O: OffsetSizeTrait>(offsets: &[O]) -> Getter<'_, Range<usize>> {
    Box::new(move |row| offsets[row].as_usize()..offsets[row + 1].as_usize())
}

fn viewed<O: OffsetSizeTrait>(array: &dyn Array) -> Getter<'_, Range<usize>> {
    let lists = array.as_list_view::<O>();
    Box::new(move |row| {
        let start = lists.value_offset(row).as_usize();
        start..start + lists.value_size(row).as_usize()
    })
}

/// The axes of a list of `size` items: itself, unless Arrow's tensor type gives it several.
fn shape(field: &Field, size: usize) -> Outcome<Vec<usize>> {
    let is_tensor = field.extension_type_name() == Some("arrow.fixed_shape_tensor");
    let Some(metadata) = field.extension_type_metadata().filter(|_| is_tensor) else { return Ok(vec![size]) };
    let metadata: serde_json::Value = serde_json::from_str(metadata).unwrap_or_default();
    let numbers = |key| serde_json::from_value::<Vec<usize>>(metadata[key].clone()).unwrap_or_default();
    let shape = numbers("shape");
    if !numbers("permutation").is_sorted() {
        Err("its tensors have a permutation; save them in row-major order".to_owned())
    } else if shape.len() > MAX_DEPTH || shape.iter().copied().fold(1, usize::saturating_mul) != size {
        Err(format!("its tensors declare a shape that does not fit their {size} values"))
    } else {
        Ok(if shape.is_empty() { vec![size] } else { shape })
    }
}

/// One value of a column.
#[derive(Clone, Copy)]
pub struct Cell<'c, 'a> {
    column: &'c Column<'a>,
    row: usize,
}

impl<'c> Value<'c> for Cell<'c, '_> {
    #[inline]
    fn kind(self) -> Outcome<Kind<'c>> {
        Ok(match &self.column.data {
            _ if self.is_null() => Kind::Null,
            // A dictionary is looked into unless its key is null.
            Data::Null | Data::Dictionary(..) => Kind::Null,
            Data::Bool(bits) => Kind::Bool(bits.value(self.row)),
            Data::Numbers(layout, bytes) => number(layout.element_type, bytes, self.row),
            Data::Decimal(get) => Kind::Decimal(get(self.row).into()),
            Data::Text(get) => Kind::Text(get(self.row).into()),
            Data::Bytes(get) => Kind::Bytes(get(self.row)),
            Data::List { .. } => Kind::List,
            Data::Map { .. } | Data::Struct(_) => Kind::Map,
        })
    }

    #[inline]
    fn is_null(self) -> bool {
        self.column.is_null(self.row)
    }

    fn items(self, each: impl FnMut(Self) -> Outcome) -> Outcome {
        let Data::List { span, items, .. } = &self.column.data else {
            return Err("expected a list".to_owned());
        };
        span(self.row).map(|item| items.at(item)).try_for_each(each)
    }

    fn entries(self, mut each: impl FnMut(Kind<'c>, Self) -> Outcome) -> Outcome {
        match &self.column.data {
            Data::Map { span, keys, values } => {
                span(self.row).try_for_each(|at| each(keys.at(at).kind()?, values.at(at)))
            }
            Data::Struct(members) => {
                let mut present = members.iter().filter(|(_, column)| !column.is_null(self.row));
                present.try_for_each(|(name, column)| each(Kind::Text((*name).into()), column.at(self.row)))
            }
            _ => Err("expected a map".to_owned()),
        }
    }

    /// A struct has its members even where they are null, and a map's keys are only labels.
    fn two_members(self, names: [&str; 2]) -> Option<[Self; 2]> {
        let Data::Struct(members) = &self.column.data else { return None };
        two_of(members, names).map(|columns| columns.map(|column| column.at(self.row)))
    }

    #[inline]
    fn push_cell(self, cells: &mut Cells) -> Outcome {
        match &self.column.data {
            _ if self.is_null() => Err(NULL_CELL.to_owned()),
            Data::Numbers(layout, bytes) => {
                cells.push(*layout, &bytes[self.row * layout.size()..][..layout.size()])
            }
            Data::Bool(bits) => cells.push(ElementType::Bool.layout(), &[bits.value(self.row).into()]),
            _ => Err(format!("found {}, where a cell's number belongs", self.kind()?.brief())),
        }
    }

    #[inline]
    fn push_cells(self, cells: &mut Cells) -> Outcome<Option<u64>> {
        let Data::List { span, items, .. } = &self.column.data else { return Ok(None) };
        let span = span(self.row);
        let has_null = |nulls: &NullBuffer| nulls.slice(span.start, span.len()).null_count() > 0;
        match &items.data {
            Data::Numbers(layout, bytes) if !items.nulls.as_ref().is_some_and(has_null) => {
                cells.push(*layout, &bytes[span.start * layout.size()..span.end * layout.size()])?;
            }
            Data::List { .. } | Data::Map { .. } | Data::Struct(_) | Data::Bytes(_) => return Ok(None),
            _ => {
                for (index, item) in span.clone().enumerate() {
                    items.at(item).push_cell(cells).map_err(|cause| format!("at item {index}: {cause}"))?;
                }
            }
        }
        Ok(Some(span.len() as u64))
    }
}

/// The members of a struct that has exactly these.
pub(super) fn two_of<'c, 'a>(
    members: &'c [(&str, Column<'a>)],
    names: [&str; 2],
) -> Option<[&'c Column<'a>; 2]> {
    match members {
        [first, second] | [second, first] if [first.0, second.0] == names => Some([&first.1, &second.1]),
        _ => None,
    }
}

#[inline]
fn number(element_type: ElementType, bytes: &Buffer, row: usize) -> Kind<'static> {
    type Half = <Float16Type as ArrowPrimitiveType>::Native;
    match element_type {
        ElementType::Float64 => Kind::Float(bytes.typed_data::<f64>()[row]),
        ElementType::Float32 => Kind::Float(bytes.typed_data::<f32>()[row].into()),
        ElementType::Float16 => Kind::Float(bytes.typed_data::<Half>()[row].into()),
        ElementType::Int8 => Kind::Integer(bytes.typed_data::<i8>()[row].into()),
        ElementType::Int16 => Kind::Integer(bytes.typed_data::<i16>()[row].into()),
        ElementType::Int32 => Kind::Integer(bytes.typed_data::<i32>()[row].into()),
        ElementType::Int64 => Kind::Integer(bytes.typed_data::<i64>()[row].into()),
        ElementType::UInt8 => Kind::Integer(bytes[row].into()),
        ElementType::UInt16 => Kind::Integer(bytes.typed_data::<u16>()[row].into()),
        ElementType::UInt32 => Kind::Integer(bytes.typed_data::<u32>()[row].into()),
        ElementType::UInt64 => Kind::Integer(bytes.typed_data::<u64>()[row].into()),
        ElementType::BFloat16 | ElementType::Bool => unreachable!("Arrow has no such numbers"),
    }
}
