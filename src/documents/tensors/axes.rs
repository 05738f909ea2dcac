//! Puts the axes of a tensor that names or permutes them in the order of its field's dimensions.

use crate::documents::error::{Result, invalid};
use crate::documents::values::{Axes, Grid};

/// Which stored axis each dimension takes. An axis with a dimension's name goes there, and the
/// others in their order. The `dimensions` are the last ones, since a batch of one may lead.
pub fn order(shape: &[u64], Axes { names, permutation }: Axes, dimensions: &[String]) -> Result<Vec<usize>> {
    let rank = shape.len();
    let place_of = |axis: usize| {
        let at = dimensions.iter().position(|dimension| Some(dimension) == names.get(axis))?;
        (at + rank).checked_sub(dimensions.len())
    };
    let mut places = vec![None; rank];
    let mut unnamed = Vec::new();
    for axis in (0..rank).map(|at| permutation.get(at).copied().unwrap_or(at)) {
        match place_of(axis) {
            Some(place) if places[place].is_none() => places[place] = Some(axis),
            _ => unnamed.push(axis),
        }
    }
    // pyarrow writes the inverse of a permutation that turns three axes in a circle.
    let inverse = |at| permutation.iter().position(|&axis| axis == at).unwrap_or(at);
    let differs = |at: usize| permutation[at] != inverse(at);
    let looks_alike = |at: usize| shape[permutation[at]] == shape[inverse(at)];
    if unnamed.len() > 1 && (0..permutation.len()).any(differs) && (0..permutation.len()).all(looks_alike) {
        return Err(invalid(format!(
            "the permutation {permutation:?} is written in two ways, and the sizes do not tell which this is; save the tensors in row-major order"
        )));
    }
    let mut unnamed = unnamed.into_iter();
    Ok(places.into_iter().filter_map(|axis| axis.or_else(|| unnamed.next())).collect())
}

/// The shape and the elements of `grid` with its axes in `order`.
pub fn transposed(grid: Grid, order: &[usize]) -> (Vec<u64>, Vec<u8>) {
    fn copy(data: &[u8], axes: &[(u64, usize)], size: usize, out: &mut Vec<u8>) {
        match axes {
            [] => out.extend_from_slice(&data[..size]),
            [(len, stride), inner @ ..] => {
                (0..*len as usize).for_each(|at| copy(&data[at * stride..], inner, size, out))
            }
        }
    }
    let size = grid.layout.size();
    let mut out = Vec::with_capacity(grid.data.len());
    if !grid.data.is_empty() {
        let stride = |axis: usize| grid.shape[axis + 1..].iter().product::<u64>() as usize * size;
        let axes: Vec<_> = order.iter().map(|&axis| (grid.shape[axis], stride(axis))).collect();
        copy(grid.data, &axes, size, &mut out);
    }
    (order.iter().map(|&axis| grid.shape[axis]).collect(), out)
}
