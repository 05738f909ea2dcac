//! The keys of a matrix's rows: the lines of a file, or else their numbers.

use std::io::{BufRead, BufReader};
use std::path::Path;

use super::{Input, Result, is_file};
use crate::codec::Labels;

/// Longer than any id that Vespa takes.
const MAX_LINE: usize = 1 << 20;

pub struct Keys {
    file: Option<BufReader<Input>>,
    line: u64,
    /// A line feed after a carriage return ends no further line.
    is_after_return: bool,
    taken: u64,
    /// Of all matrices.
    rows: u64,
}

impl Keys {
    /// A file is counted now, and a pipe as it is read.
    pub fn open(path: Option<&Path>, rows: u64) -> Result<Self> {
        let open = || {
            let mut input = path.map(Input::open_any).transpose()?;
            input.iter_mut().for_each(|input| input.progress.hide());
            Ok(Self { file: input.map(BufReader::new), line: 0, is_after_return: false, taken: 0, rows })
        };
        if path.is_some_and(is_file) {
            open().and_then(|mut keys| keys.count_rest())?;
        }
        open()
    }

    pub fn take(&mut self, count: usize) -> Result<Labels> {
        let (mut keys, mut key) = (Labels::default(), String::new());
        for _ in 0..count {
            if self.file.is_none() {
                keys.push_number(self.taken);
                self.taken += 1;
            } else if self.next_line(&mut key)? {
                keys.push(&key);
            } else {
                break;
            }
        }
        if keys.len() < count || self.taken == self.rows {
            self.count_rest()?;
        }
        Ok(keys)
    }

    /// Passes over the first keys.
    pub fn skip(&mut self, count: u64) -> Result {
        let mut key = String::new();
        while self.taken < count && self.next_line(&mut key)? {}
        if self.file.is_none() {
            self.taken = count;
        }
        Ok(())
    }

    /// Fails unless there is a key for each row.
    fn count_rest(&mut self) -> Result {
        let mut key = String::new();
        while self.next_line(&mut key)? {}
        match &self.file {
            Some(file) if self.taken != self.rows => {
                Err(file.get_ref().fault(format!("there are {} ids for {} rows", self.taken, self.rows)))
            }
            _ => Ok(()),
        }
    }

    /// Blank lines hold no key. Any other is taken as it is, with its spaces.
    fn next_line(&mut self, key: &mut String) -> Result<bool> {
        let Some(file) = &mut self.file else { return Ok(false) };
        let mut bytes = Vec::new();
        loop {
            bytes.clear();
            self.line += 1;
            loop {
                let text = match file.fill_buf() {
                    Ok(text) => text,
                    Err(error) => return Err(file.get_ref().unreadable(&error)),
                };
                let skipped =
                    usize::from(std::mem::take(&mut self.is_after_return) && text.starts_with(b"\n"));
                let end = text[skipped..].iter().position(|byte| matches!(byte, b'\r' | b'\n'));
                let len = end.map_or(text.len(), |end| skipped + end + 1);
                bytes.extend(&text[skipped..len]);
                file.consume(len);
                if end.is_some() || len == 0 || bytes.len() > MAX_LINE {
                    break;
                }
            }
            self.is_after_return = bytes.ends_with(b"\r");
            let fault = |cause: &str| file.get_ref().fault(format!("line {}: {cause}", self.line));
            match bytes.len() {
                0 => return Ok(false),
                1..=MAX_LINE => {}
                _ => return Err(fault("this is too long for an id")),
            }
            // Text in UTF-16 has zeros.
            let line =
                (str::from_utf8(&bytes).ok().filter(|line| !line.contains('\0'))).ok_or_else(|| {
                    fault("this is not text in UTF-8 with an id on each line; it may be UTF-16")
                })?;
            let line = if self.line == 1 { line.trim_start_matches('\u{FEFF}') } else { line };
            if !line.trim_ascii().is_empty() {
                line.trim_end_matches(['\r', '\n']).clone_into(key);
                self.taken += 1;
                return Ok(true);
            }
        }
    }
}
