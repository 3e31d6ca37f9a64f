//! Bounds how deep naga will recurse, before it runs, and gives it a stack that holds that.
//!
//! naga limits only brackets. It recurses once for each operator of a chain such as `a + b + c`, for each
//! `else if`, and for each declaration that names another.

use std::panic::resume_unwind;
use std::thread;

use naga::Span;
use treepie_launch::limits::{WGSL_DECLARATIONS, WGSL_DEPTH};

use crate::{Error, ErrorKind, Result};

/// Twice what an unoptimised naga takes. Only the pages that are reached cost memory.
const STACK_PER_LEVEL: usize = 64 << 10;
const STACK_PER_DECLARATION: usize = 2 << 10;
const STACK_BESIDES: usize = 2 << 20;
/// Most shaders need less, and would notice the start of a thread.
const CALLERS_STACK: usize = 2 << 20;

const LINE_ENDS: [char; 7] = ['\n', '\x0b', '\x0c', '\r', '\u{85}', '\u{2028}', '\u{2029}'];
const DECLARING: [&str; 6] = ["alias", "array", "const", "fn", "override", "struct"];
const PAIRS: [&str; 8] = ["&&", "||", "==", "!=", "<=", "<<", ">=", ">>"];

#[derive(Default)]
pub struct Depth {
    levels: usize,
    declarations: usize,
    /// The bracket that has the most others around it, and how many.
    pub innermost: (Span, usize),
}

/// What lies between two brackets: a list of statements or of expressions.
#[derive(Default)]
struct List {
    /// Those of the current item. Any operand may lie under all of them.
    operators: usize,
    /// The depth of the current item's deepest brackets.
    inside: usize,
    /// The depth of the deepest item before it.
    earlier: usize,
    /// A comma after an unmatched `<` may belong to a type, and then does not end the item.
    angles: usize,
}

impl List {
    fn depth(&self) -> usize {
        self.earlier.max(self.operators + self.inside)
    }

    fn end_item(&mut self) {
        *self = Self { earlier: self.depth(), ..Self::default() };
    }

    fn note(&mut self, token: &str) {
        match token {
            "," if self.angles > 0 => {}
            "," | ";" => self.end_item(),
            "<" => self.angles += 1,
            ">" | ">=" | ">>" => self.angles = self.angles.saturating_sub(token.matches('>').count()),
            _ => {}
        }
        let is_operator = token.starts_with(|first| "+-*/%&|^~!<>=.[".contains(first));
        self.operators += usize::from(is_operator || token == "else");
    }
}

impl Depth {
    /// The error has the place where a limit was passed.
    pub fn of(text: &str) -> std::result::Result<Self, (String, Span)> {
        let (mut depth, mut list, mut outer) = (Self::default(), List::default(), Vec::<List>::new());
        let (mut previous, mut span) = ("", Span::UNDEFINED);
        let mut tokens = tokens(text);
        // Brackets that are left open are closed at the end.
        while let Some((token, place)) = tokens.next().or((!outer.is_empty()).then_some((")", span))) {
            if previous == "}" && token != "else" {
                list.end_item();
            }
            (previous, span) = (token, place);
            list.note(token);
            match token {
                "(" | "[" | "{" => {
                    outer.push(std::mem::take(&mut list));
                    if outer.len() > depth.innermost.1 {
                        depth.innermost = (span, outer.len());
                    }
                }
                ")" | "]" | "}" if let Some(around) = outer.pop() => {
                    list = List { inside: around.inside.max(list.depth() + 1), ..around };
                }
                _ => depth.declarations += usize::from(DECLARING.contains(&token)),
            }
            depth.levels = depth.levels.max(list.depth() + outer.len());
            let checked = WGSL_DEPTH.check(depth.levels).and(WGSL_DECLARATIONS.check(depth.declarations));
            checked.map_err(|why| (why, span))?;
        }
        Ok(depth)
    }

    pub fn with_stack<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let need = self.levels * STACK_PER_LEVEL + self.declarations * STACK_PER_DECLARATION;
        if need <= CALLERS_STACK {
            return work();
        }
        thread::scope(|scope| {
            let started = thread::Builder::new().stack_size(STACK_BESIDES + need).spawn_scoped(scope, work);
            let refusal = |why| format!("cannot start a thread with the stack that this shader needs: {why}");
            let started = started.map_err(|why| Error::new(ErrorKind::Unavailable, refusal(why)))?;
            started.join().unwrap_or_else(|panic| resume_unwind(panic))
        })
    }
}

fn tokens(text: &str) -> impl Iterator<Item = (&str, Span)> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = after_blanks(rest);
        let (start, first) = (text.len() - rest.len(), rest.chars().next()?);
        let mut length = word_length(rest);
        if first.is_ascii_digit() && rest[length..].starts_with('.') {
            length += 1 + word_length(&rest[length + 1..]);
        } else if length == 0 {
            length = if PAIRS.iter().any(|pair| rest.starts_with(pair)) { 2 } else { first.len_utf8() };
        }
        let token;
        (token, rest) = rest.split_at(length);
        Some((token, Span::from(start..start + length)))
    })
}

fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{200e}' | '\u{200f}')
}

fn word_length(text: &str) -> usize {
    let is_letter =
        |next: char| next.is_ascii_alphanumeric() || next == '_' || !next.is_ascii() && !is_blank(next);
    text.find(|next| !is_letter(next)).unwrap_or(text.len())
}

/// Comments are blank too, and block comments nest.
fn after_blanks(mut text: &str) -> &str {
    let mut open = 0usize;
    loop {
        text = text
            .trim_start_matches(|next| if open == 0 { is_blank(next) } else { next != '/' && next != '*' });
        text = match (text.as_bytes(), open) {
            ([b'/', b'/', ..], 0) => text.trim_start_matches(|next| !LINE_ENDS.contains(&next)),
            ([b'/', b'*', ..], _) => {
                open += 1;
                &text[2..]
            }
            ([b'*', b'/', ..], 1..) => {
                open -= 1;
                &text[2..]
            }
            ([], _) | (_, 0) => return text,
            _ => &text[1..],
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn levels(text: &str) -> usize {
        Depth::of(text).unwrap().levels
    }

    #[test]
    fn chains_add_up_and_lists_do_not() {
        assert_eq!(levels("a + b * c[0].x"), 5);
        assert_eq!(levels("f(-1.5, -2.5, 1 << 2, 3 << 4); a + b"), 2);
        assert_eq!(levels("if a {} else if b {} else {} if c {} else {}"), 3);
        assert_eq!(levels("(a + (b + (c"), 5);
    }

    #[test]
    fn no_comment_or_type_hides_a_chain() {
        assert_eq!(levels("a + /* ; /* ; */ ; */ b + // ;\r c + d"), 3);
        assert_eq!(levels("a + array<u32, 1>() + b"), 5);
        assert_eq!(levels("1.0.x.x"), 2);
    }
}
