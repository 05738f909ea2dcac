//! The command line: a module for each subcommand, over `tensor` and the words that they share.

mod completions;
mod convert;
mod corpus;
mod extract;
mod failure;
mod feed;
mod flags;
mod health;
mod inspect;
mod knobs;
mod memory;
mod numbers;
mod reading;
mod tensor;
mod terminal;
mod wording;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::failure::Failure;
use crate::server;

const EXAMPLES: &str = "\
Examples:
  tensorwire convert weights.npy weights.tbf --cell-type bfloat16
  tensorwire inspect weights.tbf
  tensorwire feed corpus.parquet --schema doc.sd --id url | vespa feed -
  tensorwire serve --listen 127.0.0.1:50051";

/// Turns arrays into Vespa tensors and back
#[derive(Parser)]
#[command(name = "tensorwire", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Convert a tensor file to another format
    Convert(convert::Args),
    /// Check a tensor file and describe it, or list a table's columns
    Inspect(inspect::Args),
    /// Write a Vespa feed from tables, matrices or other feeds
    Feed(feed::Args),
    /// Write the documents or hits that Vespa gives as Parquet, or one field as a matrix
    Extract(extract::Args),
    /// Run the gRPC service
    Serve(Box<server::Config>),
    /// Check that a server is ready
    Health(health::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Convert(args) => convert::run(&args),
        Command::Inspect(args) => inspect::run(&args),
        Command::Feed(args) => feed::run(args),
        Command::Extract(args) => extract::run(args),
        Command::Completions(args) => completions::run(&args, Cli::command()),
        Command::Serve(config) => server::run(*config).map_err(|error| match error {
            server::StartError::Setting(_) => Failure::Usage(error.to_string()),
            _ => Failure::Fatal(error.to_string()),
        }),
        Command::Health(args) => health::run(&args).map_err(Failure::Fatal),
    };
    let (message, code) = match outcome {
        Ok(()) | Err(Failure::ClosedPipe) => return ExitCode::SUCCESS,
        Err(Failure::Tensor(message) | Failure::Fatal(message)) => (message, 1),
        Err(Failure::Usage(message)) => (message, 2),
    };
    terminal::report("error", &message);
    ExitCode::from(code)
}
