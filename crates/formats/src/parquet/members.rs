//! Finding the fields of a file, or of a struct in it, of which there may be thousands.

use std::collections::HashMap;

use arrow::datatypes::{DataType, Fields};

pub(super) struct Members {
    /// By lowercase name, the first that has it.
    positions: HashMap<String, usize>,
    first_leaves: Vec<usize>,
}

impl Members {
    pub fn of(fields: &Fields) -> Self {
        let named = fields.iter().enumerate().rev().map(|(position, field)| (field.name().to_lowercase(), position));
        let starts =
            fields.iter().scan(0, |next, field| Some(std::mem::replace(next, *next + leaves(field.data_type()))));
        Self { positions: named.collect(), first_leaves: starts.collect() }
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.positions.get(&name.to_lowercase()).copied()
    }

    /// How many leaf columns lie under the fields before this one.
    pub fn leaves_before(&self, position: usize) -> usize {
        self.first_leaves[position]
    }
}

fn leaves(stored: &DataType) -> usize {
    match stored {
        DataType::List(inner) | DataType::Map(inner, _) => leaves(inner.data_type()),
        DataType::Struct(fields) => fields.iter().map(|field| leaves(field.data_type())).sum(),
        _ => 1,
    }
}
