//! What each of Arrow's types means, with the extensions that Arrow, Ray and pandas give them.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, OffsetSizeTrait};
use arrow_buffer::{ArrowNativeType, Buffer};
use arrow_schema::extension::{Bool8, ExtensionType, FixedShapeTensor, Json, Uuid, VariableShapeTensor};
use arrow_schema::{DataType, Field, TimeUnit};

use super::cells::null_cell;
use super::column::{Class, Column, Data, Shape, Span, Tensors};
use super::grid::Grid;
use super::kind::Kind;
use super::time::Time;
use crate::codec::{ByteOrder, ElementType, Layout};
use crate::documents::error::{Result, invalid};
use crate::documents::limits::MAX_DEPTH;
use crate::escape::quoted;

/// A type that cannot be read gives a column that says so, which is an error only where it is used.
pub fn column_of(field: &Field, array: &ArrayRef) -> Column {
    nested(field, array, 0)
}

fn nested(field: &Field, array: &ArrayRef, depth: usize) -> Column {
    let data = match (field.extension_type_name(), array.data_type()) {
        _ if depth > MAX_DEPTH => {
            Data::Refused(format!("values nested deeper than the limit of {MAX_DEPTH} levels"))
        }
        // The values that these point to have the extension.
        (None, _) | (_, DataType::Dictionary(..) | DataType::RunEndEncoded(..)) => {
            stored(field, array, depth)
        }
        (Some(name), _) => extended(name, field, array, depth),
    };
    Column {
        array: array.clone(),
        nulls: array.nulls().filter(|nulls| nulls.null_count() > 0).cloned(),
        data,
    }
}

fn extended(name: &str, field: &Field, array: &ArrayRef, depth: usize) -> Data {
    let refused = |what: &str| Data::Refused(format!("{}, {what}", quoted(name)));
    match (name, stored(field, array, depth)) {
        (Json::NAME, Data::Scalars(Class::Text, read)) => Data::Scalars(Class::Json, read),
        (Uuid::NAME, _) if Uuid.supports_data_type(array.data_type()).is_ok() => {
            Data::Scalars(Class::Uuid, |array, row| Ok(Kind::Uuid(array.as_fixed_size_binary().value(row))))
        }
        (Bool8::NAME, _) if Bool8.supports_data_type(array.data_type()).is_ok() => {
            Data::Scalars(Class::Bool, |array, row| {
                Ok(Kind::Bool(array.as_primitive::<Int8Type>().value(row) != 0))
            })
        }
        (
            FixedShapeTensor::NAME
            | VariableShapeTensor::NAME
            | "ray.data.arrow_tensor"
            | "ray.data.arrow_tensor_v2"
            | "ray.data.arrow_variable_shaped_tensor",
            data,
        ) => match tensors(field, array, data) {
            Some(tensors) => Data::Tensors(tensors.into()),
            None => refused("whose cells are not numbers or whose shape cannot be read"),
        },
        // Hugging Face's arrays of two to five axes are nested lists.
        (_, data @ Data::List { .. }) if name.starts_with("datasets.features.") => data,
        _ => refused("a type that has no counterpart in Vespa; save it as text or as numbers"),
    }
}

fn stored(field: &Field, array: &ArrayRef, depth: usize) -> Data {
    use DataType as T;
    use ElementType::*;
    let inner = |field: &Field, array: &ArrayRef| Box::new(nested(field, array, depth + 1));
    let numbers = |element_type| {
        Data::Numbers(Layout { element_type, order: ByteOrder::NATIVE }, array.to_data().buffers()[0].clone())
    };
    let list = |item, items, span| Data::List { span: Span::Varying(span), items: inner(item, items) };
    macro_rules! scalars {
        ($class:ident, $($typed:tt)*) => {
            Data::Scalars(Class::$class, |array, row| Ok(Kind::$class(array.$($typed)*.value(row).into())))
        };
    }
    match array.data_type() {
        T::Null => Data::Null,
        T::Boolean => scalars!(Bool, as_boolean()),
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
        T::Decimal32(..) => Data::Scalars(Class::Decimal, decimal::<Decimal32Type>),
        T::Decimal64(..) => Data::Scalars(Class::Decimal, decimal::<Decimal64Type>),
        T::Decimal128(..) => Data::Scalars(Class::Decimal, decimal::<Decimal128Type>),
        T::Decimal256(..) => Data::Scalars(Class::Decimal, decimal::<Decimal256Type>),
        T::Utf8 => scalars!(Text, as_string::<i32>()),
        T::LargeUtf8 => scalars!(Text, as_string::<i64>()),
        T::Utf8View => scalars!(Text, as_string_view()),
        T::Binary => scalars!(Bytes, as_binary::<i32>()),
        T::LargeBinary => scalars!(Bytes, as_binary::<i64>()),
        T::BinaryView => scalars!(Bytes, as_binary_view()),
        T::FixedSizeBinary(_) => scalars!(Bytes, as_fixed_size_binary()),
        T::Date32 => Data::Scalars(Class::Time, |array, row| {
            time(Time::of_days(array.as_primitive::<Date32Type>().value(row).into()))
        }),
        T::Date64 => Data::Scalars(Class::Time, |array, row| {
            time(Time::of_days(array.as_primitive::<Date64Type>().value(row).div_euclid(86_400_000)))
        }),
        T::Timestamp(unit, _) => Data::Scalars(
            Class::Time,
            match unit {
                TimeUnit::Second => timestamp::<TimestampSecondType, 1>,
                TimeUnit::Millisecond => timestamp::<TimestampMillisecondType, 1_000>,
                TimeUnit::Microsecond => timestamp::<TimestampMicrosecondType, 1_000_000>,
                TimeUnit::Nanosecond => timestamp::<TimestampNanosecondType, 1_000_000_000>,
            },
        ),
        T::List(item) => list(item, array.as_list::<i32>().values(), listed::<i32>),
        T::LargeList(item) => list(item, array.as_list::<i64>().values(), listed::<i64>),
        T::ListView(item) => list(item, array.as_list_view::<i32>().values(), viewed::<i32>),
        T::LargeListView(item) => list(item, array.as_list_view::<i64>().values(), viewed::<i64>),
        T::FixedSizeList(item, size) => Data::List {
            span: Span::Fixed(*size as usize),
            items: inner(item, array.as_fixed_size_list().values()),
        },
        T::Map(..) => {
            let (map, (key, value)) = (array.as_map(), array.as_map().entries_fields());
            let span = Span::Varying(|array, row| between(array.as_map().offsets(), row));
            Data::Map { span, keys: inner(key, map.keys()), values: inner(value, map.values()) }
        }
        T::Struct(fields) => {
            let members = fields.iter().zip(array.as_struct().columns());
            let members: Vec<_> =
                members.map(|(field, array)| (field.name().clone(), *inner(field, array))).collect();
            let is_binary = |wanted: &str| {
                members
                    .iter()
                    .any(|(name, of)| name == wanted && matches!(of.plain(), Data::Scalars(Class::Bytes, _)))
            };
            let is_part = |(name, _): &(String, _)| ["metadata", "value", "typed_value"].contains(&&**name);
            // Not every writer marks it.
            if members.len() > 1 && members.iter().all(is_part) && is_binary("metadata") {
                return Data::Refused(
                    "VARIANT, which is not read; save it as JSON or as a struct".to_owned(),
                );
            }
            Data::Struct(members)
        }
        T::Dictionary(key, _) => {
            let place = match **key {
                T::Int8 => key_at::<Int8Type>,
                T::Int16 => key_at::<Int16Type>,
                T::Int32 => key_at::<Int32Type>,
                T::Int64 => key_at::<Int64Type>,
                T::UInt8 => key_at::<UInt8Type>,
                T::UInt16 => key_at::<UInt16Type>,
                T::UInt32 => key_at::<UInt32Type>,
                _ => key_at::<UInt64Type>,
            };
            Data::Indirect(place, inner(field, array.as_any_dictionary().values()))
        }
        T::RunEndEncoded(ends, values) => match ends.data_type() {
            T::Int16 => {
                Data::Indirect(run_at::<Int16Type>, inner(values, array.as_run::<Int16Type>().values()))
            }
            T::Int32 => {
                Data::Indirect(run_at::<Int32Type>, inner(values, array.as_run::<Int32Type>().values()))
            }
            _ => Data::Indirect(run_at::<Int64Type>, inner(values, array.as_run::<Int64Type>().values())),
        },
        other => {
            Data::Refused(format!("{other}, for which Vespa has no type; save it as text or as numbers"))
        }
    }
}

fn decimal<T: DecimalType>(array: &dyn Array, row: usize) -> Result<Kind<'_>> {
    let typed = array.as_primitive::<T>();
    // With a negative scale, the library gives zero more digits than JSON allows.
    let is_zero = typed.scale() < 0 && typed.value(row) == T::Native::default();
    Ok(Kind::Decimal(if is_zero { "0".into() } else { typed.value_as_string(row).into() }))
}

fn timestamp<T: ArrowTimestampType, const PER_SECOND: i64>(
    array: &dyn Array,
    row: usize,
) -> Result<Kind<'_>> {
    let typed = array.as_primitive::<T>();
    time(Time::of_ticks(typed.value(row), PER_SECOND, typed.timezone().is_some()))
}

fn time(time: Option<Time>) -> Result<Kind<'static>> {
    time.map(Kind::Time).ok_or_else(|| invalid("the time is beyond any calendar"))
}

fn between<O: OffsetSizeTrait>(offsets: &[O], row: usize) -> Range<usize> {
    offsets[row].as_usize()..offsets[row + 1].as_usize()
}

fn listed<O: OffsetSizeTrait>(array: &dyn Array, row: usize) -> Range<usize> {
    between(array.as_list::<O>().offsets(), row)
}

fn viewed<O: OffsetSizeTrait>(array: &dyn Array, row: usize) -> Range<usize> {
    let lists = array.as_list_view::<O>();
    let start = lists.value_offset(row).as_usize();
    start..start + lists.value_size(row).as_usize()
}

fn key_at<K: ArrowDictionaryKeyType>(array: &dyn Array, row: usize) -> usize {
    array.as_dictionary::<K>().keys().value(row).as_usize()
}

fn run_at<R: RunEndIndexType>(array: &dyn Array, row: usize) -> usize {
    array.as_run::<R>().get_physical_index(row)
}

/// Arrow gives the shape, the names and the permutation under keys, and Ray the shape alone. The
/// library's own types would refuse Ray's, and the nullable cells that pyarrow writes.
fn tensors(field: &Field, array: &ArrayRef, data: Data) -> Option<Tensors> {
    let text = field.extension_type_metadata().filter(|text| !text.is_empty()).unwrap_or("null");
    let stated: serde_json::Value = serde_json::from_str(text).ok()?;
    let (mut cells, shape) = match data {
        Data::Struct(members) => {
            let [(_, cells), (_, shapes)] = <[_; 2]>::try_from(members).ok()?;
            (cells, shapes_of(&shapes)?)
        }
        data => {
            let shape = serde_json::from_value(stated.get("shape").unwrap_or(&stated).clone()).ok()?;
            (Column { array: array.clone(), nulls: None, data }, Shape::Fixed(shape))
        }
    };
    let Data::List { items, .. } = &mut cells.data else { return None };
    if let Some(bits) = items.array.as_boolean_opt() {
        items.data =
            Data::Numbers(ElementType::Bool.layout(), Buffer::from_iter(bits.values().iter().map(u8::from)));
    }
    let listed =
        |key| stated.get(key).filter(|list| !list.is_null()).cloned().unwrap_or(serde_json::json!([]));
    let names = serde_json::from_value(listed("dim_names")).ok()?;
    let permutation: Vec<usize> = serde_json::from_value(listed("permutation")).ok()?;
    let is_sound = permutation.len() <= MAX_DEPTH
        && (0..permutation.len()).all(|axis| permutation.contains(&axis))
        && matches!(items.data, Data::Numbers(..));
    is_sound.then_some(Tensors { cells, shape, names, permutation })
}

fn shapes_of(shapes: &Column) -> Option<Shape> {
    let Data::List { span, items } = &shapes.data else { return None };
    let (mut sizes, mut starts) = (Vec::new(), vec![0]);
    for row in 0..shapes.array.len() {
        for at in shapes.span(*span, row).take(MAX_DEPTH + 1) {
            sizes.push(match items.at(at).kind() {
                Ok(Kind::Integer(size)) => size.try_into().unwrap_or(u64::MAX),
                _ => u64::MAX,
            });
        }
        starts.push(sizes.len());
    }
    Some(Shape::Varying(sizes, starts))
}

/// What is known of a tensor's axes beside their sizes.
#[derive(Clone, Copy, Default)]
pub struct Axes<'a> {
    pub names: &'a [String],
    pub permutation: &'a [usize],
}

impl Tensors {
    pub fn axes(&self) -> Axes<'_> {
        Axes { names: &self.names, permutation: &self.permutation }
    }

    /// One row's cells as they are stored.
    pub fn grid(&self, row: usize) -> Result<Grid<'_>> {
        let Data::List { span, items } = &self.cells.data else { unreachable!("the cells are a list") };
        let (layout, data) = items.numbers(self.cells.span(*span, row)).ok_or_else(null_cell)?;
        let (shape, is_fixed) = match &self.shape {
            Shape::Fixed(shape) => (&shape[..], true),
            Shape::Varying(sizes, starts) => (&sizes[starts[row]..starts[row + 1]], false),
        };
        let count = (data.len() / layout.size()) as u64;
        let is_whole =
            shape.iter().copied().fold(1, u64::saturating_mul) == count && (count > 0 || shape[0] == 0);
        let has_rank = |len| len == 0 || len == shape.len();
        if shape.len() > MAX_DEPTH
            || !is_whole
            || !has_rank(self.names.len())
            || !has_rank(self.permutation.len())
        {
            return Err(invalid(format!("the tensor declares a shape that does not fit its {count} values")));
        }
        Ok(Grid { layout, shape, data, is_fixed })
    }
}
