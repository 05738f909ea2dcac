//! The mismatches that a column's type shows before any row is read.

use std::collections::BTreeSet;

use arrow_schema::Field;

use crate::codec::ElementType;
use crate::documents::error::{Error, Result, mismatch};
use crate::documents::field_type::{AXES_KEY, FieldType, axes_of, member_type};
use crate::documents::options::Options;
use crate::documents::remedy::Remedy;
use crate::documents::tensors::Encoding;
use crate::documents::values::{Class, Column, Data, Shape, Span};

/// For ids, labels and the keys of maps. pandas makes doubles of keys that have a gap.
pub fn check_key(column: &Column, what: &str) -> Result {
    match column.plain() {
        Data::Numbers(layout, _) if layout.element_type.integer_range().is_some() => Ok(()),
        Data::Numbers(layout, _) if layout.element_type == ElementType::Float64 => Ok(()),
        Data::Scalars(Class::Bool | Class::Bytes, _) => Err(()),
        Data::Scalars(..) | Data::Null => Ok(()),
        Data::Refused(_) => return Err(column.refusal()),
        _ => Err(()),
    }
    .map_err(|()| column.refusal().and(format_args!(", and {what} is text or a whole number")))
}

/// For a field that is no tensor.
pub fn check_field(column: &Column, ty: &FieldType, options: &Options) -> Result {
    use FieldType::*;
    let check = |column, ty| check_field(column, ty, options);
    let no_times = |remedy| Err(column.refusal().and(", and Vespa has no type for times").or(remedy));
    match (column.plain(), ty) {
        (Data::Refused(_), _) => Err(column.refusal()),
        // Text may spell anything, so only its rows tell.
        (Data::Null | Data::Scalars(Class::Text | Class::Json, _), _) => Ok(()),
        (Data::Scalars(Class::Time, _), Any) => no_times(Remedy::GiveType),
        (Data::Scalars(Class::Time, _), Byte | Int | Long | Double) if options.epoch.is_none() => {
            no_times(Remedy::Epoch)
        }
        (Data::Scalars(Class::Time, _), Byte | Int | Long | Double | String)
        | (
            Data::Numbers(..) | Data::Scalars(Class::Decimal, _),
            Byte | Int | Long | Float | Double | Bool | String,
        )
        | (Data::Numbers(..) | Data::Scalars(Class::Decimal | Class::Uuid, _), Reference(_))
        | (Data::Scalars(Class::Bool, _), Bool | String)
        | (Data::Scalars(Class::Bytes | Class::Uuid, _), String | Raw)
        | (Data::Numbers(..) | Data::Scalars(..) | Data::Tensors(_), Any)
        | (Data::Tensors(_), Array(_))
        | (Data::Map { .. } | Data::Struct(_), Position)
        | (Data::Map { .. }, Struct(_)) => Ok(()),
        (Data::List { items, .. }, Array(item)) => check(items, item),
        (Data::List { items: inner, .. } | Data::Map { values: inner, .. }, Any) => check(inner, ty),
        (Data::Struct(members), Any) => members.iter().try_for_each(|(_, member)| check(member, ty)),
        (Data::Struct(members), Map(_, value)) => {
            members.iter().try_for_each(|(_, member)| check(member, value))
        }
        (Data::Struct(members), Struct(fields)) => {
            members.iter().try_for_each(|(name, member)| check(member, member_type(fields, name)?.1))
        }
        (_, Map(_, value)) if let Some([_, values]) = keys_and_values(column) => check(values, value),
        (_, Position) if keys_and_values(column).is_some() => Ok(()),
        (Data::Map { values, .. }, _) if let Some([_, value]) = ty.as_pairs() => check(values, value),
        (Data::Struct(_), _) if ty.as_pairs().is_some() => Ok(()),
        _ => Err(column.refusal().and(format_args!(", where {ty} belongs"))),
    }
}

/// Refuses an extracted column whose axes the field would take in another order.
pub fn check_order(column: &Field, ty: &FieldType) -> Result {
    let stated = column.metadata().get(AXES_KEY);
    let (Some(stated), Some(own)) = (stated, ty.tensor().and_then(axes_of)) else { return Ok(()) };
    let names = |axes: &str| axes.split(',').map(str::to_owned).collect::<BTreeSet<_>>();
    if *stated == own || names(stated) != names(&own) {
        return Ok(());
    }
    let problem =
        format!("its axes are nested as {stated}, and the field's type has to name them so, not as {own}");
    Err(mismatch(problem).or(Remedy::GiveType))
}

pub fn check_tensor(column: &Column, encoding: &Encoding) -> Result {
    let ty = &encoding.ty;
    let misfit = || {
        let levels =
            ["maps or lists of ".repeat(ty.mapped_count()), "lists of ".repeat(ty.indexed_count())].concat();
        mismatch(format!("it holds {}, and {ty} takes {levels}numbers", column.brief()))
    };
    if matches!(column.plain(), Data::Scalars(Class::Text | Class::Json, _)) {
        return Ok(());
    }
    let checked = level(column, encoding, ty.mapped_count(), &misfit);
    match column.plain() {
        // A batch of one.
        Data::List { span: Span::Fixed(1) | Span::Varying(_), items }
            if checked.is_err() && !ty.is_dense() =>
        {
            level(items, encoding, ty.mapped_count(), &misfit).or(checked)
        }
        _ => checked,
    }
}

/// `misfit` is the error where the structure as a whole is wrong.
fn level(column: &Column, encoding: &Encoding, mapped: usize, misfit: &dyn Fn() -> Error) -> Result {
    let Some(below) = mapped.checked_sub(1) else { return block(column, encoding, misfit) };
    let check = |inner| level(inner, encoding, below, misfit);
    if let Some([labels, values]) = keys_and_values(column).or_else(|| indices_and_values(column)) {
        return check_key(labels, "a label").and_then(|()| check(values));
    }
    match column.plain() {
        Data::Null | Data::Tensors(_) => Ok(()),
        Data::Struct(_) if is_spark_vector(column) => Ok(()),
        Data::Scalars(Class::Bytes, _) if encoding.levels.reads_base64 => Ok(()),
        Data::List { items, .. } => check(items),
        Data::Struct(members) => members.iter().try_for_each(|(_, member)| check(member)),
        Data::Refused(_) => Err(column.refusal()),
        _ => Err(misfit()),
    }
}

fn block(mut column: &Column, encoding: &Encoding, misfit: &dyn Fn() -> Error) -> Result {
    let mut sizes = Vec::new();
    while let Data::List { span, items } = column.plain() {
        sizes.push(if let Span::Fixed(size) = span { Some(*size as u64) } else { None });
        column = items;
    }
    let layout = match (column.plain(), encoding.levels.bytes) {
        (Data::Tensors(tensors), _)
            if let (Shape::Fixed(shape), Data::List { items, .. }) =
                (&tensors.shape, &tensors.cells.data)
                && let Data::Numbers(layout, _) = items.data
                && tensors.names.is_empty()
                && tensors.permutation.is_sorted() =>
        {
            sizes.extend(shape.iter().copied().map(Some));
            layout
        }
        (Data::Null | Data::Tensors(_), _) => return Ok(()),
        (Data::Struct(_), _) if is_spark_vector(column) => return Ok(()),
        (Data::Numbers(layout, _), _) => *layout,
        (Data::Scalars(Class::Bool, _), _) => ElementType::Bool.layout(),
        (Data::Scalars(Class::Decimal, _), _) => ElementType::Float64.layout(),
        (Data::Scalars(Class::Text, _), _) if encoding.levels.reads_base64 => return Ok(()),
        (Data::Scalars(Class::Bytes, _), Some(element_type)) => {
            sizes.push(None);
            element_type.layout()
        }
        (Data::Scalars(Class::Bytes, _), None) => return Err(misfit().or(Remedy::Bytes)),
        (Data::Refused(_), _) => return Err(column.refusal()),
        _ => return Err(misfit()),
    };
    let usual = encoding.usual_shape();
    // A batch of one.
    while encoding.ty.is_dense() && sizes.len() > usual.len() && matches!(sizes[0], None | Some(1)) {
        sizes.remove(0);
    }
    let shape = match sizes.iter().copied().collect() {
        _ if sizes.is_empty() != usual.is_empty() => return Err(misfit()),
        Some(shape) => shape,
        None if sizes.len() == usual.len() => {
            sizes.iter().zip(usual).map(|(size, usual)| size.unwrap_or(usual)).collect()
        }
        None if sizes.len() == 1 => usual,
        None => return Err(misfit()),
    };
    encoding.check(Some(layout), Some(shape))
}

/// Of a map, or of a list that stands for one.
fn keys_and_values(column: &Column) -> Option<[&Column; 2]> {
    match column.plain() {
        Data::Map { keys, values, .. } => Some([keys, values]),
        Data::List { items, .. } => {
            items.two_members(["key", "value"]).or_else(|| items.two_members(["item", "weight"]))
        }
        _ => None,
    }
}

fn indices_and_values(column: &Column) -> Option<[&Column; 2]> {
    match column.two_members(["indices", "values"])?.map(Column::plain) {
        [Data::List { items: indices, .. }, Data::List { items: values, .. }] => Some([indices, values]),
        _ => None,
    }
}

fn is_spark_vector(column: &Column) -> bool {
    matches!(column.plain(), Data::Struct(members) if members.len() == 4)
        && ["type", "size", "indices", "values"].iter().all(|name| column.inner(name).is_some())
}
