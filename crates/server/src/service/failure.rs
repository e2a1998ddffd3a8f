//! An error as HiveServer2 reports it: a text, a code and an SQLSTATE, all of which clients match on.

use skep_driver::Work;
use skep_error::{Code, Error, Kind};

/// Hive's code for an error in compiling, or in DDL, that has none of its own.
const GENERIC_CODE: i32 = 40000;
/// What a failed job returns.
const JOB_CODE: i32 = 2;
const COMMAND_CODE: i32 = 1;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Failure {
    pub message: String,
    pub sql_state: Option<&'static str>,
    pub code: i32,
    /// What a statement failed of.
    pub cause: Option<Error>,
}

impl Failure {
    /// Of a call, rather than of a statement.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), sql_state: None, code: 0, cause: None }
    }

    pub fn with_state(self, sql_state: &'static str) -> Self {
        Self { sql_state: Some(sql_state), ..self }
    }

    pub fn cancelled() -> Self {
        Self::new(Error::cancelled().message()).with_state("HY008")
    }

    pub fn timed_out() -> Self {
        Self::new("Query timed out").with_state("HYT00")
    }

    /// The message without HiveServer2's opening words, as the command line has it.
    pub fn printed(&self) -> &str {
        let rest = self.message.strip_prefix("Error while ").and_then(|rest| rest.split_once("statement: "));
        rest.map_or(&self.message, |(_, rest)| rest)
    }

    /// `work` is `None` if the statement did not get through compiling.
    pub fn of_statement(error: &Error, statement: &str, work: Option<Work>) -> Self {
        if error.kind() == Kind::Cancelled {
            return Self::cancelled();
        }
        if skep_driver::is_command(statement) {
            let hint = error.hint().map_or(String::new(), |hint| format!("\n{hint}"));
            let message = format!("Error while processing statement: {error}{hint}");
            return Self { message, sql_state: Some("42000"), code: COMMAND_CODE, cause: Some(error.clone()) };
        }
        let has_run = work.is_some() && matches!(error.kind(), Kind::Execution | Kind::Conflict | Kind::Internal);
        let (phase, sql_state, code) = match work {
            Some(Work::Query | Work::Write) if has_run => ("processing", "08S01", JOB_CODE),
            _ if has_run => ("processing", "08S01", GENERIC_CODE),
            _ if error.code() == Some(Code::TableNotFound) => ("compiling", "42S02", GENERIC_CODE),
            _ => ("compiling", "42000", GENERIC_CODE),
        };
        Self {
            message: format!("Error while {phase} statement: {}", error.render(statement)),
            sql_state: Some(sql_state),
            code: error.code().map_or(code, |code| code.number() as i32),
            cause: Some(error.clone()),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(error.message())
    }
}
