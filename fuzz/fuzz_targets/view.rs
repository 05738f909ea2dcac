#![no_main]

use libfuzzer_sys::arbitrary::{self, Arbitrary};
use tensorwire::codec::{
    Array, CellType, Conversion, ElementType, Format, Plan, Reason, Rounding, Source, Target, View,
};
use tensorwire_fuzz::run;

/// Mostly small, since large numbers seldom get past the first check.
#[derive(Arbitrary, Clone, Copy, Debug)]
enum Number {
    Tiny(u8),
    Small(i8),
    Any(i64),
}

impl Number {
    fn get(self) -> i64 {
        match self {
            Self::Tiny(number) => (number % 10).into(),
            Self::Small(number) => number.into(),
            Self::Any(number) => number,
        }
    }
}

#[derive(Arbitrary, Debug)]
struct Case<'a> {
    types: (u8, u8),
    /// A name, a size and a stride for each.
    axes: Vec<(u8, Number, Number)>,
    offset: Number,
    mapped: bool,
    pack_bits: bool,
    data: &'a [u8],
}

fn gather(data: &[u8], size: usize, at: i64, axes: &[(u8, Number, Number)], out: &mut Vec<u8>) {
    match axes {
        [] => out.extend(&data[at as usize..][..size]),
        [(_, len, stride), inner @ ..] => {
            (0..len.get()).for_each(|index| gather(data, size, at + index * stride.get(), inner, out))
        }
    }
}

libfuzzer_sys::fuzz_target!(|case: Case| {
    let element_type = ElementType::ALL[usize::from(case.types.0) % ElementType::ALL.len()];
    let array = Array {
        shape: case.axes.iter().map(|axis| axis.1.get() as u64).collect(),
        indexed_dimensions: case
            .axes
            .iter()
            .skip(case.mapped.into())
            .map(|axis| format!("d{}", axis.0))
            .collect(),
        mapped_dimensions: case.mapped.then(|| "k".to_owned()).into_iter().collect(),
        pack_bits: case.pack_bits,
        ..Array::new(element_type)
    };
    let plan = |array| {
        Plan::new(Source::Array(array), Target::Encoded(Format::Binary))
            .with_cell_type(CellType::ALL[usize::from(case.types.1) % CellType::ALL.len()])
            .with_conversion(Conversion {
                rounding: Rounding::NearestEven,
                saturate: true,
                ..Conversion::default()
            })
    };
    let view = View {
        byte_offset: case.offset.get() as u64,
        byte_strides: case.axes.iter().map(|axis| axis.2.get()).collect(),
    };
    if let Ok(out) = run(&plan(Array { view: Some(view), ..array.clone() }), case.data, 0) {
        let mut plain = Vec::new();
        gather(case.data, element_type.size(), case.offset.get(), &case.axes, &mut plain);
        match run(&plan(array), &plain, 61) {
            Ok(streamed) => assert_eq!(streamed, out),
            Err(error) => assert_eq!(error.reason(), Reason::MemoryLimit, "{error}"),
        }
    }
});
