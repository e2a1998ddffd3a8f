//! CSV as RFC 4180 has it, in which a spreadsheet finds no formula.

/// Adds a cell and what follows it. NULL is nothing, and an empty string is `""`.
pub(super) fn write_cell(cell: Option<&[u8]>, ends_row: bool, out: &mut Vec<u8>) {
    if let Some(text) = cell {
        let is_formula = is_formula(text);
        // Some spreadsheets part cells at a semicolon or a tab.
        if is_formula || text.is_empty() || text.iter().any(|byte| b"\",\r\n;\t".contains(byte)) {
            out.extend_from_slice(if is_formula { b"\"'" } else { b"\"" });
            for piece in text.split_inclusive(|&byte| byte == b'"') {
                out.extend_from_slice(piece);
                out.extend(piece.ends_with(b"\"").then_some(b'"'));
            }
            out.push(b'"');
        } else {
            out.extend_from_slice(text);
        }
    }
    out.extend_from_slice(if ends_row { b"\r\n" } else { b"," });
}

fn is_formula(text: &[u8]) -> bool {
    match text.trim_ascii_start() {
        [b'-', b'0'..=b'9', ..] => !str::from_utf8(text).is_ok_and(|text| text.parse::<f64>().is_ok()),
        [b'=' | b'+' | b'-' | b'@', ..] => true,
        _ => matches!(text, [b'\t' | b'\r', ..]),
    }
}

#[cfg(test)]
mod tests {
    fn cell(text: Option<&str>) -> String {
        let mut out = Vec::new();
        super::write_cell(text.map(str::as_bytes), false, &mut out);
        String::from_utf8(out).unwrap().strip_suffix(',').unwrap().to_owned()
    }

    #[test]
    fn a_formula_becomes_text() {
        for formula in ["=1+1", "+1", "-1+1", "-A1", "@SUM(A1)", " =1", "\n=1", "\tx", "-Infinity"] {
            assert_eq!(cell(Some(formula)), format!("\"'{formula}\""));
        }
    }

    #[test]
    fn a_number_keeps_every_digit() {
        for number in ["-9223372036854775808", "-0.12345678901234567890123456789012345678", "-1.0E-7", "0"] {
            assert_eq!(cell(Some(number)), number);
        }
    }

    #[test]
    fn quotes_tell_an_empty_string_from_null_and_keep_a_cell_whole() {
        assert_eq!([cell(None), cell(Some("")), cell(Some("NULL"))], ["", "\"\"", "NULL"]);
        assert_eq!(cell(Some("a,\"b\"\nc")), "\"a,\"\"b\"\"\nc\"");
        assert_eq!(cell(Some("a;=1")), "\"a;=1\"");
    }
}
