//! Text as people save it, for every reader.

use std::borrow::Cow;

/// UTF-8, or UTF-16 after a byte-order mark. A crate of encodings would add 150 kB of others.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&Vec::from_iter(rest.as_chunks().0.iter().copied().map(unit))).into()
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => {
            str::from_utf8(rest).map_or_else(|_| String::from_utf8_lossy(rest), Cow::from)
        }
    };
    // The readers end a line at a line feed, which a file with only carriage returns lacks.
    if !text.contains('\n') && text.contains('\r') { text.replace('\r', "\n").into() } else { text }
}

/// Refuses what [`decode`] would garble.
pub fn check_encoding(bytes: &[u8]) -> Result<(), String> {
    match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Err("it is UTF-32; save it as UTF-8".into()),
        [1..0x80, 0, 1..0x80, 0, ..] | [0, 1..0x80, 0, 1..0x80, ..] => {
            Err("it looks like UTF-16 with no byte-order mark; save it as UTF-8".into())
        }
        _ => Ok(()),
    }
}

/// Spaces up to the next multiple of `width` for each tab outside quotes, as YAML needs.
pub fn expand_tabs(source: &str, width: usize) -> String {
    let mut expanded = String::new();
    for line in source.split_inclusive('\n') {
        let (start, mut quote, mut is_escaped) = (expanded.len(), None, false);
        for letter in line.chars() {
            match (quote, letter) {
                (None, '\t') => {
                    expanded += &" ".repeat(width - (expanded.len() - start) % width);
                    continue;
                }
                (None, '"' | '\'') => quote = Some(letter),
                (Some(open), _) if letter == open && !is_escaped => quote = None,
                _ => {}
            }
            is_escaped = quote == Some('"') && letter == '\\' && !is_escaped;
            expanded.push(letter);
        }
    }
    expanded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_names_the_encoding_and_is_dropped() {
        let encoded: [&[u8]; 3] = [b"\xef\xbb\xbf\xc3\xa9", b"\xff\xfe\xe9\0", b"\xfe\xff\0\xe9"];
        assert_eq!(encoded.map(decode), ["\u{e9}"; 3]);
        assert_eq!(decode(b"a\xe9"), "a\u{fffd}");
    }

    #[test]
    fn tabs_stay_in_quotes() {
        assert_eq!(expand_tabs("\ta:\t\"\\\"\t\"\t'\\'\t1\n \tb", 4), "    a:  \"\\\"\t\"   '\\' 1\n    b");
    }

    #[test]
    fn carriage_returns_alone_end_lines() {
        assert_eq!([&b"; a\rb"[..], b"a\r\nb"].map(decode), ["; a\nb", "a\r\nb"]);
    }
}
