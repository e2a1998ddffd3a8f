//! Constraints. One on several columns is an entry for each, under one name, with positions from 1.

use crate::records;

records! {
    PrimaryKey {
        1 database: String, 2 table: String, 3 column: String, 4 position: i32, 5 name: Option<String>,
        6 enabled: bool, 7 validate: bool, 8 rely: bool, 9 catalog: Option<String>,
    }
    ForeignKey {
        1 parent_database: String, 2 parent_table: String, 3 parent_column: String, 4 database: String,
        5 table: String, 6 column: String, 7 position: i32, 8 update_rule: i32, 9 delete_rule: i32,
        10 name: Option<String>, 11 parent_key: Option<String>, 12 enabled: bool, 13 validate: bool, 14 rely: bool,
        15 catalog: Option<String>,
    }
    UniqueConstraint {
        1 catalog: String, 2 database: String, 3 table: String, 4 column: String, 5 position: i32,
        6 name: Option<String>, 7 enabled: bool, 8 validate: bool, 9 rely: bool,
    }
    /// `NOT NULL`.
    ColumnConstraint {
        1 catalog: String, 2 database: String, 3 table: String, 4 column: String, 5 name: Option<String>,
        6 enabled: bool, 7 validate: bool, 8 rely: bool,
    }
    /// `DEFAULT` or `CHECK`.
    ExpressionConstraint {
        1 catalog: String, 2 database: String, 3 table: String, 4 column: Option<String>, 5 expression: String,
        6 name: Option<String>, 7 enabled: bool, 8 validate: bool, 9 rely: bool,
    }
    Constraints {
        1 primary_keys: Vec<PrimaryKey>, 2 foreign_keys: Vec<ForeignKey>, 3 unique: Vec<UniqueConstraint>,
        4 not_null: Vec<ColumnConstraint>, 5 defaults: Vec<ExpressionConstraint>, 6 checks: Vec<ExpressionConstraint>,
    }

    /// Of `get_primary_keys` and `get_all_table_constraints`, which needs the catalog.
    KeysRequest { 1 database: String, 2 table: String, 3 catalog: Option<String> }
    ForeignKeysRequest {
        1 parent_database: Option<String>, 2 parent_table: Option<String>, 3 database: Option<String>,
        4 table: Option<String>, 5 catalog: Option<String>,
    }
    /// Of the calls for the other kinds.
    ConstraintsRequest { 1 catalog: String, 2 database: String, 3 table: String }
    DropConstraintRequest { 1 database: String, 2 table: String, 3 name: String, 4 catalog: Option<String> }
}
