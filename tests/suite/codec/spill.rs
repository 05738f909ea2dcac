//! Work that goes through a file gives what it gives in memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tensorwire::codec::Format::{Binary, Json};
use tensorwire::codec::limits::Allowance;
use tensorwire::codec::{
    Array, CellType, Conversion, ElementType, Limits, Output, Plan, Reason, Result, Spill, SpillError,
    SpillFile, Target, Transcoder,
};

use crate::support::{assert_mentions, reading, run_with, writing};

/// Files in memory, which fail past `room` bytes.
#[derive(Clone, Default)]
struct Files {
    share: u64,
    room: u64,
    made: Arc<AtomicU64>,
    reads: Arc<AtomicU64>,
    /// Each open file holds a clone.
    open: Arc<()>,
}

struct File(Vec<u8>, Files);

fn files(share: u64) -> Files {
    Files { share, room: u64::MAX, ..Files::default() }
}

fn full() -> SpillError {
    SpillError::Failed("the disk is full".to_owned())
}

impl Spill for Files {
    fn share(&self) -> u64 {
        self.share
    }

    fn create(&self, bytes: u64) -> Result<Box<dyn SpillFile>, SpillError> {
        if bytes > self.room {
            return Err(full());
        }
        self.made.fetch_add(1, Relaxed);
        Ok(Box::new(File(Vec::new(), self.clone())))
    }
}

impl SpillFile for File {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> Result<(), SpillError> {
        let (start, end) = (offset as usize, offset as usize + bytes.len());
        assert!(start <= self.0.len() && bytes.len() <= 1 << 20);
        if end as u64 > self.1.room {
            return Err(full());
        }
        self.0.resize(self.0.len().max(end), 0);
        self.0[start..end].copy_from_slice(bytes);
        Ok(())
    }

    fn read_at(&mut self, offset: u64, bytes: &mut [u8]) -> Result<(), SpillError> {
        self.1.reads.fetch_add(1, Relaxed);
        bytes.copy_from_slice(&self.0[offset as usize..][..bytes.len()]);
        Ok(())
    }
}

/// Runs with `memory` bytes, and checks that they and the files all come back.
fn through(files: &Files, memory: u64, step: usize, plan: &Plan, input: &[u8], cut: usize) -> Result<Output> {
    let allowance = Arc::new(Allowance::new(memory));
    let limits =
        Limits::default().with_step(step).with_meter(allowance.clone()).with_spill(Arc::new(files.clone()));
    let outcome = run_with(plan, limits, &[], input, cut).map(|(out, _finished)| {
        assert_eq!(Arc::strong_count(&files.open), 2, "a finished tensor has no file");
        out
    });
    assert_eq!((allowance.left(), Arc::strong_count(&files.open)), (memory, 1));
    outcome
}

fn in_memory(plan: &Plan, input: &[u8]) -> Output {
    run_with(plan, Limits::default(), &[], input, 0).unwrap().0
}

#[test]
fn any_order_of_axes_gives_the_same_with_any_share() {
    let mut random = fastrand::Rng::with_seed(14);
    let mut spilled = [0; 5];
    for _ in 0..400 {
        let mut names = ["a", "b", "c", "d"][..random.usize(1..=4)].to_vec();
        random.shuffle(&mut names);
        let longest = [300, 30, 9, 6][names.len() - 1];
        let sizes: Vec<_> = names.iter().map(|_| random.u64(1..=longest)).collect();
        let blocks = random.bool().then(|| random.u64(1..5));
        let cells = CellType::ALL[random.usize(..4)].name();
        let ty = |is_open: bool| {
            let size = |size: &u64| if is_open { String::new() } else { size.to_string() };
            let axes = names.iter().zip(&sizes).map(|(name, own)| format!("{name}[{}]", size(own)));
            let all: Vec<_> = blocks.map(|_| "k{}".to_owned()).into_iter().chain(axes).collect();
            format!("tensor<{cells}>({})", all.join(","))
        };
        let block = |_| {
            let is_zero = blocks.is_some() && random.u8(..3) == 0;
            (0..sizes.iter().product())
                .map(|_: u64| if is_zero { 0 } else { random.u8(..) })
                .collect::<Vec<_>>()
        };
        let data: Vec<_> = (0..blocks.unwrap_or(1)).flat_map(block).collect();
        let array = Array::new(ElementType::Int8)
            .with_shape(blocks.into_iter().chain(sizes.clone()).collect::<Vec<_>>());
        let thinned = Conversion::default().with_drop_zeros(blocks.is_some());
        let encoding = |format| writing(array.clone(), &ty(false), format);
        let (binary, json) =
            (in_memory(&encoding(Binary), &data).bytes, in_memory(&encoding(Json), &data).bytes);
        let untyped = [b"{", &json[json.windows(2).position(|pair| pair == b"\",").unwrap() + 2..]].concat();
        let cases = [
            (encoding(Binary).with_conversion(thinned), &data),
            (encoding(Json).with_conversion(thinned), &data),
            (reading(Binary, &ty(false), Target::array(None)), &binary),
            (reading(Json, "", Target::Encoded(Binary)), &json),
            (reading(Json, &ty(true), Target::array(None)), &untyped),
        ];
        for ((plan, input), spilled) in cases.into_iter().zip(&mut spilled) {
            let files = files(random.u64(1..=data.len() as u64));
            let (step, cut) = (1 << random.u32(0..12), random.usize(1..200));
            let out = through(&files, 1 << 20, step, &plan, input, cut).unwrap();
            assert!(out == in_memory(&plan, input), "{plan:?} with a share of {}", files.share);
            *spilled += files.made.load(Relaxed);
        }
    }
    assert!(spilled.iter().all(|&count| count > 100), "{spilled:?}");
}

fn table(rows: usize, columns: usize) -> (Plan, Vec<u8>) {
    let ty = format!("tensor(vocab[{rows}],hidden[{columns}])");
    let data = (0..rows * columns).flat_map(|index| (index as f64).to_le_bytes()).collect();
    (writing(Array::new(ElementType::Float64), &ty, Binary), data)
}

#[test]
fn a_transpose_far_above_its_memory_is_read_in_long_pieces() {
    for (rows, columns) in [(4001, 384), (384, 4001), (3, 500_000), (500_000, 3)] {
        let ((plan, data), files) = (table(rows, columns), files(2 << 20));
        let out = through(&files, 3 << 20, 256 << 10, &plan, &data, 100_000).unwrap();
        let cells = out.bytes[out.bytes.len() - data.len()..].as_chunks().0;
        let source = |index: usize| (index % rows * columns + index / rows) as f64;
        assert!(cells.iter().enumerate().all(|(index, &cell)| f64::from_be_bytes(cell) == source(index)));
        assert!(data.len() as u64 / files.reads.load(Relaxed) > 32 << 10);
    }
}

#[test]
fn without_a_file_memory_does_if_it_can_and_otherwise_the_disk_is_blamed() {
    let counted =
        (reading(Json, "tensor(x[])", Target::Encoded(Binary)), format!("[{}1]", "1,".repeat(50_000)).into());
    for (plan, input) in [table(200, 250), counted.clone()] {
        let files = Files { room: 0, ..files(10_000) };
        assert!(through(&files, 1 << 20, 4096, &plan, &input, 999).unwrap() == in_memory(&plan, &input));
        let error = through(&files, 100_000, 4096, &plan, &input, 999).unwrap_err();
        assert_eq!(error.reason(), Reason::SpillFailed);
        assert_mentions(error, &["needs a temporary file, and the disk is full"]);
    }
    let filling = Files { room: 100_000, ..files(10_000) };
    let error = through(&filling, 1 << 20, 4096, &counted.0, &counted.1, 999).unwrap_err();
    assert_mentions(error, &["until its sizes are counted", "the disk is full", "give the type"]);
}

#[test]
fn a_transcoder_goes_on_after_a_tensor_that_failed_in_its_file() {
    let files = files(64);
    let plan = reading(Json, "tensor<int8>(y[],x[])", Target::array(None));
    let mut transcoder =
        Transcoder::try_new(plan.clone(), Limits::default().with_spill(Arc::new(files.clone()))).unwrap();
    let rows = |count: usize| format!("[{}[7,8,9]]", "[1,2,3],".repeat(count));
    for text in [rows(99), rows(1), rows(500)] {
        assert!(transcoder.run(&rows(700).as_bytes()[..5000], &mut Output::default()).is_err());
        let mut out = Output::default();
        transcoder.run(text.as_bytes(), &mut out).unwrap();
        assert_eq!(out, in_memory(&plan, text.as_bytes()));
    }
    assert_eq!(files.made.load(Relaxed), 5);
}
