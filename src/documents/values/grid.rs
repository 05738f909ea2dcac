//! Numbers of one type in a row, with a shape.

use super::kind::Kind;
use crate::codec::{ByteOrder, Conversion, Converter, ElementType, Layout};
use crate::documents::error::Result;

/// With no axes it is one number.
#[derive(Clone, Copy)]
pub struct Grid<'a> {
    pub layout: Layout,
    pub shape: &'a [u64],
    /// In row-major order, and exactly as many as the shape has.
    pub data: &'a [u8],
    /// Whether a type gives the shape, so that no row can have another.
    pub is_fixed: bool,
}

impl<'a> Grid<'a> {
    pub fn len(self) -> usize {
        self.shape.first().map_or(0, |&len| len as usize)
    }

    /// The part at `index` of the first axis.
    pub fn item(self, index: usize) -> Self {
        let each = self.data.len() / self.len();
        Self { shape: &self.shape[1..], data: &self.data[index * each..][..each], ..self }
    }

    pub fn kind(self) -> Result<Kind<'a>> {
        if self.shape.is_empty() { number(self.layout, self.data) } else { Ok(Kind::List) }
    }
}

/// The element that starts `bytes`.
#[inline]
pub fn number(layout: Layout, bytes: &[u8]) -> Result<Kind<'static>> {
    macro_rules! read {
        ($number:ty) => {{
            let bytes = *bytes.first_chunk().expect("an element is whole");
            let is_big = layout.order == ByteOrder::Big;
            (if is_big { <$number>::from_be_bytes(bytes) } else { <$number>::from_le_bytes(bytes) }).into()
        }};
    }
    Ok(match layout.element_type {
        ElementType::Float64 => Kind::Float(read!(f64)),
        ElementType::Float32 => Kind::Float(read!(f32)),
        ElementType::Int8 => Kind::Integer(read!(i8)),
        ElementType::Int16 => Kind::Integer(read!(i16)),
        ElementType::Int32 => Kind::Integer(read!(i32)),
        ElementType::Int64 => Kind::Integer(read!(i64)),
        ElementType::UInt8 => Kind::Integer(read!(u8)),
        ElementType::UInt16 => Kind::Integer(read!(u16)),
        ElementType::UInt32 => Kind::Integer(read!(u32)),
        ElementType::UInt64 => Kind::Integer(read!(u64)),
        ElementType::Bool => Kind::Bool(bytes[0] != 0),
        ElementType::Float16 | ElementType::BFloat16 => {
            let mut double = Vec::new();
            Converter::new(layout, Layout::F64, Conversion::default()).convert(
                &bytes[..2],
                0,
                &mut double,
            )?;
            number(Layout::F64, &double)?
        }
    })
}
