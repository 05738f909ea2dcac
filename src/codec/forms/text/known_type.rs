//! The type that the last text spelled, which the next is likely to spell too.

use crate::codec::error::Result;
use crate::codec::types::TensorType;

#[derive(Default)]
pub(in crate::codec) struct KnownType {
    text: String,
    ty: Option<TensorType>,
}

impl KnownType {
    /// Parses `text`, and passes the type through `arrange`, unless that was done last time.
    pub fn parse(&mut self, text: &str, arrange: fn(TensorType) -> TensorType) -> Result<TensorType> {
        if let Some(ty) = self.ty.as_ref().filter(|_| self.text == text) {
            return Ok(ty.clone());
        }
        let ty = arrange(text.parse()?);
        text.clone_into(&mut self.text);
        Ok(self.ty.insert(ty).clone())
    }
}
