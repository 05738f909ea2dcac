//! Whatever the plan and the input, one step writes and does no more than its allowance.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::select;
use tensorwire::codec::limits::Allowance;
use tensorwire::codec::{
    Array, CellType, Conversion, ElementType, Format, Limits, Normalize, Output, Plan, Progress, Reason,
    Rows, Source, Target, Transcoder,
};

use crate::support::{for_all, planned, reading, run_with};

/// A result may be gigabytes, so only its first steps are taken.
const STEPS: usize = 40;
/// About the most bytes of one tensor's input, and of all rows.
const INPUT: usize = 200 << 10;
/// The bytes of labels that go on together.
const LABEL_RUN: usize = 16 << 10;

/// Tensors that may cost far more to write than to read.
#[derive(Clone, Debug)]
struct Case {
    cell_type: CellType,
    name_len: usize,
    mapped: usize,
    /// The first has `size`, and each of the others only adds brackets.
    indexed: usize,
    size: usize,
    blocks: usize,
    /// What follows each label's number. With `None`, the blocks have no labels.
    padding: Option<(char, usize)>,
    /// `None` is an array.
    source: Option<Format>,
    target: Target,
    conversion: Conversion,
    step: usize,
}

fn cases() -> impl Strategy<Value = Case> {
    let ty = (
        select(&CellType::ALL[..]),
        select(&[1, 40, 1000][..]),
        select(&[0, 0, 1, 1, 2, 60][..]),
        select(&[0, 1, 2, 60][..]),
        select(&[1, 1, 8, 5000][..]),
    );
    let padding = select(&[None, None, Some(('a', 0)), Some(('\u{1}', 30)), Some(('\u{1}', 5000))][..]);
    let mut targets = Format::ALL.map(Target::Encoded).to_vec();
    targets.extend([
        Target::Encoded(Format::Json),
        Target::array(Some(ElementType::Float64)),
        Target::Summary,
    ]);
    targets.push(Target::Array { element_type: Some(ElementType::Float64), unpack_bits: true });
    let plain = Conversion::default();
    let conversions = vec![plain, plain, plain.with_drop_zeros(true), plain.with_normalize(Normalize::L2)];
    let plan = (proptest::option::of(select(&Format::ALL[..])), select(targets), select(conversions));
    (ty, select(&[0, 1, 5000, 5000][..]), padding, plan, select(&[1, 1000, 16 << 10, 64 << 10][..])).prop_map(
        |(
            (cell_type, name_len, mapped, indexed, size),
            blocks,
            padding,
            (source, target, conversion),
            step,
        )| {
            let mut case = Case {
                cell_type,
                name_len,
                mapped,
                indexed,
                size,
                blocks,
                padding,
                source,
                target,
                conversion,
                step,
            };
            (case.size, case.padding) = (if indexed == 0 { 1 } else { size }, padding.filter(|_| mapped > 0));
            let names = if source.is_some() { mapped * name_len } else { 0 };
            let block = names + case.labels_len() + case.size * (cell_type.size() + indexed);
            case.blocks = if mapped == 0 { 1 } else { blocks.min(INPUT / block + 1) };
            case
        },
    )
}

impl Case {
    fn ty(&self) -> String {
        let name = |index: usize| format!("d{index:03}{}", "_".repeat(self.name_len));
        let dimension = |index: usize| match index.checked_sub(self.mapped) {
            None => format!("{}{{}}", name(index)),
            Some(axis) => format!("{}[{}]", name(index), if axis == 0 { self.size } else { 1 }),
        };
        let dimensions: Vec<_> = (0..self.mapped + self.indexed).map(dimension).collect();
        format!("tensor<{}>({})", self.cell_type.name(), dimensions.join(","))
    }

    /// The most bytes in one block's labels.
    fn labels_len(&self) -> usize {
        self.mapped * (4 + self.padding.map_or(0, |(_, len)| len))
    }

    fn labels(&self) -> Vec<String> {
        let Some((letter, len)) = self.padding else { return Vec::new() };
        let label = |index| format!("{}{}", index / self.mapped, letter.to_string().repeat(len));
        (0..self.blocks * self.mapped).map(label).collect()
    }

    /// The array, less the first axis if it is a mapped row.
    fn array(&self, is_row: bool) -> Source {
        let blocks = (0..self.mapped).map(|axis| if axis == 0 { self.blocks } else { 1 });
        let sizes = (0..self.indexed).map(|axis| if axis == 0 { self.size } else { 1 });
        let axes = blocks.skip(is_row.into()).chain(sizes).map(|len| len as u64);
        Source::Array(Array::new(self.cell_type.element_type()).with_shape(axes.collect::<Vec<_>>()))
    }

    /// `None` if the source's form cannot hold the tensor. The cells print with all their digits.
    fn input(&self) -> Option<Vec<u8>> {
        let data = vec![0x97; self.blocks * self.size * self.cell_type.size()];
        let Some(format) = self.source else { return Some(data) };
        let plan = planned(self.array(false), &self.ty(), Target::Encoded(format));
        run_with(&plan, Limits::default(), &self.labels(), &data, 0).ok().map(|(out, _)| out.bytes)
    }

    fn transcoder(&self, is_row: bool) -> Option<Transcoder> {
        let source = self.source.map_or_else(|| self.array(is_row), Source::Encoded);
        let plan = planned(source, &self.ty(), self.target).with_conversion(self.conversion);
        Transcoder::try_new(plan, Limits::default().with_step(self.step)).ok()
    }

    /// What `Limits::with_step` promises.
    fn allowance(&self) -> usize {
        let address = self.mapped * (self.name_len + 24) + 6 * self.labels_len();
        let run = self.padding.map_or(0, |_| 6 * LABEL_RUN.min(self.blocks * self.labels_len()));
        let steps = if self.conversion == Conversion::default().with_drop_zeros(true) { 5 } else { 2 };
        steps * self.step + self.ty().len() + address + run + 2 * self.indexed + 100
    }
}

fn size(out: &Output) -> usize {
    out.bytes.len() + out.labels.text_len() + 8 * out.labels.len()
}

#[test]
fn a_step_of_one_tensor_stays_within_its_allowance() {
    for_all(500, (cases(), any::<bool>()), |(case, is_stream)| {
        let (Some(input), Some(mut transcoder)) = (case.input(), case.transcoder(false)) else { return };
        if case.source.is_none() {
            case.labels().iter().for_each(|label| transcoder.push_label(label).unwrap());
        }
        let (mut rest, mut is_last, allowance) = (&input[..], !is_stream, case.allowance());
        for _ in 0..STEPS {
            let (mut out, len, cells) = (Output::default(), rest.len(), transcoder.cells_read());
            let step = if is_last { Transcoder::finish } else { Transcoder::push };
            let progress = step(&mut transcoder, &mut rest, &mut out);
            assert!(size(&out) <= allowance, "{} bytes were written, of {allowance}", size(&out));
            assert!(transcoder.cells_read() - cells <= 2 * case.step as u64);
            // Work along the last axis takes 8,192 elements at a time.
            assert!(len - rest.len() <= allowance + 8 * 8192, "{} bytes were read", len - rest.len());
            match progress {
                Ok(Progress::Paused) => {}
                Ok(Progress::Done) if !is_last => is_last = true,
                Ok(Progress::Done) | Err(_) => break,
            }
        }
    });
}

#[test]
fn a_step_of_rows_stays_within_its_allowance() {
    for_all(500, cases(), |case| {
        let (Some(input), Some(mut transcoder)) = (case.input(), case.transcoder(true)) else { return };
        let labels = if case.source.is_none() { case.labels() } else { Vec::new() };
        let count = (INPUT / (input.len() + labels.concat().len() + 1)).clamp(3, 20_000);
        let (data, text) = (input.repeat(count), labels.concat().repeat(count));
        let label_lengths = labels.iter().map(|label| label.len() as u32).collect::<Vec<_>>().repeat(count);
        let (lengths, blocks) = (vec![input.len() as u32; count], vec![case.blocks as u32; count]);
        let rows = match (case.source, case.mapped) {
            (Some(_), _) => Rows::encoded(&lengths, &data),
            (None, 0) => Rows::dense(count, &data),
            (None, _) => Rows::mapped(&blocks, &data).with_labels(text.as_bytes(), &label_lengths),
        };
        let Ok(mut job) = transcoder.rows(rows) else { return };
        let (allowance, type_len, mut before) = (case.allowance(), case.ty().len(), [0; 3]);
        for _ in 0..STEPS {
            let progress = job.step().unwrap();
            let out = job.output();
            let after = [size(&out.output), out.lengths.len(), out.errors.len()];
            let [bytes, rows, errors] = [0, 1, 2].map(|what| after[what].saturating_sub(before[what]));
            assert!(bytes <= allowance, "{bytes} bytes were written, of {allowance}");
            // Even a row that writes nothing is work, and an error may print the type.
            assert!(rows <= case.step + 1, "{rows} rows were done");
            assert!(errors * type_len <= case.step + 2 * type_len, "{errors} rows failed");
            before = after;
            if progress == Progress::Done {
                break;
            }
        }
    });
}

#[test]
fn a_long_address_or_type_is_charged_before_it_is_written() {
    let names: Vec<_> = (0..20).map(|index| format!("k{index}{{}}")).collect();
    let long_address = (format!("tensor<int8>({})", names.join(",")), vec!["\u{1}".repeat(5000); 20]);
    let long_type = (long_address.0.replace('k', &"k".repeat(1000)), vec!["a".to_owned(); 20]);
    for ((ty, labels), enough) in [(long_address, 1500 << 10), (long_type, 250 << 10)] {
        let from_array =
            |format| planned(Source::Array(Array::new(ElementType::Int8)), &ty, Target::Encoded(format));
        let mut sources: Vec<(Plan, &[String], _)> = vec![(from_array(Format::Json), &labels, vec![1])];
        for format in [Format::Binary, Format::Json, Format::Literal] {
            let input = run_with(&from_array(format), Limits::default(), &labels, &[1], 0).unwrap().0.bytes;
            sources.push((reading(format, "", Target::Encoded(Format::Json)), &[], input));
        }
        for (plan, labels, input) in sources {
            let limits = |bytes| Limits::default().with_meter(Arc::new(Allowance::new(bytes)));
            run_with(&plan, limits(enough), labels, &input, 0).unwrap();
            let mut transcoder = Transcoder::try_new(plan, limits(enough / 3)).unwrap();
            labels.iter().for_each(|label| transcoder.push_label(label).unwrap());
            let mut out = Output::default();
            assert_eq!(
                transcoder.finish(&mut &input[..], &mut out).unwrap_err().reason(),
                Reason::MemoryLimit
            );
            assert!(out.bytes.len() < 1000);
        }
    }
}
