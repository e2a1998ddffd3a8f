//! The declaration of a function, from which its lookup, its documentation and its tests all derive.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use skep_error::{Code, Error, Result};

use crate::{Call, CallContext, Typed};

/// One function or operator.
///
/// ```text
/// Function::scalar("repeat(text, n) -> string", |call| {
///     call.text(0)?.int(1)?.returns(HiveType::String, |batch| {
///         let (text, n) = (batch.bytes(0), batch.values::<i32>(1));
///         batch.write(|row, out| Some((0..n.get(row)).for_each(|_| out.extend(text.get(row)))))
///     })
/// })
/// .docs("The text, n times over.")
/// .examples(&[("repeat('ab', 2)", "abab")])
/// ```
#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    /// `name(required[, optional]) -> result type`. It fixes the name and the number of arguments; `...` stands for
    /// any number more.
    pub signature: &'static str,
    pub docs: &'static str,
    /// Pairs of a HiveQL expression and what Hive prints for it. Aggregate and window examples read the sample table
    /// at the top of the reference page. `; ` parts the rows of an answer and `, ` its columns.
    pub examples: &'static [(&'static str, &'static str)],
    /// Whether the function serves the compiler only, and is left out of every listing.
    pub hidden: bool,
    kind: Kind,
    binder: Binder,
}

/// Checks a call's arguments and builds its expression. The codec runs it again to rebuild a kernel, so it must
/// depend on nothing but the arguments' types, their constant values and the context.
type Binder = fn(Call) -> Result<Typed>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    Scalar,
    /// Binds to an expression that contains one or more `Expr::AggregateFunction`s, each of which also works over any
    /// window frame.
    Aggregate,
    /// Binds to an expression that contains one or more `Expr::WindowFunction`s with an empty `OVER`.
    Window,
    /// Binds to an `array<struct<output columns>>` that holds the rows.
    Table,
}

impl Kind {
    pub(crate) fn check_distinct(self, name: &str) -> Result<()> {
        match self {
            Self::Aggregate => Ok(()),
            _ => Err(Error::semantic(format!("DISTINCT applies only to aggregates, and {name} is not one"))),
        }
    }
}

impl Function {
    const fn new(kind: Kind, signature: &'static str, binder: Binder) -> Self {
        let mut length = 0;
        while signature.as_bytes()[length] != b'(' {
            length += 1;
        }
        let name = signature.split_at(length).0;
        Self { name, aliases: &[], signature, docs: "", examples: &[], hidden: false, kind, binder }
    }

    pub const fn scalar(signature: &'static str, binder: Binder) -> Self {
        Self::new(Kind::Scalar, signature, binder)
    }

    pub const fn aggregate(signature: &'static str, binder: Binder) -> Self {
        Self::new(Kind::Aggregate, signature, binder)
    }

    pub(crate) const fn window(signature: &'static str, binder: Binder) -> Self {
        Self::new(Kind::Window, signature, binder)
    }

    pub const fn table(signature: &'static str, binder: Binder) -> Self {
        Self::new(Kind::Table, signature, binder)
    }

    pub const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub const fn docs(self, docs: &'static str) -> Self {
        Self { docs, ..self }
    }

    pub const fn examples(self, examples: &'static [(&'static str, &'static str)]) -> Self {
        Self { examples, ..self }
    }

    pub(crate) const fn hidden(self) -> Self {
        Self { hidden: true, ..self }
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The signature without its result type.
    pub fn usage(&self) -> &'static str {
        self.signature.split_once(" -> ").map_or(self.signature, |(usage, _)| usage)
    }

    pub fn bind(&self, args: Vec<Typed>, distinct: bool, context: &CallContext) -> Result<Typed> {
        if distinct {
            self.kind.check_distinct(self.name)?;
        }
        if !self.arity().contains(&args.len()) {
            return Err(self.wrong_count(args.len()));
        }
        (self.binder)(Call::new(self, args, distinct, context))
    }

    pub(crate) fn wrong_count(&self, count: usize) -> Error {
        let noun = if count == 1 { "argument" } else { "arguments" };
        Error::coded(Code::ArgumentCount, format_args!("'{}': it does not take {count} {noun}", self.name))
            .with_hint(format!("call it as {}", self.usage()))
    }

    fn arity(&self) -> RangeInclusive<usize> {
        let count = |list: &str| {
            list.split(',').filter(|parameter| parameter.contains(|c: char| c.is_ascii_alphabetic())).count()
        };
        let parameters = &self.usage()[self.name.len()..];
        let required = parameters.split_once('[').map_or(parameters, |(required, _)| required);
        count(required)..=if parameters.contains("...") { usize::MAX } else { count(parameters) }
    }
}
