//! What every call has: numbered arguments, a result, and the exceptions that it may throw.

use std::{fmt, io};

use crate::message::{CALL, REPLY};
use crate::{ExceptionKind, Field, Message, Reader, Type, Value};

pub trait Call {
    const NAME: &str;
    /// In the order of their field ids, from 1.
    const THROWS: &[Fault];
    type Arguments: Arguments;
    /// `()` for a call that returns nothing.
    type Returned: Field;

    fn encode(sequence: i32, arguments: &Self::Arguments) -> Vec<u8> {
        Message::empty(Self::NAME, sequence).encode(CALL, |out| arguments.write(out))
    }

    fn decode(reply: &Message) -> Result<Self::Returned, Failure> {
        if let Some((kind, text)) = reply.refusal()? {
            return Err(Failure::Refused(kind, text));
        }
        for (id, &fault) in (1..).zip(Self::THROWS) {
            if let Some(Wrapped(message)) = reply.field(id)? {
                return Err(Failure::Thrown(Exception { fault, message }));
            }
        }
        Ok(reply.field(0)?)
    }
}

/// A tuple, whose members have the ids 1, 2 and so on.
pub trait Arguments: Sized {
    fn read(call: &Message) -> io::Result<Self>;

    fn write(&self, out: &mut Vec<u8>);
}

impl Arguments for () {
    fn read(_: &Message) -> io::Result<Self> {
        Ok(())
    }

    fn write(&self, _: &mut Vec<u8>) {}
}

macro_rules! tuples {
    ($(($($position:tt $member:ident),+))*) => {$(
        impl<$($member: Field + Default),+> Arguments for ($($member,)+) {
            fn read(call: &Message) -> io::Result<Self> {
                Ok(($($member::or_default(call.field::<Option<$member::Value>>($position + 1)?),)+))
            }

            fn write(&self, out: &mut Vec<u8>) {
                $(self.$position.write_field($position + 1, out);)+
            }
        }
    )*};
}

tuples! {
    (0 A) (0 A, 1 B) (0 A, 1 B, 2 C) (0 A, 1 B, 2 C, 3 D) (0 A, 1 B, 2 C, 3 D, 4 E) (0 A, 1 B, 2 C, 3 D, 4 E, 5 F)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F, 6 G)
}

/// Any struct of which only field 1 matters, as in most responses.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Wrapped<T>(pub T);

impl<T: Field + Default> Value for Wrapped<T> {
    const TYPE: Type = Type::STRUCT;

    fn read(input: &mut Reader) -> io::Result<Self> {
        let mut found = None;
        while let Some((id, ty)) = input.next_field()? {
            match id {
                1 if ty == T::Value::TYPE => found = Some(Value::read(input)?),
                _ => _ = input.skip(ty)?,
            }
        }
        Ok(Self(T::or_default(found)))
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.0.write_field(1, out);
        out.push(Type::STOP.0);
    }
}

/// A struct with no fields.
pub type Empty = Wrapped<()>;

/// One of the service's exceptions, each of which holds only a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Meta,
    NoSuchObject,
    AlreadyExists,
    InvalidObject,
    InvalidOperation,
    InvalidInput,
    UnknownTable,
    UnknownDB,
    ConfigValSecurity,
    NoSuchTxn,
    TxnAborted,
    TxnOpen,
    NoSuchLock,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Exception {
    pub fault: Fault,
    pub message: String,
}

impl Exception {
    pub fn new(fault: Fault, message: impl Into<String>) -> Self {
        Self { fault, message: message.into() }
    }

    /// Encodes the answer to a call that declares `throws`. An exception that it lacks becomes the nearest that it has.
    pub fn reply(self, call: &Message, throws: &[Fault]) -> Vec<u8> {
        let nearest: &[Fault] = match self.fault {
            Fault::UnknownTable | Fault::UnknownDB | Fault::NoSuchObject => {
                &[Fault::NoSuchObject, Fault::InvalidObject, Fault::InvalidOperation]
            }
            Fault::AlreadyExists | Fault::InvalidObject | Fault::InvalidOperation | Fault::InvalidInput => {
                &[Fault::InvalidOperation, Fault::InvalidObject]
            }
            _ => &[],
        };
        let id_of = |fault: &Fault| (1..).zip(throws).find(|(_, thrown)| *thrown == fault).map(|(id, _)| id);
        match [self.fault].iter().chain(nearest).chain(&[Fault::Meta]).find_map(id_of) {
            Some(id) => call.encode(REPLY, |out| Wrapped(self.message).write_field(id, out)),
            None => call.exception(ExceptionKind::INTERNAL_ERROR, self.message),
        }
    }
}

impl fmt::Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}Exception(message:{})", self.fault, self.message)
    }
}

/// Why a reply holds no result.
#[derive(Debug)]
pub enum Failure {
    Thrown(Exception),
    /// Thrift's own exception, such as `UNKNOWN_METHOD`.
    Refused(ExceptionKind, String),
    Malformed(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Malformed(error)
    }
}

#[cfg(test)]
mod tests {
    use super::super::calls::{DropTable, GetFields, GetTable};
    use super::*;

    fn thrown<C: Call>(fault: Fault) -> Option<Fault> {
        let call = Message::empty(C::NAME, 1);
        let reply = Exception::new(fault, "why").reply(&call, C::THROWS);
        match C::decode(&Message::parse(&reply).unwrap()) {
            Err(Failure::Thrown(exception)) => Some(exception.fault),
            _ => None,
        }
    }

    #[test]
    fn an_exception_becomes_the_nearest_that_its_call_declares() {
        assert_eq!(thrown::<GetFields>(Fault::UnknownTable), Some(Fault::UnknownTable));
        assert_eq!(thrown::<GetTable>(Fault::UnknownTable), Some(Fault::NoSuchObject));
        assert_eq!(thrown::<GetTable>(Fault::AlreadyExists), Some(Fault::Meta));
    }

    #[test]
    fn arguments_that_are_left_out_read_as_their_defaults() {
        let call = GetTable::encode(1, &("d".into(), "t".into()));
        let arguments: <DropTable as Call>::Arguments = Arguments::read(&Message::parse(&call).unwrap()).unwrap();
        assert_eq!(arguments, ("d".into(), "t".into(), false));
    }
}
