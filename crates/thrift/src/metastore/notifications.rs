//! The log of changes to the catalog.

use crate::records;

records! {
    NotificationRequest {
        1 last_event: i64, 2 limit: Option<i32>, 3 skipped_types: Option<Vec<String>>, 4 catalog: Option<String>,
        5 database: Option<String>, 6 tables: Option<Vec<String>>,
    }
    NotificationEvent {
        1 id: i64, 2 time: i32, 3 kind: String, 4 database: Option<String>, 5 table: Option<String>,
        6 message: String, 7 format: Option<String>, 8 catalog: Option<String>,
    }
    NotificationCountRequest {
        1 from_event: i64, 2 database: String, 3 catalog: Option<String>, 4 to_event: Option<i64>,
        5 limit: Option<i64>, 6 tables: Option<Vec<String>>,
    }

    InsertEvent { 1 replace: Option<bool>, 2 files: Vec<String>, 5 values: Option<Vec<String>> }
    /// A union.
    EventData { 1 insert: Option<InsertEvent>, 2 inserts: Option<Vec<InsertEvent>> }
    /// By which a client says what it has written.
    FireEventRequest {
        1 successful: bool, 2 data: EventData, 3 database: Option<String>, 4 table: Option<String>,
        5 values: Option<Vec<String>>, 6 catalog: Option<String>,
    }
}
