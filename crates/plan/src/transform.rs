//! `TRANSFORM`: rows go through a program, and other rows come back.
//!
//! Nothing is known of how the two relate. So the node keeps DataFusion's defaults, under which it needs every column
//! of its input, and neither a limit nor a predicate on its columns moves below it. A constant predicate may, since a
//! script that gets no rows is not started.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use datafusion::common::{DFSchemaRef, Result, internal_err};
use datafusion::logical_expr::{Expr, LogicalPlan, UserDefinedLogicalNodeCore};
use serde::{Deserialize, Serialize};
use skep_formats::FormatSpec;
use skep_types::HiveType;

/// How to run a program, and how rows look on their way to and from it.
#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Script {
    /// As the query has it.
    pub command: String,
    pub program: String,
    pub arguments: Vec<String>,
    /// Added to the environment that the program inherits. It holds no secret.
    pub environment: BTreeMap<String, String>,
    /// What the program finds in its working directory, each under its own name.
    pub files: Vec<PathBuf>,
    /// How many of those, at the end, are archives to be unpacked.
    pub archives: usize,
    /// Of the columns that the operator reads. One that only `input` calls a string is sent as it prints.
    pub input_types: Vec<HiveType>,
    pub input: FormatSpec,
    pub output: FormatSpec,
    /// Whether the program sees tabs between fields, and `\t`, `\n`, `\r` and `\\` within them. The formats then
    /// escape with a backslash.
    pub escapes_records: bool,
    /// If set, the program's output is not lines: each piece of up to this many bytes is the one string of a row.
    pub record_bytes: Option<usize>,
    /// Whether the program may end before it has read all of its input.
    pub may_stop_reading: bool,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Transform {
    pub input: Arc<LogicalPlan>,
    pub script: Arc<Script>,
    pub schema: DFSchemaRef,
}

impl UserDefinedLogicalNodeCore for Transform {
    fn name(&self) -> &str {
        "Transform"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Transform(command=[{}])", self.script.command)
    }

    fn with_exprs_and_inputs(&self, _: Vec<Expr>, inputs: Vec<LogicalPlan>) -> Result<Self> {
        let Ok([input]) = <[_; 1]>::try_from(inputs) else { return internal_err!("A script takes one input") };
        Ok(Self { input: Arc::new(input), script: self.script.clone(), schema: self.schema.clone() })
    }
}

/// DataFusion asks for an order, and has no use for one between scripts.
impl PartialOrd for Transform {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (self == other).then_some(Ordering::Equal)
    }
}
