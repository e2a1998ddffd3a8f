//! TCLIService: each call of HiveServer2's protocol, in terms of the [`Service`].

mod columns;
mod operations;
mod sessions;

use std::io;
use std::sync::Arc;

use skep_thrift::cli::{
    ColumnsRequest, CrossReferenceRequest, Identifier, NameRequest, OperationResponse, OperationType, SessionRequest,
    Status, StatusCode, StatusResponse, TablesRequest,
};
use skep_thrift::{ExceptionKind, Message};
use uuid::Uuid;

pub(crate) use sessions::HIVE_VERSION;

use crate::service::{Caller, Failure, Id, Question, Service, TablePattern};

type Result<T> = std::result::Result<T, Failure>;

/// Answers the calls of one connection, or of one HTTP request.
pub(crate) struct Handler {
    service: Arc<Service>,
    caller: Caller,
    /// The sessions that it has opened and not closed.
    pub opened: Vec<Id>,
}

impl Handler {
    pub fn new(service: Arc<Service>, caller: Caller) -> Self {
        Self { service, caller, opened: Vec::new() }
    }

    /// The encoded reply.
    pub async fn answer(&mut self, call: &Message<'_>) -> Vec<u8> {
        self.dispatch(call).await.unwrap_or_else(|complaint| call.exception(ExceptionKind::PROTOCOL_ERROR, complaint))
    }

    async fn dispatch(&mut self, call: &Message<'_>) -> io::Result<Vec<u8>> {
        /// A failure travels in the `status` of a response that is otherwise empty.
        macro_rules! reply {
            ($outcome:expr) => {{
                let (mut response, failure) = split($outcome);
                response.status = failure.map(status).unwrap_or_default();
                call.reply(&response)
            }};
        }
        Ok(match call.method.as_str() {
            "OpenSession" => call.reply(&self.open_session(call.field(1)?).await),
            "CloseSession" => reply!(self.close_session(call.field(1)?)),
            "GetInfo" => call.reply(&self.info(call.field(1)?)),
            "SetClientInfo" => reply!(self.session(&call.field::<SessionRequest>(1)?.session).map(done)),
            "ExecuteStatement" => reply!(self.execute(call.field(1)?).await),
            "GetOperationStatus" => reply!(self.status(call.field(1)?).await),
            "GetResultSetMetadata" => reply!(self.schema(call.field(1)?).await),
            "FetchResults" => reply!(self.fetch(call.field(1)?).await),
            "CancelOperation" => reply!(self.cancel(call.field(1)?).await),
            "CloseOperation" => reply!(self.close_operation(call.field(1)?)),
            "GetQueryId" => call.reply(&self.query_id(call.field(1)?)),
            "GetDelegationToken" | "CancelDelegationToken" | "RenewDelegationToken" => {
                call.reply(&StatusResponse { status: status(Failure::new("Delegation tokens are not supported")) })
            }
            method => match question(call)? {
                Some((kind, question)) => reply!(self.ask(call.field(1)?, kind, question).await),
                None => call.exception(ExceptionKind::UNKNOWN_METHOD, format_args!("Invalid method name: '{method}'")),
            },
        })
    }

    async fn ask(&self, request: SessionRequest, kind: OperationType, question: Question) -> Result<OperationResponse> {
        let operation = self.service.answer(self.session(&request.session)?, question).await?;
        Ok(operations::handle(operation.id, kind, true))
    }
}

/// `None` if it is no metadata call.
fn question(call: &Message) -> io::Result<Option<(OperationType, Question)>> {
    Ok(Some(match call.method.as_str() {
        "GetTypeInfo" => (OperationType::GET_TYPE_INFO, Question::TypeInfo),
        "GetCatalogs" => (OperationType::GET_CATALOGS, Question::Catalogs),
        "GetTableTypes" => (OperationType::GET_TABLE_TYPES, Question::TableTypes),
        "GetSchemas" => (OperationType::GET_SCHEMAS, Question::Schemas(call.field::<NameRequest>(1)?.schema)),
        "GetFunctions" => (OperationType::GET_FUNCTIONS, Question::Functions(call.field::<NameRequest>(1)?.name)),
        "GetTables" => {
            let TablesRequest { schema, table, kinds, .. } = call.field(1)?;
            let (pattern, kinds) = (TablePattern { schema, table }, kinds.unwrap_or_default());
            (OperationType::GET_TABLES, Question::Tables { pattern, kinds })
        }
        "GetColumns" => {
            let ColumnsRequest { schema, table, column, .. } = call.field(1)?;
            (OperationType::GET_COLUMNS, Question::Columns { pattern: TablePattern { schema, table }, column })
        }
        "GetPrimaryKeys" => {
            let NameRequest { schema, name, .. } = call.field(1)?;
            (OperationType::UNKNOWN, Question::PrimaryKeys(TablePattern { schema, table: name }))
        }
        "GetCrossReference" => {
            let request: CrossReferenceRequest = call.field(1)?;
            let parent = TablePattern { schema: request.parent_schema, table: request.parent_table };
            let foreign = TablePattern { schema: request.foreign_schema, table: request.foreign_table };
            (OperationType::UNKNOWN, Question::CrossReference { parent, foreign })
        }
        _ => return Ok(None),
    }))
}

fn split<T: Default>(outcome: Result<T>) -> (T, Option<Failure>) {
    outcome.map_or_else(|failure| (T::default(), Some(failure)), |response| (response, None))
}

fn done<T>(_: T) -> StatusResponse {
    StatusResponse::default()
}

fn status(Failure { message, sql_state, code, .. }: Failure) -> Status {
    let sql_state = sql_state.map(String::from);
    Status { code: StatusCode::ERROR, sql_state, error_code: Some(code), message: Some(message) }
}

fn identifier(id: Id) -> Identifier {
    Identifier { guid: id.public.into(), secret: id.secret.into() }
}

/// A half of the wrong length becomes nil, which names nothing.
fn id_of(identifier: &Identifier) -> Id {
    let half = |bytes| Uuid::from_slice(bytes).unwrap_or_default();
    Id { public: half(&identifier.guid), secret: half(&identifier.secret) }
}
