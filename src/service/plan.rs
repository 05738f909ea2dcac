//! From the API's messages to the codec's plans, and from its descriptions back.

use std::mem::take;

use super::{enums, known_types, proto};
use crate::codec::{
    Array, Conversion, Description, Dimension, ElementType, Error, Fault, Format, Layout, Place, Plan,
    Result, Source, Target, TensorType,
};

pub fn invalid(field: &'static str, problem: &'static str) -> Error {
    Fault::Invalid(problem).in_field(field)
}

fn format(field: &'static str, number: i32) -> Result<Format> {
    Ok(enums::format(field, number)?.unwrap_or(Format::Binary))
}

fn tensor_type(text: &str) -> Result<Option<TensorType>> {
    let parse = || known_types::parse(text).map_err(|error| error.or_at(Place::Field("type")));
    (!text.is_empty()).then(parse).transpose()
}

fn conversion(given: Option<proto::Conversion>) -> Result<Conversion> {
    let given = given.unwrap_or_default();
    Ok(Conversion::default()
        .with_rounding(enums::rounding("rounding", given.rounding)?.unwrap_or_default())
        .with_saturate(given.saturate)
        .with_scale(given.scale)
        .with_reject_non_finite(given.reject_non_finite)
        .with_reinterpret(given.reinterpret)
        .with_truncate(given.truncate)
        .with_normalize(enums::normalize("normalize", given.normalize)?)
        .with_drop_zeros(given.drop_zeros))
}

/// Takes the names out of `tensor`, and leaves its elements and labels. A `header` has no elements.
pub fn encode(request: &proto::EncodeRequest, tensor: &mut proto::Tensor, header: bool) -> Result<Plan> {
    let has_view = tensor.byte_offset != 0 || !tensor.byte_strides.is_empty();
    if header && (has_view || !tensor.data.is_empty() || !tensor.values.is_empty()) {
        return Err(invalid("header", "must have no data, values or view; the elements go beside it"));
    }
    if !tensor.values.is_empty() && (has_view || !tensor.data.is_empty()) {
        return Err(invalid("values", "cannot go with data or a view"));
    }
    let layout = match enums::element_type("element_type", tensor.element_type)? {
        Some(element_type) if tensor.values.is_empty() => element_type.layout(),
        None if header || !tensor.data.is_empty() => {
            return Err(invalid("element_type", "is required with data"));
        }
        _ => Layout::F64,
    };
    let mut array = Array::new(layout.element_type)
        .with_byte_order(layout.order)
        .with_shape(tensor.shape.iter().map(|&size| size.into()).collect::<Vec<_>>())
        .with_indexed_dimensions(take(&mut tensor.indexed_dimensions))
        .with_mapped_dimensions(take(&mut tensor.mapped_dimensions));
    if has_view {
        array = array.with_view(tensor.byte_offset, take(&mut tensor.byte_strides));
    }
    let target = Target::Encoded(format("format", request.format)?);
    Ok(Plan {
        ty: tensor_type(&request.r#type)?,
        cell_type: enums::cell_type("cell_type", request.cell_type)?,
        conversion: conversion(request.conversion)?.with_pack_bits(request.pack_bits),
        ..Plan::new(Source::Array(array), target)
    })
}

pub fn decode(request: &proto::DecodeRequest) -> Result<Plan> {
    let conversion = conversion(request.conversion)?;
    // Bits are first read as the integers that they spell, which `values` then holds.
    let as_doubles = request.as_values && !conversion.reinterpret;
    let element_type = enums::element_type("element_type", request.element_type)?;
    let element_type = element_type.or(as_doubles.then_some(ElementType::Float64));
    let target = Target::Array { element_type, unpack_bits: request.unpack_bits };
    Ok(read(request.format, &request.r#type, target)?.with_conversion(conversion))
}

pub fn convert(request: &proto::ConvertRequest) -> Result<Plan> {
    let plan =
        read(request.format, &request.r#type, Target::Encoded(format("to_format", request.to_format)?))?;
    let cell_type = enums::cell_type("to_cell_type", request.to_cell_type)?;
    Ok(Plan { cell_type, ..plan }
        .with_conversion(conversion(request.conversion)?.with_pack_bits(request.pack_bits)))
}

/// A plan that reads an encoded tensor.
pub fn read(number: i32, ty: &str, target: Target) -> Result<Plan> {
    Ok(Plan { ty: tensor_type(ty)?, ..Plan::new(Source::Encoded(format("format", number)?), target) })
}

/// The field that the plan's format travels in.
pub fn payload<'a>(plan: &Plan, encoded: &'a [u8], text: &'a str) -> Result<&'a [u8]> {
    match plan.source {
        Source::Encoded(Format::Binary) if text.is_empty() => Ok(encoded),
        Source::Encoded(Format::Binary) => {
            Err(invalid("format", "must say which form `text` is in: HEX, JSON or LITERAL"))
        }
        _ if encoded.is_empty() => Ok(text.as_bytes()),
        _ => Err(invalid("encoded", "is for the binary format; the other forms go in `text`")),
    }
}

/// A decoded tensor without its elements and labels.
pub fn describe(description: &Description) -> proto::DecodeResponse {
    header(&description.ty, description.element_type, description.shape())
}

pub fn header(
    ty: &TensorType,
    element_type: ElementType,
    shape: impl IntoIterator<Item = u64>,
) -> proto::DecodeResponse {
    let name = |dimension: &Dimension| dimension.name().to_owned();
    let tensor = proto::Tensor {
        shape: shape.into_iter().map(|size| size as u32).collect(),
        element_type: enums::element_type_number(element_type),
        indexed_dimensions: ty.indexed().map(name).collect(),
        mapped_dimensions: ty.mapped().map(name).collect(),
        ..Default::default()
    };
    proto::DecodeResponse {
        tensor: Some(tensor),
        cell_type: enums::cell_type_number(ty.cell_type()),
        r#type: ty.canonical(),
    }
}
