//! Random tensors, and a plain second implementation of the binary format to check against.

use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use tensorwire::codec::{Array, CellType, Plan, Source, Target};

/// A tensor as a caller holds it, with axes and labels in any order.
#[derive(Clone, Debug)]
pub struct Model {
    pub cell_type: CellType,
    pub mapped: Vec<&'static str>,
    pub indexed: Vec<(&'static str, usize)>,
    pub addresses: Vec<Vec<String>>,
    /// The bits of each cell.
    pub cells: Vec<u64>,
}

const AWKWARD: &[&str] = &[
    "0",
    "1",
    "2",
    "00",
    "-1",
    "a",
    "two words",
    " edge ",
    "it's",
    "say \"hi\"",
    "back\\slash",
    "line\nbreak",
    "\u{0}",
    "{x:1},",
    "]",
    "type",
    "cells",
    "blocks",
    "values",
    "address",
    "tensor(x[1])",
    "NaN",
    "東京",
    "😀",
    "\u{FEFF}",
];

fn cell(cell_type: CellType) -> BoxedStrategy<u64> {
    // Text has one NaN, so that is the one that can make the round trip.
    let float = |float: f32| u64::from((if float.is_nan() { f32::NAN } else { float }).to_bits());
    let special = select(&[0.0, -0.0, 1.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, 7.038531e-26][..]);
    let floats = prop_oneof![special, any::<u32>().prop_map(f32::from_bits), -2f32..2.0];
    match cell_type {
        CellType::Double => prop_oneof![floats.prop_map(f64::from), any::<f64>()]
            .prop_map(|double| (if double.is_nan() { f64::NAN } else { double }).to_bits())
            .boxed(),
        CellType::Float => floats.prop_map(float).boxed(),
        CellType::BFloat16 => floats.prop_map(move |value| float(value) >> 16).boxed(),
        CellType::Int8 => (0..256u64).boxed(),
    }
}

pub fn models() -> impl Strategy<Value = Model> {
    let mapped = subsequence(&["k", "A", "token"][..], 0..=2).prop_shuffle();
    let indexed = subsequence(&["x", "y", "d10", "d2", "_"][..], 0..=3).prop_shuffle();
    (select(&CellType::ALL[..]), mapped, indexed, vec(1..5usize, 3)).prop_flat_map(
        |(cell_type, mapped, names, sizes)| {
            let cell_type = if mapped.is_empty() && names.is_empty() { CellType::Double } else { cell_type };
            let indexed: Vec<_> = names.into_iter().zip(sizes).collect();
            let label = prop_oneof![select(AWKWARD).prop_map(str::to_owned), "[^']{1,4}"];
            let addresses = btree_set(vec(label, mapped.len()), if mapped.is_empty() { 1..2 } else { 0..5 });
            addresses.prop_map(Vec::from_iter).prop_shuffle().prop_flat_map(move |addresses| {
                let model = Model {
                    cell_type,
                    mapped: mapped.clone(),
                    indexed: indexed.clone(),
                    addresses,
                    cells: Vec::new(),
                };
                vec(cell(cell_type), model.addresses.len() * model.block_len())
                    .prop_map(move |cells| Model { cells, ..model.clone() })
            })
        },
    )
}

impl Model {
    pub fn block_len(&self) -> usize {
        self.indexed.iter().map(|(_, size)| size).product()
    }

    /// The type, with dimensions in the caller's order.
    pub fn ty(&self) -> String {
        let mapped = self.mapped.iter().map(|name| format!("{name}{{}}"));
        let dimensions: Vec<_> =
            mapped.chain(self.indexed.iter().map(|(name, size)| format!("{name}[{size}]"))).collect();
        format!("tensor<{}>({})", self.cell_type.name(), dimensions.join(","))
    }

    pub fn shape(&self) -> Vec<u64> {
        let blocks = (!self.mapped.is_empty()).then_some(self.addresses.len());
        blocks.into_iter().chain(self.indexed.iter().map(|&(_, size)| size)).map(|size| size as u64).collect()
    }

    pub fn labels(&self) -> Vec<String> {
        self.addresses.concat()
    }

    pub fn data(&self) -> Vec<u8> {
        self.cells
            .iter()
            .flat_map(|bits| bits.to_le_bytes().into_iter().take(self.cell_type.size()))
            .collect()
    }

    pub fn encoding(&self, target: Target) -> Plan {
        let array = Array::new(self.cell_type.element_type()).with_shape(self.shape());
        Plan::new(Source::Array(array), target).with_type(self.ty().parse().unwrap())
    }

    /// The binary form. All of a model's ints are below 128.
    pub fn binary(&self) -> Vec<u8> {
        let string = |text: &str| [&[text.len() as u8], text.as_bytes()].concat();
        let mut mapped: Vec<_> = self.mapped.iter().copied().zip(0..).collect();
        let mut indexed: Vec<_> =
            self.indexed.iter().zip(0..).map(|(&(name, size), axis)| (name, size, axis)).collect();
        mapped.sort();
        indexed.sort();

        let tag = if mapped.is_empty() {
            2
        } else if indexed.is_empty() {
            1
        } else {
            3
        };
        let mut out =
            if self.cell_type == CellType::Double { vec![tag] } else { vec![tag + 4, self.cell_type as u8] };
        if tag != 2 {
            out.push(mapped.len() as u8);
            out.extend(mapped.iter().flat_map(|(name, _)| string(name)));
        }
        if tag != 1 {
            out.push(indexed.len() as u8);
            out.extend(indexed.iter().flat_map(|&(name, size, _)| [string(name), vec![size as u8]].concat()));
        }
        if tag != 2 {
            out.push(self.addresses.len() as u8);
        }
        for (address, block) in self.addresses.iter().zip(self.cells.chunks(self.block_len())) {
            out.extend(mapped.iter().flat_map(|&(_, position): &(_, usize)| string(&address[position])));
            for mut index in 0..block.len() {
                let mut source = 0;
                for &(_, size, axis) in indexed.iter().rev() {
                    source += index % size
                        * self.indexed[axis + 1..].iter().map(|(_, size)| size).product::<usize>();
                    index /= size;
                }
                out.extend(&block[source].to_be_bytes()[8 - self.cell_type.size()..]);
            }
        }
        out
    }
}
