//! No row's fate depends on another, so input may be cut anywhere.

use arrow_array::builder::{Float64Builder, ListBuilder, MapBuilder, StringBuilder};
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use fastrand::Rng;
use serde_json::{Value, json};
use tensorwire::documents::{Chunk, Heading};

use super::*;

const SCHEMA: &str = "document doc {
    field n type byte {} field m type map<int,double> {} field sparse type tensor<float>(k{}) {}
    field short type tensor<bfloat16>(x[9]) {} field bits type tensor<int8>(x[2]) {}
}";
const MAPPING: &str = "[fields]
    short = { from = 'v', truncate = true, normalize = 'l2' }
    bits = { from = 'v', pack-bits = true }
    sparse = 'm'";
const ROWS: usize = 300;

/// About half of the rows are bad, each in its own way.
fn random_rows(random: &mut Rng) -> (RecordBatch, Vec<Value>) {
    let (mut vectors, mut maps) = (
        ListBuilder::new(Float64Builder::new()),
        MapBuilder::new(None, StringBuilder::new(), Float64Builder::new()),
    );
    let mut records = Vec::new();
    for row in 0..ROWS {
        let len = random.choice([0, 8, 12, 24, 16, 16, 16, 16, 16, 16]).unwrap();
        let cells = (0..len).map(|_| (random.u8(..) > 0).then(|| random.f64() - 0.5));
        let vector = Some(cells.collect::<Vec<_>>()).filter(|_| random.u8(..5) > 0);
        vectors.append_option(vector.clone());
        let mut map = json!({});
        for key in ["01", "1", "2"].into_iter().filter(|_| random.u8(..3) == 0) {
            map[key] = json!(0.5);
            maps.keys().append_value(key);
            maps.values().append_value(0.5);
        }
        maps.append(true).unwrap();
        let (id, n) = ((random.u8(..20) > 0).then(|| row.to_string()), random.i32(0..140).to_string());
        records.push(json!({"id": id, "m": map, "n": n, "v": vector}));
    }
    let texts = |name| -> ArrayRef {
        Arc::new(records.iter().map(|row| row[name].as_str()).collect::<StringArray>())
    };
    let columns = [
        ("id", texts("id")),
        ("m", Arc::new(maps.finish())),
        ("n", texts("n")),
        ("v", Arc::new(vectors.finish())),
    ];
    (RecordBatch::try_from_iter(columns).unwrap(), records)
}

/// The lines, and each bad row's id, field and reason. A batch may go to a feeder that has had others.
fn in_batches(
    mapping: &Arc<Mapping>,
    mut len: impl FnMut() -> usize,
    mut run: impl FnMut(&mut Feeder, std::ops::Range<usize>, &mut Lines),
) -> (String, Vec<String>) {
    let mut feeders = [(); 3].map(|()| Feeder::new(mapping.clone()).with_rejects(false));
    let (mut lines, mut start) = (Lines::default(), 0);
    while start < ROWS {
        let end = ROWS.min(start + len());
        run(&mut feeders[end % 3], start..end, &mut lines);
        start = end;
    }
    assert!((ROWS / 5..ROWS * 4 / 5).contains(&lines.report.bad.len()));
    assert_eq!(lines.report.bad.len() + lines.ids().len(), ROWS);
    let bad = lines
        .report
        .bad
        .iter()
        .map(|bad| format!("{:?}", (bad.after, &bad.error.id, &bad.error.field, bad.error.reason)));
    (String::from_utf8(lines.text().to_vec()).unwrap(), bad.collect())
}

#[test]
fn any_cut_gives_the_same_lines_and_the_same_bad_rows() {
    for (seed, more) in (0..8).zip(["", "update = true"].into_iter().cycle()) {
        let mapping = load(&[("doc.toml", &format!("{more}\n{MAPPING}")), ("doc.sd", SCHEMA)]).unwrap();
        let mut random = Rng::with_seed(seed);
        let (table, records) = random_rows(&mut random);
        let heading = Heading::try_new(&mapping, mapping.updates(), Some(&table), &[], false).unwrap();
        let of_table = |feeder: &mut Feeder, rows: std::ops::Range<usize>, lines: &mut Lines| {
            feed(feeder, Batch::table(&heading, &table.slice(rows.start, rows.len())), lines)
        };
        let of_text = |feeder: &mut Feeder, rows: std::ops::Range<usize>, lines: &mut Lines| {
            let text: String = records[rows].iter().map(|record| format!("{record}\n")).collect();
            feed(feeder, Batch::json(&Chunk::whole(text.as_bytes()).unwrap()), lines)
        };
        let whole = in_batches(&mapping, || ROWS, of_table);
        for most in [1, 7, 100] {
            assert_eq!(in_batches(&mapping, || random.usize(0..=most), of_table), whole, "seed {seed}");
            assert_eq!(in_batches(&mapping, || random.usize(0..=most), of_text), whole, "seed {seed}");
        }
    }
}
