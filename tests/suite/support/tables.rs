//! Requests for the document calls, and Arrow streams that stand for far more than their bytes.

use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::*;
use arrow_buffer::OffsetBuffer;
use arrow_ipc::writer::{IpcWriteOptions, StreamWriter};
use arrow_schema::{DataType, Field};
use bytes::Bytes;
use prost::Message;
use tensorwire::proto::call_in_pieces_request::Call;
use tensorwire::proto::*;

/// It has the mapping `items`.
pub const APP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/clients/app");

pub fn stream_with(tables: &[RecordBatch], options: IpcWriteOptions) -> Bytes {
    let mut writer = StreamWriter::try_new_with_options(Vec::new(), tables[0].schema_ref(), options).unwrap();
    tables.iter().for_each(|table| writer.write(table).unwrap());
    writer.into_inner().unwrap().into()
}

pub fn stream<const N: usize>(columns: [(&str, ArrayRef); N]) -> Bytes {
    stream_with(&[RecordBatch::try_from_iter(columns).unwrap()], IpcWriteOptions::default())
}

pub fn records(text: impl Into<Bytes>, columns: Vec<Column>) -> EncodeDocumentsRequest {
    EncodeDocumentsRequest { mapping: "items".into(), records: text.into(), columns, ..Default::default() }
}

/// As updates, which need not have all of the mapping's columns.
pub fn table(arrow: Bytes) -> EncodeDocumentsRequest {
    EncodeDocumentsRequest { mapping: "items".into(), update: Some(true), arrow, ..Default::default() }
}

pub fn body(body: impl Into<Bytes>) -> DecodeDocumentsRequest {
    DecodeDocumentsRequest { mapping: "items".into(), body: body.into(), ..Default::default() }
}

pub fn column(name: &str, lengths: &[u32], floats: &[f32]) -> Column {
    Column {
        name: name.into(),
        element_type: ElementType::Float32.into(),
        lengths: lengths.into(),
        data: floats.iter().flat_map(|float| float.to_le_bytes()).collect(),
        ..Default::default()
    }
}

pub fn pieces(call: Call, request: &impl Message, size: usize) -> Vec<CallInPiecesRequest> {
    let bytes = Bytes::from(request.encode_to_vec());
    let first =
        CallInPiecesRequest { call: call.into(), total_bytes: bytes.len() as u64, chunk: Bytes::new() };
    let piece = |chunk| CallInPiecesRequest { chunk: bytes.slice_ref(chunk), ..Default::default() };
    [first].into_iter().chain(bytes.chunks(size).map(piece)).collect()
}

fn runs_of(value: &dyn Array, rows: i32) -> ArrayRef {
    Arc::new(RunArray::<Int32Type>::try_new(&vec![rows].into(), value).unwrap())
}

/// With keys that take no bytes.
pub fn keyed(name: &str, column: ArrayRef) -> Bytes {
    let key = runs_of(&Int32Array::from(vec![1]), column.len() as i32);
    stream([("sku", key.clone()), ("part", key), (name, column)])
}

/// Each has a mebibyte or two, and stands for 64 GiB or more.
pub fn bombs() -> Vec<(&'static str, Bytes)> {
    const MANY: usize = 1 << 16;
    let text = Arc::new(StringArray::from(vec!["a".repeat(1 << 20)]));
    let item = |ty: &DataType| Arc::new(Field::new("item", ty.clone(), true));
    let dictionary = Arc::new(DictionaryArray::new(Int8Array::from(vec![0; MANY]), text.clone()));
    let view = StringViewArray::from(&*text);
    let views = StringViewArray::new(vec![view.views()[0]; MANY].into(), view.data_buffers().to_vec(), None);
    let overlapping = |items: ArrayRef, rows: usize| -> ArrayRef {
        let sizes = vec![items.len() as i32; rows].into();
        Arc::new(ListViewArray::new(item(items.data_type()), vec![0; rows].into(), sizes, items, None))
    };
    let listed = |items: ArrayRef| {
        let offsets = OffsetBuffer::from_lengths([items.len()]);
        Arc::new(ListArray::new(item(items.data_type()), offsets, items, None))
    };
    let deep =
        (0..8).fold(Arc::new(Int8Array::from(vec![1; 256])) as ArrayRef, |items, _| overlapping(items, 256));
    vec![
        ("a dictionary", keyed("name", dictionary.clone())),
        ("a dictionary in one row", keyed("tags", listed(dictionary))),
        ("runs", keyed("name", runs_of(&*text, MANY as i32))),
        ("rows that take no bytes", keyed("year", runs_of(&Int32Array::from(vec![1]), i32::MAX))),
        ("views", keyed("name", Arc::new(views))),
        (
            "lists that overlap",
            keyed("scores", overlapping(Arc::new(Float32Array::from(vec![1.0; 1 << 18])), MANY)),
        ),
        ("lists that overlap at each level", keyed("html", deep)),
        ("nulls", keyed("scores", listed(Arc::new(NullArray::new(i32::MAX as usize))))),
    ]
}

/// Records that cost far more to work on than to send.
pub fn costly_records() -> Vec<(&'static str, Bytes)> {
    let members: String = (0..60_000).map(|key| format!("\"{key}\":1,")).collect();
    let zeros = r#"{"sku":1,"part":1,"vector":{"type":0,"size":2000000,"indices":[],"values":[]}}"#;
    vec![
        ("wide records", format!("{{{members}\"sku\":1,\"part\":1,\"year\":1}}\n").repeat(4).into()),
        ("sparse vectors of zeros", format!("{zeros}\n").repeat(1000).into()),
        ("bad lines", "1\n".repeat(1 << 20).into()),
    ]
}

/// The same for bodies to decode.
pub fn costly_bodies() -> Vec<(&'static str, Bytes)> {
    let result =
        |hit: &str, count| format!("{{\"root\":{{\"children\":[{}]}}}}", vec![hit; count].join(",")).into();
    let zeros = |ty| {
        format!(
            r#"{{"id":"a","fields":{{"t":{{"type":"{ty}","cells":[{{"address":{{"k":"0","x":"0"}},"value":1}}]}}}}}}"#
        )
    };
    vec![
        ("empty hits", result("{}", 2 << 20)),
        ("empty records", "{}".repeat(7 << 20).into()),
        ("dense zeros", result(&zeros("tensor(k[1],x[1000000])"), 10_000)),
        ("mixed zeros", result(&zeros("tensor(k{},x[1000000])"), 10_000)),
    ]
}
