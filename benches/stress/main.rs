//! The real server's resident memory under overload, with default settings. Linux only.
//!
//! - `cargo bench --bench stress` prints a table, and fails if a bound is passed. Words after `--`
//!   choose the loads whose names have one of them.
//! - `cargo bench --bench stress -- mix 10 SEED` draws loads at random for ten minutes.
//! - `cargo bench --bench stress -- soak 10` looks for leaks for ten minutes.
//!
//! `$TENSORWIRE_BIN` names another build to measure.

mod measure;
mod mix;
mod script;
mod soak;
mod table;
#[allow(dead_code)]
#[path = "../../tests/suite/support"]
mod support {
    pub mod calls;
    pub mod process;
    pub mod raw;
    pub mod tables;
}

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() {
    // Some loads open a thousand connections.
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();

    let args: Vec<_> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let number = |word: &str| word.parse().expect("a number");
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["soak", minutes] => soak::run(number(minutes)).await,
        ["mix", minutes] => mix::run(number(minutes), fastrand::u64(..1_000_000)).await,
        ["mix", minutes, seed] => mix::run(number(minutes), number(seed)).await,
        ref words => table::run(words).await,
    }
}
