//! The process: its bounds, its end, its settings and what it shows of itself.

mod connections;
mod mappings;
mod overload;
mod settings;
mod shutdown;
mod sockets;
mod spill;
mod stalls;
mod telemetry;
mod tls;
mod traces;
mod wire;
