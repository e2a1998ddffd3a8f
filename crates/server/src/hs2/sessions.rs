//! The calls about a session as a whole.

use std::sync::Arc;

use skep_config::keys;
use skep_metastore::DEFAULT_DATABASE;
use skep_thrift::cli::{
    InfoRequest, InfoResponse, InfoType, InfoValue, OpenSessionRequest, OpenSessionResponse, Properties,
    ProtocolVersion, SessionHandle, SessionRequest, StatusResponse,
};

use super::{Handler, Result, done, id_of, identifier, split, status};
use crate::service::{Caller, Failure, Session, Statement};

const PROXY_USER: &str = "hive.server2.proxy.user";
const DATABASE: &str = "use:database";
/// Clients choose their dialect by it.
pub(crate) const HIVE_VERSION: &str = "4.0.1";
const MAX_NAME_LENGTH: i64 = 128;

impl Handler {
    pub(super) async fn open_session(&mut self, request: OpenSessionRequest) -> OpenSessionResponse {
        let protocol = request.protocol.clamp(ProtocolVersion::default(), ProtocolVersion::V11);
        let (response, failure) = split(self.try_open_session(request).await);
        let explained = |failure: Failure| {
            status(Failure { message: format!("Failed to open new session: {}", failure.message), ..failure })
        };
        OpenSessionResponse { status: failure.map(explained).unwrap_or_default(), protocol, ..response }
    }

    async fn try_open_session(&mut self, request: OpenSessionRequest) -> Result<OpenSessionResponse> {
        if request.protocol < ProtocolVersion::V6 {
            return Err(Failure::new("Versions of the protocol before 6, from Hive 0.13, are not supported"));
        }
        let mut configuration = request.configuration.unwrap_or_default();
        let database = configuration.remove(DATABASE).filter(|name| !name.is_empty() && name != DEFAULT_DATABASE);
        let acting_for = configuration.remove(PROXY_USER).filter(|user| !user.is_empty());
        let caller = Caller {
            user: self.caller.user.clone().or(request.user),
            acting_for: self.caller.acting_for.clone().or(acting_for),
            ..self.caller
        };
        let settings: Vec<_> = configuration
            .iter()
            .map(|(key, value)| (key.strip_prefix("set:").unwrap_or(key), value.as_str()))
            .collect();
        let session = self.service.open_session(&caller, &settings).await?;
        self.opened.push(session.id);
        if let Some(database) = database {
            self.use_database(&session, &database).await.inspect_err(|_| self.forget(&session, "refused"))?;
        }

        // The JDBC driver reads both.
        let told = [keys::SERVER_DEFAULT_FETCH_SIZE.name, keys::DEFAULT_NULLS_LAST.name];
        let value = |key: &str| (key.to_owned(), self.service.settings.get(key).unwrap_or_default().to_owned());
        Ok(OpenSessionResponse {
            session: Some(SessionHandle { id: identifier(session.id) }),
            configuration: Some(Properties::from(told.map(value))),
            ..OpenSessionResponse::default()
        })
    }

    async fn use_database(&self, session: &Arc<Session>, database: &str) -> Result<()> {
        let text = format!("USE `{}`", database.trim_matches('`').replace('`', "``"));
        let operation = self.service.execute(session.clone(), Statement { text, ..Statement::default() })?;
        let outcome = operation.end().await.outcome();
        self.service.close_operation(operation.id);
        outcome
    }

    pub(super) fn close_session(&mut self, request: SessionRequest) -> Result<StatusResponse> {
        self.session(&request.session).map(|session| self.forget(&session, "closed")).map(done)
    }

    fn forget(&mut self, session: &Session, reason: &str) {
        self.opened.retain(|id| *id != session.id);
        self.service.close_session(session.id, reason);
    }

    /// The union has a value even in a failure, or Java's client could not decode the response.
    pub(super) fn info(&self, request: InfoRequest) -> InfoResponse {
        let text = |text: &str| InfoValue { text: Some(text.into()), length: None };
        let value = self.session(&request.session).and_then(|_| match request.wanted {
            InfoType::SERVER_NAME => Ok(text("Hive")),
            InfoType::DBMS_NAME => Ok(text("Apache Hive")),
            InfoType::DBMS_VERSION => Ok(text(HIVE_VERSION)),
            InfoType::ODBC_KEYWORDS => Ok(text(&skep_syntax::keywords().join(","))),
            InfoType::MAX_COLUMN_NAME_LENGTH | InfoType::MAX_SCHEMA_NAME_LENGTH | InfoType::MAX_TABLE_NAME_LENGTH => {
                Ok(InfoValue { text: None, length: Some(MAX_NAME_LENGTH) })
            }
            InfoType(other) => Err(Failure::new(format!("Unrecognized GetInfoType value: {other}"))),
        });
        match value {
            Ok(value) => InfoResponse { status: Default::default(), value },
            Err(failure) => InfoResponse { status: status(failure), value: text("") },
        }
    }

    /// Hue opens a new session when it sees these words.
    pub(super) fn session(&self, handle: &SessionHandle) -> Result<Arc<Session>> {
        let id = id_of(&handle.id);
        let session = self.service.session(id, &self.caller);
        session.ok_or_else(|| Failure::new(format!("Invalid SessionHandle: SessionHandle [{id}]")))
    }
}
