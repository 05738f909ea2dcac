//! The types that requests have named lately, parsed. Each thread has its own, so none waits.

use std::cell::RefCell;

use crate::codec::{Result, TensorType};

/// More than the tensor fields of most applications.
const CAPACITY: usize = 32;
/// A longer type is parsed each time, which bounds the memory.
const MAX_TEXT: usize = 256;

thread_local! {
    /// The latest used comes first.
    static KNOWN: RefCell<Vec<(Box<str>, TensorType)>> = const { RefCell::new(Vec::new()) };
}

pub fn parse(text: &str) -> Result<TensorType> {
    if text.len() > MAX_TEXT {
        return text.parse();
    }
    KNOWN.with_borrow_mut(|known| {
        match known.iter().position(|(known, _)| **known == *text) {
            Some(found) => known[..=found].rotate_right(1),
            None => {
                known.insert(0, (text.into(), text.parse()?));
                known.truncate(CAPACITY);
            }
        }
        Ok(known[0].1.clone())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_small_and_gives_each_text_its_own_type() {
        let long = format!("tensor({}[1])", "n".repeat(MAX_TEXT));
        let texts = (0..500).map(|index| format!("tensor(x[{}])", 1 + index * index % 53));
        for text in texts.chain([long.clone(), "tensor(".to_owned()]) {
            assert_eq!(parse(&text), text.parse());
        }
        (1..100).for_each(|size| drop(parse(&format!("tensor(y[{size}])"))));
        parse(&long).unwrap();
        KNOWN.with_borrow(|known| assert_eq!((known.len(), &*known[0].0), (CAPACITY, "tensor(y[99])")));
    }
}
