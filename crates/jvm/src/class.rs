//! What a class is for, and what its annotations say.

use skep_error::Result;

use crate::Java;
use crate::wire::{Operation, Request};

/// In the order of `Classes.Role`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Scalar,
    Aggregate,
    Table,
    SerDe,
    /// An aggregate that gives one list for a window's whole partition, as Hive's `rank` does.
    Ranking,
    Other,
}

#[derive(Debug, Clone)]
pub struct Class {
    pub java: Java,
    pub name: String,
    pub role: Role,
    /// Whether it is stateful or not deterministic.
    pub is_volatile: bool,
    /// In these two, `_FUNC_` stands for the function's name. They may be empty.
    pub description: String,
    pub extended_description: String,
}

impl Java {
    /// Runs none of the class's code.
    pub fn class(&self, name: &str) -> Result<Class> {
        use Role::*;
        let mut request = Request::new(Operation::Inspect);
        request.string(name);
        let mut reply = self.ask(request, name)?;
        Ok(Class {
            java: self.clone(),
            name: name.into(),
            role: reply.choice(&[Scalar, Aggregate, Table, SerDe, Ranking, Other])?,
            is_volatile: reply.flag()?,
            description: reply.string()?,
            extended_description: reply.string()?,
        })
    }
}
