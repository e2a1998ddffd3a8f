//! Finds functions by name.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use itertools::Itertools;
use parking_lot::RwLock;
use skep_error::{Code, Error, Result};

use crate::{
    CallContext, Function, Typed, aggregate, cast, codec, collection, conditional, datetime, digest, hash, mask, math,
    operator, reflect, session, string, table, utility, window, xpath,
};

/// Each family under its heading on the reference page. Neighbours with one heading share it.
pub(crate) static FAMILIES: &[(&str, &[Function])] = &[
    ("Arithmetic operators", operator::arithmetic::FUNCTIONS),
    ("Bitwise operators", operator::bitwise::FUNCTIONS),
    ("Comparisons", operator::comparison::FUNCTIONS),
    ("Logical operators", operator::logic::FUNCTIONS),
    ("Pattern matching", operator::like::FUNCTIONS),
    ("Conditionals", conditional::FUNCTIONS),
    ("Casts", cast::FUNCTIONS),
    ("Mathematics", math::round::FUNCTIONS),
    ("Mathematics", math::real::FUNCTIONS),
    ("Mathematics", math::integer::FUNCTIONS),
    ("Mathematics", math::bucket::FUNCTIONS),
    ("Strings", string::FUNCTIONS),
    ("XML", xpath::FUNCTIONS),
    ("Hashes and encryption", digest::FUNCTIONS),
    ("Masking", mask::FUNCTIONS),
    ("Dates and times", datetime::FUNCTIONS),
    ("Arrays, maps, structs and unions", collection::construct::FUNCTIONS),
    ("Arrays, maps, structs and unions", collection::access::FUNCTIONS),
    ("Arrays, maps, structs and unions", collection::arrays::FUNCTIONS),
    ("Arrays, maps, structs and unions", collection::unions::FUNCTIONS),
    ("Aggregates", aggregate::FUNCTIONS),
    ("Aggregates", aggregate::percentile::FUNCTIONS),
    ("Aggregates", aggregate::histogram::FUNCTIONS),
    ("Aggregates", aggregate::ngrams::FUNCTIONS),
    ("Aggregates", aggregate::sketches::FUNCTIONS),
    ("Aggregates", aggregate::flajolet_martin::FUNCTIONS),
    ("Aggregates", aggregate::hypothetical::FUNCTIONS),
    ("Window functions", window::FUNCTIONS),
    ("Table functions", table::FUNCTIONS),
    ("Table functions", string::TABLE_FUNCTIONS),
    ("Miscellaneous", hash::FUNCTIONS),
    ("Miscellaneous", session::FUNCTIONS),
    ("Miscellaneous", crate::surrogate_key::FUNCTIONS),
    ("Miscellaneous", reflect::FUNCTIONS),
    ("Miscellaneous", utility::FUNCTIONS),
];

#[derive(Debug)]
pub struct Registry {
    by_name: HashMap<&'static str, &'static Function>,
}

static BUILTIN: LazyLock<Arc<Registry>> = LazyLock::new(|| {
    let functions = FAMILIES.iter().flat_map(|(_, functions)| *functions);
    let by_name = functions
        .flat_map(|function| function.aliases.iter().chain([&function.name]).map(move |name| (*name, function)))
        .collect();
    Arc::new(Registry { by_name })
});

/// The functions of the program that embeds skep, by their names in lower case.
static REGISTERED: RwLock<Vec<(&str, &Function)>> = RwLock::new(Vec::new());

/// Adds a function to every session of this process. A plan names it, so any process that runs one must add it too.
///
/// Its name and aliases must be in lower case, and no other function's. Adding it again does nothing.
pub fn register_function(function: &'static Function) -> Result<()> {
    let mut registered = REGISTERED.write();
    if registered.iter().any(|(_, known)| std::ptr::eq(*known, function)) {
        return Ok(());
    }
    let names = function.aliases.iter().chain([&function.name]).copied();
    for name in names.clone() {
        if name.is_empty() || !name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_')) {
            return Err(Error::semantic(format!("A function's name takes a-z, 0-9 and _, which '{name}' does not")));
        }
        if BUILTIN.by_name.contains_key(name)
            || registered.iter().any(|(known, _)| *known == name)
            || codec::unnamed(name).is_some()
        {
            return Err(Error::semantic(format!("Function {name} already exists")));
        }
    }
    registered.extend(names.map(|name| (name, function)));
    Ok(())
}

fn registered() -> Vec<(&'static str, &'static Function)> {
    REGISTERED.read().clone()
}

impl Registry {
    pub fn builtin() -> Arc<Self> {
        Arc::clone(&BUILTIN)
    }

    /// The function with this name or alias, in any case.
    pub fn get(&self, name: &str) -> Option<&'static Function> {
        let builtin = self.by_name.get(name).or_else(|| self.by_name.get(name.to_ascii_lowercase().as_str()));
        builtin.copied().or_else(|| Some(registered().iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?.1))
    }

    /// Every name and alias that users may call, in order.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        let all = self.by_name.iter().map(|(name, function)| (*name, *function)).chain(registered());
        all.filter(|(_, function)| !function.hidden).map(|(name, _)| name).sorted_unstable()
    }

    /// As [`get`](Self::get), with Hive's error for an unknown name.
    pub fn find(&self, name: &str) -> Result<&'static Function> {
        self.get(name).ok_or_else(|| Error::coded(Code::InvalidFunction, name).suggest(name, self.names()))
    }

    pub fn call(&self, name: &str, args: Vec<Typed>, context: &CallContext) -> Result<Typed> {
        self.find(name)?.bind(args, false, context)
    }
}

impl CallContext {
    /// Calls a built-in, for functions that are defined in terms of others.
    pub(crate) fn call(&self, name: &str, args: impl Into<Vec<Typed>>) -> Result<Typed> {
        BUILTIN.call(name, args.into(), self)
    }

    /// As [`call`](Self::call), for an aggregate.
    pub(crate) fn aggregate(&self, name: &str, args: Vec<Typed>, distinct: bool) -> Result<Typed> {
        BUILTIN.find(name)?.bind(args, distinct, self)
    }
}
