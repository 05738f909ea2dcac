//! The columns that folders such as `lang=en/year=2020/` stand for.

use std::path::{Component, Path};

use percent_encoding::percent_decode;

use super::{Error, Result};

/// What Hive, Spark and pyarrow name the folder of the rows that have no value.
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// The names and values in a file's path, as it was given. The innermost of a name counts.
pub fn of(path: &Path) -> Result<Vec<(String, Option<String>)>> {
    let mut columns: Vec<(String, Option<String>)> = Vec::new();
    for part in path.parent().into_iter().flat_map(Path::components) {
        let Component::Normal(folder) = part else {
            columns.clear();
            continue;
        };
        let folder = folder.as_encoded_bytes();
        let Some(at @ 1..) = folder.iter().position(|&byte| byte == b'=') else { continue };
        let [name, value] = [&folder[..at], &folder[at + 1..]].map(|part| {
            let not_text = |_| Error::File(format!("{}: a folder's name is not UTF-8", path.display()));
            percent_decode(part).decode_utf8().map(String::from).map_err(not_text)
        });
        let (name, value) = (name?, value?);
        columns.retain(|(outer, _)| *outer != name);
        columns.push((name, Some(value).filter(|value| value != NULL)));
    }
    Ok(columns)
}
