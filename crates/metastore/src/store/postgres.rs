//! The shared store: a schema in a PostgreSQL database, which servers on several machines use at once.
//!
//! As in SQLite, writers take turns and each reader sees one committed state. The turns are an advisory lock.

use std::str::FromStr;
use std::time::Duration;

use skep_error::{Error, Result};
use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::{Any, AnyConnection, AnyPool, AssertSqlSafe, Connection, Executor, Row, Transaction};

use super::migrations;
use super::sql::query;

pub(super) const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
/// What is read after waiting for a lock must include all that its last holder wrote.
pub(super) const BEGIN_LOCKED: &str = "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE";
const TAKE_TURN: &str = "DO 'BEGIN PERFORM pg_advisory_xact_lock(hashtext(current_schema()), 1); END'; SAVEPOINT turn";
pub(super) const UNDO_CHANGES: &str = "ROLLBACK TO turn";

const DEFAULT_SCHEMA: &str = "skep";
/// The parameters of a URL that mean the same to JDBC and to us.
const PARAMETERS: [&str; 7] = ["user", "password", "host", "sslmode", "sslrootcert", "sslcert", "sslkey"];
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// The keepalives free the locks of a machine that has vanished within a minute.
const CONNECTION_SETUP: &str = "SET standard_conforming_strings = on; SET client_min_messages = error; SET jit = off;
    SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET lock_timeout = '600s';
    SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";
const SURVEY: &str = "SELECT
    EXISTS (SELECT FROM pg_class WHERE relname IN ('SERDE_PARAMS', 'serde_params')) AS is_hives,
    EXISTS (SELECT FROM pg_namespace WHERE nspname = $1) AS has_schema,
    EXISTS (SELECT FROM pg_tables WHERE schemaname = $1) AS has_tables,
    EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'applied_commits') AS has_store";

/// Where a store is. It has no `Debug`, since it holds a password.
pub(super) struct Address {
    options: AnyConnectOptions,
    schema: String,
    /// For messages.
    pub name: String,
}

impl Address {
    /// Takes JDBC's URLs and libpq's. A user or a password in the URL wins.
    pub fn parse(url: &str, user: &str, password: &str) -> Result<Self> {
        let invalid = |problem: &str| {
            Error::execution(format!("The URL of the metastore's database {problem}"))
                .with_hint("write jdbc:postgresql://HOST:PORT/DATABASE")
        };
        let url = url.trim().trim_start_matches("jdbc:");
        let options = AnyConnectOptions::from_str(url).ok();
        let is_ours = |options: &AnyConnectOptions| {
            options.database_url.has_authority() && matches!(options.database_url.scheme(), "postgres" | "postgresql")
        };
        let mut options = options.filter(is_ours).ok_or_else(|| invalid("does not name one PostgreSQL server"))?;
        let url = &mut options.database_url;
        let written: Vec<(String, String)> = url.query_pairs().into_owned().collect();
        let parameter = |wanted: &str| written.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.as_str());
        let schema = parameter("currentSchema").unwrap_or(DEFAULT_SCHEMA).to_ascii_lowercase();
        if schema.is_empty() || !schema.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err(invalid("has a currentSchema that is not one plain name"));
        }
        let implied = [
            ("user", if url.username().is_empty() { user } else { "" }),
            ("password", if url.password().is_none() { password } else { "" }),
            ("sslmode", if matches!(parameter("ssl"), Some("true" | "")) { "verify-full" } else { "" }),
            ("application_name", "skep"),
        ];
        let kept = PARAMETERS.into_iter().filter_map(|name| Some((name, parameter(name)?)));
        url.query_pairs_mut()
            .clear()
            .extend_pairs(implied.into_iter().filter(|(_, value)| !value.is_empty()).chain(kept));
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let name =
            format!("postgresql://{}{port}{}?currentSchema={schema}", url.host_str().unwrap_or_default(), url.path());
        Ok(Self { options, schema, name })
    }

    /// Gives the pool for queries and the one for the commit lock, whose holders make queries meanwhile.
    pub async fn open(&self) -> Result<(AnyPool, AnyPool)> {
        sqlx::any::install_default_drivers();
        let prepared = tokio::time::timeout(CONNECT_TIMEOUT, self.prepare()).await;
        match prepared.unwrap_or_else(|_| Ok(Some("it does not answer"))) {
            Ok(None) => Ok((self.pool(Duration::from_secs(60)), self.pool(Duration::from_secs(600)))),
            Ok(Some(refusal)) => Err(Error::io("open the metastore", &self.name, refusal)),
            Err(cause) => Err(Error::io("open the metastore", &self.name, cause)),
        }
    }

    /// Creates the store if there is none. Gives the reason if the database is not ours to use.
    async fn prepare(&self) -> sqlx::Result<Option<&'static str>> {
        let mut connection = AnyConnection::connect_with(&self.options).await?;
        connection.execute(BEGIN_LOCKED).await?;
        connection.execute("DO 'BEGIN PERFORM pg_advisory_xact_lock(hashtext(''skep''), 0); END'").await?;
        let survey = connection.fetch_one(query(SURVEY).bind(self.schema.as_str())).await?;
        if survey.try_get("is_hives")? {
            return Ok(Some(
                "it holds Hive's own catalog. Reach that through hive.metastore.uris, or set skep.metastore.url to \
                 another database",
            ));
        }
        if !survey.try_get("has_store")? {
            if survey.try_get("has_tables")? {
                return Ok(Some("its schema holds another program's tables. Name another with ?currentSchema="));
            }
            if !survey.try_get("has_schema")? {
                connection.execute(AssertSqlSafe(format!("CREATE SCHEMA \"{}\"", self.schema))).await?;
            }
            connection.execute(AssertSqlSafe(self.setup())).await?;
            migrations::run(&mut connection, 0).await?;
        }
        connection.execute("COMMIT").await?;
        connection.close().await.map(|()| None)
    }

    fn setup(&self) -> String {
        format!("SET search_path = \"{}\"; {CONNECTION_SETUP}", self.schema)
    }

    fn pool(&self, patience: Duration) -> AnyPool {
        let setup = self.setup();
        AnyPoolOptions::new()
            .max_connections(8)
            .acquire_timeout(patience)
            .idle_timeout(None)
            .max_lifetime(None)
            .after_connect(move |connection, _| {
                let setup = AssertSqlSafe(setup.clone());
                Box::pin(async move { connection.execute(setup).await.map(drop) })
            })
            .connect_lazy_with(self.options.clone())
    }
}

/// The wait is a statement of its own, so that giving it up rolls the transaction back.
pub(super) async fn begin_write(pool: &AnyPool) -> sqlx::Result<Transaction<'static, Any>> {
    let mut transaction = pool.begin_with(BEGIN_LOCKED).await?;
    transaction.execute(TAKE_TURN).await?;
    Ok(transaction)
}

/// A migration in PostgreSQL's types. Text must sort by its bytes, since names and locations are searched by range.
pub(super) fn translate(migration: &str) -> String {
    migration.replace(" TEXT", " TEXT COLLATE \"C\"").replace(" BLOB", " BYTEA")
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::Metastore;

    fn url(rest: &str) -> String {
        let server = std::env::var("SKEP_POSTGRES_ADDRESS").expect("SKEP_POSTGRES_ADDRESS names the server");
        format!("jdbc:postgresql://{server}/{rest}")
    }

    #[test]
    fn an_address_is_named_without_its_secrets() {
        for url in ["postgres://ann:hunter2@db:5433/x", "jdbc:postgresql://db:5433/x?password=hunter2&ssl=true"] {
            assert_eq!(Address::parse(url, "", "").unwrap().name, "postgresql://db:5433/x?currentSchema=skep");
        }
        for url in ["jdbc:mysql://db/x?password=hunter2", "postgres://a:1,b:2/x?password=hunter2", "hunter2"] {
            assert!(!format!("{:?}", Address::parse(url, "", "").err().unwrap()).contains("hunter2"));
        }
    }

    /// Each of the other tests makes its store on the server, once it has an address.
    #[test]
    #[ignore = "needs PostgreSQL"]
    fn passes_the_tests_of_the_store() {
        assert!(!url("").is_empty() && Command::new(std::env::current_exe().unwrap()).status().unwrap().success());
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn a_database_of_hives_is_left_as_it_is() {
        let error = Metastore::open_shared(&url("hive"), "skep", "skep-secret").await.unwrap_err();
        assert!(error.message().contains("Hive's own catalog"), "{error}");
        let address = Address::parse(&url("hive"), "skep", "skep-secret").unwrap();
        let mut connection = AnyConnection::connect_with(&address.options).await.unwrap();
        assert!(!connection.fetch_one(query(SURVEY).bind(DEFAULT_SCHEMA)).await.unwrap().get::<bool, _>("has_schema"));
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn servers_that_start_together_make_one_store() {
        let url = url(&format!("skep?currentSchema=racing{}", std::process::id()));
        let open = || Metastore::open_shared(&url, "skep", "skep-secret");
        let (first, second, _) = tokio::try_join!(open(), open(), open()).unwrap();
        first.begin().await.unwrap().create_role("unkept").await.unwrap();
        assert_eq!(second.begin().await.unwrap().roles().await.unwrap(), ["admin", "public"]);
    }
}
