//! What a call's name stands for: a built-in, or a user's Java class.

use skep_error::{Code, Error, Result};
use skep_functions::{CallContext, Function, JavaFunction, Kind, Typed, is_newer_than, reflecting_class};
use skep_jvm::Manner;
use skep_syntax::ast::{self, Call, ExprKind, Ident};
use skep_types::Release;

use crate::{Context, Found, find_function};

pub(crate) enum Callee {
    BuiltIn(&'static Function),
    Java(JavaFunction),
}

impl Callee {
    pub fn find(name: &Ident, context: &Context) -> Result<Self> {
        let Context { catalog, functions, database, settings, java, .. } = context;
        let key = Self::qualified(name, context).unwrap_or_else(|| name.lower());
        match find_function(&key, &catalog.functions, functions, database) {
            Some(Found::BuiltIn(function)) => {
                settings.check_function(function.name, function.aliases).map(|()| Self::BuiltIn(function))
            }
            Some(Found::Java(key, created)) => {
                java.function(key, created).map(Self::Java).map_err(|error| error.at(name.span))
            }
            None => Err(Error::coded(Code::InvalidFunction, &name.text)
                .at(name.span)
                .suggest(&name.text, functions.names())),
        }
    }

    /// `db.name`, if the name means a function of the current database.
    pub fn qualified(name: &Ident, context: &Context) -> Option<String> {
        let (plain, created) = (name.lower(), &context.catalog.functions);
        let qualified = format!("{}.{plain}", context.database);
        // A built-in that the release lacks does not hide the database's function.
        let is_built_in = || context.functions.get(&plain).is_some() && !is_newer_than(context.call.release, &plain);
        (created.contains_key(&qualified) && !created.contains_key(&plain) && !is_built_in()).then_some(qualified)
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::BuiltIn(function) => function.kind(),
            Self::Java(function) => function.kind,
        }
    }

    /// The built-in's own name, whichever it was called by.
    pub fn built_in_name(&self) -> Option<&'static str> {
        if let Self::BuiltIn(function) = self { Some(function.name) } else { None }
    }

    /// Whether the call's only argument is a `*` that stands for no columns, as in `count(*)`.
    pub fn takes_star(&self, call: &Call) -> bool {
        (self.built_in_name() == Some("count") || (self.built_in_name().is_none() && self.kind() == Kind::Aggregate))
            && !call.distinct
            && matches!(&call.args[..], [ast::Expr { kind: ExprKind::Star(None), .. }])
    }

    pub fn bind(&self, args: Vec<Typed>, call: &Call, context: &Context) -> Result<Typed> {
        let manner =
            Manner { is_distinct: call.distinct, is_over_window: call.over.is_some(), is_star: self.takes_star(call) };
        match self {
            Self::Java(function) => function.bind(args, manner, &context.call),
            // The type that Hive 3 gives an average comes from a rewrite, which leaves windows alone.
            Self::BuiltIn(function)
                if context.call.release == Release::Hive3 && function.name == "avg" && call.over.is_some() =>
            {
                function.bind(args, call.distinct, &CallContext { release: Release::Hive4, ..context.call.clone() })
            }
            Self::BuiltIn(function) if !function.name.starts_with("reflect") => {
                function.bind(args, call.distinct, &context.call)
            }
            Self::BuiltIn(function) => {
                let bound = function.bind(args.clone(), call.distinct, &context.call);
                let Some(class) = reflecting_class(function, &bound) else { return bound };
                let reflection = context.java.reflection(function.name, class)?;
                reflection.map_or(bound, |reflection| reflection.bind(args, manner, &context.call))
            }
        }
    }
}
