//! Finds the column that goes nowhere while the field that it was plainly meant for gets nothing.

use foldhash::HashMap;

use super::row::Row;
use crate::documents::error::{Error, Result, mismatch};
use crate::documents::mapping::{Mapping, Own, Target};
use crate::documents::names::are_alike;
use crate::documents::remedy::Remedy;
use crate::documents::report::{Note, Report};
use crate::documents::tensors::Scratch;
use crate::documents::values::Kind;
use crate::escape::quoted;

/// Every record may bring new names.
const MAX_KNOWN: usize = 4096;
/// The members of a column that are looked at for a field's name.
const MAX_MEMBERS: usize = 64;

/// For each column that has gone nowhere, the targets that its name is like, and whether it has been noted.
#[derive(Default)]
pub struct Strays(HashMap<String, (Vec<usize>, bool)>);

impl Strays {
    /// Lets each be noted again.
    pub fn forget_notes(&mut self) {
        self.0.values_mut().for_each(|(_, is_noted)| *is_noted = false);
    }

    /// Refuses a row that has such a column. The others that go nowhere are noted, once.
    pub fn check(
        &mut self,
        mapping: &Mapping,
        row: &Row,
        scratch: &mut Scratch,
        report: &mut Report,
    ) -> Result {
        let mut is_fed = vec![false; mapping.targets.len()];
        row.0.iter().flat_map(|slot| &slot.route.targets).for_each(|&target| is_fed[target] = true);
        let unfed = || open_targets(mapping).filter(|(index, _)| !is_fed[*index]).map(|(_, target)| target);
        for slot in row.0.iter().filter(|slot| slot.route.is_stray() && !slot.value.is_null()) {
            if !self.0.contains_key(&*slot.name) {
                if self.0.len() == MAX_KNOWN {
                    self.0.clear();
                }
                self.0.insert(slot.name.to_string(), (alike(mapping, &slot.name).collect(), false));
            }
            let (alike, is_noted) = self.0.get_mut(&*slot.name).expect("it has been added");
            if let Some(&index) = alike.iter().find(|&&index| !is_fed[index]) {
                return Err(meant_for(&slot.name, &mapping.targets[index]));
            }
            let mut tensors = unfed().filter_map(|target| Some((target, target.tensor.as_ref()?)));
            if let Some((target, _)) = tensors.find(|(_, encoding)| scratch.suits(encoding, slot.value)) {
                return Err(meant_for(&slot.name, target));
            }
            if slot.value.is_map() && unfed().next().is_some() {
                let names = slot.value.entries()?.take(MAX_MEMBERS).map_while(Result::ok);
                let mut names =
                    names.filter_map(|(name, _)| if let Kind::Text(name) = name { Some(name) } else { None });
                if let Some(target) = names.find_map(|name| unfed().find(|target| target.column == name)) {
                    return Err(holds(&slot.name, target));
                }
            }
            if !std::mem::replace(is_noted, true) {
                report.note(note(&slot.name, slot.route.own));
            }
        }
        Ok(())
    }
}

/// Those that are not kept empty on purpose, with their places.
pub fn open_targets(mapping: &Mapping) -> impl Iterator<Item = (usize, &Target)> {
    mapping.targets.iter().enumerate().filter(|(_, target)| !target.is_skipped)
}

/// The targets whose name, or whose column's name, `column` is like.
pub fn alike(mapping: &Mapping, column: &str) -> impl Iterator<Item = usize> {
    let is_like = move |target: &Target| are_alike(column, &target.column) || are_alike(column, &target.name);
    open_targets(mapping).filter(move |(_, target)| is_like(target)).map(|(index, _)| index)
}

pub fn meant_for(column: &str, target: &Target) -> Error {
    let problem = format!(
        "column {} goes nowhere, while the field {} that it seems meant for gets nothing",
        quoted(column),
        quoted(&target.name)
    );
    let fill = Remedy::Fill { field: target.name.clone(), column: column.to_owned() };
    mismatch(problem).or(fill).or(Remedy::Skip(column.to_owned()))
}

pub fn holds(column: &str, target: &Target) -> Error {
    let problem = format!(
        "column {} goes nowhere, while it holds {} and the field {} gets nothing",
        quoted(column),
        quoted(&target.column),
        quoted(&target.name)
    );
    let fill = Remedy::Fill { field: target.name.clone(), column: format!("{column}.{}", target.column) };
    mismatch(problem).or(Remedy::Root(column.to_owned())).or(fill).or(Remedy::Skip(column.to_owned()))
}

/// A row has no column but those of its id to fill a field, and this one goes nowhere.
pub fn fills_no_field(column: &str) -> Error {
    let problem = format!("no column but the id's fills a field, and {} goes nowhere", quoted(column));
    mismatch(problem)
        .or(Remedy::Fill { field: "NAME".to_owned(), column: column.to_owned() })
        .or(Remedy::Skip(column.to_owned()))
}

pub fn note(column: &str, own: Own) -> Note {
    let column = column[..column.floor_char_boundary(256)].to_owned();
    if own == Own::Displaced { Note::DisplacedColumn(column) } else { Note::UnknownColumn(column) }
}
