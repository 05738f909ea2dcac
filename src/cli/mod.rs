//! The command line: a file for each subcommand.

mod health;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::server;

/// Turns arrays into Vespa tensors and back
#[derive(Parser)]
#[command(name = "tensorwire", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the gRPC service
    Serve(Box<server::Config>),
    /// Check that a server is ready
    Health(health::Args),
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let (message, code) = match Cli::parse().command {
        Command::Serve(config) => match server::run(*config) {
            Ok(()) => return ExitCode::SUCCESS,
            Err(error @ server::StartError::Setting(_)) => (error.to_string(), 2),
            Err(error) => (error.to_string(), 1),
        },
        Command::Health(args) => match health::run(&args) {
            Ok(()) => return ExitCode::SUCCESS,
            Err(message) => (message, 1),
        },
    };
    eprintln!("error: {message}");
    ExitCode::from(code)
}
