//! `tensorwire completions`.

use clap_complete::Shell;

use super::failure::Result;
use crate::files::Output;

const EXAMPLES: &str = "\
Examples:
  source <(tensorwire completions bash)
  tensorwire completions fish > ~/.config/fish/completions/tensorwire.fish";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: &Args, mut command: clap::Command) -> Result {
    // The generator panics on a failed write, so it does not get the pipe itself.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "tensorwire", &mut script);
    Ok(Output::stdout()?.write(&script)?)
}
