//! What a table declares about its rows. Only `NOT NULL` and `CHECK` are ever enforced.

use serde::{Deserialize, Serialize};

use crate::{Table, TableName};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Constraint {
    /// No other constraint of the table has it.
    pub name: String,
    pub kind: ConstraintKind,
    /// Empty only for a `CHECK` that is written on no column.
    pub columns: Vec<String>,
    pub enabled: bool,
    /// Whether a planner may assume that it holds.
    pub rely: bool,
}

/// Expressions are HiveQL text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum ConstraintKind {
    PrimaryKey,
    ForeignKey(ParentKey),
    Unique,
    NotNull,
    Default(String),
    Check(String),
}

/// The primary or unique key that a foreign key refers to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ParentKey {
    pub table: TableName,
    pub name: String,
    pub columns: Vec<String>,
}

impl Table {
    /// For a new constraint that was given no name.
    pub fn unused_constraint_name(&self, kind: &ConstraintKind) -> String {
        let stem = format!("{}_{}", self.name.name, kind.as_str().to_lowercase().replace(' ', "_"));
        let is_unused = |name: &String| self.constraints.iter().all(|constraint| constraint.name != *name);
        (1..).map(|number| format!("{stem}_{number}")).find(is_unused).unwrap_or(stem)
    }
}

impl ConstraintKind {
    /// The words that declare it.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::PrimaryKey => "PRIMARY KEY",
            Self::ForeignKey(_) => "FOREIGN KEY",
            Self::Unique => "UNIQUE",
            Self::NotNull => "NOT NULL",
            Self::Default(_) => "DEFAULT",
            Self::Check(_) => "CHECK",
        }
    }

    /// Whether a foreign key may refer to it.
    pub fn is_key(&self) -> bool {
        matches!(self, Self::PrimaryKey | Self::Unique)
    }

    pub fn expression(&self) -> Option<&str> {
        match self {
            Self::Default(text) | Self::Check(text) => Some(text),
            _ => None,
        }
    }

    pub fn parent(&self) -> Option<&ParentKey> {
        match self {
            Self::ForeignKey(parent) => Some(parent),
            _ => None,
        }
    }
}
