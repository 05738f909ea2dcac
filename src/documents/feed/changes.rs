//! The content of an update to a field that is no tensor, which is checked as a put's value is.

use crate::documents::error::Result;
use crate::documents::field_type::{FieldType, member_type};
use crate::documents::fields;
use crate::documents::limits::{MAX_DEPTH, too_deep};
use crate::documents::options::Options;
use crate::documents::out::Out;
use crate::documents::values::{Json, Value, string_end};

/// The type at a `path` such as `[0].at` or `{a.b}` within `ty`. It is any where that cannot be told.
pub fn type_at<'a>(mut ty: &'a FieldType, mut path: &str) -> &'a FieldType {
    while let Some((opening, rest)) = path.split_at_checked(1) {
        let step = match (opening, ty) {
            ("[", FieldType::Array(item)) => rest.split_once(']').map(|(_, rest)| (&**item, rest)),
            ("{", FieldType::Map(_, value)) => after_key(rest).map(|rest| (&**value, rest)),
            (".", FieldType::Struct(members)) => {
                let (name, rest) = rest.split_at(rest.find(['.', '[', '{']).unwrap_or(rest.len()));
                member_type(members, name).ok().map(|(_, member)| (member, rest))
            }
            _ => None,
        };
        (ty, path) = step.unwrap_or((&FieldType::Any, ""));
    }
    ty
}

/// A key in quotes may hold a brace.
fn after_key(text: &str) -> Option<&str> {
    let start = if text.starts_with('"') { string_end(text.as_bytes()).ok()? } else { 0 };
    text.get(start..)?.split_once('}').map(|(_, rest)| rest)
}

/// Writes an object such as `{"assign": 1}`. Operands and keys to remove pass as they are.
pub fn write(changes: Json, ty: &FieldType, options: &Options, depth: usize, out: &mut Out) -> Result {
    if depth == MAX_DEPTH {
        return Err(too_deep());
    }
    out.put("{");
    for (action, content) in changes.members()?.0 {
        out.key(&action)?;
        match (&*action, ty) {
            _ if content.is_null() || *ty == FieldType::Any => out.copy(content),
            ("assign", _) | ("add", FieldType::Map(..)) | ("add" | "remove", FieldType::Array(_)) => {
                fields::write(Value::Json(content), ty, options, out)
            }
            ("match", FieldType::Array(inner) | FieldType::Map(_, inner)) => {
                write(content, inner, options, depth + 1, out)
            }
            _ => out.copy(content),
        }?;
    }
    out.put("}");
    Ok(())
}
