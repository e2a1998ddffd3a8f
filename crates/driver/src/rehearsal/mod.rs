//! Finds out whether statements would run, without running them.
//!
//! What changes only the session, such as `SET` and `USE`, does run. What would change the catalog is noted in a
//! [`Draft`], which later statements are analyzed against. Nothing is committed, and no table's files are opened.

mod draft;
mod trial;

use datafusion::logical_expr::LogicalPlan;
use skep_analyzer::{Analyzed, Command, Destination, HiveTable};
use skep_config::{Settings, keys};
use skep_error::Result;
use skep_metastore::Table;
use skep_syntax::ast::Statement;
use skep_warehouse::{Storage, location};

use self::draft::Draft;
pub use self::trial::{Trial, Untried};
use crate::{Output, Session, commands, compile, ddl, format_spec, schema_file, strict};

pub struct Rehearsal {
    session: Session,
    /// What each script's session starts with.
    initial: Settings,
    draft: Draft,
}

/// What is known of a statement that has no error.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Runs,
    /// It changes only the session, so another engine can be given it too.
    SetsUp,
    /// It needs this table or function, whose definition is not known.
    Needs(String),
}

impl Rehearsal {
    /// `session` must have run no statement.
    pub fn new(session: Session) -> Self {
        Self { initial: session.settings().clone(), session, draft: Draft::default() }
    }

    /// Starts a new session. What earlier ones would have left in the catalog stays.
    pub fn restart(&mut self) {
        self.session = Session::new(self.session.warehouse().clone(), self.initial.clone());
        self.draft.end_session();
    }

    pub fn settings(&self) -> &Settings {
        self.session.settings()
    }

    /// The statement's variables must have been substituted.
    pub async fn check(&mut self, text: &str) -> Result<Verdict> {
        let storage = Storage::new(self.settings());
        self.session.warehouse_mut().set_storage(storage);
        self.session.release_java();
        if let Some(outcome) = commands::rehearse(text, &mut self.session).await {
            return outcome.map(|sets_up| if sets_up { Verdict::SetsUp } else { Verdict::Runs });
        }
        self.settings().check_default_file_system()?;
        let statement = compile::parse(text, self.settings())?;
        let outcome = self.check_parsed(&statement, text).await;
        if outcome.is_err() || matches!(statement, Statement::Import(_)) {
            let cause = outcome.as_ref().err();
            let lacking = cause.and_then(|error| self.draft.lacking(&statement, error, self.session.database()));
            self.draft.note_unknown(&statement, self.session.database());
            if let Some(name) = lacking {
                return Ok(Verdict::Needs(name));
            }
        }
        outcome
    }

    async fn check_parsed(&mut self, statement: &Statement, text: &str) -> Result<Verdict> {
        let catalog = self.draft.catalog(statement, &self.session).await?;
        let mut analyzed = skep_analyzer::analyze(statement, &self.session.context(&catalog, text))?;
        for plan in analyzed.plans() {
            scanned_tables(plan).iter().try_for_each(|source| self.check_files(&source.table))?;
            if self.settings().is_strict(keys::STRICT_CHECKS_NO_PARTITION_FILTER) {
                let pushed = skep_optimizer::push_down_predicates(plan.clone())?;
                strict::check_partition_filters(&pushed, self.settings())?;
            }
        }
        match analyzed {
            Analyzed::Write(statement) => {
                for write in &statement.writes {
                    match &write.destination {
                        Destination::Directory { path, .. } => drop(location::to_path(path)?),
                        Destination::Table(target) => {
                            self.check_files(&target.table)?;
                            if statement.creates_table {
                                self.draft.put(Table::clone(&target.table));
                            }
                        }
                    }
                }
            }
            Analyzed::Command(command) if changes_only_the_session(&command) => {
                ddl::run(&command, self.session.warehouse().begin(), &mut self.session).await?;
                let is_drafted = matches!(&command, Command::Use(database) if self.draft.creates_database(database));
                return Ok(if is_drafted { Verdict::Runs } else { Verdict::SetsUp });
            }
            Analyzed::Command(command) => self.draft.apply(command, &self.session).await?,
            _ => {}
        }
        Ok(Verdict::Runs)
    }

    /// Whether the table's format and file system are ones that can be read and written.
    fn check_files(&self, table: &Table) -> Result<()> {
        if table.storage_handler().is_some() {
            return Ok(());
        }
        table.storage.location.as_deref().map(location::to_path).transpose()?;
        let format = format_spec(table, &table.storage, self.settings());
        schema_file::embedded(format, &self.session)?.open().map(drop)
    }

    /// The query of a statement that has just passed, as it can be tried on both engines. With `of_writes`, an
    /// `INSERT` or a `CREATE TABLE AS SELECT` has one too.
    pub async fn trial(&self, text: &str, of_writes: bool) -> Result<Option<Result<Trial, Untried>>> {
        if commands::is_command(text) {
            return Ok(None);
        }
        trial::plan(compile::parse(text, self.settings())?, text, of_writes, &self.draft, &self.session).await
    }

    /// Runs a trial's query, which changes nothing.
    pub async fn run(&mut self, trial: &Trial) -> Result<Output> {
        self.session.execute(&trial.keyed_text).await
    }
}

fn changes_only_the_session(command: &Command) -> bool {
    matches!(
        command,
        Command::Use(_)
            | Command::CreateMacro { .. }
            | Command::DropMacro(_)
            | Command::CreateFunction { temporary: true, .. }
            | Command::DropFunction { temporary: true, .. }
    )
}

fn scanned_tables(plan: &LogicalPlan) -> Vec<&HiveTable> {
    match plan {
        LogicalPlan::TableScan(scan) => scan.source.downcast_ref().into_iter().collect(),
        _ => plan.inputs().into_iter().flat_map(scanned_tables).collect(),
    }
}
