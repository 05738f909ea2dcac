//! Each common conversion beside a memcpy of its larger side, through the whole transcoder.
//!
//! Both sides write into a buffer that they have used before, so neither counts allocation.
//! `cargo bench -- WORD` runs only the rows with that word, and `--json` prints them for tools.
//! `--pairs` runs every pair of element and cell type, with each option, in place of the common ones.

use std::hint::black_box;
use std::time::{Duration, Instant};

use tensorwire::codec::{
    Array, CellType, Conversion, ElementType, Format, Limits, Normalize, Output, Plan, Progress, Rounding,
    Source, Target, Transcoder, instruction_set, transcode,
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ROUNDS: usize = 15;
const PAIR_ROUNDS: usize = 3;
const LARGE: usize = 64 << 20;
const CACHED: usize = 256 << 10;

struct Case {
    name: String,
    plan: Plan,
    input: Vec<u8>,
    /// The larger of input and output.
    bytes: usize,
}

/// Whole numbers that every signed type holds.
fn elements(element_type: ElementType, count: usize) -> Vec<u8> {
    repeated(element_type, count, |index| index * 97 % 251 - 125)
}

fn repeated(element_type: ElementType, count: usize, number: impl Fn(i32) -> i32) -> Vec<u8> {
    let period: Vec<u8> = (0..251).flat_map(|index| f64::from(number(index)).to_le_bytes()).collect();
    let doubles = Source::Array(Array::new(ElementType::Float64).with_shape([251]));
    let out = transcode(Plan::new(doubles, Target::array(Some(element_type))), &period).unwrap().bytes;
    let mut all = out.repeat(count / 251 + 1);
    all.truncate(count * element_type.size());
    all
}

fn encoding(array: Array, cell_type: CellType) -> Plan {
    Plan::new(Source::Array(array), Target::Encoded(Format::Binary)).with_cell_type(cell_type)
}

fn cases(bytes: usize) -> Vec<Case> {
    use ElementType::{Float16, Float32, Float64};
    let size = if bytes == LARGE { "64 MiB" } else { "256 KiB" };
    let encode = |from: ElementType, to: CellType, pack_bits: bool| {
        let count = bytes / from.size().max(to.size());
        let name =
            format!("{} to {}, {size}", from.name(), if pack_bits { "packed bits" } else { to.name() });
        let plan = encoding(Array::new(from).with_shape([count as u64]), to)
            .with_conversion(Conversion::default().with_pack_bits(pack_bits));
        Case { name, plan, input: elements(from, count), bytes }
    };
    let decode = |from: CellType| {
        let count = bytes / from.size().max(4);
        let plan = encoding(Array::new(Float32).with_shape([count as u64]), from);
        let input = transcode(plan, &elements(Float32, count)).unwrap().bytes;
        let plan = Plan::new(Source::Encoded(Format::Binary), Target::array(Some(Float32)));
        Case { name: format!("{} to float32, {size}", from.name()), plan, input, bytes }
    };
    let pairs = CellType::ALL.map(|to| (Float32, to)).into_iter();
    let pairs =
        pairs.chain([(Float64, CellType::Double), (Float64, CellType::Float), (Float16, CellType::Float)]);
    let mut cases: Vec<_> =
        pairs.map(|(from, to)| encode(from, to, false)).chain(CellType::ALL.map(decode)).collect();
    cases.push(encode(Float32, CellType::Int8, true));
    let mut random = fastrand::Rng::with_seed(1);
    let unit: Vec<u8> = (0..bytes / 4).flat_map(|_| (2.0 * random.f32() - 1.0).to_le_bytes()).collect();
    for scale in [127.0, 100.1] {
        let case = encode(Float32, CellType::Int8, false);
        let conversion =
            Conversion::default().with_scale(scale).with_rounding(Rounding::NearestEven).with_saturate(true);
        cases.push(Case {
            name: format!("float32 times {scale} to int8, {size}"),
            plan: case.plan.with_conversion(conversion),
            input: unit.clone(),
            bytes,
        });
    }
    cases
}

fn transposes() -> impl Iterator<Item = Case> {
    let of_width = |(cell_type, element_type): (CellType, ElementType)| {
        let (side, tall) = if cell_type.size() > 2 { (4096, 256) } else { (8192, 512) };
        let shapes = [
            (format!("{side} x {side}"), format!("y[{side}],x[{side}]"), side * side),
            ("30,522 x 384".to_owned(), "y[30522],x[384]".to_owned(), 30522 * 384),
            (format!("{tall} x 300 x 200"), format!("z[{tall}],x[300],y[200]"), tall * 300 * 200),
        ];
        shapes.into_iter().map(move |(shape, dimensions, count)| Case {
            name: format!("{shape} {} transpose", cell_type.name()),
            plan: encoding(Array::new(element_type), cell_type)
                .with_type(format!("tensor<{}>({dimensions})", cell_type.name()).parse().unwrap()),
            input: elements(element_type, count),
            bytes: count * cell_type.size(),
        })
    };
    let own = [ElementType::Float64, ElementType::Float32, ElementType::BFloat16, ElementType::Int8];
    CellType::ALL.into_iter().zip(own).flat_map(of_width)
}

/// In rows of 1,024 ones and zeros, which every type holds. A name starts with its option.
fn pairs(is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = Case> {
    let (plain, nearest) =
        (Conversion::default(), Conversion::default().with_rounding(Rounding::NearestEven));
    let options = [
        ("no option", plain, true),
        ("nearest-even", nearest, true),
        ("toward-zero and saturate", plain.with_rounding(Rounding::TowardZero).with_saturate(true), true),
        ("scale", nearest.with_scale(0.9), true),
        ("reject non-finite", plain.with_reject_non_finite(true), true),
        ("normalize", nearest.with_normalize(Normalize::L2), false),
        ("pack bits", plain.with_pack_bits(true), false),
    ];
    let all = ElementType::ALL.into_iter().flat_map(|element| CellType::ALL.map(|cell| (element, cell)));
    let both_ways = all.flat_map(|(element, cell)| [true, false].map(|encodes| (element, cell, encodes)));
    let cases = both_ways.flat_map(move |pair| options.map(|option| (pair, option)));
    cases.filter_map(move |((element, cell, encodes), (option, conversion, decodes))| {
        let (from, to) = if encodes { (element.name(), cell.name()) } else { (cell.name(), element.name()) };
        let name = format!("{option}: {} {from} to {to}", if encodes { "encode" } else { "decode" });
        if !is_wanted(&name) || !(encodes || decodes) || (option == "pack bits" && cell != CellType::Int8) {
            return None;
        }
        let count = LARGE / element.size().max(cell.size());
        let encode = encoding(Array::new(element).with_shape([count as u64 / 1024, 1024]), cell);
        let mut input = repeated(element, count, |index| index * 97 % 251 % 2);
        let plan = if encodes {
            encode
        } else {
            input = transcode(encode, &input).unwrap().bytes;
            Plan::new(Source::Encoded(Format::Binary), Target::array(Some(element)))
        };
        Some(Case { name, plan: plan.with_conversion(conversion), input, bytes: LARGE })
    })
}

/// Seconds per run.
fn time(mut work: impl FnMut()) -> f64 {
    let (start, mut runs) = (Instant::now(), 0);
    while start.elapsed() < Duration::from_millis(10) {
        work();
        runs += 1;
    }
    start.elapsed().as_secs_f64() / f64::from(runs)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Seconds for the case, and for the memcpy.
fn measure(case: &Case, rounds: usize) -> (f64, f64) {
    let (source, mut copy) = (vec![1u8; case.bytes], vec![2u8; case.bytes]);
    let mut out = Output::default();
    out.bytes = vec![3; case.bytes + 64];
    let mut ours = || {
        out.bytes.clear();
        let limits = Limits::default().with_step(usize::MAX);
        let mut transcoder = Transcoder::try_new(case.plan.clone(), limits).unwrap();
        assert_eq!(transcoder.finish(&mut black_box(&case.input[..]), &mut out).unwrap(), Progress::Done);
        black_box(&out);
    };
    let rounds = (0..rounds)
        .map(|_| (time(&mut ours), time(|| black_box(&mut copy).copy_from_slice(black_box(&source)))));
    let (ours, memcpy) = rounds.unzip();
    (median(ours), median(memcpy))
}

fn main() {
    let (flags, words): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|arg| arg.starts_with("--"));
    let json = flags.iter().any(|flag| flag == "--json");
    if !json {
        println!("{:<56}{:>10}{:>10}{:>8}", instruction_set(), "GB/s", "memcpy", "ratio");
    }
    let is_wanted = |name: &str| words.iter().all(|word| name.contains(word));
    let (all, rounds): (Box<dyn Iterator<Item = Case>>, _) = if flags.iter().any(|flag| flag == "--pairs") {
        (Box::new(pairs(is_wanted)), PAIR_ROUNDS)
    } else {
        (Box::new([LARGE, CACHED].into_iter().flat_map(cases).chain(transposes())), ROUNDS)
    };
    for case in all.filter(|case| is_wanted(&case.name)) {
        let (ours, memcpy) = measure(&case, rounds);
        let [ours, memcpy] = [ours, memcpy].map(|seconds| case.bytes as f64 / seconds / 1e9);
        if json {
            println!("{}", serde_json::json!({"work": case.name, "ours": ours, "memcpy": memcpy}));
        } else {
            println!("{:<56}{ours:>10.1}{memcpy:>10.1}{:>8.2}", case.name, ours / memcpy);
        }
    }
}
