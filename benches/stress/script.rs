//! Calls that are made ready once and played many times, and the count of how they ended.

use std::collections::BTreeMap;
use std::fmt;
use std::iter::{once, repeat_n};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::future::join_all;
use prost::Message;
use tensorwire::proto::*;
use tokio::time::sleep;
use tonic_types::StatusExt;

use crate::support::calls::*;
use crate::support::process::Server;
use crate::support::raw::{Raw, compressed, receive, send, with_encoding};
use crate::support::tables;

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;
const ROW: usize = 384 * 4;

/// Floats that print with all their digits. They repeat, so that they compress.
static FLOATS: LazyLock<Bytes> = LazyLock::new(|| {
    let mut random = fastrand::Rng::with_seed(1);
    let period: Vec<u8> = (0..KIB).flat_map(|_| (0.1 + 0.9 * random.f32()).to_le_bytes()).collect();
    period.repeat(4 * KIB).into()
});

#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    Fast,
    /// Bytes a second.
    At(usize),
    /// Not until the server has ended the call.
    Never,
}

#[derive(Clone)]
pub struct Script {
    method: &'static str,
    encoding: &'static str,
    /// Each goes in frames of its own, this many times.
    pieces: Vec<(Bytes, usize)>,
    pause: Duration,
    reading: Reading,
    /// A stream that the server must refuse before any reply, or never.
    is_flat: bool,
}

fn floats(bytes: usize, format: Format) -> EncodeRequest {
    let ty = format!("tensor<float>(x[{}])", bytes / 4);
    EncodeRequest { format: format.into(), ..array(&ty, ElementType::Float32, Bytes::new()) }
}

/// For a type with so many `names`, which all have this `size`.
fn named(names: usize, name_len: usize, size: &str, format: Format) -> EncodeRequest {
    let names: Vec<_> =
        (0..names).map(|index| format!("{:_<name_len$}{size}", format!("d{index:03}"))).collect();
    let ty = format!("tensor<float>({})", names.join(","));
    EncodeRequest { format: format.into(), ..array(&ty, ElementType::Float32, Bytes::new()) }
}

fn with_data(mut request: EncodeRequest, bytes: usize) -> EncodeRequest {
    request.tensor.as_mut().unwrap().data = FLOATS.slice(..bytes / 4 * 4);
    request
}

fn vectors(name: &str, lengths: &[u32], bytes: usize) -> Column {
    Column { data: FLOATS.slice(..bytes), ..tables::column(name, lengths, &[]) }
}

fn documents(bytes: usize, text: usize) -> EncodeDocumentsRequest {
    let (record, rows) =
        (format!("{{\"sku\":1,\"part\":2,\"text\":\"{}\"}}\n", "a".repeat(text)), bytes / (text + 64) + 1);
    tables::records(record.repeat(rows), vec![vectors("vector", &vec![8; rows], 32 * rows)])
}

impl Script {
    pub fn unary(method: &'static str, request: impl Message) -> Self {
        Self::of(method, vec![(framed(&request.encode_to_vec()), 1)])
    }

    fn of(method: &'static str, pieces: Vec<(Bytes, usize)>) -> Self {
        Self {
            method,
            encoding: "identity",
            pieces,
            pause: Duration::ZERO,
            reading: Reading::Fast,
            is_flat: false,
        }
    }

    pub fn encode(bytes: usize, format: Format) -> Self {
        Self::unary("Encode", with_data(floats(bytes, format), bytes))
    }

    pub fn decode_json(bytes: usize) -> Self {
        let cells = bytes / 10 + 1;
        let json = format!("[{}0]", "0.1234567,".repeat(cells - 1));
        Self::unary("Decode", text(Format::Json, &format!("tensor<float>(x[{cells}])"), &json))
    }

    pub fn labelled(bytes: usize, format: Format) -> Self {
        let mut request =
            with_data(array("tensor<float>(k{})", ElementType::Float32, Bytes::new()), bytes / 16 * 4);
        request.tensor.as_mut().unwrap().labels = (0..bytes / 16).map(|index| format!("k{index}")).collect();
        Self::unary("Encode", EncodeRequest { format: format.into(), ..request })
    }

    pub fn batch(bytes: usize, format: Format) -> Self {
        let requests = vec![with_data(floats(ROW, format), ROW); bytes / (ROW + 64)];
        Self::unary("EncodeBatch", EncodeBatchRequest { requests })
    }

    pub fn encode_rows(bytes: usize, format: Format) -> Self {
        let (header, rows) = (Some(floats(ROW, format)), bytes / ROW);
        let data = FLOATS.slice(..rows * ROW);
        Self::unary(
            "EncodeRows",
            EncodeRowsRequest { header, row_count: rows as u32, data, ..Default::default() },
        )
    }

    /// Rows with no block, each of which has its type written.
    pub fn empty_rows(rows: usize, name_len: usize, format: Format) -> Self {
        let (header, block_counts) = (Some(named(1, name_len, "{}", format)), vec![0; rows]);
        let request =
            EncodeRowsRequest { header, row_count: rows as u32, block_counts, ..Default::default() };
        Self::unary("EncodeRows", request)
    }

    /// Rows of one cell, whose type has so many `names`.
    pub fn named_rows(rows: usize, names: usize, name_len: usize, format: Format) -> Self {
        let (header, data) = (Some(named(names, name_len, "[1]", format)), FLOATS.slice(..4 * rows));
        Self::unary(
            "EncodeRows",
            EncodeRowsRequest { header, row_count: rows as u32, data, ..Default::default() },
        )
    }

    /// Numbered blocks of one cell, each of which has all `names` written in JSON or a literal.
    pub fn named_blocks(blocks: usize, names: usize, name_len: usize, format: Format) -> Self {
        let mut request = with_data(named(names, name_len, "{}", format), 4 * blocks);
        request.tensor.as_mut().unwrap().shape = once(blocks as u32).chain(repeat_n(1, names - 1)).collect();
        Self::unary("Encode", request)
    }

    /// One block, whose labels are six times as long in JSON.
    pub fn escaped(labels: usize, label_len: usize) -> Self {
        let mut request = with_data(named(labels, 4, "{}", Format::Json), 4);
        request.tensor.as_mut().unwrap().labels = vec!["\u{1}".repeat(label_len); labels];
        Self::unary("Encode", request)
    }

    pub fn decode_rows(bytes: usize) -> Self {
        let (header, rows) = (Some(text(Format::Hex, "tensor<bfloat16>(x[384])", "")), bytes / ROW);
        let (data, lengths) = ("3F80".repeat(rows * 384).into(), vec![ROW as u32; rows]);
        Self::unary("DecodeRows", DecodeRowsRequest { header, data, lengths })
    }

    /// Records with text, and their vectors beside them.
    pub fn documents(bytes: usize) -> Self {
        Self::unary("EncodeDocuments", documents(bytes, 500))
    }

    /// One record.
    pub fn in_pieces(bytes: usize) -> Self {
        let pieces =
            tables::pieces(call_in_pieces_request::Call::EncodeDocuments, &documents(0, bytes), 256 * KIB);
        Self::of("CallInPieces", pieces.iter().map(|piece| (framed(&piece.encode_to_vec()), 1)).collect())
    }

    pub fn table(bytes: usize) -> Self {
        let texts = arrow_array::StringArray::from(vec!["a".repeat(500); bytes / 512 + 1]);
        Self::unary("EncodeDocuments", tables::table(tables::keyed("text", Arc::new(texts))))
    }

    pub fn query(bytes: usize) -> Self {
        let blocks = Column { shape: vec![2], ..vectors("q_tokens", &[bytes as u32 / 32], bytes / 32 * 8) };
        Self::unary(
            "EncodeQuery",
            EncodeQueryRequest { mapping: "items".into(), columns: vec![blocks], ..Default::default() },
        )
    }

    pub fn visit(bytes: usize) -> Self {
        let fields = format!(
            r#"{{"text":"{}","embedding":"{}","terms":{{"a":1}}}}"#,
            "a".repeat(200),
            "3F80".repeat(8)
        );
        let line = format!("{{\"id\":\"id:shop:doc::a\",\"fields\":{fields}}}\n");
        let request =
            DecodeDocumentsRequest { arrow: true, ..tables::body(line.repeat(bytes / line.len() + 1)) };
        Self::unary("DecodeDocuments", request)
    }

    /// Short requests for documents that stand for much work or memory.
    pub fn costly() -> &'static [(&'static str, Self)] {
        static ALL: LazyLock<Vec<(&str, Script)>> = LazyLock::new(|| {
            let encode = |request| Script::unary("EncodeDocuments", request);
            let bombs = tables::bombs().into_iter().map(|(name, bomb)| (name, encode(tables::table(bomb))));
            let records = tables::costly_records()
                .into_iter()
                .map(|(name, text)| (name, encode(tables::records(text, Vec::new()))));
            let bodies = tables::costly_bodies()
                .into_iter()
                .map(|(name, text)| (name, Script::unary("DecodeDocuments", tables::body(text))));
            bombs.chain(records).chain(bodies).collect()
        });
        &ALL
    }

    /// `count` messages of `size` bytes of floats.
    pub fn stream(size: usize, count: usize, format: Format) -> Self {
        let size = size / 4 * 4;
        let messages = [(header(floats(size * count, format)), 1), (chunk(FLOATS.slice(..size)), count)];
        let pieces = messages.map(|(message, times)| (framed(&message.encode_to_vec()), times));
        Self { is_flat: size <= 256 * KIB, ..Self::of("EncodeStream", pieces.into()) }
    }

    /// A stream that the server must hold whole.
    pub fn transposed(mebibytes: usize) -> Self {
        let ty = format!("tensor<float>(y[{}],x[1024])", 256 * mebibytes);
        let first = header(array(&ty, ElementType::Float32, Bytes::new()));
        let messages = [(first, 1), (chunk(FLOATS.slice(..256 * KIB)), 4 * mebibytes)];
        Self::of(
            "EncodeStream",
            messages.map(|(message, times)| (framed(&message.encode_to_vec()), times)).into(),
        )
    }

    pub fn large_json(rows: usize) -> Self {
        let start = format!(r#"{{"type":"tensor<float>(x[{}])","values":["#, rows * 10_000 + 1);
        let message = |header, chunk: String| {
            framed(&DecodeStreamRequest { header, chunk: chunk.into() }.encode_to_vec())
        };
        let (first, row) =
            (message(Some(text(Format::Json, "", "")), start), message(None, "-0.1234567,".repeat(10_000)));
        Self {
            is_flat: true,
            ..Self::of("DecodeStream", vec![(first, 1), (row, rows), (message(None, "0]}".into()), 1)])
        }
    }

    /// The length of a message, and then a byte a second.
    pub fn trickle(method: &'static str, len: usize) -> Self {
        let prefix = [&[0], &(len as u32).to_be_bytes()[..]].concat();
        let pieces = vec![(prefix.into(), 1), (Bytes::from_static(&[0]), len)];
        Self { pause: Duration::from_secs(1), ..Self::of(method, pieces) }
    }

    pub fn compressed(mut self, encoding: &'static str) -> Self {
        self.pieces.iter_mut().for_each(|(piece, _)| *piece = compressed(encoding, &piece[5..]));
        Self { encoding, ..self }
    }

    /// Sends at about `rate` bytes a second.
    pub fn sent_at(self, rate: usize) -> Self {
        let longest = self.pieces.iter().map(|(piece, _)| piece.len()).max().unwrap();
        let size = longest.min(rate / 10);
        let pieces = match &self.pieces[..] {
            _ if size == longest => self.pieces,
            _ => self.frames().flat_map(|piece| cut(piece, size)).map(|piece| (piece, 1)).collect(),
        };
        Self { pieces, pause: Duration::from_secs_f64(size as f64 / rate as f64), ..self }
    }

    pub fn read(self, reading: Reading) -> Self {
        Self { reading, ..self }
    }

    fn frames(&self) -> impl Iterator<Item = Bytes> {
        self.pieces.iter().flat_map(|(piece, times)| repeat_n(piece.clone(), *times))
    }

    /// Makes the call, and returns `OK` or the reason for its failure.
    pub async fn play(&self, connection: &Raw) -> String {
        let (response, mut body) =
            connection.open(with_encoding(raw_request(self.method), self.encoding)).await;
        let mut sending = Box::pin(send(&mut body, self.frames(), self.pause));
        let mut has_reply = false;
        if self.reading == Reading::Never {
            (&mut sending).await;
        }
        let rate = if let Reading::At(rate) = self.reading { Some(rate) } else { None };
        let receiving = receive(response, rate, |_| has_reply = true);
        let outcome = match self.reading {
            Reading::Never => receiving.await,
            _ => tokio::join!(sending, receiving).1,
        };
        let Err(status) = outcome else { return "OK".to_owned() };
        match status.get_details_error_info() {
            Some(info) if info.reason == "OVERLOADED" && self.is_flat && has_reply => {
                "OVERLOADED after a reply".to_owned()
            }
            Some(info) => info.reason,
            None => status.to_string(),
        }
    }
}

/// How many calls ended in each way.
#[derive(Default)]
pub struct Tally(Mutex<BTreeMap<String, usize>>);

impl Tally {
    pub fn add(&self, outcome: &str) {
        *self.0.lock().unwrap().entry(outcome.to_owned()).or_default() += 1;
    }

    pub fn count(&self, outcome: &str) -> usize {
        self.0.lock().unwrap().get(outcome).copied().unwrap_or(0)
    }

    pub fn has_only(&self, outcomes: &[&str]) -> bool {
        self.0.lock().unwrap().keys().all(|outcome| outcomes.contains(&outcome.as_str()))
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let counts: Vec<_> =
            self.0.lock().unwrap().iter().map(|(outcome, count)| format!("{count} {outcome}")).collect();
        out.write_str(&counts.join(", "))
    }
}

/// How long each worker goes on.
#[derive(Clone, Copy)]
pub enum Until {
    /// One call.
    Once,
    /// Retries as the clients do, until the call is no longer refused.
    Admitted,
    /// Call after call. Those that are open at the end are cancelled.
    Seconds(u64),
}

/// Workers that share connections, and draw their calls from `scripts`.
pub struct Crowd {
    pub workers: usize,
    pub connections: usize,
    pub scripts: Vec<Script>,
    pub until: Until,
    pub seed: u64,
}

impl Crowd {
    pub fn of(workers: usize, script: Script, until: Until) -> Self {
        Self { workers, connections: 1, scripts: once(script).collect(), until, seed: 0 }
    }

    pub fn on(self, connections: usize) -> Self {
        Self { connections, ..self }
    }

    pub async fn run(self, server: &Server) -> Arc<Tally> {
        let connections = join_all((0..self.connections).map(|_| Raw::connect(server))).await;
        let (tally, scripts, mut seeds) =
            (Arc::new(Tally::default()), Arc::new(self.scripts), fastrand::Rng::with_seed(self.seed));
        let limit = Duration::from_secs(if let Until::Seconds(seconds) = self.until { seconds } else { 240 });
        let start = Instant::now();
        let worker = async |connection: Raw, mut random: fastrand::Rng| {
            let mut pause = Duration::from_millis(100);
            while start.elapsed() < limit {
                let script = &scripts[random.usize(..scripts.len())];
                let Ok(outcome) =
                    tokio::time::timeout(limit.saturating_sub(start.elapsed()), script.play(&connection))
                        .await
                else {
                    break;
                };
                tally.add(&outcome);
                match (self.until, outcome.as_str()) {
                    (Until::Admitted, "OVERLOADED") => {
                        sleep(pause.mul_f64(1.0 + random.f64() / 2.0)).await;
                        pause = (2 * pause).min(Duration::from_secs(2));
                    }
                    (Until::Once | Until::Admitted, _) => return,
                    (Until::Seconds(_), "OK") => {}
                    (Until::Seconds(_), _) => sleep(pause).await,
                }
            }
            if !matches!(self.until, Until::Seconds(_)) {
                tally.add("never ended");
            }
        };
        let workers = connections.iter().cycle().take(self.workers);
        join_all(workers.map(|connection| worker(connection.clone(), seeds.fork()))).await;
        tally
    }
}
