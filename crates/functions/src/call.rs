//! A call while it is being bound: its arguments are checked and converted, and then it is given a kernel.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, new_null_array};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, ScalarUDF};
use serde::{Deserialize, Serialize};
use skep_error::{Code, Error, Result};
use skep_types::{HiveType, can_cast, implicitly_converts};

use crate::cast::convert;
use crate::java::JavaCall;
use crate::kernel::Batch;
use crate::scalar::{Behaviour, BoundScalar};
use crate::{CallContext, Function, Typed};

/// The methods that convert an argument do nothing if it is an optional one that was left out.
pub struct Call<'a> {
    pub args: Vec<Typed>,
    pub distinct: bool,
    pub context: &'a CallContext,
    pub function: &'a Function,
    binding: Binding,
    behaviour: Behaviour,
}

/// All that a binder may look at, and so all that tells one bound function from another.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Binding {
    pub function: String,
    pub types: Vec<HiveType>,
    #[serde(with = "crate::codec::constants")]
    pub constants: Vec<Option<ScalarValue>>,
    pub distinct: bool,
    pub context: CallContext,
    /// Present for a user's Java function, which no binder builds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub java: Option<Arc<JavaCall>>,
}

impl<'a> Call<'a> {
    pub(crate) fn new(function: &'a Function, args: Vec<Typed>, distinct: bool, context: &'a CallContext) -> Self {
        let binding = Binding {
            function: function.name.into(),
            types: args.iter().map(|arg| arg.ty.clone()).collect(),
            constants: args.iter().map(|arg| arg.constant().cloned()).collect(),
            distinct,
            context: context.clone(),
            java: None,
        };
        Self { args, distinct, context, function, binding, behaviour: Behaviour::default() }
    }

    pub fn ty(&self, index: usize) -> &HiveType {
        &self.args[index].ty
    }

    /// The positions of all arguments.
    pub fn positions(&self) -> Range<usize> {
        0..self.args.len()
    }

    /// Refuses an argument whose type fails the test. `wanted` reads like "an array". An untyped NULL always passes.
    pub fn require(self, index: usize, wanted: &str, test: impl Fn(&HiveType) -> bool) -> Result<Self> {
        match self.args.get(index) {
            Some(arg) if arg.ty != HiveType::Void && !test(&arg.ty) => Err(self.wrong_type(index, wanted)),
            _ => Ok(self),
        }
    }

    /// Converts an argument by any cast that exists.
    pub fn convert(mut self, index: usize, to: &HiveType) -> Result<Self> {
        if self.args.get(index).is_some_and(|arg| arg.ty != *to) {
            self = self.require(index, &to.to_string(), |from| can_cast(from, to))?;
            let arg = self.take(index);
            self.args[index] = convert(arg, to, self.context)?;
        }
        Ok(self)
    }

    pub fn convert_all(self, to: &HiveType) -> Result<Self> {
        self.positions().try_fold(self, |call, index| call.convert(index, to))
    }

    /// Converts an argument only as Hive does unasked.
    pub fn widen(self, index: usize, to: &HiveType) -> Result<Self> {
        self.require(index, &to.to_string(), |from| implicitly_converts(from, to))?.convert(index, to)
    }

    /// Takes any primitive as a `string`.
    pub fn text(self, index: usize) -> Result<Self> {
        self.convert(index, &HiveType::String)
    }

    /// Takes any number or string as an `int`.
    pub fn int(self, index: usize) -> Result<Self> {
        self.number(index)?.convert(index, &HiveType::Int)
    }

    /// Takes any number or string as a `double`.
    pub fn double(self, index: usize) -> Result<Self> {
        self.number(index)?.convert(index, &HiveType::Double)
    }

    /// Leaves a number as it is, and takes a string or an untyped NULL as a `double`.
    pub fn numeric(self, index: usize) -> Result<Self> {
        if self.args.get(index).is_some_and(|arg| arg.ty.is_numeric()) { Ok(self) } else { self.double(index) }
    }

    fn number(self, index: usize) -> Result<Self> {
        self.require(index, "a number", |ty| ty.is_numeric() || ty.is_text())
    }

    /// The type that the arguments at these positions have in common under a rule such as
    /// [`common_type`](skep_types::common_type).
    pub fn common(
        &self,
        positions: impl IntoIterator<Item = usize>,
        rule: fn(&HiveType, &HiveType) -> Option<HiveType>,
    ) -> Result<HiveType> {
        positions.into_iter().try_fold(HiveType::Void, |ty, index| {
            rule(&ty, self.ty(index)).ok_or_else(|| self.wrong_type(index, &format!("compatible with {ty}")))
        })
    }

    /// Supplies an optional argument if it is the first one left out.
    pub fn or_default(mut self, index: usize, value: Typed) -> Self {
        if self.args.len() == index {
            self.args.push(value);
        }
        self
    }

    /// Moves an argument out, leaving NULL in its place.
    pub fn take(&mut self, index: usize) -> Typed {
        std::mem::replace(&mut self.args[index], Typed::null(HiveType::Void))
    }

    pub fn into_exprs(self) -> Vec<Expr> {
        self.args.into_iter().map(|arg| arg.expr).collect()
    }

    pub fn wrong_type(&self, index: usize, wanted: &str) -> Error {
        let (name, position, ty) = (self.function.name, index + 1, self.ty(index));
        Error::coded(Code::ArgumentType, format_args!("'{name}': argument {position} must be {wanted}, not {ty}"))
    }

    /// The error for an argument that must be a constant of some kind: `call.not_constant(1, "string")`.
    pub fn not_constant(&self, index: usize, kind: &str) -> Error {
        let (name, position) = (self.function.name, index + 1);
        Error::coded(Code::ArgumentType, format_args!("'{name}': argument {position} must be a constant {kind}"))
    }

    pub fn wrong_arguments(&self, why: impl std::fmt::Display) -> Error {
        Error::coded(Code::WrongArguments, format_args!("'{}': {why}", self.function.name))
    }

    pub fn wrong_count(&self) -> Error {
        self.function.wrong_count(self.args.len())
    }

    /// Has the kernel see NULL arguments. Otherwise any NULL argument makes the result NULL.
    pub fn accepting_nulls(mut self) -> Self {
        self.behaviour.accepts_nulls = true;
        self
    }

    /// Marks a kernel that may answer differently each time, so that it is neither folded nor shared.
    pub fn volatile(mut self) -> Self {
        self.behaviour.volatile = true;
        self
    }

    /// Ends the binding with the result's type and the kernel that computes it from the arguments as they are now.
    pub fn returns(
        self,
        ty: HiveType,
        kernel: impl Fn(&Batch) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Result<Typed> {
        let name = self.function.name.to_string();
        Ok(self.returns_as(name, ty, Box::new(kernel)))
    }

    /// Ends the binding of a call that is always NULL. The arguments stay, as they may hold aggregates.
    pub fn returns_null(self, ty: HiveType) -> Result<Typed> {
        let layout = ty.to_arrow();
        self.returns(ty, move |batch| Ok(new_null_array(&layout, batch.rows)))
    }

    /// As [`returns`](Self::returns), under another name than the function's own.
    pub(crate) fn returns_as(self, name: String, ty: HiveType, kernel: Box<crate::scalar::Kernel>) -> Typed {
        let (behaviour, layouts) = (self.behaviour, self.args.iter().map(|arg| arg.ty.to_arrow()).collect());
        let (binding, args) = self.into_parts();
        let function = BoundScalar::new(name, binding, behaviour, layouts, ty.to_arrow(), kernel);
        Typed::folded(ScalarUDF::new_from_impl(function).call(args), ty)
    }

    pub(crate) fn into_parts(self) -> (Binding, Vec<Expr>) {
        (self.binding, self.args.into_iter().map(|arg| arg.expr).collect())
    }
}
