//! The arithmetic on parameters, as in `"{load * nodes / 10}"`.

/// Bounds the depth of the recursion.
const MAX_LENGTH: usize = 200;

/// The knobs' or the parameters' names and values.
type Names<'a> = &'a [(&'a str, f64)];

/// `template` with each `{formula}` replaced by its value. Errors call the `names` by this `noun`.
pub(super) fn fill(noun: &str, template: &str, names: Names<'_>) -> Result<String, String> {
    let (mut filled, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('{') {
        let (formula, after) = after.split_once('}').ok_or("a `{` is never closed")?;
        filled += before;
        filled += &evaluate(noun, formula, names)?.to_string();
        rest = after;
    }
    Ok(filled + rest)
}

fn evaluate(noun: &str, formula: &str, names: Names<'_>) -> Result<f64, String> {
    if formula.len() > MAX_LENGTH {
        return Err(format!("a formula is over the limit of {MAX_LENGTH} characters"));
    }
    let mut parser = Parser { noun, rest: formula, names };
    let value = parser.sum()?;
    match parser.rest.trim() {
        // Twelve digits, so that 0.9 * 16 / 10 reads 1.44 in the editor.
        "" if value.is_finite() => Ok(format!("{value:.11e}").parse().expect("it was just written")),
        "" => Err(format!("`{formula}` comes to {value}")),
        rest => Err(format!("unexpected `{rest}` in a formula")),
    }
}

struct Parser<'a> {
    noun: &'a str,
    rest: &'a str,
    names: Names<'a>,
}

impl Parser<'_> {
    fn take(&mut self, signs: &[char]) -> Option<char> {
        let rest = self.rest.trim_start();
        let sign = rest.chars().next().filter(|sign| signs.contains(sign))?;
        self.rest = &rest[1..];
        Some(sign)
    }

    fn sum(&mut self) -> Result<f64, String> {
        let mut value = self.product()?;
        while let Some(sign) = self.take(&['+', '-']) {
            value += if sign == '+' { self.product()? } else { -self.product()? };
        }
        Ok(value)
    }

    fn product(&mut self) -> Result<f64, String> {
        let mut value = self.factor()?;
        while let Some(sign) = self.take(&['*', '/']) {
            value = if sign == '*' { value * self.factor()? } else { value / self.factor()? };
        }
        Ok(value)
    }

    fn factor(&mut self) -> Result<f64, String> {
        match self.take(&['-', '(']) {
            Some('-') => return Ok(-self.factor()?),
            Some(_) => {
                let value = self.sum()?;
                return self.take(&[')']).map(|_| value).ok_or_else(|| "a `(` is never closed".to_owned());
            }
            None => {}
        }
        let rest = self.rest.trim_start();
        let end = rest.find(|c: char| !c.is_alphanumeric() && !"_.".contains(c)).unwrap_or(rest.len());
        let word;
        (word, self.rest) = rest.split_at(end);
        let named = self.names.iter().find(|name| name.0 == word).map(|name| name.1);
        named.or_else(|| word.parse().ok()).ok_or_else(|| match word {
            "" => format!("expected a number or a {}'s name in a formula", self.noun),
            _ => format!("there is no {} named `{word}`", self.noun),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_follow_the_usual_order() {
        let filled = fill("knob", "a={1 + 2*x} b={(1+2)*-x} c={8/x/2 - 1 - 1} d={0.9*16/10}", &[("x", 4.0)]);
        assert_eq!(filled.unwrap(), "a=9 b=-12 c=-1 d=1.44");
    }

    #[test]
    fn a_bad_formula_says_what_is_wrong() {
        for (template, cause) in [
            ("{y}", "no knob named `y`"),
            ("{1/0}", "comes to inf"),
            ("{(1}", "never closed"),
            ("{1", "never closed"),
            ("{1 2}", "unexpected `2`"),
            ("{1+}", "expected a number"),
        ] {
            assert!(fill("knob", template, &[]).unwrap_err().contains(cause), "{template}");
        }
    }
}
