//! Users' Java functions, bound as our own are.
//!
//! Binding asks the JVM for the result's type. The answer travels in the plan, so another process need not ask again.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use datafusion::logical_expr::{Expr, ScalarUDF};
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_jvm::{Argument, Call, Caller, Class, Manner, PerTask, Role};

use crate::call::Binding;
use crate::codec::{self, scalar_binding};
use crate::engine_error::EngineResult;
use crate::scalar::{Behaviour, BoundScalar};
use crate::{Batch, CallContext, Kind, Registry, Typed, aggregate, ordering_key};

#[derive(Debug, Clone)]
pub struct JavaFunction {
    pub name: String,
    pub class: Class,
    pub kind: Kind,
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct JavaCall {
    pub call: Call,
    kind: Kind,
    /// The positions of the arguments that are not constant, which alone are sent with each batch.
    pub varying: Vec<usize>,
}

impl JavaFunction {
    pub fn new(name: &str, class: Class) -> Result<Self> {
        let kind = match class.role {
            Role::Scalar => Kind::Scalar,
            Role::Aggregate | Role::Ranking => Kind::Aggregate,
            Role::Table => Kind::Table,
            Role::SerDe | Role::Other => {
                let error = Error::semantic(format!("The Java class {} is not a function", class.name));
                return Err(error.with_hint("it must extend UDF, GenericUDF, UDAF, GenericUDAFResolver or GenericUDTF"));
            }
        };
        Ok(Self { name: name.into(), class, kind })
    }

    pub fn bind(&self, mut args: Vec<Typed>, manner: Manner, context: &CallContext) -> Result<Typed> {
        if self.class.role == Role::Ranking {
            return Err(Error::unsupported(format_args!("{}, which has pivotResult,", self.class.name)));
        }
        if manner.is_distinct {
            self.kind.check_distinct(&self.name)?;
            args = args.into_iter().map(ordering_key).try_collect()?;
        }
        let argument = |arg: &Typed| {
            Ok(Argument {
                ty: arg.ty.clone(),
                constant: arg.constant().map(|value| value.to_array()).transpose().ours()?,
            })
        };
        let call = Call::new(&self.class, &self.name, &args.iter().map(argument).collect::<Result<Vec<_>>>()?, manner)?;
        let varying = args.iter().positions(|arg| arg.constant().is_none()).collect_vec();
        if self.kind == Kind::Aggregate {
            // Our accumulators pass over a row that has a NULL, and want a column even if there is no argument.
            let fields = varying.iter().map(|position| args[*position].clone());
            args = vec![context.call("struct", fields.pad_using(1, |_| Typed::boolean(true)).collect_vec())?];
        }
        // The optimizer knows some built-ins by their names.
        let is_taken = Registry::builtin().get(&self.name).or(codec::unnamed(&self.name)).is_some();
        let (types, exprs) = args.into_iter().map(|arg| (arg.ty, arg.expr)).unzip();
        let java = Arc::new(JavaCall { call, kind: self.kind, varying });
        let binding = Binding {
            function: if is_taken { &self.class.name } else { &self.name }.clone(),
            types,
            constants: Vec::new(),
            distinct: manner.is_distinct,
            context: CallContext::neutral(),
            java: Some(java.clone()),
        };
        let bound = build(binding, java, exprs);
        Ok(if self.kind == Kind::Scalar { Typed::folded(bound.expr, bound.ty) } else { bound })
    }
}

pub(crate) fn build(binding: Binding, java: Arc<JavaCall>, args: Vec<Expr>) -> Typed {
    if java.kind == Kind::Aggregate {
        return aggregate::java::build(binding, java, args);
    }
    let (ty, callers) = (java.call.result.clone(), PerTask::new(java.call.java()));
    let behaviour = Behaviour { accepts_nulls: true, volatile: java.call.is_volatile || java.kind == Kind::Table };
    let kernel = move |batch: &Batch| {
        if java.kind == Kind::Table {
            return Err(Error::internal("A table function of Java's is evaluated outside its operator"));
        }
        let columns: Vec<_> = java.varying.iter().map(|position| batch.array(*position)).try_collect()?;
        callers.with(|| java.call.open(), |caller| caller.evaluate(batch.rows, &columns))
    };
    let (name, layouts) = (binding.function.clone(), binding.types.iter().map(|ty| ty.to_arrow()).collect());
    let function = BoundScalar::new(name, binding, behaviour, layouts, ty.to_arrow(), Box::new(kernel));
    Typed::new(ScalarUDF::new_from_impl(function).call(args), ty)
}

/// A running table function. It may forward rows after its last input, so an operator runs it, and not a projection.
pub struct JavaTable {
    pub caller: Caller,
    varying: Vec<Arc<dyn PhysicalExpr>>,
}

impl JavaTable {
    pub fn is_called_by(rows: &Expr) -> bool {
        matches!(rows, Expr::ScalarFunction(call) if table_call(&call.func).is_some())
    }

    pub fn open(rows: &dyn PhysicalExpr) -> Result<Self> {
        let call = rows.downcast_ref::<ScalarFunctionExpr>();
        let found = call.and_then(|call| Some((table_call(call.fun())?, call.args())));
        let (java, args) =
            found.ok_or_else(|| Error::internal(format_args!("{rows} is no table function of Java's")))?;
        Ok(Self { caller: java.call.open()?, varying: java.varying.iter().map(|at| args[*at].clone()).collect() })
    }

    /// The columns that the caller takes.
    pub fn arguments(&self, batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
        self.varying.iter().map(|arg| arg.evaluate(batch)?.into_array(batch.num_rows())).try_collect().ours()
    }
}

fn table_call(function: &ScalarUDF) -> Option<&JavaCall> {
    scalar_binding(function)?.java.as_deref().filter(|java| java.kind == Kind::Table)
}
