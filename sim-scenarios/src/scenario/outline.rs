//! Finds where the parts of well-formed RON begin and end.
//!
//! `ron` checks the syntax and reads the scalars, but reports no positions. Its raw values have
//! them, at the price of two full parses at each level of nesting: too slow for long lists.

/// The length of the comment, string, character or single byte that `text` starts with.
fn token_length(text: &[u8]) -> usize {
    let find = |from: usize, end: &[u8]| {
        text[from..].windows(end.len()).position(|at| at == end).map_or(text.len(), |at| from + at + end.len())
    };
    let hashes = text.iter().skip(1).take_while(|&&byte| text[0] == b'r' && byte == b'#').count();
    match text {
        [b'/', b'/', ..] => find(2, b"\n"),
        [b'/', b'*', ..] => {
            let (mut at, mut depth) = (2, 1);
            while depth > 0 && at < text.len() {
                (at, depth) = match text[at..] {
                    [b'/', b'*', ..] => (at + 2, depth + 1),
                    [b'*', b'/', ..] => (at + 2, depth - 1),
                    _ => (at + 1, depth),
                };
            }
            at
        }
        [b'r', ..] if text.get(1 + hashes) == Some(&b'"') => find(2 + hashes, &[b"\"", &text[1..=hashes]].concat()),
        [quote @ (b'"' | b'\''), ..] => {
            let mut at = 1;
            while at < text.len() && text[at] != *quote {
                at += if text[at] == b'\\' { 2 } else { 1 };
            }
            text.len().min(at + 1)
        }
        _ => 1,
    }
}

/// Each token's first byte and extent, without spaces and comments.
fn tokens(text: &str) -> impl Iterator<Item = (u8, usize, usize)> {
    let mut end = 0;
    let all = std::iter::from_fn(move || {
        let (start, first) = (end, *text.as_bytes().get(end)?);
        end = text.ceil_char_boundary(start + token_length(&text.as_bytes()[start..]));
        Some((first, start, end))
    });
    // Outside strings, RON has characters beyond ASCII only in names and as spaces.
    all.filter(|&(first, start, _)| {
        if first.is_ascii() { first > b' ' && first != b'/' } else { text[start..].starts_with(char::is_alphanumeric) }
    })
}

/// The value in `text`, without the comments and `#![…]` attributes around it.
pub(super) fn value(text: &str) -> &str {
    let mut tokens = tokens(text).peekable();
    while tokens.next_if(|token| token.0 == b'#').is_some() {
        tokens.find(|token| token.0 == b']');
    }
    tokens.map(|(_, start, end)| start..end).reduce(|all, next| all.start..next.end).map_or(text, |span| &text[span])
}

/// The parts between the outer brackets of a value, each with its name or else an empty one.
pub(super) fn parts(value: &str) -> Vec<(&str, &str)> {
    let (mut parts, mut depth, mut name, mut span) = (Vec::new(), 0, "", None);
    for (first, start, end) in tokens(value) {
        let is_inside = depth > 0;
        depth += i32::from(matches!(first, b'(' | b'[' | b'{')) - i32::from(matches!(first, b')' | b']' | b'}'));
        match (first, depth) {
            _ if !is_inside => {}
            (b':', 1) => name = span.take().map_or("", |(start, end)| &value[start..end]),
            (b',', 1) | (_, 0) => {
                parts.extend(span.take().map(|(start, end)| (std::mem::take(&mut name), &value[start..end])))
            }
            _ => span = Some((span.map_or(start, |span| span.0), end)),
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_and_commas_in_strings_and_comments_split_nothing() {
        let text = "#![enable(implicit_some)] // (\nName( a: \"x\\\",)\", /* , /* ) */ */ b : [1, (2, 3)] // ,\n, c: r#\"é\",\"#, d: ',', ) // end";
        assert!(ron::from_str::<serde::de::IgnoredAny>(text).is_ok());
        assert_eq!(
            parts(value(text)),
            [("a", "\"x\\\",)\""), ("b", "[1, (2, 3)]"), ("c", "r#\"é\",\"#"), ("d", "','")]
        );
    }

    #[test]
    fn unnamed_parts_and_empty_brackets() {
        assert_eq!(parts("[1,Exp(mean: 2)]"), [("", "1"), ("", "Exp(mean: 2)")]);
        assert!(parts("Pi( )").is_empty() && parts("Fifo").is_empty());
    }
}
