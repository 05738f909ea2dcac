#![no_main]

use libfuzzer_sys::arbitrary::{self, Arbitrary};
use tensorwire::codec::{
    Array, CellType, Conversion, ElementType, Format, Normalize, Plan, Reason, Rounding, Source, Target,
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
    normalize: bool,
    drop_zeros: bool,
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
    let names = case.axes.iter().skip(case.mapped.into()).map(|axis| format!("d{}", axis.0));
    let array = Array::new(element_type)
        .with_shape(case.axes.iter().map(|axis| axis.1.get() as u64).collect::<Vec<_>>())
        .with_indexed_dimensions(names.collect())
        .with_mapped_dimensions(case.mapped.then(|| "k".to_owned()).into_iter().collect());
    let conversion = Conversion::default()
        .with_rounding(Rounding::NearestEven)
        .with_saturate(true)
        .with_pack_bits(case.pack_bits)
        .with_normalize(case.normalize.then_some(Normalize::L2))
        .with_drop_zeros(case.drop_zeros);
    let plan = |array| {
        Plan::new(Source::Array(array), Target::Encoded(Format::Binary))
            .with_cell_type(CellType::ALL[usize::from(case.types.1) % CellType::ALL.len()])
            .with_conversion(conversion)
    };
    let strides: Vec<_> = case.axes.iter().map(|axis| axis.2.get()).collect();
    if let Ok(out) = run(&plan(array.clone().with_view(case.offset.get() as u64, strides)), case.data, 0) {
        let mut plain = Vec::new();
        gather(case.data, element_type.size(), case.offset.get(), &case.axes, &mut plain);
        match run(&plan(array), &plain, 61) {
            Ok(streamed) => assert_eq!(streamed, out),
            Err(error) => assert_eq!(error.reason(), Reason::MemoryLimit, "{error}"),
        }
    }
});
