//! The Arrow types that a Parquet file is read as.

use std::sync::Arc;

use arrow_schema::extension::EXTENSION_TYPE_NAME_KEY;
use arrow_schema::{DataType, Field, FieldRef, Fields};
use parquet::basic::{ConvertedType, LogicalType};
use parquet::schema::types::{SchemaDescriptor, Type};

/// `fields` are those that the library would choose.
pub fn fields(fields: &Fields, stored: &SchemaDescriptor) -> Fields {
    let roots = fields.iter().zip(stored.root_schema().get_fields());
    roots
        .map(|(field, root)| {
            let mut field = viewed(field).as_ref().clone();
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
fn viewed(field: &FieldRef) -> FieldRef {
    fn of(ty: &DataType) -> DataType {
        use DataType::*;
        match ty {
            Utf8 | LargeUtf8 => Utf8View,
            Binary | LargeBinary => BinaryView,
            Dictionary(_, values) => of(values),
            List(item) => List(viewed(item)),
            LargeList(item) => LargeList(viewed(item)),
            FixedSizeList(item, size) => FixedSizeList(viewed(item), *size),
            Map(entries, is_sorted) => Map(viewed(entries), *is_sorted),
            Struct(members) => Struct(members.iter().map(viewed).collect()),
            other => other.clone(),
        }
    }
    Arc::new(Field::clone(field).with_data_type(of(field.data_type())))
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
