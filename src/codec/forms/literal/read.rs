use crate::codec::error::Fault;
use crate::codec::forms::text::{self, Address, BlockReader, KnownType, Syntax, TextOptions};
use crate::codec::forms::{Cursor, Halt, Header, Reader, Sink, Step};
use crate::codec::limits::{self, MAX_LABEL, MAX_TYPE};
use crate::codec::types::{Labels, TensorType};

pub(in crate::codec) struct LiteralReader {
    expected: Option<TensorType>,
    /// The same in Vespa's order.
    sorted: Option<TensorType>,
    known: KnownType,
    options: TextOptions,
    body: Option<Body>,
}

impl LiteralReader {
    pub fn new(expected: Option<TensorType>, options: TextOptions) -> Self {
        let sorted = expected.clone().map(TensorType::sorted);
        Self { expected, sorted, known: KnownType::default(), options, body: None }
    }
}

impl Reader for LiteralReader {
    fn reset(&mut self, _: Option<u64>) {}

    fn header(&mut self, cursor: &mut Cursor) -> Step<Header> {
        text::start(cursor)?;
        let first = cursor.peek("a tensor literal")?;
        // A literal's own type gives the order of its cells; a type given beside it does not.
        let ty = if cursor.starts_with(b"tensor")? {
            let mut own = read_type(cursor, &mut self.known)?;
            self.expected.as_ref().map_or(Ok(()), |expected| own.agree_with(expected))?;
            own
        } else if self.expected.is_none() && !(first.is_ascii_hexdigit() || b"[{+-.".contains(&first)) {
            return Err(cursor.unexpected("a tensor literal, such as tensor<float>(x[2]):[1, 2]"));
        } else {
            self.sorted.clone().ok_or_else(text::missing_type)?
        };
        let header = text::header(&ty);
        let body = self.body.get_or_insert_with(|| Body {
            block: BlockReader::new(ty.clone(), Syntax::Literal, self.options),
            state: State::Start,
            path: Labels::default(),
            address: Address::default(),
        });
        body.block.restart(ty);
        body.state = State::Start;
        body.path.clear();
        Ok(header)
    }

    fn advance(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step<bool> {
        let body = self.body.as_mut().expect("the header comes first");
        if let State::End = body.state {
            return text::end(cursor);
        }
        body.state = body.next_state(cursor, sink)?;
        Ok(false)
    }
}

fn read_type(cursor: &mut Cursor, known: &mut KnownType) -> Step<TensorType> {
    let rest = cursor.rest();
    let window = &rest[..rest.len().min(MAX_TYPE as usize + 1)];
    let Some(last) = window.iter().position(|&byte| matches!(byte, b')' | b':')) else {
        limits::check("a type's length in bytes", window.len() as u64, MAX_TYPE)?;
        return Err(Halt::More("the rest of the type"));
    };
    let ty = known
        .parse(&String::from_utf8_lossy(&window[..=last]), |ty| ty)
        .map_err(|error| cursor.fail(error))?;
    cursor.skip(last + 1);
    cursor.expect(b':', "':' after the type")?;
    Ok(ty)
}

struct Body {
    block: BlockReader,
    state: State,
    /// In the short form, the labels of the braces that are open within the outermost.
    path: Labels,
    address: Address,
}

/// What comes next.
#[derive(Clone, Copy)]
enum State {
    Start,
    /// The rest of a dense tensor's values.
    Values,
    /// `{x:0,k:a}:1.0` or a closing brace.
    Cell,
    AfterCell,
    /// `label:...` or a closing brace.
    Pair,
    PairValues,
    AfterPair,
    End,
}

impl Body {
    fn next_state(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step<State> {
        const NEXT: &str = "',' or '}'";
        Ok(match self.state {
            State::Start => self.start(cursor, sink)?,
            State::Values | State::PairValues if !self.block.advance(cursor, sink)? => self.state,
            State::Values => State::End,
            State::PairValues => State::AfterPair,
            State::Cell | State::AfterCell if cursor.eat(b'}', NEXT)? => State::End,
            State::Pair | State::AfterPair if cursor.eat(b'}', NEXT)? => {
                let outer = self.path.len().checked_sub(1);
                outer.map(|len| self.path.truncate(len)).map_or(State::End, |()| State::AfterPair)
            }
            State::AfterCell => cursor.expect(b',', NEXT).map(|()| State::Cell)?,
            State::AfterPair => cursor.expect(b',', NEXT).map(|()| State::Pair)?,
            State::Cell => self.cell(cursor, sink)?,
            State::Pair => self.pair(cursor, sink)?,
            State::End => State::End,
        })
    }

    fn start(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step<State> {
        let ty = &self.block.ty;
        let first = cursor.peek("the tensor's values")?;
        if ty.is_scalar() && !matches!(first, b'{' | b'[') {
            sink.numbers(&[self.block.numbers.read(cursor)?])?;
            return Ok(State::End);
        }
        if ty.is_dense() && first != b'{' {
            return Ok(State::Values);
        }
        cursor.expect(b'{', "'{', since the type has a mapped dimension")?;
        if ty.is_dense() {
            sink.scatter()?;
            return Ok(State::Cell);
        }
        Ok(if cursor.peek("a label or an address")? == b'{' { State::Cell } else { State::Pair })
    }

    fn cell(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step<State> {
        let ty = &self.block.ty;
        self.address.clear(ty);
        if !ty.is_scalar() || cursor.peek("a number")? == b'{' {
            cursor.expect(b'{', "an address such as {x:0}")?;
            while !cursor.eat(b'}', "a dimension's name")? {
                let name = read_label(cursor)?;
                cursor.expect(b':', "':' after the dimension's name")?;
                self.address.set(ty, name, read_label(cursor)?, sink).map_err(|error| cursor.fail(error))?;
                if cursor.peek("',' or '}'")? != b'}' {
                    cursor.expect(b',', "',' or '}'")?;
                }
            }
            cursor.expect(b':', "':' after the address")?;
        }
        cursor.peek("a number")?;
        let number = self.block.numbers.read(cursor)?;
        self.address.set_cell(ty, number, sink).map_err(|error| cursor.fail(error))?;
        Ok(State::AfterCell)
    }

    fn pair(&mut self, cursor: &mut Cursor, sink: &mut dyn Sink) -> Step<State> {
        let label = read_label(cursor)?;
        cursor.expect(b':', "':' after the label")?;
        sink.allow_address(self.path.text_len() + label.len())?;
        if self.path.len() + 1 < self.block.ty.mapped_count() {
            cursor.expect(b'{', "'{' and a label of the next mapped dimension")?;
            self.path.push(label);
            return Ok(State::Pair);
        }
        self.path.push(label);
        sink.block(self.path.all())?;
        self.path.truncate(self.path.len() - 1);
        Ok(State::PairValues)
    }
}

/// A label is bare, or in either kind of quote with no escapes.
fn read_label<'a>(cursor: &mut Cursor<'a>) -> Step<&'a str> {
    let (bytes, quotes) = match cursor.peek("a label")? {
        b'\'' | b'"' => (text::quoted(cursor, MAX_LABEL)?, 2),
        b'{' | b'[' => return Err(cursor.unexpected("a label")),
        _ => (text::word(cursor, MAX_LABEL, "a label")?, 0),
    };
    limits::check_label(bytes.len()).map_err(|error| cursor.fail(error))?;
    let label = str::from_utf8(bytes).map_err(|_| cursor.fail(Fault::NotUtf8("a label")))?;
    cursor.skip(bytes.len() + quotes);
    Ok(label)
}
