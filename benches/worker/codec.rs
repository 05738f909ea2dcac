//! One codec case, timed once for each line of standard input.
//!
//! `encode` and `decode` compile their plan and allocate their result in each run. With `-rows`
//! the input is rows of 384 elements.

use std::hint::black_box;
use std::time::{Duration, Instant};

use tensorwire::codec::{
    Array, ElementType, Format, Limits, Output, Plan, Progress, Rows, Source, Target, Transcoder, transcode,
};

pub fn rounds(work: &str, format: &str, ty: &str, element: &str, input: &str, output: &str) {
    let format = Format::ALL.into_iter().find(|known| format!("{known:?}") == format).unwrap();
    let element = ElementType::ALL.into_iter().find(|known| known.name() == element).unwrap();
    let (direction, manner) = work.split_once('-').unwrap_or((work, ""));
    let plan = match direction {
        "encode" => Plan::new(Source::Array(Array::new(element)), Target::Encoded(format)),
        _ => Plan::new(Source::Encoded(format), Target::array(Some(element))),
    };
    // As for Vespa's Java, a blob brings its own type and text is given one.
    let plan = if (direction, format) == ("decode", Format::Binary) {
        plan
    } else {
        plan.with_type(ty.parse().unwrap())
    };
    let input = std::fs::read(input).unwrap();
    let (mut compiled, mut out) =
        (Transcoder::try_new(plan.clone(), Limits::default()).unwrap(), Output::default());
    let mut run = |out: &mut Output| match manner {
        "rows" => {
            *out = Output::default();
            let mut job = compiled.rows(Rows::dense(input.len() / 384 / element.size(), &input)).unwrap();
            while job.step().unwrap() == Progress::Paused {}
            *out = job.into_output().output;
        }
        _ => {
            *out = Output::default();
            *out = transcode(black_box(&plan).clone(), black_box(&input)).unwrap();
        }
    };
    run(&mut out);
    std::fs::write(output, &out.bytes).unwrap();
    let batch = (1 << 18) / input.len() + 1;
    for _ in std::io::stdin().lines() {
        let (start, mut runs) = (Instant::now(), 0);
        while start.elapsed() < Duration::from_millis(50) {
            (0..batch).for_each(|_| run(black_box(&mut out)));
            runs += batch;
        }
        println!("{}", start.elapsed().as_secs_f64() / runs as f64);
    }
}
