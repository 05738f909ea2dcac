//! Log lines on standard error.

use std::io::IsTerminal;

use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Lines that may wait for a slow reader. More are dropped, so that logging never holds up a call.
const BACKLOG: usize = 4096;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// Starts logging. Dropping the guard flushes it.
pub fn start(format: LogFormat, level: LevelFilter) -> WorkerGuard {
    let (writer, guard) =
        NonBlockingBuilder::default().buffered_lines_limit(BACKLOG).finish(std::io::stderr());
    let lines = tracing_subscriber::fmt::layer().with_writer(writer).with_target(false);
    let lines = match format {
        LogFormat::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    // Below warnings, the libraries log what passes over the wire, and so cell values.
    let filter = Targets::new().with_default(level.min(LevelFilter::WARN)).with_target("tensorwire", level);
    tracing_subscriber::registry().with(lines).with(filter).init();
    guard
}
