//! Loads drawn from a seed: sizes, forms, message sizes, speeds, compression and thread counts.

use fastrand::Rng;
use tensorwire::proto::Format;

use crate::measure::{BOUND, beside_small_calls, memory, start};
use crate::script::{Crowd, KIB, MIB, Reading, Script, Until};

/// Each round has a new server and a new mix.
const ROUND_SECONDS: u64 = 40;
const KINDS: usize = 20;
const SCRIPTS: usize = 40;
const EXPECTED: &[&str] =
    &["OK", "OVERLOADED", "STALLED", "REPLY_TOO_LARGE", "MEMORY_LIMIT", "LIMIT_EXCEEDED"];

/// Each doubling from `least` to `most` is as likely as the next.
fn spread(random: &mut Rng, least: usize, most: usize) -> usize {
    (least as f64 * (most as f64 / least as f64).powf(random.f64())) as usize
}

fn draw(random: &mut Rng, kind: usize, least: usize) -> Script {
    let formats = [Format::Binary, Format::Hex, Format::Json, Format::JsonHex, Format::Literal];
    let (format, size) = (random.choice(formats).unwrap(), spread(random, least, 15 * MIB));
    let with_labels = if format == Format::Hex { Format::Binary } else { format };
    let (names, name_len) = (spread(random, 1, 128), spread(random, 4, KIB));
    let mut script = match kind {
        0 => Script::encode(size, format),
        1 => Script::decode_json(size),
        2 => Script::labelled(size, with_labels),
        3 => Script::batch(size, format),
        4 => Script::encode_rows(size, format),
        5 => Script::decode_rows(size),
        6 => Script::transposed(spread(random, 1, 64)),
        7 => {
            let chunk = spread(random, 4, KIB);
            Script::stream(chunk, size / chunk + 1, format)
        }
        8 => {
            let chunk = spread(random, KIB, 8 * MIB);
            Script::stream(chunk, 8 * size / chunk + 1, format)
        }
        // These cost more to write than to read.
        9 => Script::empty_rows(size, name_len, with_labels),
        10 => Script::named_rows(size / 4, names, name_len, format),
        11 => Script::named_blocks(size / 4, names, name_len, with_labels),
        12 => Script::escaped(names, (size / names).min(64 * KIB)),
        13 => Script::documents(size),
        14 => Script::in_pieces(2 * size),
        15 => Script::table(size),
        16 => Script::query(size),
        17 => Script::visit(size),
        18 => random.choice(Script::costly()).unwrap().1.clone(),
        _ => return Script::trickle(random.choice(["Encode", "EncodeRows", "Inspect"]).unwrap(), size),
    };
    if random.u8(..4) == 0 {
        script = script.compressed(random.choice(["gzip", "zstd"]).unwrap());
    }
    match random.u8(..12) {
        0 => script.sent_at(spread(random, 20 * KIB, 20 * MIB)),
        1 => script.read(Reading::At(spread(random, 20 * KIB, 20 * MIB))),
        2 => script.read(Reading::Never),
        _ => script,
    }
}

pub async fn run(minutes: u64, seed: u64) {
    println!(
        "Seed {seed}\n\n| Threads | Workers | Connections | Outcome | Small calls | Failed | Peak resident |"
    );
    println!("| --- | --- | --- | --- | --- | --- | --- |");
    let (mut random, mut all_held) = (Rng::with_seed(seed), true);
    for _ in 0..(minutes * 60).div_ceil(ROUND_SECONDS) {
        let (threads, workers) = (spread(&mut random, 1, 64), spread(&mut random, 50, 600));
        let (connections, least) = (spread(&mut random, 1, workers), spread(&mut random, 2 * KIB, 4 * MIB));
        // A few kinds at a time press harder than all together.
        let kinds: Vec<_> = (0..spread(&mut random, 2, 2 * KINDS)).map(|_| random.usize(..KINDS)).collect();
        let scripts =
            kinds.iter().cycle().take(SCRIPTS).map(|&kind| draw(&mut random, kind, least)).collect();
        let crowd = Crowd {
            workers,
            connections,
            scripts,
            until: Until::Seconds(ROUND_SECONDS),
            seed: random.u64(..),
        };

        let server = start(&["--threads", &threads.to_string()]);
        let (tally, small, failed) = beside_small_calls(&server, crowd.run(&server)).await;
        server.settle().await;
        let peak = memory(&server, "VmHWM");
        println!("| {threads} | {workers} | {connections} | {tally} | {small} | {failed} | {peak} MiB |");
        all_held &= peak < BOUND && failed == 0 && tally.has_only(EXPECTED);
    }
    assert!(
        all_held,
        "a round passed {BOUND} MiB, failed a small call, or had an outcome other than {EXPECTED:?}"
    );
}
