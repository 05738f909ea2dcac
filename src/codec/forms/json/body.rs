//! A tensor in JSON from its first byte to its last, once its type is known.

use super::token::{self, Lookahead, at_type_string, closes};
use crate::codec::error::{Fault, quote};
use crate::codec::forms::text::{self, Address, BlockReader, KnownType, Syntax, TextOptions};
use crate::codec::forms::{Cursor, Halt, Sink, Step};
use crate::codec::types::TensorType;

pub(super) struct Body {
    block: BlockReader,
    state: State,
    /// Whether the content is under `values`, `cells` or `blocks`, and not alone.
    wrapped: bool,
    has_content: bool,
    own_type: Option<TensorType>,
    known: KnownType,
    holds: Holds,
    address: Address,
    lookahead: Lookahead,
}

/// What comes next.
#[derive(Clone, Copy)]
enum State {
    Start,
    /// A key of the wrapper.
    Member,
    /// The rest of a dense tensor's values.
    Values,
    /// `"label": ...`, or the end of the object.
    Pair {
        first: bool,
    },
    PairValues,
    /// `{"address": ...}`, or the end of the array.
    Entry {
        first: bool,
    },
    /// The opening brace of an entry whose values come before their address.
    EntryReversed,
    EntryValues {
        address_follows: bool,
    },
    EntryEnd {
        address_follows: bool,
    },
    /// A comma or the wrapper's end.
    AfterMember,
    End,
}

/// What the items of the content's object or array are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holds {
    Cells,
    Blocks,
    /// With no wrapper, the first item decides.
    Either,
}

impl Body {
    pub fn new(ty: TensorType, options: TextOptions) -> Self {
        Self {
            block: BlockReader::new(ty, Syntax::Json, options),
            state: State::Start,
            wrapped: false,
            has_content: false,
            own_type: None,
            known: KnownType::default(),
            holds: Holds::Either,
            address: Address::default(),
            lookahead: Lookahead::default(),
        }
    }

    /// Starts on another tensor, with the same buffers.
    pub fn restart(&mut self, ty: TensorType) {
        self.block.restart(ty);
        (self.state, self.wrapped, self.has_content) = (State::Start, false, false);
        (self.own_type, self.holds, self.lookahead) = (None, Holds::Either, Lookahead::default());
    }

    /// Reads on by one piece, and says whether the tensor has ended.
    pub fn advance(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step<bool> {
        if let State::End = self.state {
            return text::end(cursor);
        }
        self.state = self.next_state(cursor, sink)?;
        Ok(false)
    }

    fn next_state(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step<State> {
        Ok(match self.state {
            State::Start => self.start(cursor, sink)?,
            State::Member => self.member(cursor, sink)?,
            State::Values | State::PairValues | State::EntryValues { .. }
                if !self.block.advance(cursor, sink)? =>
            {
                self.state
            }
            State::Values => self.after_content(),
            State::PairValues => State::Pair { first: false },
            State::EntryValues { address_follows } => State::EntryEnd { address_follows },
            State::Pair { first } if closes(cursor, first, b'}', "',' or '}'")? => self.after_content(),
            State::Pair { .. } => self.pair(cursor, sink)?,
            State::Entry { first } if closes(cursor, first, b']', "',' or ']'")? => self.after_content(),
            State::Entry { .. } => self.entry(cursor, sink)?,
            State::EntryReversed => self.reversed_entry(cursor, sink)?,
            State::EntryEnd { address_follows } => {
                if address_follows {
                    cursor.expect(b',', "\"address\"")?;
                    expect_key(cursor, "address", "\"address\"")?;
                    self.read_address(cursor, sink)?;
                }
                cursor.expect(b'}', "'}'")?;
                State::Entry { first: false }
            }
            State::AfterMember if cursor.eat(b',', "',' or '}'")? => State::Member,
            State::AfterMember => self.close_wrapper(cursor)?,
            State::End => State::End,
        })
    }

    fn after_content(&self) -> State {
        if self.wrapped { State::AfterMember } else { State::End }
    }

    fn start(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step<State> {
        let first = cursor.peek("a tensor in JSON")?;
        if !matches!(first, b'{' | b'[' | b'"') {
            // A scalar, as Vespa writes a feature.
            sink.numbers(&[self.read_number(cursor)?])?;
            return Ok(State::End);
        }
        let start = cursor.offset();
        self.wrapped = first == b'{' && self.is_wrapper(cursor)?;
        cursor.seek(start);
        if self.wrapped {
            cursor.skip(1);
            return Ok(State::Member);
        }
        let has_entries = cursor.eat(b'[', "a tensor in JSON")? && cursor.peek("a value")? == b'{';
        cursor.seek(start);
        match self.block.ty.is_dense() {
            true if has_entries => self.open(cursor, Holds::Cells, sink),
            true => Ok(State::Values),
            false => self.open(cursor, Holds::Either, sink),
        }
    }

    /// Tells a wrapper from an object of labels, in which a label may be "type" or "cells".
    fn is_wrapper(&self, cursor: &mut Cursor) -> Step<bool> {
        cursor.skip(1);
        if cursor.peek("a key")? == b'}' {
            let cause = "{} is ambiguous for a dense type: Vespa reads it as zeros in a feed, but writes it for a field with no tensor; write the zeros, or leave the field out";
            return if self.block.ty.is_dense() {
                Err(cursor.fail(Fault::NotATensor(cause)))
            } else {
                Ok(false)
            };
        }
        if self.block.ty.mapped_count() != 1 {
            return Ok(true);
        }
        Ok(match &*token::key(cursor)? {
            "type" => at_type_string(cursor)?,
            "cells" | "blocks" => {
                cursor.eat(b'{', "a value")?
                    || (cursor.eat(b'[', "a value")? && matches!(cursor.peek("a value")?, b'{' | b']'))
            }
            "dimensions" => {
                cursor.eat(b'[', "a value")?
                    && match cursor.peek("a value")? {
                        // A block may have numbers in quotes.
                        b'"' => fast_float2::parse::<f64, _>(&*token::string(cursor)?).is_err(),
                        next => next == b']',
                    }
            }
            "values" => self.block.ty.is_sparse() && cursor.peek("a value")? == b'[',
            _ => false,
        })
    }

    fn member(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step<State> {
        let ty = &self.block.ty;
        cursor.peek("a key")?;
        let start = cursor.offset();
        let key = token::key(cursor)?;
        let state = match &*key {
            "type" if self.own_type.is_none() => {
                let mut own = token::tensor_type(cursor, &mut self.known)?;
                own.agree_with(ty)?;
                self.own_type = Some(own);
                return Ok(State::AfterMember);
            }
            "dimensions" => return check_dimensions(cursor, ty).map(|()| State::AfterMember),
            "values" if !self.has_content && ty.is_dense() => State::Values,
            "values" if !self.has_content => {
                return Err(self.misfit(cursor, "\"values\"", "labels go in \"cells\" or \"blocks\""));
            }
            "cells" if !self.has_content => self.open(cursor, Holds::Cells, sink)?,
            "blocks" if !self.has_content => self.open(cursor, Holds::Blocks, sink)?,
            _ => {
                cursor.seek(start);
                let expected = "\"type\" and one of \"values\", \"cells\" and \"blocks\"";
                return Err(cursor.fail(Fault::Syntax { expected, found: format!("also {}", quote(&key)) }));
            }
        };
        self.has_content = true;
        Ok(state)
    }

    fn close_wrapper(&mut self, cursor: &mut Cursor) -> Step<State> {
        if !self.has_content {
            return Err(cursor.unexpected("\"values\", \"cells\" or \"blocks\""));
        }
        cursor.expect(b'}', "',' or '}'")?;
        if let Some(own) = &self.own_type {
            // The values may have fixed a size since the type was read.
            self.block.ty.agree_with(own)?;
        }
        Ok(State::End)
    }

    /// Opens the object or array that holds cells or blocks.
    fn open(&mut self, cursor: &mut Cursor, holds: Holds, sink: &mut dyn Sink) -> Step<State> {
        let ty = &self.block.ty;
        if holds == Holds::Blocks && (ty.is_dense() || ty.is_sparse()) {
            return Err(self.misfit(
                cursor,
                "\"blocks\"",
                "they are for tensors with both mapped and indexed dimensions",
            ));
        }
        let state = match cursor.peek("'{' or '['")? {
            b'[' => State::Entry { first: true },
            b'{' => State::Pair { first: true },
            _ => return Err(cursor.unexpected("'{' or '['")),
        };
        if ty.is_dense() {
            sink.scatter().map_err(|error| cursor.fail(error))?;
        }
        self.holds = if ty.is_sparse() { Holds::Cells } else { holds };
        cursor.skip(1);
        Ok(state)
    }

    fn pair(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step<State> {
        let ty = &self.block.ty;
        let cells = self.holds == Holds::Cells;
        let mut keyed = ty.dimensions().iter().filter(|dimension| cells || dimension.is_mapped());
        let (Some(dimension), None) = (keyed.next(), keyed.next()) else {
            return Err(self.misfit(
                cursor,
                "an object of labels",
                "it has one label per item, so use an array of addresses",
            ));
        };
        self.address.clear(ty);
        self.address.set(ty, dimension.name(), &token::key(cursor)?, sink)?;
        if cells {
            let number = self.read_number(cursor)?;
            self.address.set_cell(ty, number, sink).map_err(|error| cursor.fail(error))?;
            return Ok(State::Pair { first: false });
        }
        self.address.begin_block(ty, sink)?;
        Ok(State::PairValues)
    }

    fn entry(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step<State> {
        cursor.expect(b'{', "an object with an address")?;
        let brace = cursor.offset() - 1;
        let (mut addressed, mut number) = (false, None);
        loop {
            match &*token::key(cursor)? {
                "address" if !addressed => {
                    self.read_address(cursor, sink)?;
                    addressed = true;
                }
                "value" if number.is_none() && self.holds != Holds::Blocks => {
                    number = Some(self.read_number(cursor)?)
                }
                "values" if number.is_none() && self.holds != Holds::Cells => {
                    self.holds = Holds::Blocks;
                    if !addressed {
                        cursor.seek(brace);
                        return Ok(State::EntryReversed);
                    }
                    self.address.begin_block(&self.block.ty, sink).map_err(|error| cursor.fail(error))?;
                    return Ok(State::EntryValues { address_follows: false });
                }
                other => {
                    return Err(
                        cursor.fail(Fault::Syntax { expected: self.entry_keys(), found: quote(other) })
                    );
                }
            }
            if let (true, Some(number)) = (addressed, number) {
                cursor.expect(b'}', "'}'")?;
                self.holds = Holds::Cells;
                self.address.set_cell(&self.block.ty, number, sink).map_err(|error| cursor.fail(error))?;
                return Ok(State::Entry { first: false });
            }
            cursor.expect(b',', self.entry_keys())?;
        }
    }

    fn reversed_entry(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step<State> {
        let brace = cursor.offset();
        let Some(address) = self.lookahead.find(cursor, "address")? else {
            return Err(
                cursor.fail(Fault::Syntax { expected: self.entry_keys(), found: "no address".to_owned() })
            );
        };
        cursor.seek(address);
        self.read_address(cursor, sink)?;
        cursor.seek(brace + 1);
        token::key(cursor)?;
        self.lookahead = Lookahead::default();
        self.address.begin_block(&self.block.ty, sink).map_err(|error| cursor.fail(error))?;
        Ok(State::EntryValues { address_follows: true })
    }

    fn entry_keys(&self) -> &'static str {
        if self.holds == Holds::Blocks { "\"address\" and \"values\"" } else { "\"address\" and \"value\"" }
    }

    fn read_address(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step {
        let ty = &self.block.ty;
        self.address.clear(ty);
        cursor.expect(b'{', "an address in braces")?;
        let mut first = true;
        while !closes(cursor, std::mem::take(&mut first), b'}', "',' or '}'")? {
            let (name, label) = (token::key(cursor)?, token::label(cursor)?);
            self.address.set(ty, &name, &label, sink).map_err(|error| cursor.fail(error))?;
        }
        Ok(())
    }

    fn read_number(&self, cursor: &mut Cursor) -> Step<f64> {
        cursor.peek("a number")?;
        self.block.numbers.read(cursor)
    }

    fn misfit(&self, cursor: &Cursor, form: &'static str, cause: &'static str) -> Halt {
        cursor.fail(Fault::Form { form, holder: self.block.ty.brief(), cause })
    }
}

/// Older versions of Vespa wrote the names of the dimensions beside the cells.
fn check_dimensions(cursor: &mut Cursor, ty: &TensorType) -> Step {
    cursor.expect(b'[', "a list of the dimensions' names")?;
    let mut listed = 0u128;
    let misfit = |found: String| Fault::TypeMismatch { found, expected: ty.brief(), hint: "" };
    while !closes(cursor, listed == 0, b']', "',' or ']'")? {
        let name = token::string(cursor)?;
        let Some(position) = ty.position(&name).filter(|position| listed >> position & 1 == 0) else {
            return Err(cursor.fail(misfit(format!("a tensor with a further dimension {}", quote(&name)))));
        };
        listed |= 1 << position;
    }
    match ty.dimensions().get(listed.trailing_ones() as usize) {
        Some(missing) => {
            Err(cursor.fail(misfit(format!("a tensor with no dimension {}", quote(missing.name())))))
        }
        None => Ok(()),
    }
}

fn expect_key(cursor: &mut Cursor, name: &str, expected: &'static str) -> Step {
    let key = token::key(cursor)?;
    if key == name { Ok(()) } else { Err(cursor.fail(Fault::Syntax { expected, found: quote(&key) })) }
}
