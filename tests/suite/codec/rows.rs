//! Rows equal single tensors, in bytes and in errors.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use tensorwire::codec::ElementType::{Float32, Int8};
use tensorwire::codec::{
    Array, CellType, Conversion, Format, Limits, Normalize, Output, Place, Plan, Progress, Reason, Result,
    Rows, RowsOutput, Target, Transcoder,
};

use crate::support::{floats, for_all, reading, run_with, writing};

fn run_rows(plan: &Plan, rows: Rows, step: usize) -> Result<RowsOutput> {
    let mut transcoder = Transcoder::try_new(plan.clone(), Limits::default().with_step(step))?;
    let mut job = transcoder.rows(rows)?;
    while job.step()? == Progress::Paused {}
    Ok(job.into_output())
}

/// A row as a call of its own: the plan, the labels and the input.
struct Single(Plan, Vec<String>, Vec<u8>);

impl Single {
    fn run(&self, step: usize) -> Result<Output> {
        run_with(&self.0, Limits::default().with_step(step), &self.1, &self.2, 0).map(|(out, _)| out)
    }
}

#[track_caller]
fn assert_rows_equal(plan: &Plan, rows: Rows, singles: &[Single]) {
    for step in [1, 300, 1 << 20] {
        let singles: Vec<_> = singles.iter().map(|single| single.run(step)).collect();
        let good = || singles.iter().flatten();
        let errors: Vec<_> =
            singles.iter().enumerate().filter_map(|(row, out)| Some((row, out.clone().err()?))).collect();
        let lengths: Vec<_> =
            singles.iter().map(|out| out.as_ref().map_or(0, |out| out.bytes.len() as u32)).collect();
        let rows = run_rows(plan, rows, step).unwrap();
        assert_eq!((&rows.errors, &rows.lengths), (&errors, &lengths), "in steps of {step}");
        assert_eq!(rows.output.bytes, good().flat_map(|out| out.bytes.clone()).collect::<Vec<_>>());
        assert!(rows.output.labels.iter().eq(good().flat_map(|out| out.labels.iter())));
    }
}

/// Dimensions, and the shape of a row without its first axis.
const TYPES: &[(&str, &[u64])] = &[
    ("", &[]),
    ("x[9]", &[9]),
    ("x[]", &[1, 4]),
    ("y[2],x[3]", &[2, 3]),
    ("k{}", &[]),
    ("k{},x[3]", &[3]),
    ("k{},y[2],x[2]", &[2, 2]),
    ("k{},a{},x[2]", &[2, 2]),
];

#[test]
fn rows_equal_single_tensors() {
    let value =
        prop_oneof![30 => (-3..4i8).prop_map(f32::from), 1 => select(&[0.5, 300.0, f32::NAN, 1e38][..])];
    let label = prop_oneof![30 => "[a-z0-9é' ]{1,3}", 1 => select(&["", "'\""][..]).prop_map(str::to_owned)];
    let row =
        (0..4u32, vec(value, 12), vec(label, 12), proptest::option::weighted(0.2, any::<(Index, bool)>()));
    let plain = Conversion::default();
    let conversion =
        select(vec![plain, plain, plain, plain.with_drop_zeros(true), plain.with_normalize(Normalize::L2)]);
    let kind =
        (select(TYPES), select(&CellType::ALL[..]), select(&Format::ALL[..]), conversion, any::<bool>());
    for_all(
        800,
        (kind, vec(row, 0..9)),
        |(((dimensions, inner), cells, format, conversion, labelled), rows)| {
            let (ty, mapped) =
                (format!("tensor<{}>({dimensions})", cells.name()), dimensions.matches('{').count());
            let plan = |shape: Vec<u64>| {
                writing(Array::new(Float32).with_shape(shape), &ty, format).with_conversion(conversion)
            };
            let (mut data, mut counts, mut labels, mut singles) =
                (Vec::new(), Vec::new(), Vec::new(), Vec::new());
            for (blocks, values, names, _) in &rows {
                let shape: Vec<u64> =
                    (mapped > 0).then_some((*blocks).into()).into_iter().chain(inner.to_vec()).collect();
                let input = floats(values[..shape.iter().product::<u64>() as usize].to_vec());
                let names = &names[..if labelled { *blocks as usize * mapped * mapped } else { 0 }];
                singles.push(Single(plan(shape), names.to_vec(), input.clone()));
                data.extend(input);
                counts.push(*blocks);
                labels.extend_from_slice(names);
            }
            let (text, lengths): (String, Vec<_>) =
                labels.iter().map(|label| (label.as_str(), label.len() as u32)).unzip();
            let input =
                if mapped > 0 { Rows::mapped(&counts, &data) } else { Rows::dense(rows.len(), &data) };
            let input = input.with_labels(text.as_bytes(), &lengths);
            match run_rows(&plan(inner.to_vec()), input, 300) {
                // A fault in what all rows share.
                Err(error) => assert!(
                    singles
                        .iter()
                        .all(|single| single.run(300).is_err_and(|own| own.reason() == error.reason()))
                ),
                Ok(_) => assert_rows_equal(&plan(inner.to_vec()), input, &singles),
            }

            let damage = |(single, (.., damage)): (&Single, &(_, _, _, Option<(Index, bool)>))| {
                let mut bytes = single.run(300).unwrap_or_default().bytes;
                match damage {
                    Some((at, true)) if !bytes.is_empty() => *at.get_mut(&mut bytes) = b'g',
                    Some((at, _)) => bytes.truncate(at.index(bytes.len() + 1)),
                    None => {}
                }
                bytes
            };
            let encoded: Vec<_> = singles.iter().zip(&rows).map(damage).collect();
            let lengths: Vec<_> = encoded.iter().map(|bytes| bytes.len() as u32).collect();
            for target in [Target::array(None), Target::array(Some(Int8)), Target::Encoded(Format::Json)] {
                let plan = reading(format, &ty.replace("[]", "[4]"), target);
                let singles: Vec<_> =
                    encoded.iter().map(|input| Single(plan.clone(), Vec::new(), input.clone())).collect();
                assert_rows_equal(&plan, Rows::encoded(&lengths, &encoded.concat()), &singles);
                let apart: Vec<_> = encoded.iter().map(Vec::as_slice).collect();
                assert_rows_equal(&plan, Rows::apart(&apart), &singles);
                // So does one plan that runs them in turn.
                let mut kept = Transcoder::try_new(plan, Limits::default()).unwrap();
                for single in &singles {
                    let mut out = Output::default();
                    assert_eq!(kept.run(&single.2, &mut out).map(|()| out), single.run(usize::MAX));
                }
            }
        },
    );
}

#[test]
fn a_bad_row_deep_in_a_run_fails_alone() {
    let mut values: Vec<_> = (0..5000 * 16).map(|index| (index % 255 - 127) as f32).collect();
    (values[16 * 700 + 3], values[16 * 701], values[16 * 4999 + 15]) = (f32::NAN, f32::NAN, f32::NAN);
    let (data, bits) = (floats(values), Conversion::default().with_pack_bits(true));
    for (ty, conversion) in
        [("x[16]", Conversion::default()), ("x[2]", bits), ("x[1]", bits.with_truncate(true))]
    {
        let plan =
            writing(Array::new(Float32).with_shape([16]), &format!("tensor<int8>({ty})"), Format::JsonHex)
                .with_conversion(conversion);
        let singles: Vec<_> =
            data.chunks(64).map(|row| Single(plan.clone(), Vec::new(), row.to_vec())).collect();
        assert_eq!(singles[700].run(300).unwrap_err().place(), Some(Place::Index(3)));
        assert_rows_equal(&plan, Rows::dense(5000, &data), &singles);
    }
}

#[test]
fn the_first_good_row_settles_an_open_type() {
    let plan = reading(Format::Json, "tensor<int8>(k{},x[])", Target::array(None));
    let rows = ["[", r#"{"a":[1],"b":[2]}"#, r#"{"c":[3,4]}"#, r#"{"d":[5]}"#];
    let out = run_rows(&plan, Rows::encoded(&rows.map(|row| row.len() as u32), rows.concat().as_bytes()), 99)
        .unwrap();
    let failed: Vec<_> = out.errors.iter().map(|(row, error)| (*row, error.reason())).collect();
    assert_eq!(failed, [(0, Reason::Truncated), (2, Reason::TypeMismatch)]);
    assert_eq!(
        (&out.output.bytes[..], out.output.labels.text(), &out.block_counts[..]),
        (&[1, 2, 5][..], "abd", &[0, 2, 0, 1][..])
    );
}

#[test]
fn lengths_that_disagree_with_their_buffers_are_refused() {
    let (dense, sparse) = ("tensor<int8>(x[2])", "tensor<int8>(k{})");
    let two = Rows::mapped(&[1, 1], &[1, 2]);
    let cases = [
        (dense, Rows::dense(2, &[0; 5]), Reason::CountMismatch),
        (dense, Rows::dense(2, &[0; 6]), Reason::CountMismatch),
        (dense, Rows::dense(0, &[0; 2]), Reason::CountMismatch),
        (dense, Rows::dense(u32::MAX as usize, &[]), Reason::CountMismatch),
        (dense, Rows::dense(1, &[0; 2]).with_label_numbers(&[1]), Reason::CountMismatch),
        (dense, two, Reason::InvalidRequest),
        (sparse, Rows::dense(2, &[1, 2]), Reason::InvalidRequest),
        (sparse, Rows::mapped(&[1, u32::MAX], &[1, 2]), Reason::CountMismatch),
        (sparse, two.with_label_numbers(&[7]), Reason::CountMismatch),
        (sparse, two.with_labels(b"abc", &[1, 1]), Reason::CountMismatch),
        (sparse, two.with_labels(b"abc", &[]), Reason::CountMismatch),
        (sparse, Rows::encoded(&[1, 2], &[0; 4]), Reason::CountMismatch),
    ];
    for (ty, rows, reason) in cases {
        assert_eq!(
            run_rows(&writing(Array::new(Int8), ty, Format::Json), rows, 99).unwrap_err().reason(),
            reason,
            "{rows:?}"
        );
    }
    // A character that is split between two labels spoils both rows, and no other.
    let split = Rows::mapped(&[1, 1, 1], &[1, 2, 3]).with_labels("éa".as_bytes(), &[1, 1, 1]);
    let out = run_rows(&writing(Array::new(Int8), sparse, Format::Literal), split, 99).unwrap();
    assert_eq!((out.errors.len(), &out.output.bytes[..]), (2, &b"tensor<int8>(k{}):{a:3}"[..]));
}
