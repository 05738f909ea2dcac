//! One codec case, timed once for each line of standard input. Each run allocates its result.

use std::hint::black_box;
use std::time::{Duration, Instant};

use tensorwire::codec::{Array, ElementType, Format, Plan, Source, Target, transcode};

pub fn rounds(direction: &str, format: &str, ty: &str, element: &str, input: &str, output: &str) {
    let format = Format::ALL.into_iter().find(|known| format!("{known:?}") == format).unwrap();
    let element = ElementType::ALL.into_iter().find(|known| known.name() == element).unwrap();
    let plan = match direction {
        "encode" => Plan::new(Source::Array(Array::new(element)), Target::Encoded(format))
            .with_type(ty.parse().unwrap()),
        // As for Vespa's Java, a blob brings its own type and text is given one.
        _ => Plan {
            ty: (format != Format::Binary).then(|| ty.parse().unwrap()),
            ..Plan::new(Source::Encoded(format), Target::array(Some(element)))
        },
    };
    let input = std::fs::read(input).unwrap();
    let run = || transcode(black_box(&plan).clone(), black_box(&input)).unwrap();
    std::fs::write(output, run().bytes).unwrap();
    let batch = (1 << 18) / input.len() + 1;
    for _ in std::io::stdin().lines() {
        let (start, mut runs) = (Instant::now(), 0);
        while start.elapsed() < Duration::from_millis(50) {
            (0..batch).for_each(|_| drop(black_box(run())));
            runs += batch;
        }
        println!("{}", start.elapsed().as_secs_f64() / runs as f64);
    }
}
