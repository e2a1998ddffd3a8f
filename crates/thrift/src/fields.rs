//! A struct of any type, kept as it came, so that it can be changed and sent back without losing what is not understood.

use std::collections::BTreeMap;
use std::io::Result;

use crate::{Reader, Type, Value};

type Texts = BTreeMap<String, String>;

/// Each field's type and bytes, by its id.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Fields(BTreeMap<i16, (Type, Vec<u8>)>);

impl Fields {
    pub fn decode<T: Value>(&self) -> Result<T> {
        decode(&encode(self))
    }

    /// Makes the changes that lead from `old` to `new`, and no others. Structs and maps of strings change in parts.
    pub fn patch<T: Value>(&mut self, old: &T, new: &T) -> Result<()> {
        self.patch_fields(decode(&encode(old))?, decode(&encode(new))?)
    }

    fn patch_fields(&mut self, mut old: Self, new: Self) -> Result<()> {
        self.0.retain(|id, _| new.0.contains_key(id) || !old.0.contains_key(id));
        for (id, (ty, after)) in new.0 {
            let before = old.0.remove(&id).map(|(_, bytes)| bytes);
            if before.as_ref() == Some(&after) {
                continue;
            }
            let patched = match (before, self.0.get(&id).filter(|(own, _)| *own == ty)) {
                (Some(before), Some((Type::STRUCT, own))) => {
                    let mut own: Self = decode(own)?;
                    own.patch_fields(decode(&before)?, decode(&after)?)?;
                    encode(&own)
                }
                (Some(before), Some((Type::MAP, own))) => patch_texts(own, &before, &after).unwrap_or(after),
                _ => after,
            };
            self.0.insert(id, (ty, patched));
        }
        Ok(())
    }
}

/// Fails if the maps hold anything but strings.
fn patch_texts(own: &[u8], old: &[u8], new: &[u8]) -> Result<Vec<u8>> {
    let (mut own, old, new): (Texts, Texts, Texts) = (decode(own)?, decode(old)?, decode(new)?);
    own.retain(|key, _| new.contains_key(key) || !old.contains_key(key));
    own.extend(new.into_iter().filter(|(key, value)| old.get(key) != Some(value)));
    Ok(encode(&own))
}

fn encode(value: &impl Value) -> Vec<u8> {
    let mut out = Vec::new();
    value.write(&mut out);
    out
}

fn decode<T: Value>(bytes: &[u8]) -> Result<T> {
    T::read(&mut Reader(bytes))
}

impl Value for Fields {
    const TYPE: Type = Type::STRUCT;

    fn read(input: &mut Reader) -> Result<Self> {
        let mut fields = BTreeMap::new();
        while let Some((id, ty)) = input.next_field()? {
            fields.insert(id, (ty, input.skip(ty)?.to_vec()));
        }
        Ok(Self(fields))
    }

    fn write(&self, out: &mut Vec<u8>) {
        for (id, (ty, bytes)) in &self.0 {
            out.push(ty.0);
            id.write(out);
            out.extend_from_slice(bytes);
        }
        out.push(Type::STOP.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    crate::records! {
        Known { 1 name: Option<String>, 2 notes: Texts, 3 inner: Option<KnownInner> }
        KnownInner { 1 size: i32 }
        Stored { 1 name: Option<String>, 2 notes: Texts, 3 inner: StoredInner, 9 secret: i64 }
        StoredInner { 1 size: i32, 2 colour: String }
    }

    fn notes(pairs: &[(&str, &str)]) -> Texts {
        pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
    }

    #[test]
    fn a_patch_keeps_unknown_fields_and_the_changes_of_others() {
        let stored = |name, pairs, size| Stored {
            name,
            notes: notes(pairs),
            inner: StoredInner { size, colour: "red".into() },
            secret: 7,
        };
        let known = |name, pairs, size| Known { name, notes: notes(pairs), inner: Some(KnownInner { size }) };
        let mut fields: Fields =
            decode(&encode(&stored(Some("a".into()), &[("kept", "theirs"), ("gone", "1"), ("new", "theirs")], 1)))
                .unwrap();
        let old = known(Some("a".into()), &[("kept", "1"), ("gone", "1")], 1);
        fields.patch(&old, &known(None, &[("kept", "1"), ("added", "ours")], 2)).unwrap();
        let expected = stored(None, &[("kept", "theirs"), ("new", "theirs"), ("added", "ours")], 2);
        assert_eq!(fields.decode::<Stored>().unwrap(), expected);
    }
}
