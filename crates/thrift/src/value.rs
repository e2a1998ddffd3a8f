//! Values in Thrift's binary protocol.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Result;

use crate::malformed;
use crate::measure::Measure;

/// The byte that names a value's type on the wire.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Type(pub u8);

impl Type {
    /// Ends a struct.
    pub const STOP: Self = Self(0);
    pub const BOOL: Self = Self(2);
    pub const BYTE: Self = Self(3);
    pub const DOUBLE: Self = Self(4);
    pub const I16: Self = Self(6);
    pub const I32: Self = Self(8);
    pub const I64: Self = Self(10);
    pub const STRING: Self = Self(11);
    pub const STRUCT: Self = Self(12);
    pub const MAP: Self = Self(13);
    pub const SET: Self = Self(14);
    pub const LIST: Self = Self(15);
}

pub trait Value: Sized {
    const TYPE: Type;

    fn read(input: &mut Reader) -> Result<Self>;

    fn write(&self, out: &mut Vec<u8>);
}

/// What a struct holds: a required [`Value`], or an `Option` of one.
pub trait Field: Sized {
    type Value: Value;

    fn present(&self) -> Option<&Self::Value>;

    /// `None` if the field is required and was not found.
    fn from_found(found: Option<Self::Value>) -> Option<Self>;

    fn write_field(&self, id: i16, out: &mut Vec<u8>) {
        if let Some(value) = self.present() {
            out.push(Self::Value::TYPE.0);
            id.write(out);
            value.write(out);
        }
    }

    fn finish(found: Option<Self::Value>, name: &str) -> Result<Self> {
        Self::from_found(found).ok_or_else(|| malformed(format!("The required field {name} is missing")))
    }

    fn or_default(found: Option<Self::Value>) -> Self
    where
        Self: Default,
    {
        Self::from_found(found).unwrap_or_default()
    }
}

impl<T: Value> Field for T {
    type Value = T;

    fn present(&self) -> Option<&T> {
        Some(self)
    }

    fn from_found(found: Option<T>) -> Option<Self> {
        found
    }
}

impl<T: Value> Field for Option<T> {
    type Value = T;

    fn present(&self) -> Option<&T> {
        self.as_ref()
    }

    fn from_found(found: Option<T>) -> Option<Self> {
        Some(found)
    }
}

/// Thrift's `void`, which is never written.
impl Field for () {
    type Value = bool;

    fn present(&self) -> Option<&bool> {
        None
    }

    fn from_found(_: Option<bool>) -> Option<Self> {
        Some(())
    }
}

/// The bytes that are still to be decoded.
#[derive(Debug, Clone, Copy)]
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    /// The id and type of a struct's next field, or `None` at its end.
    pub fn next_field(&mut self) -> Result<Option<(i16, Type)>> {
        let ty = self.ty()?;
        Ok(if ty == Type::STOP { None } else { Some((i16::read(self)?, ty)) })
    }

    /// Passes over a value, and gives its bytes.
    pub fn skip(&mut self, ty: Type) -> Result<&'a [u8]> {
        let length = Measure::value(ty).advance(self.0, self.0.len())?;
        self.take(length.unwrap_or(usize::MAX))
    }

    pub(crate) fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(|| malformed("The message ends too soon"))
    }

    pub(crate) fn ty(&mut self) -> Result<Type> {
        Ok(Type(self.take(1)?[0]))
    }

    pub(crate) fn length(&mut self) -> Result<usize> {
        usize::try_from(i32::read(self)?).map_err(|_| malformed("A length is negative"))
    }

    /// The header of a collection of `types`. Gives how many items follow.
    pub(crate) fn collection(&mut self, types: &[Type]) -> Result<usize> {
        let found = self.take(types.len())?;
        let count = self.length()?;
        if count > 0 && !found.iter().eq(types.iter().map(|ty| &ty.0)) {
            return Err(malformed("A collection holds the wrong type"));
        }
        Ok(count)
    }
}

fn write_length(length: usize, out: &mut Vec<u8>) {
    (length as i32).write(out);
}

macro_rules! numbers {
    ($($number:ty: $ty:ident),*) => {$(
        impl Value for $number {
            const TYPE: Type = Type::$ty;

            fn read(input: &mut Reader) -> Result<Self> {
                let mut bytes = [0; size_of::<Self>()];
                bytes.copy_from_slice(input.take(size_of::<Self>())?);
                Ok(Self::from_be_bytes(bytes))
            }

            #[inline]
            fn write(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_be_bytes());
            }
        }
    )*};
}

numbers!(i8: BYTE, i16: I16, i32: I32, i64: I64, f64: DOUBLE);

impl Value for bool {
    const TYPE: Type = Type::BOOL;

    fn read(input: &mut Reader) -> Result<Self> {
        Ok(i8::read(input)? != 0)
    }

    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }
}

/// Thrift's `binary`.
impl Value for Vec<u8> {
    const TYPE: Type = Type::STRING;

    fn read(input: &mut Reader) -> Result<Self> {
        let length = input.length()?;
        Ok(input.take(length)?.to_vec())
    }

    fn write(&self, out: &mut Vec<u8>) {
        write_length(self.len(), out);
        out.extend_from_slice(self);
    }
}

impl Value for String {
    const TYPE: Type = Type::STRING;

    fn read(input: &mut Reader) -> Result<Self> {
        Self::from_utf8(Value::read(input)?).map_err(|_| malformed("A string is not UTF-8"))
    }

    fn write(&self, out: &mut Vec<u8>) {
        write_length(self.len(), out);
        out.extend_from_slice(self.as_bytes());
    }
}

impl<T: Value> Value for Vec<T> {
    const TYPE: Type = Type::LIST;

    fn read(input: &mut Reader) -> Result<Self> {
        // Collecting results reserves nothing, so the list grows only with the items that are really there.
        (0..input.collection(&[T::TYPE])?).map(|_| T::read(input)).collect()
    }

    fn write(&self, out: &mut Vec<u8>) {
        write_items(self.iter(), out);
    }
}

impl<T: Value + Ord> Value for BTreeSet<T> {
    const TYPE: Type = Type::SET;

    fn read(input: &mut Reader) -> Result<Self> {
        Vec::<T>::read(input).map(Self::from_iter)
    }

    fn write(&self, out: &mut Vec<u8>) {
        write_items(self.iter(), out);
    }
}

fn write_items<'a, T: Value + 'a>(items: impl ExactSizeIterator<Item = &'a T>, out: &mut Vec<u8>) {
    out.push(T::TYPE.0);
    write_length(items.len(), out);
    items.for_each(|item| item.write(out));
}

impl<K: Value + Ord, V: Value> Value for BTreeMap<K, V> {
    const TYPE: Type = Type::MAP;

    fn read(input: &mut Reader) -> Result<Self> {
        (0..input.collection(&[K::TYPE, V::TYPE])?).map(|_| Ok((K::read(input)?, V::read(input)?))).collect()
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.extend([K::TYPE.0, V::TYPE.0]);
        write_length(self.len(), out);
        for (key, value) in self {
            key.write(out);
            value.write(out);
        }
    }
}

/// A list whose items are already as they travel, so that a long one needs no allocation for each.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct EncodedList {
    pub item: Type,
    pub count: usize,
    pub bytes: Vec<u8>,
}

impl EncodedList {
    pub fn of<T: Value>(items: &[T]) -> Self {
        let mut bytes = Vec::new();
        items.iter().for_each(|item| item.write(&mut bytes));
        Self { item: T::TYPE, count: items.len(), bytes }
    }

    pub fn decode<T: Value>(&self) -> Result<Vec<T>> {
        let mut whole = Vec::new();
        self.write(&mut whole);
        Value::read(&mut Reader(&whole))
    }
}

impl Value for EncodedList {
    const TYPE: Type = Type::LIST;

    fn read(input: &mut Reader) -> Result<Self> {
        let mut list = Reader(input.skip(Type::LIST)?);
        Ok(Self { item: list.ty()?, count: list.length()?, bytes: list.0.to_vec() })
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.push(self.item.0);
        write_length(self.count, out);
        // With no room for the few bytes that end a reply, they would have the whole of it copied again.
        out.reserve(self.bytes.len() + 64);
        out.extend_from_slice(&self.bytes);
    }
}
