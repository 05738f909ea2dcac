//! What only the ids of several rows show, or only those of a whole run.

use crate::cli::corpus::source::File;
use crate::cli::corpus::tally::Tally;
use crate::documents::{Lines, Mapping};
use crate::files::{Error, Result, quoted};

pub struct Ids {
    /// That of the last line, if it was a put that a row gave.
    last: String,
    allows_repeats: bool,
    has_plus: bool,
    has_float: bool,
}

impl Ids {
    pub fn new(mapping: &Mapping) -> Self {
        Self {
            last: String::new(),
            allows_repeats: mapping.switches.allow_repeats,
            has_plus: false,
            has_float: false,
        }
    }

    /// Warns once of ids that Vespa's own command would change, and of those that pandas may have changed.
    pub fn warn(&mut self, file: &File, lines: &Lines, tally: &Tally) {
        let ids = lines.ids();
        let is_float = |id: &&str| {
            id.strip_suffix(".0")
                .and_then(|id| id.rsplit(':').next())
                .is_some_and(|key| key.parse::<i64>().is_ok())
        };
        if file.is_csv
            && !self.has_float
            && let Some(id) = ids.iter().find(is_float)
        {
            self.has_float = true;
            tally.warn(&format!(
                "the id {} keeps its .0, since a key in CSV is text; if pandas made floats of whole numbers, save them with astype('Int64')",
                quoted(id)
            ));
        }
        if !self.has_plus
            && ids.text().contains('+')
            && let Some(id) = ids.iter().find(|id| id.contains('+'))
        {
            self.has_plus = true;
            tally.warn(&format!(
                "the id {} has a +, which vespa feed turns into a space; send such ids with vespa-feed-client or pyvespa",
                quoted(id)
            ));
        }
    }

    /// To be called for all lines in order, before they are written.
    pub fn check(&mut self, file: &str, lines: &Lines) -> Result {
        let (ids, mut last) = (lines.ids(), &*self.last);
        for (line, id) in ids.iter().enumerate().filter(|_| !self.allows_repeats) {
            if lines.is_made_put(line) && id == last {
                return Err(Error::File(format!(
                    "{file}: neighbouring rows have the id {}, and Vespa would keep only the last; give each its own, as with --id '{{sku}}#{{part}}'; or if that is meant, add --allow-repeats",
                    quoted(id)
                )));
            }
            last = if lines.is_made_put(line) { id } else { "" };
        }
        self.last = last.to_owned();
        Ok(())
    }
}
