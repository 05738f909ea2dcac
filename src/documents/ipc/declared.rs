//! Holds the lengths that a message declares against the bytes that it has.

use std::collections::HashMap;

use arrow_ipc::{FieldNode, RecordBatch};
use arrow_schema::{DataType, Field, FieldRef, Fields};

use crate::documents::error::{Error, Reason, Result, malformed};

/// What a column takes in memory beside its name and its values.
const FIELD: usize = 1024;
/// The values of a batch that may take no bit of its body, as nulls and runs do.
const FREE_VALUES: usize = 4 << 20;
/// How often the views of a batch may cover its body. Each view's text is checked apart.
const SHARING: usize = 64;

pub fn children(ty: &DataType) -> Vec<&FieldRef> {
    use DataType::*;
    match ty {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => vec![item],
        FixedSizeList(item, _) | Map(item, _) => vec![item],
        Struct(members) => members.iter().collect(),
        RunEndEncoded(ends, values) => vec![ends, values],
        _ => Vec::new(),
    }
}

/// The field of each dictionary's values, by its id. Refuses the types of which no array can be made.
pub fn dictionaries(fields: &Fields) -> Result<HashMap<i64, Field>, &'static str> {
    use DataType::*;
    let (mut found, mut open) = (HashMap::new(), fields.iter().collect::<Vec<_>>());
    while let Some(field) = open.pop() {
        let mut ty = field.data_type();
        if let Dictionary(_, values) = ty {
            ty = values;
            #[expect(deprecated, reason = "nothing else tells which column a dictionary is for")]
            let id = field.dict_id().unwrap_or_default();
            if found.insert(id, (**field).clone().with_data_type(ty.clone())).is_some() {
                return Err("two columns share a dictionary");
            }
        }
        match ty {
            Union(..) => return Err("it has a union, whose size cannot be told; leave that column out"),
            FixedSizeBinary(..0) | FixedSizeList(_, ..0) => return Err("a type has a negative size"),
            Map(entries, _) if !matches!(entries.data_type(), Struct(pair) if pair.len() == 2) => {
                return Err("a map's entries are no pairs");
            }
            RunEndEncoded(ends, _) if !ends.data_type().is_run_ends_type() => {
                return Err("the ends of runs are no signed integers");
            }
            _ => open.extend(children(ty)),
        }
    }
    Ok(found)
}

/// What is left of a batch's lists, on a walk through its columns in the order of the format.
pub struct Declared<'a> {
    nodes: Box<dyn Iterator<Item = &'a FieldNode> + 'a>,
    buffers: std::vec::IntoIter<&'a [u8]>,
    view_buffers: Box<dyn Iterator<Item = i64> + 'a>,
    values: usize,
    viewed: usize,
    memory: usize,
}

fn unsound(problem: &str) -> Error {
    malformed(format!("the Arrow stream cannot be read: {problem}"))
}

impl<'a> Declared<'a> {
    /// Gives the memory that reading and weighing the batch takes.
    pub fn check<'f>(
        batch: RecordBatch<'a>,
        body: &'a [u8],
        fields: impl IntoIterator<Item = &'f Field>,
    ) -> Result<usize> {
        if batch.compression().is_some() {
            return Err(unsound("it is compressed, so its size cannot be told; let gRPC compress it"));
        }
        let slice = |buffer: &arrow_ipc::Buffer| {
            body.get(usize::try_from(buffer.offset()).ok()?..)?.get(..buffer.length().try_into().ok()?)
        };
        let buffers: Option<Vec<_>> = batch.buffers().into_iter().flatten().map(slice).collect();
        // One that is not aligned is copied, so they must not overlap.
        let buffers =
            buffers.filter(|all| all.iter().map(|buffer| buffer.len()).sum::<usize>() <= body.len());
        let mut walk = Self {
            nodes: Box::new(batch.nodes().into_iter().flatten()),
            buffers: buffers.ok_or_else(|| unsound("its buffers do not fit in their body"))?.into_iter(),
            view_buffers: Box::new(batch.variadicBufferCounts().into_iter().flatten()),
            values: batch.length().try_into().unwrap_or(usize::MAX),
            viewed: 0,
            memory: body.len() / 2,
        };
        fields.into_iter().try_for_each(|field| walk.column(field, false))?;
        if walk.values > FREE_VALUES + 8 * body.len() || walk.viewed > SHARING * (body.len() + FREE_VALUES) {
            let problem = format!("a batch of {} bytes stands for too many values", body.len());
            return Err(Reason::Codec(crate::codec::Reason::OutputTooLarge).says(problem));
        }
        Ok(walk.memory + walk.values / 8)
    }

    fn buffer(&mut self, least: usize) -> Result<&'a [u8]> {
        self.buffers
            .next()
            .filter(|buffer| buffer.len() >= least)
            .ok_or_else(|| unsound("a buffer is too short"))
    }

    fn column(&mut self, field: &Field, in_extension: bool) -> Result {
        use DataType::*;
        let in_extension = in_extension || field.extension_type_name().is_some();
        let sizes = self.nodes.next().map(|node| (node.length(), node.null_count()));
        let (len, nulls) = sizes
            .filter(|&(len, nulls)| (0..=len).contains(&nulls) && len <= u32::MAX.into())
            .ok_or_else(|| unsound("a column lacks its length"))?;
        let (len, ty) = (len as usize, field.data_type());
        if !matches!(ty, Null | RunEndEncoded(..)) {
            self.buffer(if nulls > 0 { len.div_ceil(8) } else { 0 })?;
        }
        // The library takes a whole buffer as its items, and panics if the last is cut.
        let (count, width) = match ty {
            Null | RunEndEncoded(..) | Struct(_) | FixedSizeList(..) => (0, 1),
            List(_) | Map(..) | Utf8 | Binary => (1, 4),
            LargeList(_) | LargeUtf8 | LargeBinary => (1, 8),
            ListView(_) => (2, 4),
            LargeListView(_) => (2, 8),
            Dictionary(key, _) => (1, key.primitive_width().unwrap_or(1)),
            Utf8View | BinaryView => (1, 16),
            _ => (1, ty.primitive_width().unwrap_or(1)),
        };
        for _ in 0..count {
            let buffer = self.buffer(0)?;
            if !buffer.len().is_multiple_of(width) {
                return Err(unsound("a buffer ends within an item"));
            } else if matches!(ty, Utf8View | BinaryView) {
                let lengths =
                    buffer.chunks_exact(16).take(len).filter_map(|view| view.first_chunk().copied());
                self.viewed += lengths.map(|len| u32::from_le_bytes(len) as usize).sum::<usize>();
            }
        }
        let texts = match ty {
            Utf8 | Binary | LargeUtf8 | LargeBinary => 1,
            Utf8View | BinaryView => self.view_buffers.next().unwrap_or(0),
            _ => 0,
        };
        (0..texts).try_for_each(|_| self.buffer(0).map(drop))?;
        // Its weights, and within a tensor's type what the engine makes of its shapes and its bits.
        let each = match ty {
            ListView(_) | LargeListView(_) if in_extension => 256,
            Boolean | Null if in_extension => 4,
            _ if in_extension && ty.is_integer() => 4,
            _ if ty.is_primitive() || matches!(ty, Null | Boolean) => 0,
            _ => 8,
        };
        self.values = self.values.saturating_add(len);
        self.memory += FIELD + each * len;
        children(ty).into_iter().try_for_each(|child| self.column(child, in_extension))
    }
}
