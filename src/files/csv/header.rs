//! A table's dialect and the names of its columns, as its first lines show them.

use super::reader::{Fields, MAX_COLUMNS, Record};
use super::{Dialect, Quotes, SAMPLE};

/// The name that pyarrow gives to an index of pandas' that has none.
const INDEX: &str = "__index_level_0__";

pub struct Header {
    pub dialect: Dialect,
    pub names: Vec<String>,
    /// The line itself.
    pub text: Vec<u8>,
    /// Where the rows start.
    pub len: usize,
}

impl Header {
    /// With no `separator`, it is the one that gives the most names.
    pub fn read(sample: &[u8], separator: Option<u8>, quotes: Quotes) -> Result<Self, String> {
        let first_end = sample.iter().skip_while(|byte| !b"\r\n".contains(byte)).find(|&&byte| byte != b'\r');
        let line_end =
            Some(if first_end == Some(&b'\n') || !sample.contains(&b'\r') { b'\n' } else { b'\r' });
        // Excel's way to say it.
        let (separator, start) = match sample {
            [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] => (Some(*separator), 5),
            _ => (separator, 0),
        };
        let width = |separator: &u8| {
            let dialect = Dialect { separator: *separator, quotes, line_end };
            let first = filled(dialect, sample, start).next().filter(|(record, _)| record.fault.is_none());
            first.and_then(|(record, _)| Some(Fields::new(dialect).of(&sample[record.span])?.len()))
        };
        let separator = separator.or(b"|\t;,".iter().copied().max_by_key(width)).unwrap_or(b',');
        let dialect = Dialect { separator, quotes, line_end };
        let Some((Record { span, fault }, len)) = filled(dialect, sample, start).next() else {
            return match sample.len() {
                SAMPLE => Err(format!("no line of names ends in the first {} KiB", SAMPLE >> 10)),
                len => Ok(Self { dialect, names: Vec::new(), text: Vec::new(), len }),
            };
        };
        if let Some(fault) = fault {
            return Err(format!("in the line of names, {}", fault.words()));
        }
        let names = names(&sample[span.clone()], dialect)?;
        let header = Self { dialect, names, text: sample[span].to_vec(), len };
        header.refuse_title(sample).map(|()| header)
    }

    /// One name above lines with several may be a title, or a column whose text is not quoted.
    fn refuse_title(&self, sample: &[u8]) -> Result<(), String> {
        let ([title], separator) = (&self.names[..], self.dialect.separator) else { return Ok(()) };
        let is_wide = |(record, _): (Record, usize)| {
            [separator, b';', b'\t'].into_iter().any(|separator| {
                names(&sample[record.span.clone()], Dialect { separator, ..self.dialect })
                    .is_ok_and(|names| names.len() > 1)
            })
        };
        let mut next =
            filled(self.dialect, sample, self.len).take(5).map(is_wide).skip_while(|is_wide| !is_wide);
        match [next.next(), next.next()] {
            [Some(true), Some(true)] => Err(format!(
                "the first line has only {}, and later ones have several fields; if it is a title, take it out, so that the columns' names come first; or if it names the only column, quote the fields",
                crate::files::quoted(title)
            )),
            _ => Ok(()),
        }
    }
}

/// The records that have more than separators.
fn filled(dialect: Dialect, sample: &[u8], mut at: usize) -> impl Iterator<Item = (Record, usize)> {
    let all = std::iter::from_fn(move || {
        dialect.record(sample, at, sample.len() < SAMPLE).inspect(|(_, next)| at = *next)
    });
    all.filter(move |(record, _)| !is_empty(&sample[record.span.clone()], dialect))
}

pub fn is_empty(record: &[u8], dialect: Dialect) -> bool {
    record.split(|&byte| byte == dialect.separator).all(|field| matches!(field.trim_ascii(), b"" | b"\"\""))
}

fn names(line: &[u8], dialect: Dialect) -> Result<Vec<String>, String> {
    let mut fields = Fields::new(dialect);
    let fields = fields.of(line).ok_or_else(|| format!("there are more than {MAX_COLUMNS} columns"))?;
    let mut names = (fields.iter().map(|name| str::from_utf8(name)).collect::<Result<Vec<_>, _>>())
        .map_err(|_| "the line of names is not UTF-8; save the file as UTF-8")?;
    while names.pop_if(|name| name.is_empty()).is_some() {}
    let named = |(index, name): (usize, &str)| match (index, name) {
        (0, "") => INDEX.to_owned(),
        (_, "") => format!("Unnamed: {index}"),
        _ => name.to_owned(),
    };
    Ok(names.into_iter().enumerate().map(named).collect())
}
