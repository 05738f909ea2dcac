//! Settles the columns by the schema, the settings and the start of the input.

use std::sync::Arc;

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
    places: HashMap<String, usize>,
    cells: Cells,
    is_labelled: bool,
}

/// What the sample shows of one column.
struct Findings {
    name: String,
    declared: Option<FieldType>,
    tensor: Option<TensorType>,
    blocks: Option<Blocks>,
    /// Empty until there has been a block.
    numbered: Vec<bool>,
    guess: Guess,
}

impl Survey {
    /// `fields` chooses among the columns, and none means all. Memory is asked of `meter`, if there is one.
    pub fn new(mapping: Arc<Mapping>, fields: Vec<String>, meter: Option<Arc<dyn Meter>>) -> Self {
        let selection = Selection { mapping: mapping.clone(), fields };
        let (columns, places) = Default::default();
        let mut survey =
            Self { selection, columns, places, cells: Cells::new(Room::new(meter)), is_labelled: false };
        for field in mapping.schema.iter().flat_map(|schema| &schema.fields) {
            if survey.selection.wants(&field.name) {
                survey.column(&field.name);
            }
        }
        survey
    }

    /// Makes maps of all mapped tensors, so that the types of a schema's fields do not rest on the input.
    pub fn with_labelled(self, is_labelled: bool) -> Self {
        Self { is_labelled, ..self }
    }

    /// Bad rows are reported when they are converted.
    pub fn add(&mut self, chunk: &Chunk) {
        let (mut entries, mut ignored) = (Entries::new(chunk), Report::default());
        while let Some((_, row)) = self.selection.next(&mut entries, &mut ignored) {
            row.iter().for_each(|row| self.add_row(row));
        }
    }

    pub(super) fn add_row(&mut self, row: &Row) {
        let takes_any = row.is_hit || self.selection.mapping.schema.is_none();
        for (name, value) in &row.values {
            let place = self.places.get(&**name).copied();
            let is_welcome =
                || self.columns.len() < MAX_COLUMNS && (takes_any || self.selection.declared(name).is_some());
            if place.is_some() || is_welcome() {
                let place = place.unwrap_or_else(|| self.column(name));
                self.columns[place].add(*value, self.is_labelled, &mut self.cells);
            }
        }
    }

    pub(super) fn selection(&self) -> &Selection {
        &self.selection
    }

    pub(super) fn room(&self) -> Room {
        self.cells.room.another()
    }

    pub(super) fn work(&self) -> u64 {
        self.cells.work()
    }

    fn column(&mut self, name: &str) -> usize {
        let declared = self.selection.declared(name).filter(|ty| **ty != FieldType::Any).cloned();
        let tensor = declared.as_ref().and_then(FieldType::tensor).cloned();
        let (blocks, numbered, guess) = Default::default();
        self.columns.push(Findings { name: name.to_owned(), declared, tensor, blocks, numbered, guess });
        self.places.insert(name.to_owned(), self.columns.len() - 1);
        self.columns.len() - 1
    }

    /// Fails if a setting names a field that nothing has shown.
    pub fn finish(mut self) -> Result<Columns> {
        let Selection { mapping, fields } = self.selection.clone();
        let has =
            |survey: &Self, name: &str| survey.columns.iter().any(|column| is_named(&column.name, name));
        for name in mapping.types.iter().map(|field| &field.name).chain(&fields) {
            if !has(&self, name) && self.selection.wants(name) && self.selection.declared(name).is_some() {
                self.column(name);
            }
        }
        let labelled = mapping.labelled.iter().filter(|name| self.selection.wants(name));
        if let Some(name) = fields.iter().chain(labelled).find(|name| !has(&self, name)) {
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
        let mut all: Vec<_> =
            self.columns.into_iter().map(|column| column.settle(&mapping, &mut spare, &mut notes)).collect();
        if let (Some(&score), false) = (self.places.get(SCORE), self.places.contains_key("relevance")) {
            all[score].name = "relevance".to_owned();
        }
        Ok(Columns { selection: self.selection, all, places: self.places, notes })
    }
}

impl Findings {
    fn add(&mut self, value: Json, is_labelled: bool, cells: &mut Cells) {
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
            && (self.numbered.is_empty() || self.numbered.contains(&true))
            && let Ok(Some(read)) =
                self.blocks.get_or_insert_with(|| Blocks::new(ty, &cells.room)).read(value, true, cells)
            && !read.order.is_empty()
        {
            self.numbered.resize(ty.mapped_count(), true);
            read.find_numbered(read.order, 0, &mut self.numbered);
        }
    }

    /// `spare` counts the members that guessed structs may yet have.
    fn settle(self, mapping: &Mapping, spare: &mut usize, notes: &mut Vec<Note>) -> Column {
        let Self { name, declared, tensor, mut numbered, guess, .. } = self;
        let is_declared = declared.is_some();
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
                notes.extend(guess.is_like_tensor().then(|| Note::Untyped(name.clone())));
                let ty = guess.field_type();
                spare.checked_sub(members(&ty)).map_or(FieldType::Any, |left| {
                    *spare = left;
                    ty
                })
            }
        };
        Column { name, ty, is_declared, numbered }
    }
}

fn members(ty: &FieldType) -> usize {
    match ty {
        FieldType::Array(inner) | FieldType::Map(_, inner) => members(inner),
        FieldType::Struct(fields) => fields.iter().map(|field| 1 + members(&field.ty)).sum(),
        _ => 0,
    }
}
