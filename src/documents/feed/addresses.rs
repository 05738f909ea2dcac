//! The addresses in a tensor's `modify` and `remove`, whose dimensions may have new names.

use crate::codec::Dimension;
use crate::documents::error::{Result, invalid};
use crate::documents::out::Out;
use crate::documents::remedy::Remedy;
use crate::documents::tensors::Encoding;
use crate::documents::values::Json;
use crate::escape::quoted;

/// Copies the content of such an update, with each address in the names of the field's dimensions.
pub fn rename(content: Json, encoding: &Encoding, out: &mut Out) -> Result {
    if !content.is_object() {
        return out.copy(content);
    }
    out.put("{");
    for (key, list) in content.members()?.0 {
        out.key(&key)?;
        if !list.is_list() {
            out.copy(list)?;
            continue;
        }
        out.put("[");
        for item in list.items()? {
            out.next();
            match (item?, &*key) {
                (item, "addresses") => address(item, encoding, out)?,
                (item, _) => cell(item, encoding, out)?,
            }
        }
        out.put("]");
    }
    out.put("}");
    Ok(())
}

/// A cell or a block, with its address.
fn cell(item: Json, encoding: &Encoding, out: &mut Out) -> Result {
    out.put("{");
    for (key, value) in item.members()?.0 {
        out.key(&key)?;
        if key == "address" { address(value, encoding, out) } else { out.copy(value) }?;
    }
    out.put("}");
    Ok(())
}

fn address(json: Json, Encoding { ty, declared, .. }: &Encoding, out: &mut Out) -> Result {
    let members = json.members()?;
    out.put("{");
    for (name, label) in &members.0 {
        // An address that has fewer labels than the type has dimensions has only mapped ones.
        let is_partial = members.0.len() < ty.dimensions().len();
        let is_mapped = declared
            .as_ref()
            .and_then(|old| old.find(name))
            .map(Dimension::is_mapped)
            .or(is_partial.then_some(true));
        let is_free = |own: &&Dimension| {
            members.get(own.name()).is_none()
                && is_mapped.is_none_or(|is_mapped| is_mapped == own.is_mapped())
        };
        let mut free = ty.dimensions().iter().filter(is_free);
        let own = match (ty.find(name), free.next(), free.next()) {
            (Some(own), ..) | (None, Some(own), None) => own,
            _ => {
                let error =
                    invalid(format!("an address has the dimension {}, and the field is {ty}", quoted(name)));
                return Err(if declared.is_none() { error.or(Remedy::GiveOldSchema) } else { error });
            }
        };
        out.key(own.name()).and_then(|()| out.copy(*label))?;
    }
    out.put("}");
    Ok(())
}
