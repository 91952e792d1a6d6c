//! Python's `json` writes `NaN` and `Infinity`, which JSON does not have.

use std::io::{self, BufRead, Read};

/// Reads as its source does, with `null` for each of those.
pub(super) struct WithoutSpecialNumbers<R> {
    source: R,
    state: State,
    /// Text that is ready, and how much of it has been read.
    ready: io::Cursor<Vec<u8>>,
}

#[derive(Clone, Copy)]
enum State {
    Between,
    AfterMinus,
    InWord,
    InString,
    AfterBackslash,
}

impl<R: BufRead> WithoutSpecialNumbers<R> {
    pub fn new(source: R) -> Self {
        WithoutSpecialNumbers { source, state: State::Between, ready: Default::default() }
    }
}

impl State {
    fn after(self, byte: u8, text: &mut Vec<u8>) -> State {
        let next = match (self, byte) {
            (State::InString, b'"') => State::Between,
            (State::InString, b'\\') => State::AfterBackslash,
            (State::InString | State::AfterBackslash, _) => State::InString,
            (State::InWord, _) if byte.is_ascii_alphabetic() => return State::InWord,
            (_, b'N' | b'I') => {
                text.extend(b"null");
                return State::InWord;
            }
            (_, b'-') => return State::AfterMinus,
            (_, b'"') => State::InString,
            _ => State::Between,
        };
        if let State::AfterMinus = self {
            text.push(b'-');
        }
        text.push(byte);
        next
    }
}

impl<R: BufRead> Read for WithoutSpecialNumbers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.fill_buf()?.is_empty() {
            let chunk = self.source.fill_buf()?;
            let length = chunk.len();
            if length == 0 {
                break;
            }
            let mut text = Vec::new();
            for &byte in chunk {
                self.state = self.state.after(byte, &mut text);
            }
            self.source.consume(length);
            self.ready = io::Cursor::new(text);
        }
        self.ready.read(buffer)
    }
}

#[test]
fn only_the_special_numbers_change() {
    let source = io::BufReader::with_capacity(1, &br#"[NaN,-Infinity, -1E-3, "a\"NaN-", Infinity]"#[..]);
    assert_eq!(
        io::read_to_string(WithoutSpecialNumbers::new(source)).unwrap(),
        r#"[null,null, -1E-3, "a\"NaN-", null]"#
    );
}
