//! Series as Arrow's arrays, and as a table.

use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, FixedSizeListArray, Float32Array, Float64Array, Int8Array,
    Int32Array, Int64Array, ListArray, MapArray, RecordBatch, StructArray,
};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, MutableBuffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{ArrowError, Field, Schema, extension};

use super::columns::{Column, Columns};
use super::series::{Nesting, Series};
use crate::codec::ElementType;
use crate::documents::error::{Error, Reason, Result};
use crate::documents::field_type::{AXES_KEY, axes_of};
use crate::documents::id;

impl Columns {
    /// The key under which a column's metadata has its tensor type.
    pub const TYPE_KEY: &str = "vespa.type";

    /// `all` has a series for each column.
    pub(super) fn table(&self, ids: &Series, all: &[Series]) -> Result<RecordBatch> {
        let (field, array) = ids.arrow(id::COLUMN).map_err(unsound)?;
        let others = self.all.iter().zip(all).map(|(column, series)| column.arrow(series));
        let both = [Ok((field.with_nullable(false), array))].into_iter().chain(others);
        let (fields, arrays) = both.collect::<Result<(Vec<_>, Vec<_>)>>()?;
        RecordBatch::try_new(Schema::new(fields).into(), arrays).map_err(unsound)
    }
}

impl Column {
    pub fn arrow(&self, series: &Series) -> Result<(Field, ArrayRef)> {
        let (mut field, array) = series.arrow(&self.name).map_err(unsound)?;
        if let Some(ty) = self.ty.tensor() {
            field.metadata_mut().insert(Columns::TYPE_KEY.to_owned(), ty.to_string());
            field.metadata_mut().extend(axes_of(ty).map(|axes| (AXES_KEY.to_owned(), axes)));
        }
        Ok((field, array))
    }
}

impl Series {
    /// The field marks JSON, so that nobody takes that for text.
    fn arrow(&self, name: &str) -> Result<(Field, ArrayRef), ArrowError> {
        let array = self.array()?;
        let field = Field::new(name, array.data_type().clone(), true);
        match self.nesting {
            Nesting::Json => Ok((field.with_extension_type(extension::Json::default()), array)),
            _ => Ok((field, array)),
        }
    }

    fn array(&self) -> Result<ArrayRef, ArrowError> {
        let nulls = (!self.nulls.is_empty()).then(|| {
            let mut places = self.nulls.iter().peekable();
            NullBuffer::new(BooleanBuffer::collect_bool(self.len, |at| places.next_if_eq(&&at).is_none()))
        });
        let (bytes, offsets) = (&self.bytes[..], || OffsetBuffer::new(self.offsets.clone().into()));
        let items = || self.children[0].arrow("element");
        Ok(match &self.nesting {
            Nesting::Bool => Arc::new(BooleanArray::new(bytes.iter().map(|&bit| bit == 1).collect(), nulls)),
            Nesting::Numbers(ElementType::Int8) => Arc::new(Int8Array::try_new(aligned(bytes), nulls)?),
            Nesting::Numbers(ElementType::Int32) => Arc::new(Int32Array::try_new(aligned(bytes), nulls)?),
            Nesting::Numbers(ElementType::Int64) => Arc::new(Int64Array::try_new(aligned(bytes), nulls)?),
            Nesting::Numbers(ElementType::Float32) => Arc::new(Float32Array::try_new(aligned(bytes), nulls)?),
            Nesting::Numbers(_) => Arc::new(Float64Array::try_new(aligned(bytes), nulls)?),
            Nesting::Text | Nesting::Json => {
                let mut texts = StringBuilder::with_capacity(self.len, bytes.len());
                for (row, text) in self.texts().enumerate() {
                    texts.append_option(
                        nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then_some(text),
                    );
                }
                Arc::new(texts.finish())
            }
            Nesting::Binary => Arc::new(BinaryArray::try_new(offsets(), bytes.into(), nulls)?),
            Nesting::List => {
                let (field, items) = items()?;
                Arc::new(ListArray::try_new(field.into(), offsets(), items, nulls)?)
            }
            Nesting::FixedList(size) => {
                let (field, items) = items()?;
                Arc::new(FixedSizeListArray::try_new(field.into(), *size as i32, items, nulls)?)
            }
            Nesting::Map => {
                let ((key, keys), (value, values)) =
                    (self.children[0].arrow("key")?, self.children[1].arrow("value")?);
                let members = vec![key.with_nullable(false), value];
                let entries = StructArray::try_new(members.clone().into(), vec![keys, values], None)?;
                let field = Field::new_struct("key_value", members, false);
                Arc::new(MapArray::try_new(field.into(), offsets(), entries, nulls, false)?)
            }
            Nesting::Struct(names) => {
                let members = names.iter().zip(&self.children).map(|(name, member)| member.arrow(name));
                let (fields, arrays) = members.collect::<Result<(Vec<_>, Vec<_>), _>>()?;
                Arc::new(StructArray::try_new(fields.into(), arrays, nulls)?)
            }
        })
    }
}

fn aligned<T: ArrowNativeType>(bytes: &[u8]) -> ScalarBuffer<T> {
    let mut buffer = MutableBuffer::new(bytes.len());
    buffer.extend_from_slice(bytes);
    buffer.into()
}

fn unsound(error: ArrowError) -> Error {
    Reason::LimitExceeded.says(format!("Arrow cannot hold the rows: {error}"))
}
