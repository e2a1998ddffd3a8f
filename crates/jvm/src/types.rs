//! Types in messages: a primitive's spelling, or else the base name and then the members. A struct and a union count
//! theirs, and each field starts with its name.
//!
//! A whole spelling would not do, since Hive cannot parse one with a field such as `user-id`.

use skep_error::{Error, Result};
use skep_types::{Column, HiveType, MAX_TYPE_DEPTH};

use crate::wire::{Reply, Request};

impl Request {
    pub fn hive_type(&mut self, ty: &HiveType) -> &mut Self {
        let name = ty.base_name();
        match ty {
            HiveType::Array(element) => self.string(name).hive_type(element),
            HiveType::Map(key, value) => self.string(name).hive_type(key).hive_type(value),
            HiveType::Struct(fields) => fields.iter().fold(self.string(name).count(fields.len()), |request, field| {
                request.string(&field.name).hive_type(&field.ty)
            }),
            HiveType::Union(members) => members.iter().fold(self.string(name).count(members.len()), Self::hive_type),
            primitive => self.string(&primitive.to_string()),
        }
    }
}

impl Reply {
    pub fn hive_type(&mut self) -> Result<HiveType> {
        self.nested_type(0)
    }

    fn nested_type(&mut self, depth: usize) -> Result<HiveType> {
        if depth > MAX_TYPE_DEPTH {
            return Err(Error::unsupported(format_args!("A type that is nested over {MAX_TYPE_DEPTH} levels deep")));
        }
        let member = |reply: &mut Self| reply.nested_type(depth + 1);
        Ok(match self.string()?.as_str() {
            "array" => HiveType::array(member(self)?),
            "map" => HiveType::map(member(self)?, member(self)?),
            "struct" => HiveType::Struct(self.several(|reply| Ok(Column::new(reply.string()?, member(reply)?)))?),
            "uniontype" => HiveType::Union(self.several(member)?),
            primitive => primitive
                .parse()
                .map_err(|_| Error::unsupported(format_args!("Java code that gives the type {primitive}")))?,
        })
    }

    fn several<T>(&mut self, read: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.count()?).map(|_| read(self)).collect()
    }
}
