//! The Arrow types that a Parquet file is read as.

use std::sync::Arc;

use arrow_schema::extension::EXTENSION_TYPE_NAME_KEY;
use arrow_schema::{DataType, Field, FieldRef, Fields, TimeUnit};
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::Type;

/// Only Spark's files have this key.
const SPARK: &str = "org.apache.spark.sql.parquet.row.metadata";

/// `fields` are those that the library would choose.
pub fn fields(fields: &Fields, file: &FileMetaData) -> Fields {
    let stored = file.schema_descr();
    let is_sparks = file.key_value_metadata().into_iter().flatten().any(|pair| pair.key == SPARK);
    let mut are_instants =
        stored.columns().iter().map(|leaf| is_sparks && leaf.physical_type() == Physical::INT96);
    let roots = fields.iter().zip(stored.root_schema().get_fields());
    roots
        .map(|(field, root)| {
            let mut field = read_as(field, &mut are_instants).as_ref().clone();
            if let Some(name) = dropped_meaning(root) {
                field.metadata_mut().insert(EXTENSION_TYPE_NAME_KEY.to_owned(), name.to_owned());
            } else if root.is_primitive() && root.get_basic_info().converted_type() == ConvertedType::ENUM {
                field.set_data_type(DataType::Utf8View);
            }
            field
        })
        .collect()
}

/// Text is read as views of its pages, so that a value that is repeated is held once.
/// Spark's INT96 is in UTC, and may lie beyond 2262, where nanoseconds end. `are_instants` tells that of each leaf.
fn read_as(field: &FieldRef, are_instants: &mut dyn Iterator<Item = bool>) -> FieldRef {
    fn of(ty: &DataType, leaves: &mut dyn Iterator<Item = bool>) -> DataType {
        use DataType::*;
        match ty {
            Dictionary(_, values) => of(values, leaves),
            List(item) => List(read_as(item, leaves)),
            LargeList(item) => LargeList(read_as(item, leaves)),
            FixedSizeList(item, size) => FixedSizeList(read_as(item, leaves), *size),
            Map(entries, is_sorted) => Map(read_as(entries, leaves), *is_sorted),
            Struct(members) => Struct(members.iter().map(|member| read_as(member, leaves)).collect()),
            _ if leaves.next() == Some(true) => Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            Utf8 | LargeUtf8 => Utf8View,
            Binary | LargeBinary => BinaryView,
            other => other.clone(),
        }
    }
    Arc::new(Field::clone(field).with_data_type(of(field.data_type(), are_instants)))
}

/// The name of a logical type in it that the library would give as its bare storage.
fn dropped_meaning(ty: &Type) -> Option<&'static str> {
    let info = ty.get_basic_info();
    match (info.logical_type_ref(), info.converted_type()) {
        (Some(LogicalType::Variant { .. }), _) => Some("VARIANT"),
        (Some(LogicalType::Geometry { .. }), _) => Some("GEOMETRY"),
        (Some(LogicalType::Geography { .. }), _) => Some("GEOGRAPHY"),
        (Some(LogicalType::_Unknown { .. }), _) => Some("a newer logical type of Parquet's"),
        (_, ConvertedType::BSON) => Some("BSON"),
        _ if ty.is_group() => ty.get_fields().iter().find_map(|inner| dropped_meaning(inner)),
        _ => None,
    }
}
