//! `tensorwire completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;
use super::failure::Result;
use super::files::Output;

const EXAMPLES: &str = "\
Examples:
  source <(tensorwire completions bash)
  tensorwire completions fish > ~/.config/fish/completions/tensorwire.fish";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: &Args) -> Result {
    // The generator panics on a failed write, so it does not get the pipe itself.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "tensorwire", &mut script);
    Output::stdout()?.write(&script)
}
