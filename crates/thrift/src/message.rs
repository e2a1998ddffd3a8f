//! A call, or the answer to one.

use std::io::Result;

use crate::{Field, Reader, Type, Value, enums, malformed};

pub(crate) const VERSION: [u8; 2] = [0x80, 1];

pub(crate) const CALL: u8 = 1;
pub(crate) const REPLY: u8 = 2;
pub(crate) const EXCEPTION: u8 = 3;

enums! {
    /// Why a call was not made. Clients fall back to an older call on `UNKNOWN_METHOD`.
    ExceptionKind { UNKNOWN = 0, UNKNOWN_METHOD = 1, INTERNAL_ERROR = 6, PROTOCOL_ERROR = 7 }
}

/// A whole message, of which only the header is decoded.
pub struct Message<'a> {
    pub method: String,
    pub(crate) kind: u8,
    pub(crate) sequence: i32,
    pub(crate) fields: Reader<'a>,
}

impl<'a> Message<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut fields = Reader(bytes);
        match *fields.take(4)? {
            [first, second, _, kind] if [first, second] == VERSION => {
                Ok(Self { method: String::read(&mut fields)?, kind, sequence: i32::read(&mut fields)?, fields })
            }
            _ => Err(malformed("The message is not in Thrift's binary protocol")),
        }
    }

    /// Encodes a call that has one argument.
    pub fn call(method: &str, sequence: i32, argument: &impl Field) -> Vec<u8> {
        Message::call_with(method, sequence, |out| argument.write_field(1, out))
    }

    pub(crate) fn call_with(method: &str, sequence: i32, write_arguments: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
        Message::empty(method, sequence).encode(CALL, write_arguments)
    }

    /// An argument of a call, or a declared exception of a reply.
    pub fn field<T: Field>(&self, wanted: i16) -> Result<T> {
        let mut fields = self.fields;
        while let Some((id, ty)) = fields.next_field()? {
            if id == wanted && ty == T::Value::TYPE {
                return T::finish(Some(Value::read(&mut fields)?), "");
            }
            fields.skip(ty)?;
        }
        T::finish(None, &wanted.to_string())
    }

    /// What a reply returns. An exception becomes an error with its text.
    pub fn returned<T: Field>(&self) -> Result<T> {
        self.refusal()?.map_or_else(|| self.field(0), |(_, text)| Err(std::io::Error::other(text)))
    }

    /// Why the call was not made, if that is what this reply says.
    pub fn refusal(&self) -> Result<Option<(ExceptionKind, String)>> {
        if self.kind != EXCEPTION {
            return Ok(None);
        }
        Ok(Some((self.field::<Option<_>>(2)?.unwrap_or_default(), self.field::<Option<_>>(1)?.unwrap_or_default())))
    }

    /// Encodes the answer to this call.
    pub fn reply(&self, returned: &impl Field) -> Vec<u8> {
        self.encode(REPLY, |out| returned.write_field(0, out))
    }

    /// Encodes the answer that this call was not made.
    pub fn exception(&self, kind: ExceptionKind, text: impl ToString) -> Vec<u8> {
        self.encode(EXCEPTION, |out| {
            text.to_string().write_field(1, out);
            kind.write_field(2, out);
        })
    }

    /// Encodes the answer to bytes that are no call.
    pub fn complaint(text: impl ToString) -> Vec<u8> {
        Message::empty("", 0).exception(ExceptionKind::PROTOCOL_ERROR, text)
    }

    pub(crate) fn empty(method: &str, sequence: i32) -> Self {
        Self { method: method.into(), kind: CALL, sequence, fields: Reader(&[]) }
    }

    pub(crate) fn encode(&self, kind: u8, write_fields: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
        let mut out = [VERSION, [0, kind]].concat();
        self.method.write(&mut out);
        self.sequence.write(&mut out);
        write_fields(&mut out);
        out.push(Type::STOP.0);
        out
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    crate::structs! {
        Older { 1 name: String, 3 size: Option<i64> }
        Newer { 1 name: Option<String>, 2 tags: Vec<Older>, 3 size: Option<i64> }
    }

    #[test]
    fn a_call_is_laid_out_as_the_specification_says() {
        let call = Message::call("f", 9, &Older { name: "a".into(), size: None });
        assert_eq!(call, b"\x80\x01\0\x01\0\0\0\x01f\0\0\0\x09\x0c\0\x01\x0b\0\x01\0\0\0\x01a\0\0");
    }

    #[test]
    fn unknown_fields_are_passed_over_and_required_ones_are_needed() {
        let mut newer = Newer { name: Some("a".into()), tags: vec![Older::default()], size: Some(5) };
        let read = |newer: &Newer| Message::parse(&Message::call("f", 1, newer))?.field::<Older>(1);
        assert!(read(&newer).unwrap() == Older { name: "a".into(), size: Some(5) });
        newer.name = None;
        assert_eq!(read(&newer).err().unwrap().to_string(), "The required field name is missing");
    }

    #[test]
    fn every_truncation_is_an_error() {
        let call = Message::call("f", 1, &Newer { name: None, tags: vec![Older::default()], size: Some(5) });
        assert!((0..call.len() - 1).all(|end| Message::parse(&call[..end]).and_then(|m| m.field::<Newer>(1)).is_err()));
    }
}
