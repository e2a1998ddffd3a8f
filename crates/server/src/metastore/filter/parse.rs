//! Hive's grammar of filters: comparisons, `LIKE`, `BETWEEN` and `IN`, under `AND`, `OR` and parentheses.

use skep_patterns::regex::JavaRegex;

use super::tokens::{Token, tokens, unexpected};
use super::{Filter, Key, Result, invalid};

/// Hive's own client nests each further term of a long list one level deeper.
const MAX_DEPTH: usize = 2000;

type FindKey<'a> = &'a mut dyn FnMut(&str) -> Result<Key>;

struct Parser<'a> {
    rest: &'a [Token<'a>],
    find_key: FindKey<'a>,
}

impl Filter {
    /// An empty filter passes everything.
    pub fn parse(text: &str, find_key: FindKey) -> Result<Self> {
        let tokens = tokens(text)?;
        let mut parser = Parser { rest: &tokens, find_key };
        let filter = if tokens.is_empty() { Self::All(Vec::new()) } else { parser.any(0)? };
        if parser.rest.is_empty() { Ok(filter) } else { Err(parser.unexpected()) }
    }
}

impl<'a> Parser<'a> {
    fn any(&mut self, depth: usize) -> Result<Filter> {
        let all = |parser: &mut Self| parser.separated("and", |parser| parser.term(depth)).map(Filter::All);
        self.separated("or", all).map(Filter::Any)
    }

    fn term(&mut self, depth: usize) -> Result<Filter> {
        match *self.rest {
            _ if depth > MAX_DEPTH => Err(invalid(format!("A filter is nested more than {MAX_DEPTH} deep"))),
            [Token::Symbol("("), Token::Word(_), Token::Symbol(")"), ..] => {
                let key = self.enclosed(Self::key)?;
                self.test(key)
            }
            [Token::Symbol("("), Token::Word(word), Token::Symbol("("), ..] if self.is_bare_struct(word) => {
                let keys = self.enclosed(Self::key_struct)?;
                self.listed(&keys, Self::constant_struct)
            }
            [Token::Word(word), Token::Symbol("("), ..] if word.eq_ignore_ascii_case("struct") => {
                let keys = self.key_struct()?;
                self.listed(&keys, Self::constant_struct)
            }
            [Token::Symbol("("), ..] => self.enclosed(|parser| parser.any(depth + 1)),
            [Token::Constant(_), ..] | [Token::Word(_), Token::Constant(_), ..] => {
                let (constant, symbol) = (self.constant()?, self.symbol()?);
                let mirror = |c| match c {
                    '<' if symbol != "<>" => '>',
                    '>' if symbol != "<>" => '<',
                    other => other,
                };
                Filter::comparison(self.key()?, &String::from_iter(symbol.chars().map(mirror)), constant)
            }
            _ => {
                let key = self.key()?;
                self.test(key)
            }
        }
    }

    /// Whether the parentheses that start here hold a struct of keys and nothing else.
    fn is_bare_struct(&self, word: &str) -> bool {
        let mut after = self.rest.iter().skip_while(|token| **token != Token::Symbol(")")).skip(1);
        word.eq_ignore_ascii_case("struct") && after.next() == Some(&Token::Symbol(")"))
    }

    /// What follows a key.
    fn test(&mut self, key: Key) -> Result<Filter> {
        if self.eat("like") {
            return Ok(Filter::Like(key.0, like(self.constant()?)?.into()));
        } else if let [Token::Symbol(_), ..] = self.rest {
            return Filter::comparison(key, self.symbol()?, self.constant()?);
        }
        let (start, is_negated) = (self.rest, self.eat("not"));
        if !self.eat("between") {
            self.rest = start;
            return self.listed(&[key], |parser| Ok(vec![parser.constant()?]));
        }
        let (low, (), high) = (self.constant()?, self.expect("and")?, self.constant()?);
        let ends = |lower, upper| {
            [(lower, low), (upper, high)].into_iter().map(|(symbol, end)| Filter::comparison(key.clone(), symbol, end))
        };
        Ok(match is_negated {
            true => Filter::Any(ends("<", ">").collect::<Result<_>>()?),
            false => Filter::All(ends(">=", "<=").collect::<Result<_>>()?),
        })
    }

    /// `[NOT] IN (row, ...)`
    fn listed(&mut self, keys: &[Key], row: fn(&mut Self) -> Result<Vec<&'a str>>) -> Result<Filter> {
        let is_negated = self.eat("not");
        self.expect("in")?;
        let test = |row: Vec<&str>| {
            if row.len() != keys.len() {
                return Err(invalid("Error parsing partition filter: a struct has the wrong number of values".into()));
            }
            let compare =
                |(key, value): (&Key, _)| Filter::comparison(key.clone(), if is_negated { "!=" } else { "=" }, value);
            let parts = keys.iter().zip(row).map(compare).collect::<Result<_>>()?;
            Ok(if is_negated { Filter::Any(parts) } else { Filter::All(parts) })
        };
        let rows = self.enclosed(|parser| parser.separated(",", row))?.into_iter().map(test).collect::<Result<_>>()?;
        Ok(if is_negated { Filter::All(rows) } else { Filter::Any(rows) })
    }

    fn key_struct(&mut self) -> Result<Vec<Key>> {
        self.expect("struct")?;
        self.enclosed(|parser| parser.separated(",", Self::key))
    }

    fn constant_struct(&mut self) -> Result<Vec<&'a str>> {
        self.eat("const");
        self.expect("struct")?;
        self.enclosed(|parser| parser.separated(",", Self::constant))
    }

    fn key(&mut self) -> Result<Key> {
        let [Token::Word(name), rest @ ..] = self.rest else { return Err(self.unexpected()) };
        self.rest = rest;
        (self.find_key)(name)
    }

    /// The key's type decides how it is read, so `DATE` or `TIMESTAMP` before it adds nothing.
    fn constant(&mut self) -> Result<&'a str> {
        _ = self.eat("date") || self.eat("timestamp");
        let [Token::Constant(text), rest @ ..] = self.rest else { return Err(self.unexpected()) };
        self.rest = rest;
        Ok(text)
    }

    fn symbol(&mut self) -> Result<&'a str> {
        let [Token::Symbol(symbol), rest @ ..] = self.rest else { return Err(self.unexpected()) };
        self.rest = rest;
        Ok(symbol)
    }

    fn separated<T>(&mut self, separator: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn enclosed<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let inside = inside(self)?;
        self.expect(")").map(|()| inside)
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn eat(&mut self, word: &str) -> bool {
        let is_next =
            matches!(self.rest, [Token::Word(next) | Token::Symbol(next), ..] if next.eq_ignore_ascii_case(word));
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    fn unexpected(&self) -> super::Failure {
        match self.rest.first() {
            Some(Token::Word(text) | Token::Constant(text) | Token::Symbol(text)) => unexpected(&format!("'{text}'")),
            None => unexpected("the end"),
        }
    }
}

/// Spark and HCatalog write `.*` and `.`, as Hive 2 and 3 read them, and Hive 4's clients `%` and `_`.
fn like(pattern: &str) -> Result<JavaRegex> {
    let (mut regex, mut chars) = (String::from("(?s)^"), pattern.chars().peekable());
    while let Some(c) = chars.next() {
        match c {
            '.' if chars.next_if_eq(&'*').is_some() => regex += ".*",
            '%' => regex += ".*",
            '.' | '_' => regex.push('.'),
            _ => {
                let plain = if c == '\\' { chars.next().unwrap_or(c) } else { c };
                regex.extend(plain.is_ascii_punctuation().then_some('\\').into_iter().chain([plain]));
            }
        }
    }
    Ok(JavaRegex::new((regex + r"\z").as_bytes())?)
}
