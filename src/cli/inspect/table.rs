//! What is shown of a table: its columns, and a schema and a mapping to start from.

use serde_json::{Value, json};

use crate::cli::corpus::source::{self, Content, Source};
use crate::cli::terminal::{counted, in_columns};
use crate::documents::{Outline, PIECE, SAMPLE, Sketch};
use crate::files::{Error, Result};

/// The rows that are looked at, unless they have more than [`SAMPLE`] bytes.
const ROWS: u64 = 1000;

pub fn outline(Source { file, content }: Source) -> Result<Outline> {
    let (mut outline, mut bytes) = (Outline::default(), 0);
    // How many rows of the next part are wanted, if any.
    let mut wanted = |outline: &Outline, size: usize| {
        bytes += size;
        (outline.rows() < ROWS && bytes - size < SAMPLE).then(|| (ROWS - outline.rows()) as usize)
    };
    match content {
        Content::Text(text) => {
            for job in text.jobs(|chunk| chunk) {
                let (chunk, _) = job?;
                let Some(most) = wanted(&outline, chunk.size()) else { break };
                outline.add_records(&chunk, most as u64);
            }
        }
        Content::Csv(table) => {
            outline.add_table(&table.no_rows(), true);
            for chunk in source::chunks(table) {
                let chunk = chunk?;
                let Some(most) = wanted(&outline, chunk.size()) else { break };
                let rows = chunk.parse(0..most.min(chunk.len()), |_| true);
                if let Some((row, cause)) = rows.bad.first() {
                    return Err(Error::File(format!("{}: line {}: {cause}", file.name, chunk.line(*row))));
                }
                outline.add_table(&rows.table, true);
            }
        }
        Content::Table(table) => {
            outline.add_table(&file.indexed(table.no_rows()?, 0), false);
            for batch in source::batches(table.runs(PIECE, |_| true)) {
                let (rows, first_row, size) = batch?;
                let Some(most) = wanted(&outline, size as usize) else { break };
                outline.add_table(&file.indexed(rows.slice(0, most.min(rows.num_rows())), first_row), false);
            }
        }
        Content::Matrix(_) => {
            return Err(Error::Request(format!("{} is an array; inspect it by itself", file.name)));
        }
    }
    file.partitions.iter().for_each(|(name, value)| outline.add_constant(name, value));
    Ok(outline)
}

pub fn json(outline: &Outline) -> Value {
    let columns = outline
        .columns()
        .map(|(name, shape, filled)| json!({"name": name, "shape": shape, "filled": filled}));
    let Sketch { schema, mapping, .. } = outline.sketch();
    json!({"sampled_rows": outline.rows(), "columns": columns.collect::<Vec<_>>(), "schema": schema, "mapping": mapping})
}

pub fn text(outline: &Outline) -> String {
    let mut rows = vec![["column", "filled", "shape"].map(str::to_owned)];
    rows.extend(outline.columns().map(|(name, shape, filled)| [name.to_owned(), filled.to_string(), shape]));
    let Sketch { schema, mapping, has_key } = outline.sketch();
    let advice = if has_key {
        ""
    } else {
        "# Name the column of the keys with id = \"...\", or feed with --number-rows.\n"
    };
    format!(
        "From the first {}:\n{}\n# doc.sd\n{schema}\n# doc.toml\n{advice}{mapping}",
        counted(outline.rows(), "row"),
        in_columns(&rows)
    )
}
