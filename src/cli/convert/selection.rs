//! Which of a model's tensors go into a folder.

use glob::Pattern;

use crate::cli::failure::{Failure, Result, refuse};
use crate::cli::terminal::report;
use crate::files::{Bundle, quoted};

const HEADING: &str = "Into a folder";

#[derive(clap::Args)]
pub struct Selection {
    /// Only the tensors whose names match one of these, with * for any text
    #[arg(long, value_name = "PATTERN", conflicts_with = "tensor", help_heading = HEADING)]
    include: Vec<String>,
    /// Not the tensors whose names match one of these
    #[arg(long, value_name = "PATTERN", conflicts_with = "tensor", help_heading = HEADING)]
    exclude: Vec<String>,
}

impl Selection {
    pub fn is_given(&self) -> bool {
        !(self.include.is_empty() && self.exclude.is_empty())
    }

    /// The numbers of the chosen entries, in order.
    pub fn choose(&self, bundle: &Bundle) -> Result<Vec<usize>> {
        let mut chosen = vec![self.include.is_empty(); bundle.entries.len()];
        for (flag, patterns, is_wanted) in
            [("--include", &self.include, true), ("--exclude", &self.exclude, false)]
        {
            for text in patterns {
                let matching = matching(bundle, flag, text)?;
                matching.iter().for_each(|&number| chosen[number] = is_wanted);
                if matching.is_empty() {
                    let advice = bundle.nearest(text.trim_matches('*'));
                    let message =
                        format!("{flag} {} matches no tensor of {}; {advice}", quoted(text), bundle.name());
                    // One script may leave the same tensor out of many models, of which some lack it.
                    refuse(is_wanted, &message)?;
                    report("note", &message);
                }
            }
        }
        refuse(!chosen.contains(&true), "--exclude leaves no tensor to convert")?;
        Ok((0..chosen.len()).filter(|&number| chosen[number]).collect())
    }
}

/// A tensor's own name means that tensor, whatever characters it has.
fn matching(bundle: &Bundle, flag: &str, text: &str) -> Result<Vec<usize>> {
    if let Some(number) = bundle.entries.iter().position(|entry| entry.name == text) {
        return Ok(vec![number]);
    }
    let pattern = Pattern::new(text)
        .map_err(|error| Failure::Usage(format!("{flag} {}: {}", quoted(text), error.msg)))?;
    Ok((0..bundle.entries.len()).filter(|&number| pattern.matches(&bundle.entries[number].name)).collect())
}
