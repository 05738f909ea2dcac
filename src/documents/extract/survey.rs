//! Settles the columns by the schema, the flags and the start of the input.

use foldhash::HashMap;

use super::Settings;
use super::blocks::Blocks;
use super::guess::Guess;
use super::rows::{Selection, feature, is_named};
use crate::codec::TensorType;
use crate::documents::json::{Chunk, Json};
use crate::documents::schema::FieldType;
use crate::documents::tally::{Report, Tally};
use crate::documents::tensors::{block_bytes, own_type};
use crate::documents::vespa::{self, Entry};
use crate::documents::{MAX_DOCUMENT, too_large};
use crate::files::{Error, Result, quoted};

/// Bytes of input that are held, and looked at before any row is written.
pub const SAMPLE: usize = 16 << 20;
/// Each column takes memory for each row, also where it is null.
const MAX_COLUMNS: usize = 4096;

#[cfg_attr(not(feature = "parquet"), allow(dead_code))]
pub struct Column {
    pub name: String,
    pub ty: FieldType,
    /// Whether the schema or a flag gives the type, so that it does not rest on the sample.
    pub is_declared: bool,
    /// For each mapped dimension of a tensor, whether its labels count from 0.
    pub numbered: Vec<bool>,
}

/// What the sample shows of one column.
struct Findings {
    name: String,
    declared: Option<FieldType>,
    tensor: Option<(TensorType, Blocks)>,
    /// Empty until there has been a block.
    numbered: Vec<bool>,
    guess: Guess,
}

struct Survey<'a> {
    selection: &'a Selection,
    columns: Vec<Findings>,
    places: HashMap<String, usize>,
    /// Bad rows are reported when they are converted.
    ignored: Report,
}

pub fn columns<'c>(
    sample: impl Iterator<Item = &'c Chunk>,
    selection: &Selection,
    settings: &Settings,
    tally: &mut Tally,
) -> Result<Vec<Column>> {
    let mut survey =
        Survey { selection, columns: Vec::new(), places: HashMap::default(), ignored: Report::new(true) };
    for field in
        selection.schema.iter().flat_map(|schema| &schema.fields).filter(|field| selection.wants(&field.name))
    {
        survey.column(&field.name);
    }
    for chunk in sample {
        let take = |survey: &mut Survey, entry| {
            survey.add(entry);
            Ok(())
        };
        vespa::each_entry(&mut survey, "", chunk, |survey| &mut survey.ignored, take);
        survey.ignored.take();
    }
    let has = |survey: &Survey, name: &str| survey.columns.iter().any(|column| is_named(&column.name, name));
    for name in selection.types.iter().map(|field| &field.name).chain(&settings.fields) {
        if !has(&survey, name) && selection.wants(name) && selection.declared(name).is_some() {
            survey.column(name);
        }
    }
    if let Some(name) = settings.fields.iter().chain(&settings.labelled).find(|name| !has(&survey, name)) {
        let (name, sample) = (quoted(name), SAMPLE >> 20);
        return Err(Error::File(format!(
            "there is no field {name} in a schema or in the first {sample} MiB of the input; if it comes later, give its --type"
        )));
    }
    // A null takes all the room of a dense tensor, so each row would be this large.
    let tensors = survey.columns.iter().filter_map(|column| column.tensor.as_ref());
    let bytes = tensors.map(|(ty, _)| block_bytes(ty)).fold(0, u64::saturating_add);
    if bytes > MAX_DOCUMENT as u64 {
        return Err(Error::File(format!("the tensor types take {bytes} bytes together: {}", too_large())));
    }
    Ok(survey.columns.into_iter().map(|findings| findings.settle(settings, tally)).collect())
}

impl Survey<'_> {
    fn add(&mut self, entry: Entry) {
        let takes_any = matches!(entry, Entry::Hit(_)) || self.selection.schema.is_none();
        let Ok(Some(row)) = self.selection.row(entry, &mut self.ignored) else { return };
        for (name, value) in row.values {
            let place = self.places.get(&*name).copied();
            let is_welcome = || {
                self.columns.len() < MAX_COLUMNS && (takes_any || self.selection.declared(&name).is_some())
            };
            if place.is_some() || is_welcome() {
                let place = place.unwrap_or_else(|| self.column(&name));
                self.columns[place].add(value);
            }
        }
    }

    fn column(&mut self, name: &str) -> usize {
        let declared = self.selection.declared(name).filter(|ty| **ty != FieldType::Any).cloned();
        let tensor = declared.as_ref().and_then(FieldType::tensor).map(|ty| (ty.clone(), Blocks::new(ty)));
        let (numbered, guess) = Default::default();
        self.columns.push(Findings { name: name.to_owned(), declared, tensor, numbered, guess });
        self.places.insert(name.to_owned(), self.columns.len() - 1);
        self.columns.len() - 1
    }
}

impl Findings {
    fn add(&mut self, value: Json) {
        if self.declared.is_none() && self.tensor.is_none() {
            match own_type(value)
                .and_then(|text| text.parse::<TensorType>().ok())
                .filter(|ty| ty.block_len().is_some())
            {
                Some(ty) => self.tensor = Some((ty.clone().sorted(), Blocks::new(&ty.sorted()))),
                None => self.guess.add(value),
            }
        }
        if let Some((ty, blocks)) = &mut self.tensor
            && !ty.is_dense()
            && block_bytes(ty) <= MAX_DOCUMENT as u64
            && (self.numbered.is_empty() || self.numbered.contains(&true))
            && blocks.read(value, true) == Ok(true)
            && !blocks.order().is_empty()
        {
            self.numbered.resize(ty.mapped_count(), true);
            blocks.find_numbered(blocks.order(), 0, &mut self.numbered);
        }
    }

    fn settle(self, settings: &Settings, tally: &mut Tally) -> Column {
        let Self { name, declared, tensor, mut numbered, guess } = self;
        let is_declared = declared.is_some();
        let ty = match (tensor, declared) {
            (Some((ty, _)), _) => {
                if settings.labelled.iter().any(|labelled| is_named(&name, labelled)) {
                    numbered.clear();
                }
                numbered.resize(ty.mapped_count(), false);
                FieldType::Tensor(ty)
            }
            (None, Some(ty)) => ty,
            (None, None) if feature(&name).is_some() && matches!(guess, Guess::Nothing | Guess::Long) => {
                FieldType::Double
            }
            (None, None) => {
                if guess.is_like_tensor() && settings.matrix_ids.is_none() {
                    let name = quoted(&name);
                    tally.note(format!("field {name} has no type, and is written as its JSON is; if it is a tensor, give --schema or --type"));
                }
                guess.field_type()
            }
        };
        Column { name, ty, is_declared, numbered }
    }
}
