//! What a store is told of a `WHERE` clause. Every row that the clause keeps meets the condition.

#[derive(Debug, Clone, PartialEq)]
pub enum Condition {
    /// With no terms, it says nothing.
    All(Vec<Condition>),
    Any(Vec<Condition>),
    /// Of the column at this position, or of one field of it. NULL passes no test.
    Test {
        column: usize,
        field: Option<usize>,
        test: Test,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub enum Test {
    /// The value is on the left.
    Compare(Comparison, Constant),
    StartsWith(Vec<u8>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Less,
    AtMost,
    Equal,
    AtLeast,
    Greater,
}

/// It is a value of the type that it is compared with.
#[derive(Debug, Clone, PartialEq)]
pub enum Constant {
    Integer(i64),
    Real(f64),
    Bytes(Vec<u8>),
}
