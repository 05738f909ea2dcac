//! The one view of a value that the rest of the engine has.

use std::ops::Range;
use std::slice;

use super::cells::{Cells, null_cell};
use super::column::{Cell, Class, Column, Data, Span};
use super::datum::Datum;
use super::grid::Grid;
use super::json::{self, Json, cell_of};
use super::kind::Kind;
use super::logical::Axes;
use crate::codec::{Labels, read_ahead};
use crate::documents::error::{Result, invalid};
use crate::documents::field_type::FieldType;
use crate::documents::limits::MAX_DEPTH;

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Json(Json<'a>),
    Cell(Cell<'a>),
    Datum(&'a Datum),
    Grid(Grid<'a>),
    /// A field of CSV, which has no type but that of its field.
    Text(&'a str),
}

impl<'a> Value<'a> {
    pub const NULL: Self = Self::Datum(&Datum::Null);

    #[inline]
    pub fn of(column: &'a Column, row: usize) -> Self {
        Self::Cell(column.at(row))
    }

    #[inline]
    pub fn kind(self) -> Result<Kind<'a>> {
        match self {
            Self::Json(json) => json.kind(),
            Self::Cell(cell) => cell.kind(),
            Self::Datum(datum) => datum.kind(),
            Self::Grid(grid) => grid.kind(),
            Self::Text(text) => Ok(Kind::Text(text.into())),
        }
    }

    #[inline]
    pub fn is_null(self) -> bool {
        match self {
            Self::Json(json) => json.is_null(),
            Self::Cell(cell) => cell.is_null(),
            Self::Datum(datum) => matches!(datum, Datum::Null),
            Self::Grid(_) | Self::Text(_) => false,
        }
    }

    /// As [`kind`](Self::kind) would say, with no look at any text.
    #[inline]
    pub fn is_map(self) -> bool {
        match self {
            Self::Json(json) => json.is_object(),
            other => matches!(other.kind(), Ok(Kind::Map)),
        }
    }

    /// Whether it is the NaN that stands for a missing value in pandas' records.
    #[inline]
    pub fn is_gap(self) -> bool {
        match self {
            Self::Json(json) => json.text() == "NaN",
            Self::Datum(Datum::Float(number)) => number.is_nan(),
            _ => false,
        }
    }

    /// Its text, unless that has escapes.
    #[inline]
    pub fn text(self) -> Option<&'a str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Datum(Datum::Text(text)) => Some(text),
            Self::Cell(
                cell @ Cell {
                    column: Column { data: Data::Scalars(Class::Text | Class::Json, _), .. }, ..
                },
            ) => {
                if let Ok(Kind::Text(std::borrow::Cow::Borrowed(text))) = cell.kind() {
                    Some(text)
                } else {
                    None
                }
            }
            _ => None,
        }
    }

    /// What it means, if it is JSON by its column's type.
    #[inline]
    pub fn parsed(self) -> Self {
        match self {
            Self::Cell(Cell { column: Column { data: Data::Scalars(Class::Json, _), .. }, .. }) => {
                self.text().map_or(self, |text| Self::Json(Json::of_text(text)))
            }
            _ => self,
        }
    }

    /// Its numbers, if it is an array of them with a shape.
    #[inline]
    pub fn grid(self) -> Result<Option<(Grid<'a>, Axes<'a>)>> {
        Ok(match self {
            Self::Grid(grid) => Some((grid, Axes::default())),
            Self::Datum(Datum::Tensor(tensor)) if tensor.labels.is_none() => {
                Some((tensor.grid(), Axes::default()))
            }
            Self::Cell(cell @ Cell { column: Column { data: Data::Tensors(tensors), .. }, row })
                if !cell.is_null() =>
            {
                Some((tensors.grid(row)?, tensors.axes()))
            }
            _ => None,
        })
    }

    #[inline]
    pub fn items(self) -> Result<Items<'a>> {
        match self {
            Self::Json(json) => json.items().map(Items::Json),
            Self::Datum(Datum::List(items)) => Ok(Items::Data(items.iter())),
            Self::Cell(Cell { column: column @ Column { data: Data::List { span, items }, .. }, row }) => {
                Ok(Items::Cells(items, column.span(*span, row)))
            }
            _ => match self.grid()? {
                Some((_, axes)) if !axes.permutation.is_sorted() => {
                    Err(invalid("its tensors have a permutation, which only a tensor field follows"))
                }
                Some((grid, _)) if !grid.shape.is_empty() => Ok(Items::Grid(grid, 0..grid.len())),
                _ => Err(invalid(format!("found {}, where a list belongs", self.kind()?.brief()))),
            },
        }
    }

    /// The keys and values of a map. A struct's members that are null are not there.
    #[inline]
    pub fn entries(self) -> Result<Entries<'a>> {
        match self {
            Self::Json(json) => json.entries().map(Entries::Json),
            Self::Datum(Datum::Map(entries)) => Ok(Entries::Data(entries.iter())),
            Self::Datum(Datum::Tensor(tensor)) if let Some(keys) = tensor.keys() => {
                Ok(Entries::Labelled(keys, tensor.grid(), 0..keys.len()))
            }
            Self::Cell(Cell {
                column: column @ Column { data: Data::Map { span, keys, values }, .. },
                row,
            }) => Ok(Entries::Cells(keys, values, column.span(*span, row))),
            Self::Cell(Cell { column: Column { data: Data::Struct(members), .. }, row }) => {
                Ok(Entries::Members { members: members.iter(), row, has_nulls: false })
            }
            _ => Err(invalid(format!("found {}, where a map belongs", self.kind()?.brief()))),
        }
    }

    /// The values of an object or a struct whose keys are all among `names`. An Arrow map's keys are only labels.
    pub fn members_among<const N: usize>(self, names: [&str; N]) -> Option<[Option<Self>; N]> {
        let mut found = [None; N];
        let mut put = |key: &str, value| {
            found[names.iter().position(|name| *name == key)?].replace(value).is_none().then_some(())
        };
        match self {
            Self::Cell(Cell { column: Column { data: Data::Struct(members), .. }, row }) => {
                members.iter().try_for_each(|(name, column)| put(name, Self::of(column, row)))?
            }
            Self::Json(json) if json.is_object() => {
                // The first key tells most objects apart, without a search for the end of its value.
                let first = json.inside().get(1..).unwrap_or_default();
                names.iter().find(|name| first.starts_with(**name))?;
                json.entries()
                    .ok()?
                    .try_for_each(|entry| entry.ok().and_then(|(key, value)| put(&key, Self::Json(value))))?
            }
            Self::Datum(Datum::Map(entries)) => entries.iter().try_for_each(|(key, value)| match key {
                Datum::Text(key) => put(key, Self::Datum(value)),
                _ => None,
            })?,
            _ => return None,
        }
        Some(found)
    }

    /// The two values of an object or a struct that has exactly these keys.
    pub fn two_members(self, names: [&str; 2]) -> Option<[Self; 2]> {
        let [first, second] = self.members_among(names)?;
        Some([first?, second?])
    }

    /// One step of a path: a member or a map's value by its name, or a list's item by its number.
    pub fn inner(self, step: &str) -> Result<Option<Self>> {
        let value = self.parsed();
        match (value.kind()?, step.parse()) {
            (Kind::List, Ok(index)) => value.items()?.nth(index).transpose(),
            (Kind::Map, _) => {
                for entry in value.entries()?.with_nulls() {
                    let (key, inner) = entry?;
                    if key.into_key("a key").is_ok_and(|key| key == step) {
                        return Ok(Some(inner));
                    }
                }
                Ok(None)
            }
            _ => Ok(None),
        }
    }

    /// The key and the value of one item of a map that is written as a list, as polars and pandas do,
    /// and Vespa for a weighted set.
    #[inline]
    pub fn as_entry(self) -> Result<Option<(Kind<'a>, Self)>> {
        let pair = match self {
            Self::Json(json) if json.is_list() && json.inside().starts_with('"') => {
                let items = self.items()?.take(3).collect::<Result<Vec<_>>>()?;
                let is_cell = |text: Self| text.kind().and_then(cell_of).is_ok();
                <[_; 2]>::try_from(items).ok().filter(|[key, _]| !is_cell(*key))
            }
            Self::Datum(Datum::List(items)) if let [key @ Datum::Text(_), value] = &items[..] => {
                Some([Self::Datum(key), Self::Datum(value)])
            }
            _ => self.two_members(["key", "value"]).or_else(|| self.two_members(["item", "weight"])),
        };
        pair.map(|[key, value]| Ok((key.kind()?, value))).transpose()
    }

    /// Hugging Face gives each dict all the keys of its column, with nulls for those that it lacks.
    pub fn is_padded_with(self, member: Self) -> bool {
        member.is_null() && !matches!(self, Self::Cell(_)) && self.kind() == Ok(Kind::Map)
    }

    /// Visits a map in any of its notations.
    pub fn pairs(self, ty: &FieldType, mut each: impl FnMut(Kind<'a>, Self) -> Result) -> Result {
        match self.kind()? {
            Kind::Map => {
                self.entries()?.try_for_each(|entry| entry.and_then(|(key, value)| each(key, value)))
            }
            Kind::List => self.items()?.try_for_each(|item| {
                // Where only a map can be meant, a pair may have any key.
                let item = item?;
                let pair =
                    || <[_; 2]>::try_from(item.items().ok()?.take(3).collect::<Result<Vec<_>>>().ok()?).ok();
                match item.as_entry()? {
                    Some((key, value)) => each(key, value),
                    None if let Some([key, value]) = pair() => each(key.kind()?, value),
                    None => Err(Kind::List.misfit(ty)),
                }
            }),
            other => Err(other.misfit(ty)),
        }
    }

    /// How many lists and maps lie around its first number.
    pub fn depth(mut self) -> usize {
        for depth in 0..MAX_DEPTH {
            let first = match self.kind() {
                Ok(Kind::List) => self.items().ok().and_then(|mut items| items.next()?.ok()),
                Ok(Kind::Map) => self.entries().ok().and_then(|mut entries| Some(entries.next()?.ok()?.1)),
                _ => return depth,
            };
            match first.map(|first| (first, first.as_entry())) {
                Some((_, Ok(Some((_, value))))) | Some((value, _)) => self = value,
                None => return depth + 1,
            }
        }
        MAX_DEPTH
    }

    /// Appends a number.
    #[inline]
    pub fn push_cell(self, cells: &mut Cells) -> Result {
        match self {
            Self::Json(json) => json.push_cell(cells),
            Self::Cell(Cell { column, row }) if let Some((layout, bytes)) = column.numbers(row..row + 1) => {
                cells.push(layout, bytes)
            }
            _ => match (self.grid()?, self.kind()?) {
                (Some((grid, _)), _) if grid.shape.is_empty() => cells.push(grid.layout, grid.data),
                (_, Kind::Bool(bit)) if matches!(self, Self::Cell(_)) => {
                    cells.push(crate::codec::ElementType::Bool.layout(), &[bit.into()])
                }
                (_, kind) => cells.push_double(cell_of(kind)?),
            },
        }
    }

    /// Appends the items of a list and counts them, unless they are lists or maps.
    #[inline]
    pub fn push_cells(self, cells: &mut Cells) -> Result<Option<u64>> {
        match self {
            Self::Json(json) => return json.push_cells(cells),
            Self::Cell(Cell { column: column @ Column { data: Data::List { span, items }, .. }, row }) => {
                cells.is_fixed = matches!(span, Span::Fixed(_));
                let rows = column.span(*span, row);
                if let Some((layout, bytes)) = items.numbers(rows.clone()) {
                    let pushed = cells.push(layout, bytes);
                    // The next rows then arrive while this one is converted.
                    read_ahead(bytes);
                    return pushed.map(|()| Some(rows.len() as u64));
                }
                if !matches!(
                    items.plain(),
                    Data::Null | Data::Numbers(..) | Data::Scalars(Class::Bool | Class::Decimal, _)
                ) {
                    return Ok(None);
                }
            }
            _ => match self.grid()? {
                Some((grid @ Grid { shape: &[len], .. }, _)) => {
                    cells.is_fixed = grid.is_fixed;
                    return cells.push(grid.layout, grid.data).map(|()| Some(len));
                }
                Some(_) => return Ok(None),
                None => {
                    let first = self.items()?.next().transpose()?.map(Self::kind).transpose()?;
                    if matches!(first, Some(Kind::List | Kind::Map | Kind::Bytes(_))) {
                        return Ok(None);
                    }
                }
            },
        }
        let mut count = 0;
        for item in self.items()? {
            let pushed =
                item.and_then(|item| if item.is_null() { Err(null_cell()) } else { item.push_cell(cells) });
            pushed.map_err(|error| error.after(format_args!("at item {count}: ")))?;
            count += 1;
        }
        Ok(Some(count))
    }
}

pub enum Items<'a> {
    Json(json::Items<'a>),
    Cells(&'a Column, Range<usize>),
    Data(slice::Iter<'a, Datum>),
    Grid(Grid<'a>, Range<usize>),
}

impl<'a> Iterator for Items<'a> {
    type Item = Result<Value<'a>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        Some(match self {
            Self::Json(items) => items.next()?.map(Value::Json),
            Self::Cells(column, rows) => Ok(Value::of(column, rows.next()?)),
            Self::Data(items) => Ok(Value::Datum(items.next()?)),
            Self::Grid(grid, places) => Ok(Value::Grid(grid.item(places.next()?))),
        })
    }
}

pub enum Entries<'a> {
    Json(json::Entries<'a>),
    Cells(&'a Column, &'a Column, Range<usize>),
    Members { members: slice::Iter<'a, (String, Column)>, row: usize, has_nulls: bool },
    Data(slice::Iter<'a, (Datum, Datum)>),
    Labelled(&'a Labels, Grid<'a>, Range<usize>),
}

impl Entries<'_> {
    /// With a struct's members that are null.
    pub fn with_nulls(mut self) -> Self {
        if let Self::Members { has_nulls, .. } = &mut self {
            *has_nulls = true;
        }
        self
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = Result<(Kind<'a>, Value<'a>)>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        Some(match self {
            Self::Json(entries) => entries.next()?.map(|(key, value)| (Kind::Text(key), Value::Json(value))),
            Self::Cells(keys, values, rows) => {
                let row = rows.next()?;
                keys.at(row).kind().map(|key| (key, Value::of(values, row)))
            }
            Self::Members { members, row, has_nulls } => {
                let (name, column) = members.find(|(_, column)| *has_nulls || !column.at(*row).is_null())?;
                Ok((Kind::Text(name.into()), Value::of(column, *row)))
            }
            Self::Data(entries) => {
                let (key, value) = entries.next()?;
                key.kind().map(|key| (key, Value::Datum(value)))
            }
            Self::Labelled(keys, grid, places) => {
                let at = places.next()?;
                Ok((Kind::Text(keys.get(at).into()), Value::Grid(grid.item(at))))
            }
        })
    }
}
