//! The HiveQL parser: text in, syntax tree out.
//!
//! It knows nothing of the catalog or the settings. Variables are substituted, and the command line's own commands
//! (`SET`, `dfs`, `ADD JAR`) recognised, before text arrives here.

pub mod ast;
mod keyword;
mod lexer;
mod parser;
mod precedence;
mod print;
mod script;
mod string;
mod tree;

use skep_error::Result;

pub use keyword::keywords;
use parser::Parser;
pub use script::{
    first_outside_comments, hide_properties, is_complete, property_keys, split_script, split_script_with_lines,
};
pub use string::{Backticked, Quoted};
pub use tree::hive_tree;

/// How deeply parentheses, calls, subqueries and types may nest.
pub const MAX_DEPTH: usize = 256;

/// How tall a tree may grow by nesting and by chains such as `a + b + c` or `a JOIN b JOIN c` together.
pub const MAX_HEIGHT: usize = 1024;

/// What double quotes enclose. Backticks always enclose a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    /// A string.
    Hive,
    /// A name, as under `hive.support.quoted.identifiers=standard`.
    Standard,
}

/// Parses one statement, which may end with `;`.
pub fn parse_statement(text: &str) -> Result<ast::Statement> {
    parse_statement_with(text, Quoting::Hive)
}

pub fn parse_statement_with(text: &str, quoting: Quoting) -> Result<ast::Statement> {
    Parser::parse(text, quoting, Parser::statement)
}

/// Parses a query alone, such as the text of a view.
pub fn parse_query(text: &str) -> Result<ast::Query> {
    Parser::parse(text, Quoting::Hive, Parser::query)
}

/// Parses a type alone.
pub fn parse_data_type(text: &str) -> Result<ast::DataType> {
    Parser::parse(text, Quoting::Hive, Parser::data_type)
}

/// Parses a `PARTITION (...)` clause alone.
pub fn parse_partition(text: &str) -> Result<ast::PartitionSpec> {
    Parser::parse(text, Quoting::Hive, Parser::partition)
}

/// Parses an expression alone, such as the text of a constraint.
pub fn parse_expression(text: &str) -> Result<ast::Expr> {
    Parser::parse(text, Quoting::Hive, Parser::expr)
}
