//! Errors as a person reads them: Hive's line, then the source line, a caret and a hint.

use crate::{Error, Kind, Span};

/// Generated statements can be megabytes on one line, so only this many characters either side are quoted.
const QUOTED_CHARS: usize = 80;

impl Error {
    /// The whole report, for the statement whose text the span points into.
    pub fn render(&self, statement: &str) -> String {
        let place = self.span().and_then(|span| Place::find(statement, span));
        self.with_details(self.first_line(place.as_ref()), place)
    }

    /// The report for a statement that starts on `first_line` of a file, led by `file:line:` as a compiler's is.
    pub fn render_in_file(&self, file: &str, first_line: usize, statement: &str) -> String {
        let place = self.span().and_then(|span| Place::find(statement, span));
        let line = first_line + place.as_ref().map_or(0, |place| place.line - 1);
        self.with_details(format!("{file}:{line}: error: {}", self.message()), place)
    }

    fn with_details(&self, mut report: String, place: Option<Place>) -> String {
        match (place, self.hint()) {
            (Some(place), Some(hint)) => report += &format!("\n{} {hint}", place.excerpt()),
            (Some(place), None) => report += &format!("\n{}", place.excerpt()),
            (None, Some(hint)) => report += &format!("\n{hint}"),
            (None, None) => {}
        }
        report
    }

    fn first_line(&self, place: Option<&Place>) -> String {
        let code = self.code().map_or(String::new(), |code| format!("[Error {}]: ", code.number()));
        let at = |word| place.map_or(String::new(), |place| format!("{word} {}:{} ", place.line, place.column()));
        let message = self.message();
        match self.kind() {
            Kind::Parse => format!("FAILED: ParseException {}{message}", at("line")),
            Kind::Semantic | Kind::Unsupported => format!("FAILED: SemanticException {code}{}{message}", at("Line")),
            Kind::Execution | Kind::Conflict | Kind::Cancelled => format!("FAILED: Execution Error, {code}{message}"),
            Kind::Denied => format!("FAILED: HiveAccessControlException {message}"),
            Kind::Internal => format!("FAILED: Internal error: {message}"),
        }
    }
}

/// A span's first line, cut in three.
struct Place<'a> {
    line: usize,
    before: &'a str,
    marked: &'a str,
    after: &'a str,
}

impl<'a> Place<'a> {
    fn find(statement: &'a str, span: Span) -> Option<Self> {
        let (head, tail) = statement.split_at_checked(span.start)?;
        let rest = tail.lines().next().unwrap_or_default();
        let (marked, after) = rest.split_at_checked(span.end.saturating_sub(span.start)).unwrap_or((rest, ""));
        let before = head.rsplit('\n').next().unwrap_or_default();
        Some(Self { line: head.matches('\n').count() + 1, before, marked, after })
    }

    /// Hive counts columns from zero.
    fn column(&self) -> usize {
        self.before.chars().count()
    }

    fn excerpt(&self) -> String {
        let before: String = self.before.chars().skip(self.column().saturating_sub(QUOTED_CHARS)).collect();
        let rest: String = self.marked.chars().chain(self.after.chars()).take(QUOTED_CHARS).collect();
        let indent: String = before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        let carets = "^".repeat(self.marked.chars().count().clamp(1, QUOTED_CHARS));
        format!("  {before}{rest}\n  {indent}{carets}")
    }
}

#[cfg(test)]
mod tests {
    use crate::{Code, Error, Span};

    #[test]
    fn starts_with_hives_line_and_points_at_the_cause() {
        let error = Error::coded(Code::TableNotFound, "'ordrs'").at(Span::new(14, 19)).suggest("ordrs", ["orders"]);
        assert_eq!(
            error.render("select * from ordrs"),
            "FAILED: SemanticException [Error 10001]: Line 1:14 Table not found 'ordrs'\n  \
             select * from ordrs\n                ^^^^^ did you mean orders?"
        );
    }

    #[test]
    fn counts_lines_and_characters_not_bytes() {
        let report = Error::parse("oops", Span::new(12, 13)).render("select\n'é' ?\nfrom t");
        assert_eq!(report, "FAILED: ParseException line 2:4 oops\n  'é' ?\n      ^");
    }

    #[test]
    fn quotes_only_part_of_a_long_line() {
        let statement = "x".repeat(100_000);
        assert!(Error::parse("oops", Span::new(50_000, 90_000)).render(&statement).len() < 400);
    }
}
