//! `skep fsck`: finishes interrupted commits, then compares the catalog with the files. It changes nothing else.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use skep_driver::Session;
use skep_error::{Code, Error, Result};
use skep_metastore::parameter::{NUM_FILES, TOTAL_SIZE};
use skep_metastore::{Claimant, Database, Parameters, Table, TableName, partition_name};
use skep_warehouse::{DataFile, Snapshot, Warehouse, describes_files, is_archived, location};

use crate::options::assignment;
use crate::output;
use crate::status::{Outcome, Stop};

/// Finish interrupted commits, and check the catalog against the files. Exits with 1 if something is wrong
#[derive(clap::Args)]
pub struct Options {
    /// Check only these
    #[arg(value_name = "DATABASE[.TABLE]")]
    objects: Vec<String>,

    /// Change a setting, such as the keys to S3
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    hiveconf: Vec<(String, String)>,
}

struct Checker<'a> {
    warehouse: &'a Warehouse,
    report: String,
    tables: usize,
    problems: usize,
}

/// A table that has no partitions, or one partition.
struct Part {
    name: String,
    location: String,
    parameters: Parameters,
    /// Whether the catalog's figures should be those of its files. An external table's are for others to change.
    is_counted: bool,
}

pub fn run(options: &Options) -> Outcome {
    let check = async || {
        let (home, settings) = crate::configure(options.hiveconf.iter().cloned())?;
        let session = Session::open(home, settings).await?;
        let mut checker = Checker { warehouse: session.warehouse(), report: String::new(), tables: 0, problems: 0 };
        checker.check(&options.objects).await?;
        Ok((checker.report, checker.tables, checker.problems))
    };
    let checked = skep_driver::runtime().and_then(|runtime| runtime.block_on(check()));
    let (report, tables, problems) = checked.map_err(|error| Stop::report(&error, ""))?;
    output::print(report.as_bytes())?;
    output::note(format_args!("Checked {tables} table(s), and found {problems} problem(s)"));
    if problems == 0 { Ok(()) } else { Err(Stop::Exit(1)) }
}

impl Checker<'_> {
    async fn check(&mut self, objects: &[String]) -> Result<()> {
        let metastore = self.warehouse.metastore();
        for (record, cause) in self.warehouse.snapshot(&[]).await?.unfinished_commits() {
            self.problem("unfinished", record.display(), cause);
        }
        let all = if objects.is_empty() { metastore.database_names().await? } else { Vec::new() };
        for object in objects.iter().chain(&all) {
            if let Some((database, table)) = object.split_once('.') {
                let name = TableName::new(database, table);
                metastore.table(&name).await?.ok_or_else(|| Error::coded(Code::TableNotFound, &name))?;
                self.check_table(name).await;
                continue;
            }
            let database = metastore.read().await?.existing_database(object).await?;
            for table in metastore.table_names(&database.name).await? {
                self.check_table(TableName::new(&database.name, table)).await;
            }
            if let Err(error) = self.find_unused(&database).await {
                self.problem("unreadable", &database.name, error);
            }
        }
        Ok(())
    }

    async fn check_table(&mut self, name: TableName) {
        if let Err(error) = self.compare(&name).await {
            self.problem("unreadable", name, error);
        }
    }

    /// Commits wait meanwhile, so none can be taken for damage.
    async fn compare(&mut self, name: &TableName) -> Result<()> {
        let snapshot = self.warehouse.snapshot(std::slice::from_ref(name)).await?;
        let table = self.warehouse.metastore().table(name).await?;
        let Some(table) = table.filter(|table| table.storage.location.is_some()) else { return Ok(()) };
        self.tables += 1;
        let parts = self.parts(&table).await?;
        let locations = Vec::from_iter(parts.iter().map(|part| part.location.clone()));
        let exist = snapshot.exist(locations.clone()).await?;
        for ((part, exists), files) in parts.iter().zip(exist).zip(self.files(&table, &snapshot, locations).await?) {
            let Part { name, location, parameters, is_counted } = part;
            let figures = parameters.get(NUM_FILES).zip(parameters.get(TOTAL_SIZE)).filter(|_| *is_counted);
            if !exists && parameters.get(NUM_FILES).is_none_or(|count| count != "0") {
                self.problem("missing", name, format_args!("{location} does not exist"));
            } else if let Some((count, size)) = figures.filter(|_| !describes_files(parameters, &files)) {
                let (found, bytes) = (files.len(), files.iter().map(|file| file.size).sum::<u64>());
                let detail = format_args!("{location} has {found} file(s) of {bytes} bytes, not {count} of {size}");
                self.problem("changed", name, detail);
            }
        }
        let discovery = snapshot.discover_partitions(&table).await?;
        let used: HashSet<_> = parts.iter().flat_map(|part| Path::new(&part.location).ancestors()).collect();
        let found = discovery.partitions.into_iter().filter_map(|partition| partition.location).chain(discovery.strays);
        for place in found.filter(|place| !used.contains(Path::new(place))) {
            self.remark("unused", name, format_args!("{place} is in no partition"));
        }
        Ok(())
    }

    async fn parts(&self, table: &Table) -> Result<Vec<Part>> {
        if !table.is_partitioned() {
            let (name, location) = (table.name.to_string(), location::of_table(table)?.into());
            return Ok(vec![Part {
                name,
                location,
                parameters: table.parameters.clone(),
                is_counted: !table.is_external(),
            }]);
        }
        let partitions = self.warehouse.metastore().partitions(table).await?.into_iter();
        let parts = partitions.filter_map(|partition| {
            let name = format!("{}/{}", table.name, partition_name(&table.partition_keys, &partition.values));
            let is_counted = !table.is_external() && !is_archived(&partition);
            Some(Part { name, location: partition.storage.location?, parameters: partition.parameters, is_counted })
        });
        Ok(parts.collect())
    }

    async fn files(&self, table: &Table, snapshot: &Snapshot, locations: Vec<String>) -> Result<Vec<Vec<DataFile>>> {
        if !table.is_transactional() {
            return snapshot.list_each(locations).await;
        }
        let layouts = self.warehouse.layouts(snapshot, table, locations).await?;
        Ok(layouts.iter().map(|layout| layout.files().cloned().collect()).collect())
    }

    /// The entries of a database's directories that lead to no table's data.
    async fn find_unused(&mut self, database: &Database) -> Result<()> {
        let (_snapshot, storage) = (self.warehouse.snapshot(&[]).await?, self.warehouse.storage());
        let real = |place: &str| storage.resolve(&location::to_path(place)?);
        let claims = self.warehouse.metastore().read().await?.outermost_claims().await?;
        let (mut leading, mut data) = (HashSet::<PathBuf>::new(), HashSet::new());
        for (claim, path) in claims.iter().filter_map(|claim| Some((claim, real(&claim.location).ok()?))) {
            leading.extend(path.ancestors().map(PathBuf::from));
            data.extend((!matches!(claim.claimant, Claimant::Database(_))).then_some(path));
        }
        for directory in std::iter::once(&database.location).chain(&database.managed_location) {
            for entry in storage.entries(&real(directory)?)? {
                let is_hidden = entry.file_name().is_some_and(|name| location::is_hidden(&name.to_string_lossy()));
                let is_used =
                    leading.contains(&storage.resolve(&entry)?) || entry.ancestors().any(|up| data.contains(up));
                if !is_hidden && !is_used {
                    self.remark(
                        "unused",
                        &database.name,
                        format_args!("{} is in no table", location::from_path(&entry)),
                    );
                }
            }
        }
        Ok(())
    }

    fn problem(&mut self, kind: &str, object: impl Display, detail: impl Display) {
        self.problems += 1;
        self.remark(kind, object, detail);
    }

    fn remark(&mut self, kind: &str, object: impl Display, detail: impl Display) {
        self.report += &format!("{kind}\t{object}\t{detail}\n");
    }
}
