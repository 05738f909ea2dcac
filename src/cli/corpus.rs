//! The flags and the closing line that `feed` and `extract` share.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::ValueHint;

use super::failure::{Failure, Result, refuse};
use super::terminal;
use crate::documents::{Corpus, Counts, Field};
use crate::files;

#[derive(clap::Args)]
pub struct CorpusArgs {
    /// The files to read, in order, or - for standard input
    #[arg(required = true, value_name = "INPUT", value_hint = ValueHint::FilePath)]
    inputs: Vec<PathBuf>,
    /// The schema (.sd), which gives the document type and each field's type
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    schema: Option<PathBuf>,
    /// The document type [default: the schema's]
    #[arg(long, value_name = "NAME")]
    document_type: Option<String>,
    /// A field's type, as a schema has it. It comes before the schema's own
    #[arg(long = "type", value_name = "NAME=TYPE")]
    types: Vec<Field>,
    /// Write bad rows to this file with their reasons, and go on with the rest
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    rejects: Option<PathBuf>,
}

impl CorpusArgs {
    /// Does the `work`, which writes `unit`s to `output`, and reports its counts. `others` are the
    /// further files that it reads or writes.
    pub fn run(
        self,
        output: PathBuf,
        others: &[&Option<PathBuf>],
        unit: &str,
        work: impl FnOnce(&Corpus) -> files::Result<Counts>,
    ) -> Result {
        let Self { inputs, schema, document_type, types, rejects } = self;
        let others = || others.iter().copied().chain([&schema]).flatten();
        refuse(
            rejects
                .iter()
                .any(|path| inputs.iter().chain(others()).chain([&output]).any(|other| is_same(path, other))),
            "--rejects names a file that is read or written too; give it one of its own",
        )?;
        refuse(
            others().any(|other| is_same(&output, other)),
            "--output names a file that another flag names too",
        )?;
        // What the output leaves out would be gone, and a pattern may match the last run's output.
        if let Some(input) =
            inputs.iter().find(|input| others().chain([&output]).any(|path| is_same(path, input)))
        {
            return Err(Failure::Usage(format!(
                "{} is an input, so no flag may name it too",
                input.display()
            )));
        }
        refuse(
            output.as_os_str() == "-" && rejects.as_ref() == Some(&output),
            "--rejects and --output cannot both be standard output",
        )?;
        let warn = |note: &str| terminal::report("warning", note);
        let corpus = Corpus { inputs, output, rejects, schema, document_type, types, warn };
        let start = Instant::now();
        let Counts { written, rejected, left_out } = work(&corpus)?;

        let plural = if written == 1 { "" } else { "s" };
        let mut line = format!("wrote {written} {unit}{plural} in {:.2} s", start.elapsed().as_secs_f64());
        if left_out > 0 {
            line += &format!(", and left out {left_out}");
        }
        match corpus.rejects.filter(|_| rejected > 0) {
            Some(path) => {
                Err(Failure::Fatal(format!("{line}; rejected {rejected}, which {} lists", path.display())))
            }
            // If this fails, the work is done all the same.
            None => writeln!(io::stderr(), "{line}").or(Ok(())),
        }
    }
}

/// `-` is one stream for reading and another for writing, but no file.
fn is_same(written: &Path, other: &Path) -> bool {
    let place = |path: &Path| {
        path.canonicalize().or_else(|_| {
            Ok::<_, io::Error>(
                path.with_file_name(".").canonicalize()?.join(path.file_name().unwrap_or_default()),
            )
        })
    };
    match (place(written), place(other)) {
        _ if written.as_os_str() == "-" => false,
        (Ok(first), Ok(second)) => first == second && !first.starts_with("/dev"),
        _ => false,
    }
}
