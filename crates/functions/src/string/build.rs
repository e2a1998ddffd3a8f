//! Functions that put strings together.

use arrow::array::{Array, AsArray};
use skep_error::Result;
use skep_types::HiveType;
use skep_types::text::{character_count, first_characters};

use super::support::{repeat_into, write_each};
use crate::collection::span;
use crate::kernel::{Batch, Bytes};
use crate::{Call, Function, Typed};

fn all_bytes<'a>(batch: &'a Batch) -> Vec<Bytes<'a>> {
    (0..batch.operands().len()).map(|index| batch.bytes(index)).collect()
}

pub const CONCAT: Function = Function::scalar("concat(text, ...) -> string", |mut call| {
    let ty = concatenated_type(&call.args);
    for index in call.positions() {
        if call.context.release == skep_types::Release::Hive2 && *call.ty(index) == HiveType::Boolean {
            call.args[index] = call.context.call("lower", [call.take(index)])?;
        }
    }
    call.convert_all(&HiveType::String)?.returns(ty, |batch| {
        let parts = all_bytes(batch);
        write_each(batch, |row, out| parts.iter().for_each(|part| out.extend_from_slice(part.get(row))))
    })
})
.docs(
    "The arguments one after another, or NULL if any is NULL. If all are `char` or `varchar`, so is the result, with \
     the sum of their lengths.",
)
.examples(&[("concat('a', 1.5D, true)", "a1.5TRUE"), ("'a' || 'b'", "ab"), ("concat('a', NULL)", "NULL")]);

fn concatenated_type(parts: &[Typed]) -> HiveType {
    let length = parts.iter().try_fold(0u32, |sum, part| match part.ty {
        HiveType::Char(length) | HiveType::Varchar(length) => sum.checked_add(length),
        _ => None,
    });
    let all_char = parts.iter().all(|part| matches!(part.ty, HiveType::Char(_)));
    match length {
        Some(length @ ..=HiveType::MAX_CHAR_LENGTH) if all_char => HiveType::Char(length),
        Some(length @ ..=HiveType::MAX_VARCHAR_LENGTH) if !all_char => HiveType::Varchar(length),
        _ => HiveType::String,
    }
}

pub const CONCAT_WS: Function = Function::scalar("concat_ws(separator, part, ...) -> string", |mut call| {
    for index in call.positions() {
        call = match call.ty(index) {
            HiveType::Array(element) if index > 0 && (element.is_text() || **element == HiveType::Void) => {
                call.convert(index, &HiveType::array(HiveType::String))?
            }
            _ => call.require(index, "a string or an array of strings", HiveType::is_text)?.text(index)?,
        };
    }
    call.accepting_nulls().returns(HiveType::String, |batch| {
        let parts = batch.operands()[1..].iter().map(|part| match part.array.as_list_opt::<i32>() {
            Some(lists) => (part, Some(lists.value_offsets()), lists.values().as_binary_view()),
            None => (part, None, part.array.as_binary_view()),
        });
        let (separators, parts) = (batch.bytes(0), parts.collect::<Vec<_>>());
        batch.write(|row, out| {
            let separator = (!batch.operand(0).is_null(row)).then(|| separators.get(row))?;
            let mut is_first = true;
            let mut append = |part: &[u8]| {
                match separator {
                    _ if std::mem::take(&mut is_first) => {}
                    [byte] => out.push(*byte),
                    _ => out.extend_from_slice(separator),
                }
                out.extend_from_slice(part);
            };
            for (part, offsets, texts) in parts.iter().filter(|(part, ..)| !part.is_null(row)) {
                match offsets {
                    None => append(texts.value(part.position(row))),
                    Some(offsets) => span(offsets, part.position(row))
                        .for_each(|at| append(if texts.is_null(at) { b"null" } else { texts.value(at) })),
                }
            }
            Some(())
        })
    })
})
.docs(
    "Strings, and the elements of arrays of strings, with the separator between them. A NULL argument is skipped, \
     but a NULL element appears as `null`.",
)
.examples(&[("concat_ws('-', 'abc', NULL, array('x', NULL))", "abc-x-null"), ("concat_ws(NULL, 'a')", "NULL")]);

pub const REPEAT: Function = Function::scalar("repeat(text, n) -> string", |call| {
    call.text(0)?.int(1)?.returns(HiveType::String, |batch| {
        let (text, n) = (batch.bytes(0), batch.values::<i32>(1));
        batch.try_write(|row, out| repeat_into(text.get(row), n.get(row).max(0) as usize, out).map(Some))
    })
})
.docs("The text, `n` times over.")
.examples(&[("repeat('ab', 2)", "abab"), ("repeat('ab', -1)", "")]);

pub const SPACE: Function = Function::scalar("space(n) -> string", |call| {
    call.int(0)?.returns(HiveType::String, |batch| {
        let n = batch.values::<i32>(0);
        batch.try_write(|row, out| repeat_into(b" ", n.get(row).max(0) as usize, out).map(Some))
    })
})
.docs("`n` spaces.")
.examples(&[("concat('a', space(2), 'b')", "a  b")]);

pub const LPAD: Function = Function::scalar("lpad(text, length, padding) -> string", pad::<true>)
    .docs("The text, cut to `length` characters or padded to it on the left. NULL if the padding is empty.")
    .examples(&[("lpad('hi', 6, '123')", "1231hi"), ("lpad('hi', 1, '?')", "h"), ("lpad('abc', 2, '')", "NULL")]);

pub const RPAD: Function = Function::scalar("rpad(text, length, padding) -> string", pad::<false>)
    .docs("The text, cut to `length` characters or padded to it on the right. NULL if the padding is empty.")
    .examples(&[("rpad('abc', 8, 'éy')", "abcéyéyé")]);

fn pad<const LEFT: bool>(call: Call) -> Result<Typed> {
    call.text(0)?.int(1)?.text(2)?.returns(HiveType::String, |batch| {
        let (text, length, padding) = (batch.bytes(0), batch.values::<i32>(1), batch.bytes(2));
        batch.try_write(|row, out| {
            let (length, padding) = (length.get(row).max(0) as usize, padding.get(row));
            let text = first_characters(text.get(row), length);
            let (missing, period) = (length.saturating_sub(character_count(text)), character_count(padding));
            let Some(times) = missing.checked_div(period) else { return Ok(None) };
            out.extend_from_slice(if LEFT { &[] } else { text });
            repeat_into(padding, times, out)?;
            out.extend_from_slice(first_characters(padding, missing % period));
            out.extend_from_slice(if LEFT { text } else { &[] });
            Ok(Some(()))
        })
    })
}

pub const ELT: Function = Function::scalar("elt(n, text, ...) -> string", |call| {
    let call = call.positions().skip(1).try_fold(call.int(0)?, Call::text)?;
    call.accepting_nulls().returns(HiveType::String, |batch| {
        let n = batch.values::<i32>(0);
        batch.write(|row, out| {
            let index =
                usize::try_from(n.get(row)).ok().filter(|&index| index > 0 && !batch.operand(0).is_null(row))?;
            batch.operands().get(index).filter(|chosen| !chosen.is_null(row))?;
            out.extend_from_slice(batch.bytes(index).get(row));
            Some(())
        })
    })
})
.docs("The nth of the other arguments as a string, or NULL if there is none.")
.examples(&[("elt(2, 'abc', 'defg')", "defg"), ("elt(3, 'abc', 'defg')", "NULL")]);
