//! From the API's messages to the codec's plans, and from its descriptions back.

use std::mem::take;

use super::proto;
use crate::codec::{
    Array, CellType, Conversion, Description, Dimension, ElementType, Error, Fault, Format, Layout, Place,
    Plan, Result, Rounding, Source, Target, TensorType, View,
};

pub fn invalid(field: &'static str, problem: &'static str) -> Error {
    Fault::Request(problem).in_field(field)
}

/// The API numbers each enum's values from 1, in the order of `values`.
fn choice<T: Copy>(field: &'static str, number: i32, values: &[T]) -> Result<Option<T>> {
    if number == 0 {
        return Ok(None);
    }
    let value = usize::try_from(number).ok().and_then(|number| values.get(number - 1));
    value.map(|&value| Some(value)).ok_or_else(|| invalid(field, "this server does not know the value"))
}

fn format(field: &'static str, number: i32) -> Result<Format> {
    Ok(choice(field, number, &Format::ALL)?.unwrap_or(Format::Binary))
}

fn tensor_type(text: &str) -> Result<Option<TensorType>> {
    (!text.is_empty())
        .then(|| text.parse().map_err(|error: Error| error.or_at(Place::Field("type"))))
        .transpose()
}

fn conversion(given: Option<proto::Conversion>) -> Result<Conversion> {
    let proto::Conversion { rounding, saturate, scale, reject_non_finite } = given.unwrap_or_default();
    let rounding =
        choice("rounding", rounding, &[Rounding::NearestEven, Rounding::TowardZero, Rounding::Exact])?;
    Ok(Conversion { rounding: rounding.unwrap_or_default(), saturate, scale, reject_non_finite })
}

/// Takes the names out of `tensor`, and leaves its elements and labels.
pub fn encode(request: &proto::EncodeRequest, tensor: &mut proto::Tensor, streamed: bool) -> Result<Plan> {
    let has_view = tensor.byte_offset != 0 || !tensor.byte_strides.is_empty();
    if streamed && (has_view || !tensor.data.is_empty() || !tensor.values.is_empty()) {
        return Err(invalid("header", "must have no data, values or view; the elements go in chunks"));
    }
    if !tensor.values.is_empty() && (has_view || !tensor.data.is_empty()) {
        return Err(invalid("values", "cannot go with data or a view"));
    }
    let layout = match choice("element_type", tensor.element_type, &ElementType::ALL)? {
        Some(element_type) if tensor.values.is_empty() => element_type.layout(),
        None if streamed || !tensor.data.is_empty() => {
            return Err(invalid("element_type", "is required with data"));
        }
        _ => Layout::F64,
    };
    let array = Array {
        layout,
        shape: tensor.shape.iter().map(|&size| size.into()).collect(),
        indexed_dimensions: take(&mut tensor.indexed_dimensions),
        mapped_dimensions: take(&mut tensor.mapped_dimensions),
        view: has_view
            .then(|| View { byte_offset: tensor.byte_offset, byte_strides: take(&mut tensor.byte_strides) }),
        pack_bits: request.pack_bits,
    };
    Ok(Plan {
        source: Source::Array(array),
        target: Target::Encoded(format("format", request.format)?),
        ty: tensor_type(&request.r#type)?,
        cell_type: choice("cell_type", request.cell_type, &CellType::ALL)?,
        conversion: conversion(request.conversion)?,
    })
}

pub fn decode(request: &proto::DecodeRequest) -> Result<Plan> {
    let element_type = choice("element_type", request.element_type, &ElementType::ALL)?;
    let element_type = element_type.or(request.as_values.then_some(ElementType::Float64));
    let plan = read(
        request.format,
        &request.r#type,
        Target::Array { element_type, unpack_bits: request.unpack_bits },
    )?;
    Ok(plan.with_conversion(conversion(request.conversion)?))
}

pub fn convert(request: &proto::ConvertRequest) -> Result<Plan> {
    let plan =
        read(request.format, &request.r#type, Target::Encoded(format("to_format", request.to_format)?))?;
    let cell_type = choice("to_cell_type", request.to_cell_type, &CellType::ALL)?;
    Ok(Plan { cell_type, ..plan }.with_conversion(conversion(request.conversion)?))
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
    let ty = &description.ty;
    let name = |dimension: &Dimension| dimension.name().to_owned();
    let tensor = proto::Tensor {
        shape: description.shape().into_iter().map(|size| size as u32).collect(),
        element_type: description.element_type as i32 + 1,
        indexed_dimensions: ty.indexed().map(name).collect(),
        mapped_dimensions: ty.mapped().map(name).collect(),
        ..Default::default()
    };
    proto::DecodeResponse {
        tensor: Some(tensor),
        cell_type: ty.cell_type() as i32 + 1,
        r#type: ty.canonical(),
    }
}
