//! Parquet and Arrow. `tests/corpus` has the files of other programs.

use std::sync::Arc;

use arrow_array::types::{Float32Type, Int8Type, UInt8Type};
use arrow_array::*;
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::Field;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};

use super::*;

pub fn table(columns: Vec<(&str, ArrayRef)>) -> RecordBatch {
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(0..columns[0].1.len() as i64));
    RecordBatch::try_from_iter([("id", ids)].into_iter().chain(columns)).unwrap()
}

pub fn parquet(table: &RecordBatch, group_rows: usize) -> Vec<u8> {
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(group_rows)).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), table.schema(), Some(properties)).unwrap();
    writer.write(table).unwrap();
    writer.into_inner().unwrap()
}

/// As Parquet, as an Arrow file and as an Arrow stream.
pub fn files(table: &RecordBatch, group_rows: usize) -> [Vec<u8>; 3] {
    let mut file = arrow_ipc::writer::FileWriter::try_new(Vec::new(), &table.schema()).unwrap();
    let mut stream = arrow_ipc::writer::StreamWriter::try_new(Vec::new(), &table.schema()).unwrap();
    file.write(table).and_then(|()| stream.write(table)).unwrap();
    [parquet(table, group_rows), file.into_inner().unwrap(), stream.into_inner().unwrap()]
}

fn lists(rows: &[Option<&[Option<f32>]>]) -> ArrayRef {
    Arc::new(ListArray::from_iter_primitive::<Float32Type, _, _>(
        rows.iter().map(|row| row.map(<[_]>::to_vec)),
    ))
}

#[test]
fn rows_keep_their_order_and_their_numbers() {
    let rows = 20_000;
    let cell = |row: usize| (row != 17_003).then_some((row % 100) as i8);
    let cells = FixedSizeListArray::from_iter_primitive::<Int8Type, _, _>(
        (0..rows).map(|row| Some([cell(row); 32])),
        32,
    );
    let put = |row: usize| {
        let hex = format!("{:02X}", cell(row)?).repeat(32);
        Some(
            format!(
                r#"{{"put":"id:doc:doc::{row}","fields":{{"v":{{"type":"tensor<int8>(x[32])","values":"{hex}"}}}}}}"#
            ) + "\n",
        )
    };
    let (sandbox, expected) =
        (with_fields("v tensor<int8>(x[32])"), (0..rows).filter_map(put).collect::<String>());
    for file in files(&table(vec![("v", Arc::new(cells))]), 6_000) {
        let outcome = sandbox.pipe("feed - --schema doc.sd --rejects bad", &file);
        outcome.fails(1, &["wrote 19999 documents", "rejected 1"]);
        assert!(outcome.stdout == expected.as_bytes());
        let reject = &json_lines(&sandbox.read("bad"))[0];
        assert_eq!((&reject["row"], &reject["record"]["id"]), (&17_003.into(), &17_003.into()));
        assert_eq!(reject["reason"], "at item 0: a cell is null, and a tensor has only numbers");
    }
}

/// Lists of `items` with these lengths. With `has_gap`, one near the end is null or empty.
fn nested(random: &mut fastrand::Rng, items: ArrayRef, mut lengths: Vec<usize>, has_gap: bool) -> ArrayRef {
    let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
    let gap = lengths.len() - random.usize(2..20);
    let is_null = has_gap && random.bool();
    if has_gap && !is_null {
        lengths[gap + 1] += std::mem::take(&mut lengths[gap]);
    }
    let nulls = is_null.then(|| NullBuffer::from_iter((0..lengths.len()).map(|row| row != gap)));
    if lengths.iter().all(|&len| len == lengths[0]) && random.bool() {
        Arc::new(FixedSizeListArray::new(field, lengths[0] as i32, items, nulls))
    } else if random.bool() {
        Arc::new(ListArray::new(field, OffsetBuffer::from_lengths(lengths), items, nulls))
    } else {
        Arc::new(LargeListArray::new(field, OffsetBuffer::from_lengths(lengths), items, nulls))
    }
}

#[test]
fn vectors_in_parquet_give_what_they_give_in_arrow() {
    for seed in 0..24 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (rows, size) = (500, [1, 33, 200][seed as usize % 3]);
        let sandbox =
            with_fields(&format!("v tensor(x[{size}]); title string; m tensor<float>(k{{}},x[{size}])"));
        let counts: Vec<_> = (0..rows).map(|_| random.usize(1..4)).collect();
        let (blocks, gap) = (counts.iter().sum::<usize>(), seed % 4);
        let doubles = Float64Array::from_iter_values((0..rows * size).map(|_| random.f64()));
        let floats = Float32Array::from_iter_values((0..blocks * size).map(|_| f32::from(random.u8(..))));
        let vectors = nested(&mut random, Arc::new(floats), vec![size; blocks], gap == 1);
        let table = table(vec![
            ("v", nested(&mut random, Arc::new(doubles), vec![size; rows], gap == 2)),
            ("title", Arc::new(StringArray::from_iter_values((0..rows).map(|row| row.to_string())))),
            ("m", nested(&mut random, vectors, counts, gap == 3)),
        ]);
        // With no statistics, a gap shows only when its batch is read.
        let properties = WriterProperties::builder()
            .set_statistics_enabled(if seed < 18 { EnabledStatistics::None } else { EnabledStatistics::Page })
            .set_writer_version([WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0][random.usize(0..2)])
            .set_data_page_size_limit(random.usize(1000..100_000));
        let mut writer = ArrowWriter::try_new(Vec::new(), table.schema(), Some(properties.build())).unwrap();
        writer.write(&table).unwrap();
        let flags = if random.bool() { "" } else { " --number-rows --skip id --skip title --allow-empty" };
        let [stored, sent] = [&writer.into_inner().unwrap(), &files(&table, rows)[2]]
            .map(|file| sandbox.pipe(&format!("feed - --schema doc.sd --rejects bad{flags}"), file));
        assert!(stored.code == sent.code && stored.stdout == sent.stdout, "seed {seed}: {}", stored.stderr);
        assert!(stored.stdout.iter().filter(|&&byte| byte == b'\n').count() >= rows - 2, "seed {seed}");
    }
}

#[test]
fn values_are_exact_and_a_null_leaves_its_field_out() {
    let columns: Vec<(_, ArrayRef)> = vec![
        ("n", Arc::new(Int64Array::from(vec![Some(i64::MAX), None]))),
        ("f", Arc::new(Float32Array::from(vec![Some(0.1), None]))),
        ("d", Arc::new(Float32Array::from(vec![Some(0.1), None]))),
        ("r", Arc::new(BinaryArray::from(vec![Some(&[0, 255][..]), None]))),
        ("bits", Arc::new(BinaryArray::from(vec![Some(&[0, 255][..]), None]))),
        ("t", Arc::new([Some("007"), None].into_iter().collect::<Int8DictionaryArray>())),
        ("v", lists(&[Some(&[Some(1.0)]), None])),
        ("when", Arc::new(Date32Array::from(vec![1, 2]))),
    ];
    let sandbox = with_fields(
        "n long; f float; d double; r raw; bits tensor<int8>(x[2]); t string; v tensor<float>(x[1])",
    );
    let expected = concat!(
        r#"{"put":"id:doc:doc::0","fields":{"n":9223372036854775807,"f":0.1,"d":0.10000000149011612,"r":"AP8=","#,
        r#""bits":{"type":"tensor<int8>(x[2])","values":"00FF"},"t":"007","v":{"type":"tensor<float>(x[1])","values":"3F800000"}}}"#,
        "\n",
        r#"{"put":"id:doc:doc::1","fields":{}}"#,
        "\n"
    );
    for file in files(&table(columns), 1) {
        sandbox.write("table", file);
        assert_eq!(
            sandbox
                .run("feed table --schema doc.sd --allow-empty")
                .feed_warning(&[r#"column "when" is left out"#]),
            expected
        );
    }
}

#[test]
fn a_mismatch_is_reported_before_any_output() {
    let pairs =
        || Arc::new(FixedSizeListArray::from_iter_primitive::<UInt8Type, _, _>([Some([Some(1); 2])], 2));
    let cases: [(_, _, ArrayRef, _); 9] = [
        ("tensor(x[3])", "", pairs(), "found 2 values, but tensor(x[3]) takes 3"),
        ("tensor(k{},x[2])", "", lists(&[None]), "takes maps or lists of lists of numbers"),
        ("tensor(x[2])", "", Arc::new(BinaryArray::from(vec![&[0u8; 8][..]])), "option bytes=float32"),
        (
            "tensor<int8>(x[2])",
            "--field v,reinterpret",
            lists(&[None]),
            "float32 cannot be taken as the bits",
        ),
        ("string", "", pairs(), "it holds lists of uint8, where string belongs"),
        ("long", "", Arc::new(Date32Array::from(vec![1])), "no type for times"),
        ("float", "--id v", Arc::new(Float32Array::from(vec![1.0])), "an id is text or a whole number"),
        ("array<int>", "--id key", pairs(), r#"choose one of "id", "v""#),
        ("array<int>", "--field v=w", pairs(), r#"no column "w""#),
    ];
    for (ty, flags, column, cause) in cases {
        let sandbox = with_fields(&format!("v {ty}"));
        sandbox.write("good", r#"{"id":1,"key":1}"#);
        sandbox.write("bad", parquet(&table(vec![("v", column)]), 1));
        let outcome = sandbox.run(&format!("feed good bad --schema doc.sd --rejects rejects {flags}"));
        outcome.fails(1, &["bad: ", cause]);
        assert_eq!((outcome.stdout.len(), sandbox.list(".").len()), (0, 3));
    }
}

#[test]
fn a_damaged_table_never_crashes() {
    let columns: Vec<(_, ArrayRef)> = vec![
        ("v", lists(&[Some(&[Some(1.0), Some(2.0)][..]); 3])),
        ("t", Arc::new(StringArray::from(vec!["a", "bc", ""]))),
    ];
    let (sandbox, mut random) = (with_fields("v tensor(x[2]); t string"), fastrand::Rng::with_seed(1));
    for file in files(&table(columns), 2) {
        sandbox.pipe("feed - --schema doc.sd", &file[..file.len() - 20]).fails(1, &["damaged or cut short"]);
        for _ in 0..60 {
            let (mut damaged, at) = (file.clone(), random.usize(8..file.len()));
            damaged[at] ^= random.u8(1..);
            let outcome = sandbox.pipe("feed - --schema doc.sd", &damaged);
            assert!(
                matches!(outcome.code, Some(0 | 1)) && !outcome.stderr.contains("panicked"),
                "{at}: {}",
                outcome.stderr
            );
        }
    }
}
