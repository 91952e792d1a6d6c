//! Takes words, numbers, strings and signs off the front of a text.

use crate::error::{Error, Result, input};

#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    text: &'a str,
    /// Where the last thing taken ended.
    pub offset: usize,
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Scanner { text, offset: 0 }
    }

    fn rest(&self) -> &'a str {
        self.text[self.offset..].trim_start()
    }

    /// Where the next thing starts.
    pub fn start(&self) -> usize {
        self.text.len() - self.rest().len()
    }

    pub fn is_at_end(&self) -> bool {
        self.rest().is_empty()
    }

    /// A word must be whole: `order` does not start with `or`.
    pub fn is_at(&self, token: &str) -> bool {
        let after = self.rest().strip_prefix(token);
        after.is_some_and(|after| !(token.ends_with(is_in_word) && after.starts_with(is_in_word)))
    }

    pub fn take(&mut self, token: &str) -> bool {
        let is_next = self.is_at(token);
        if is_next {
            self.advance(token.len());
        }
        is_next
    }

    pub fn need(&mut self, token: &str) -> Result<()> {
        if self.take(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn take_name(&mut self) -> Option<&'a str> {
        let rest = self.rest();
        let length = rest.find(|character| !is_in_word(character)).unwrap_or(rest.len());
        let is_name = length > 0 && !rest.starts_with(|first: char| first.is_ascii_digit());
        is_name.then(|| self.advance(length))
    }

    /// It takes all that could belong to a number, so that a message shows `12abc` whole.
    pub fn take_number(&mut self) -> Option<&'a str> {
        let rest = self.rest();
        if !rest.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
            return None;
        }
        let continues = |&(offset, character): &(usize, char)| {
            let is_exponents_sign = matches!(character, '+' | '-') && rest[..offset].ends_with(['e', 'E']);
            is_in_word(character) || character == '.' || is_exponents_sign
        };
        Some(self.advance(rest.char_indices().take_while(continues).count()))
    }

    /// What is between the quotes.
    pub fn take_string(&mut self) -> Result<Option<&'a str>> {
        let rest = self.rest();
        let Some(quote @ ('\'' | '"')) = rest.chars().next() else { return Ok(None) };
        let (inside, _) = rest[1..].split_once(quote).ok_or_else(|| input!("a string has no closing {quote}"))?;
        self.advance(inside.len() + 2);
        Ok(Some(inside))
    }

    pub fn expected(&self, what: &str) -> Error {
        match self.rest().trim_end() {
            "" => input!("the expression ends where {what} should be"),
            rest => input!("expected {what} at `{}`", rest.chars().take(20).collect::<String>()),
        }
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let start = self.start();
        self.offset = start + length;
        &self.text[start..self.offset]
    }
}
