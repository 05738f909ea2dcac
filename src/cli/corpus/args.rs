//! The flags and the closing line that `feed` and `extract` share.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use clap::ValueHint;

use super::source;
use super::tally::Counts;
use super::words::failure;
use crate::application::OnDisk;
use crate::cli::failure::{Failure, Result, refuse};
use crate::cli::knobs::Given;
use crate::cli::terminal::counted;
use crate::documents::{Mapping, Spec};
use crate::files::folder::Others;
use crate::files::{self, FileFormat};

/// Beyond this, the one reader and the one writer set the pace.
const MAX_THREADS: usize = 16;

#[derive(clap::Args)]
pub struct CorpusArgs {
    /// The files or folders to read, in order, or - for standard input
    #[arg(required = true, value_name = "INPUT", value_hint = ValueHint::AnyPath)]
    inputs: Vec<PathBuf>,
    /// A mapping (.toml), whose keys are the flags under Mapping. A flag wins over the file
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    mapping: Option<PathBuf>,
    /// Write bad rows to this file with their reasons, and go on with the rest
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    rejects: Option<PathBuf>,
    /// The threads that convert [default: one for each core, up to 16]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
}

/// What a run is given.
pub struct Corpus {
    /// With the files of each folder in its place.
    pub inputs: Vec<PathBuf>,
    pub output: PathBuf,
    /// With it, a bad row does not end the run.
    pub rejects: Option<PathBuf>,
    pub mapping: Arc<Mapping>,
    pub threads: usize,
}

impl CorpusArgs {
    pub fn reads_stdin(&self) -> bool {
        self.inputs.iter().any(|input| input.as_os_str() == "-")
    }

    /// Whether `output` or the rejects go into a folder that is read.
    pub fn writes_among_inputs(&self, output: &Path) -> bool {
        let folders = || {
            self.inputs.iter().filter(|input| input.is_dir()).filter_map(|input| input.canonicalize().ok())
        };
        let mut written = [output].into_iter().chain(self.rejects.as_deref()).filter_map(place);
        written.any(|file| folders().any(|folder| file.starts_with(folder)))
    }

    /// `others` are the further files that the run writes.
    pub fn settle<T>(self, keys: &Given<T>, output: PathBuf, others: &[&Path]) -> Result<Corpus> {
        self.settle_as(None, keys, output, &[], others)
    }

    /// Only the files of a folder that are in the format `from` count. Further files are `read` and `written`.
    pub fn settle_as<T>(
        self,
        from: Option<FileFormat>,
        keys: &Given<T>,
        output: PathBuf,
        read: &[&Path],
        written: &[&Path],
    ) -> Result<Corpus> {
        let (Self { inputs, mapping, rejects, threads }, folder) = (self, OnDisk::default());
        let mut spec =
            mapping.map(|path| Spec::read(&folder, &path)).transpose().map_err(failure)?.unwrap_or_default();
        for (key, value) in keys.iter() {
            spec.set(key, value).map_err(|error| Failure::Usage(format!("--{key}: {}", failure(error))))?;
        }
        let mapping = Mapping::try_new(spec, &folder).map_err(failure)?.into();
        let texts = folder.into_texts();
        let read: Vec<_> =
            read.iter().copied().chain(texts.0.keys().map(PathBuf::as_path)).filter_map(place).collect();
        let named = read.iter().cloned().chain(written.iter().copied().filter_map(place)).collect();
        let written =
            written.iter().copied().chain([&*output]).chain(rejects.as_deref()).filter_map(place).collect();
        let inputs = source::files(&inputs, &Others { read, written }, |format| {
            from.is_none_or(|from| from == format)
        })?;
        refuse_overlap(&inputs, &output, rejects.as_deref(), named)?;
        refuse(
            output.as_os_str() == "-" && rejects.as_ref() == Some(&output),
            "--rejects and --output cannot both be standard output",
        )?;
        let cores = || thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        Ok(Corpus { inputs, output, rejects, mapping, threads: threads.map_or_else(cores, usize::from) })
    }
}

impl Corpus {
    /// Does the `work`, which writes `unit`s, and reports its counts.
    pub fn run(&self, unit: &str, work: impl FnOnce() -> files::Result<Counts>) -> Result {
        let start = Instant::now();
        let Counts { written, rejected, left_out } = work()?;
        let mut line = format!("wrote {} in {:.2} s", counted(written, unit), start.elapsed().as_secs_f64());
        if left_out > 0 {
            line += &format!(", and left out {left_out}");
        }
        match self.rejects.as_ref().filter(|_| rejected > 0) {
            Some(path) => {
                Err(Failure::Fatal(format!("{line}; rejected {rejected}, which {} lists", path.display())))
            }
            // If this fails, the work is done all the same.
            None => writeln!(io::stderr(), "{line}").or(Ok(())),
        }
    }
}

/// `named` has the places of the files that other flags name.
fn refuse_overlap(
    inputs: &[PathBuf],
    output: &Path,
    rejects: Option<&Path>,
    mut named: Vec<PathBuf>,
) -> Result {
    if let Some(output) = place(output) {
        refuse(named.contains(&output), "--output names a file that another flag names too")?;
        named.push(output);
    }
    let inputs: Vec<_> = inputs.iter().filter_map(|input| Some((input, place(input)?))).collect();
    refuse(
        rejects
            .and_then(place)
            .is_some_and(|own| named.contains(&own) || inputs.iter().any(|(_, at)| *at == own)),
        "--rejects names a file that is read or written too; give it one of its own",
    )?;
    // What the output leaves out would be gone, and a pattern may match the last run's output.
    match inputs.iter().find(|(_, at)| named.contains(at)) {
        Some((input, _)) => {
            Err(Failure::Usage(format!("{} is an input, so no flag may name it too", input.display())))
        }
        None => Ok(()),
    }
}

/// Where a file is or will be. `None` for `-`, pipes and devices.
fn place(path: &Path) -> Option<PathBuf> {
    let new = || Some(path.with_file_name(".").canonicalize().ok()?.join(path.file_name()?));
    let place = path.canonicalize().ok().or_else(new)?;
    let is_stream = path.as_os_str() == "-" || place.metadata().is_ok_and(|found| !found.is_file());
    (!is_stream).then_some(place)
}
