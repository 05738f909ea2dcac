//! What the service's document calls hand to the engine, under a meter as the service has one.
#![no_main]

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use tensorwire::codec::ElementType;
use tensorwire::codec::limits::{Meter, Shortage};
use tensorwire::documents::*;

static MAPPING: LazyLock<Arc<Mapping>> = LazyLock::new(|| {
    let folder = Texts::from([
        ("doc.sd", include_str!("../../clients/app/doc.sd")),
        ("items.toml", include_str!("../../clients/app/items.toml")),
    ]);
    Mappings::load(&folder, "items.toml".as_ref()).unwrap().get("items").unwrap().clone()
});
const BUDGET: u64 = 32 << 20;
const WORK: u64 = 16 << 20;

#[derive(Default)]
struct Budget(AtomicU64);

impl Meter for Budget {
    fn take(&self, bytes: u64) -> Result<(), Shortage> {
        let grown = |used: u64| used.checked_add(bytes).filter(|&used| used <= BUDGET);
        self.0.fetch_update(Relaxed, Relaxed, grown).map(drop).map_err(|_| Shortage::Never)
    }

    fn give_back(&self, bytes: u64) {
        assert!(self.0.fetch_sub(bytes, Relaxed) >= bytes);
    }
}

fn feed(mut batch: Batch, meter: &Arc<Budget>) -> Result<Lines> {
    let feeder = Feeder::new(MAPPING.clone()).with_update(true).with_rejects(false).with_step(1 << 10);
    let (mut feeder, mut lines) = (feeder.with_meter(meter.clone()), Lines::new(Some(meter.clone())));
    while feeder.step(&mut batch, &mut lines)? && feeder.work() + (lines.size() as u64) < WORK / 16 {}
    let mut rest = lines.text();
    for (len, start) in lines.lengths().zip(lines.body_starts()) {
        let body = [b"{", &rest.split_off(..len as usize).unwrap()[start as usize..]].concat();
        assert_eq!(Chunk::whole(&body).unwrap().records().len(), 1);
    }
    Ok(lines)
}

fn table(stream: &[u8], meter: &Arc<Budget>) -> Result {
    let mut reader = IpcReader::try_new(stream.into(), Some(meter.clone()))?;
    let heading = Heading::try_new(&MAPPING, true, Some(&reader.heading()), &[], false);
    while let Some((rows, _)) = reader.next(WORK / 16)? {
        if let Ok(heading) = &heading {
            feed(Batch::table(heading, &rows), meter)?;
        }
        if let Some((field, column)) = rows.schema_ref().fields().iter().zip(rows.columns()).next_back() {
            let mapped = vec!["k".to_owned(); stream.len() / 8 % 2];
            let runs =
                Runs::new(field, column, Levels::of_names(None, &mapped, &[]), 1 << 10, Some(meter.clone()));
            runs.take(100).for_each(drop);
        }
    }
    Ok(())
}

/// The first bytes say how the text's own bytes are cut into arrays.
fn records(input: &[u8], meter: &Arc<Budget>) -> Result {
    let Some((&[name, elements, rows, len, width, labels], text)) = input.split_first_chunk() else {
        return Ok(());
    };
    let name =
        ["vector", "terms", "tokens", "grid", "stock", "scores", "q_tokens", "sku"][usize::from(name % 8)];
    let element_type = ElementType::ALL.get(usize::from(elements % 14)).copied();
    let (lengths, shape) = (
        vec![u32::from(len % 9); usize::from(rows % 3)],
        vec![u32::from(width % 4); usize::from(width / 100)],
    );
    let items = lengths.iter().sum::<u32>() as usize;
    let bytes = items * shape.iter().product::<u32>() as usize * element_type.map_or(1, ElementType::size);
    let (label_lengths, filler) = (vec![1; items * usize::from(labels % 3)], input.repeat(200));
    let (data, label_text) = (&filler[..bytes], &filler[6..][..label_lengths.len()]);
    let column = ArrayColumn {
        name,
        element_type,
        lengths: &lengths,
        shape: &shape,
        data,
        label_text,
        label_lengths: &label_lengths,
        ..Default::default()
    };
    let mut querier = Querier::new(MAPPING.clone(), Some(meter.clone()));
    querier.encode_json(text, Arrays::try_new([column])?).map(Iterator::count).ok();
    feed(Batch::lines(text, Arrays::try_new([column])?), meter).map(drop)
}

fn hits(body: &[u8], meter: &Arc<Budget>) -> Result {
    let mut reader = HitReader::new(MAPPING.clone(), Some(meter.clone()));
    let hits = reader.read(body, body.len() % 2 == 1, &mut Report::default())?;
    assert_eq!(hits.table()?.num_rows(), hits.count());
    let lines = hits.field_lines(Some(meter.clone()))?;
    assert_eq!(lines.iter().filter(|&&byte| byte == b'\n').count(), hits.count());
    let held: usize = hits.tensors().map(|own| own.data.len() + own.labels.text_len()).sum();
    assert!(held <= hits.size());
    Ok(())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let meter = Arc::default();
    let _ = match input {
        [0xFF, ..] => table(input, &meter),
        [b'{' | b'[', ..] => hits(input, &meter),
        _ => records(input, &meter),
    };
    assert_eq!(meter.0.load(Relaxed), 0);
});
