//! One user's settings and current database, and the way into the engine.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use skep_analyzer::{Analyzed, CatalogSnapshot, Classes, Context, Macros};
use skep_config::{Home, Settings, keys};
use skep_error::{Error, Result};
use skep_exec::{Control, Engine};
use skep_functions::Registry;
use skep_metastore::{DEFAULT_DATABASE, Metastore};
use skep_warehouse::{Storage, Warehouse};

use crate::access::{self, Access};
use crate::java::JavaUse;
use crate::planning::plan_stages;
use crate::{Output, Watcher, Work, acid, commands, compile, ddl, explain, run};

pub struct Session {
    warehouse: Warehouse,
    settings: Settings,
    functions: Arc<Registry>,
    macros: Macros,
    temporary_functions: Classes,
    database: String,
    control: Arc<Control>,
    watcher: Option<Arc<dyn Watcher>>,
    last_statement: String,
    locks: acid::HeldLocks,
    access: Access,
    java: JavaUse,
}

impl Session {
    /// Opens a session on a home, which is created if this is its first use.
    pub async fn open(home: Home, settings: Settings) -> Result<Self> {
        let is_remote = settings.list(keys::METASTORE_URIS).next().is_some();
        let mut metastore = match home.database_url(&settings) {
            _ if is_remote => Metastore::open_remote(&settings).await?,
            Some(url) => {
                Metastore::open_shared(url, settings.text(keys::JDO_USER), settings.text(keys::JDO_PASSWORD)).await?
            }
            None => Metastore::open(home.metastore_path()).await?,
        };
        let is_read_only = settings.flag(keys::SKEP_READ_ONLY);
        metastore.set_read_only(is_read_only);
        if settings.is_chosen(keys::EVENT_TIME_TO_LIVE.name) && !is_remote && !is_read_only {
            metastore.keep_notifications_for(settings.period(keys::EVENT_TIME_TO_LIVE)).await?;
        }
        let warehouse = Warehouse::open(home.root(), home.warehouse_dir(&settings)?, metastore).await?;
        Ok(Self::new(warehouse, settings))
    }

    /// Another session on an open warehouse, which costs next to nothing. It sees the temporary tables that
    /// `warehouse` has, so give it one from a session that has made none.
    pub fn new(mut warehouse: Warehouse, settings: Settings) -> Self {
        warehouse.set_storage(Storage::new(&settings));
        Self {
            warehouse,
            settings,
            functions: Registry::builtin(),
            macros: Macros::default(),
            temporary_functions: Classes::default(),
            database: DEFAULT_DATABASE.to_owned(),
            control: Arc::default(),
            watcher: None,
            last_statement: String::new(),
            locks: Vec::new(),
            access: Access::default(),
            java: JavaUse::default(),
        }
    }

    /// As [`execute`](Self::execute), under a control of the statement's own. So it can be cancelled before it starts,
    /// and its rows can still be taken after a later statement has been cancelled. A panic becomes an error.
    pub async fn execute_watched(
        &mut self,
        statement: &str,
        control: Arc<Control>,
        watcher: Arc<dyn Watcher>,
    ) -> Result<Output> {
        let own = std::mem::replace(&mut self.control, control);
        self.watcher = Some(watcher);
        let outcome = AssertUnwindSafe(self.execute(statement)).catch_unwind().await;
        (self.control, self.watcher) = (own, None);
        outcome.unwrap_or_else(|_| Err(Error::internal("The statement panicked")))
    }

    /// Runs one statement. A query's rows are computed as they are taken from the output; anything else has taken
    /// effect, whole, when this returns.
    pub async fn execute(&mut self, statement: &str) -> Result<Output> {
        let entry = access::audit_start(self, statement);
        self.release_java();
        let outcome = self.execute_unaudited(statement).await;
        let outcome = self.java.end_statement(outcome);
        access::audit_end(entry, self, statement, &outcome);
        outcome
    }

    async fn execute_unaudited(&mut self, statement: &str) -> Result<Output> {
        if self.watcher.is_none() {
            self.control.reset();
        }
        statement.clone_into(&mut self.last_statement);
        let text = self.settings.substitute(statement)?;
        self.last_statement.clone_from(&text);
        self.warehouse.set_storage(Storage::new(&self.settings));
        if self.settings.flag(keys::SKEP_READ_ONLY) {
            self.warehouse.make_read_only();
        }
        if let Some(outcome) = commands::run(&text, self).await {
            return outcome;
        }
        self.settings.check_default_file_system()?;
        self.apply_partition_rules()?;
        self.warehouse.spare_external_tables(crate::format::release(&self.settings) < skep_types::Release::Hive4);
        let mut open = acid::StatementTransaction::default();
        let outcome = self.compile_and_run(&text, &mut open).await;
        open.end(outcome, self).await
    }

    async fn compile_and_run(&mut self, text: &str, open: &mut acid::StatementTransaction) -> Result<Output> {
        let (mut analyzed, reads) = loop {
            match compile::compile(text, open, self).await {
                // Those who held the locks may have changed the tables, so it starts over.
                Err(_) if open.is_blocked() => open.wait_for_locks(self).await?,
                compiled => break compiled?,
            }
        };
        ddl::place_temporary_table(&mut analyzed, &mut self.warehouse).await?;
        self.watcher.iter().for_each(|watcher| watcher.compiled(Work::of(&analyzed)));
        match analyzed {
            Analyzed::SyntaxTree(tree) => Ok(Output::lines("Explain", tree.lines())),
            Analyzed::Explain { wanted, statement } => explain::explain(wanted, *statement, self).await,
            statement => {
                let mut transaction = open.begin(self);
                let plan = plan_stages(statement, self, Some(&mut transaction)).await?;
                run::run(plan, reads, transaction, self).await
            }
        }
    }

    /// The last statement with its variables substituted, which is the text that its error points into.
    pub fn last_statement(&self) -> &str {
        &self.last_statement
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn settings_mut(&mut self) -> &mut Settings {
        &mut self.settings
    }

    pub fn database(&self) -> &str {
        &self.database
    }

    pub fn warehouse(&self) -> &Warehouse {
        &self.warehouse
    }

    pub(crate) fn storage(&self) -> &Storage {
        self.warehouse.storage()
    }

    pub fn functions(&self) -> &Registry {
        &self.functions
    }

    /// Lets another thread watch or cancel whichever statement is running.
    pub fn control(&self) -> Arc<Control> {
        Arc::clone(&self.control)
    }

    pub(crate) fn watcher(&self) -> Option<&Arc<dyn Watcher>> {
        self.watcher.as_ref()
    }

    pub(crate) fn java_use(&self) -> &JavaUse {
        &self.java
    }

    /// Lets go of a JVM that was used outside any statement, or by one that was dropped midway.
    pub(crate) fn release_java(&mut self) {
        self.java.statement.take();
    }

    pub(crate) fn access(&self) -> &Access {
        &self.access
    }

    pub(crate) fn access_mut(&mut self) -> &mut Access {
        &mut self.access
    }

    /// What analysis may know of a statement that starts now.
    pub(crate) fn context<'a>(&'a self, catalog: &'a CatalogSnapshot, text: &'a str) -> Context<'a> {
        let (settings, database) = (self.settings(), self.database());
        let call = skep_functions::CallContext::new(settings, database);
        Context { catalog, settings, functions: self.functions(), java: self, call, database, text }
    }

    pub(crate) fn warehouse_mut(&mut self) -> &mut Warehouse {
        &mut self.warehouse
    }

    pub(crate) fn locks_mut(&mut self) -> &mut acid::HeldLocks {
        &mut self.locks
    }

    pub(crate) fn macros(&self) -> &Macros {
        &self.macros
    }

    pub(crate) fn macros_mut(&mut self) -> &mut Macros {
        &mut self.macros
    }

    /// The functions that were created, in this session or for good.
    pub async fn created_functions(&self) -> Result<Classes> {
        let permanent = self.warehouse.metastore().functions().await?.into_iter();
        let permanent = permanent.map(|function| (format!("{}.{}", function.database, function.name), function));
        Ok(permanent.chain(self.temporary_functions.clone()).collect())
    }

    pub(crate) fn temporary_functions_mut(&mut self) -> &mut Classes {
        &mut self.temporary_functions
    }

    pub(crate) fn set_database(&mut self, database: String) {
        self.database = database;
    }

    pub(crate) fn engine(&self) -> Engine {
        Engine::new(&self.settings)
    }
}
