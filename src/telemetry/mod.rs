//! Logs, metrics and traces. None of them ever sees a cell, a label or an error's message.

mod exporter;
pub mod logs;
pub mod metrics;
pub mod traces;
