//! Settles the columns by the schema, the settings and the start of the input.

use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashMap;

use super::blocks::Blocks;
use super::columns::{Column, Columns};
use super::guess::Guess;
use super::rows::{Row, SCORE, Selection, feature, is_named};
use crate::codec::TensorType;
use crate::codec::limits::Meter;
use crate::documents::error::{Result, mismatch};
use crate::documents::field_type::FieldType;
use crate::documents::limits::{MAX_DOCUMENT, Room, too_large};
use crate::documents::mapping::Mapping;
use crate::documents::names::hint;
use crate::documents::remedy::Remedy;
use crate::documents::report::{Note, Report};
use crate::documents::split::Chunk;
use crate::documents::tensors::{block_bytes, own_type};
use crate::documents::values::{Cells, Json};
use crate::documents::vespa::Entries;
use crate::escape::quoted;

/// Bytes at the start of an input that show what no type says.
pub const SAMPLE: usize = 16 << 20;
/// Each column, and each member of a struct in one, takes memory for each row, also where it is null.
const MAX_COLUMNS: usize = 4096;

/// Looks at the start of an input.
pub struct Survey {
    selection: Selection,
    columns: Vec<Findings>,
    /// How many of them, at the start, are the schema's.
    given: usize,
    places: HashMap<CompactString, usize>,
    /// For each column, its reader once it has had a mapped tensor.
    blocks: Vec<Option<Blocks>>,
    cells: Cells,
    is_labelled: bool,
}

/// What the sample shows of one column.
#[derive(Clone, PartialEq)]
pub struct Findings {
    name: CompactString,
    declared: Option<FieldType>,
    tensor: Option<TensorType>,
    /// `None` until there has been a block.
    numbered: Option<Vec<bool>>,
    guess: Guess,
}

impl Survey {
    /// `fields` chooses among the columns, and none means all. Memory is asked of `meter`, if there is one.
    pub fn new(mapping: Arc<Mapping>, fields: Vec<String>, meter: Option<Arc<dyn Meter>>) -> Self {
        let selection = Selection { mapping: mapping.clone(), fields };
        let (columns, given, places, blocks, is_labelled) = Default::default();
        let cells = Cells::new(Room::new(meter));
        let mut survey = Self { selection, columns, given, places, blocks, cells, is_labelled };
        for field in mapping.schema.iter().flat_map(|schema| &schema.fields) {
            if survey.selection.wants(&field.name) {
                survey.column(&field.name);
            }
        }
        Self { given: survey.columns.len(), ..survey }
    }

    /// Forgets all that it has been shown.
    pub(super) fn restart(&mut self, is_labelled: bool) {
        self.columns.truncate(self.given);
        self.blocks.truncate(self.given);
        self.places.retain(|_, place| *place < self.given);
        for (column, blocks) in self.columns.iter_mut().zip(&mut self.blocks) {
            column.numbered = None;
            if column.declared.is_none() {
                (column.tensor, column.guess, *blocks) = Default::default();
            }
        }
        (self.cells, self.is_labelled) = (Cells::new(self.cells.room.another()), is_labelled);
    }

    /// Bad rows are reported when they are converted.
    pub fn add(&mut self, chunk: &Chunk) {
        let (mut entries, mut ignored) = (Entries::new(chunk), Report::default());
        while let Some((_, row)) = self.selection.next(&mut entries, &mut ignored) {
            row.iter().for_each(|row| self.add_row(row, drop));
        }
    }

    /// `placed` is told each value's column, if it has one.
    pub(super) fn add_row(&mut self, row: &Row, mut placed: impl FnMut(Option<usize>)) {
        let takes_any = row.is_hit || self.selection.mapping.schema.is_none();
        for (name, value) in &row.values {
            let place = self.places.get(&**name).copied().or_else(|| {
                let is_welcome = takes_any || self.selection.declared(name).is_some();
                (is_welcome && self.columns.len() < MAX_COLUMNS).then(|| self.column(name))
            });
            if let Some(place) = place {
                self.columns[place].add(*value, self.is_labelled, &mut self.blocks[place], &mut self.cells);
            }
            placed(place);
        }
    }

    pub(super) fn selection(&self) -> &Selection {
        &self.selection
    }

    /// All that the columns rest on, beside the mapping and the chosen fields.
    pub(super) fn findings(&self) -> &[Findings] {
        &self.columns
    }

    pub(super) fn work(&self) -> u64 {
        self.cells.work()
    }

    fn column(&mut self, name: &str) -> usize {
        let declared = self.selection.declared(name).filter(|ty| **ty != FieldType::Any).cloned();
        let tensor = declared.as_ref().and_then(FieldType::tensor).cloned();
        let (numbered, guess) = Default::default();
        self.columns.push(Findings { name: name.into(), declared, tensor, numbered, guess });
        self.blocks.push(None);
        self.places.insert(name.into(), self.columns.len() - 1);
        self.columns.len() - 1
    }

    /// Fails if a setting names a field that nothing has shown.
    pub fn finish(&mut self) -> Result<Columns> {
        let Selection { mapping, fields } = self.selection.clone();
        let has =
            |survey: &Self, name: &str| survey.columns.iter().any(|column| is_named(&column.name, name));
        for name in mapping.types.iter().map(|field| &field.name).chain(&fields) {
            if !has(self, name) && self.selection.wants(name) && self.selection.declared(name).is_some() {
                self.column(name);
            }
        }
        let labelled = mapping.labelled.iter().filter(|name| self.selection.wants(name));
        if let Some(name) = fields.iter().chain(labelled).find(|name| !has(self, name)) {
            let (hint, sample) = (hint(name, self.columns.iter().map(|column| &*column.name)), SAMPLE >> 20);
            let problem = format!(
                "there is no field {} in a schema or in the first {sample} MiB of the input",
                quoted(name)
            );
            return Err(mismatch(problem + &hint).or(Remedy::GiveType));
        }
        // A null takes all the room of a dense tensor, so each row would be this large.
        let bytes = self
            .columns
            .iter()
            .filter_map(|column| column.tensor.as_ref())
            .map(block_bytes)
            .fold(0, u64::saturating_add);
        if bytes > MAX_DOCUMENT as u64 {
            return Err(too_large().after(format_args!("the tensor types take {bytes} bytes together: ")));
        }
        let (mut notes, mut spare) = (Vec::new(), MAX_COLUMNS);
        let mut all: Vec<_> = self
            .columns
            .iter()
            .map(|column| column.clone().settle(&mapping, &mut spare, &mut notes))
            .collect();
        let score = self.places.get(SCORE).copied();
        if let (Some(score), false) = (score, self.places.contains_key("relevance")) {
            all[score].name = "relevance".to_owned();
        }
        Ok(Columns { selection: self.selection.clone(), all, places: self.places.clone(), score, notes })
    }
}

impl Findings {
    fn add(&mut self, value: Json, is_labelled: bool, blocks: &mut Option<Blocks>, cells: &mut Cells) {
        if self.declared.is_none() && self.tensor.is_none() {
            match own_type(value)
                .and_then(|text| text.parse::<TensorType>().ok())
                .filter(|ty| ty.block_len().is_some())
            {
                Some(ty) => self.tensor = Some(ty.sorted()),
                None => self.guess.add(value),
            }
        }
        if let Some(ty) =
            self.tensor.as_ref().filter(|ty| !ty.is_dense() && block_bytes(ty) <= MAX_DOCUMENT as u64)
            && !is_labelled
            && self.numbered.as_ref().is_none_or(|numbered| numbered.contains(&true))
            && let Ok(Some(read)) =
                blocks.get_or_insert_with(|| Blocks::new(ty, &cells.room)).read(value, true, cells)
            && !read.order.is_empty()
        {
            let numbered = self.numbered.get_or_insert_with(|| vec![true; ty.mapped_count()]);
            read.find_numbered(read.order, 0, numbered);
        }
    }

    /// `spare` counts the members that guessed structs may yet have.
    fn settle(self, mapping: &Mapping, spare: &mut usize, notes: &mut Vec<Note>) -> Column {
        let Self { name, declared, tensor, numbered, guess } = self;
        let (is_declared, mut numbered) = (declared.is_some(), numbered.unwrap_or_default());
        let ty = match (tensor, declared) {
            (Some(ty), _) => {
                if mapping.labelled.iter().any(|labelled| is_named(&name, labelled)) {
                    numbered.clear();
                }
                numbered.resize(ty.mapped_count(), false);
                FieldType::Tensor(ty)
            }
            (None, Some(ty)) => ty,
            (None, None) if feature(&name).is_some() && guess.is_number() => FieldType::Double,
            (None, None) => {
                notes.extend(guess.is_like_tensor().then(|| Note::Untyped(name.to_string())));
                let ty = guess.field_type();
                spare.checked_sub(members(&ty)).map_or(FieldType::Any, |left| {
                    *spare = left;
                    ty
                })
            }
        };
        Column { name: name.into(), ty, is_declared, numbered }
    }
}

fn members(ty: &FieldType) -> usize {
    match ty {
        FieldType::Array(inner) | FieldType::Map(_, inner) => members(inner),
        FieldType::Struct(fields) => fields.iter().map(|field| 1 + members(&field.ty)).sum(),
        _ => 0,
    }
}
