//! Fills a materialized view. Its rows and the record of what they came from are committed together.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{LogicalPlan, TableScan};
use skep_analyzer::{Analyzed, Command, Context, Definition, Destination, Write, stored_rows};
use skep_config::keys;
use skep_error::Result;
use skep_exec::{Digest, HiveScan, WrittenFile};
use skep_functions::from_engine;
use skep_metastore::{Change, Derivation, Table};
use skep_optimizer::Refresh;
use skep_warehouse::Transaction;

use super::bind;
use super::record::{Record, Stored, file_namer};
use crate::scan::{Scans, bound_scan, bound_scans};

/// What the commit of a build has to do besides writing its rows.
pub(crate) struct Build {
    view: Arc<Table>,
    sources: Vec<i64>,
    number: i64,
    record: Record,
    /// The values of the partitions that the view has now.
    partitions: Vec<Vec<String>>,
}

impl Build {
    /// An overwrite leaves alone the partitions for which it has no rows, and a view must lose them.
    pub fn drop_partitions_but(&self, written: &[Vec<String>], transaction: &mut Transaction) {
        let written: HashSet<_> = written.iter().collect();
        let others: Vec<_> = self.partitions.iter().filter(|values| !written.contains(values)).cloned().collect();
        if !others.is_empty() {
            transaction.drop_partitions(Table::clone(&self.view), others, false);
        }
    }

    pub fn note_files(&mut self, files: &[WrittenFile]) {
        self.record.is_exact &= files.iter().all(|file| file.is_exact);
    }

    pub fn declare(self, transaction: &mut Transaction) -> Result<()> {
        let derivation = Derivation { sources: self.sources, number: self.number, record: self.record.to_json()? };
        transaction.change(Change::SetDerivation { table: self.view.name.clone(), derivation });
        Ok(())
    }
}

/// For a bound statement that fills a view. If the view's tables have only gained files, the statement is made to read
/// only those, or to do nothing.
pub(crate) async fn plan_build(
    mut statement: &mut Analyzed,
    scans: &mut Scans<'_>,
    context: &Context<'_>,
) -> Result<Option<Build>> {
    if let Analyzed::Explain { statement: explained, .. } = statement {
        statement = explained;
    }
    let Analyzed::Write(writing) = statement else { return Ok(None) };
    let [Write { query, destination: Destination::Table(target), .. }] = &mut writing.writes[..] else {
        return Ok(None);
    };
    if !target.table.is_materialized_view() {
        return Ok(None);
    }
    let (view, metastore) = (target.table.clone(), scans.session().warehouse().metastore());
    let definition = Definition::of(&view, context)?;
    let mut record = Record::new(&view, &definition, query, context)?;
    let (last, partitions) = match writing.creates_table {
        true => Default::default(),
        false => (metastore.derivation(&view).await?, metastore.partition_values(&view).await?),
    };
    let may_extend = definition.is_repeatable && context.settings.flag(keys::MATERIALIZEDVIEW_REBUILD_INCREMENTAL);
    if let Some(earlier) = Record::stored(&last).filter(|earlier| may_extend && record.extends(earlier))
        && let stored @ (Stored::Exactly | Stored::Roughly) = Stored::of(&view, &earlier, scans).await?
    {
        if record.has_the_sources_of(&earlier) {
            *statement = Analyzed::Command(Command::Nothing);
            return Ok(None);
        }
        // A clustered view's rows pass through one more operator on their way to its files.
        let arrangement = Some(&*query).filter(|query| matches!(query, LogicalPlan::Extension(_)));
        let rows = arrangement.map_or(&*query, |arrangement| arrangement.inputs()[0]);
        let stored_rows = bind(stored_rows(&view, 0, context)?, scans).await?;
        let rows = match skep_optimizer::refresh(&definition.plan, stored_rows, additions(rows, &earlier.files)?)? {
            Some(Refresh::Append(rows)) => Some((rows, false)),
            Some(Refresh::Replace(rows)) if stored == Stored::Exactly => Some((rows, true)),
            _ => None,
        };
        if let Some((rows, overwrite)) = rows {
            let arranged = |on: &LogicalPlan| on.with_new_exprs(on.expressions(), vec![rows.clone()]);
            *query = arrangement.map(arranged).transpose().map_err(from_engine)?.unwrap_or(rows);
            target.overwrite = overwrite;
            record.is_exact = earlier.is_exact;
        }
    }
    let sources = definition.sources.iter().map(|table| table.id).collect();
    Ok(Some(Build { view, sources, number: last.number + 1, record, partitions }))
}

/// The plan once for each scan that has new files. That scan reads only those, the scans before it only their old
/// files, and the scans after it all of theirs. So each new combination of rows is made exactly once.
fn additions(plan: &LogicalPlan, old: &BTreeSet<Digest>) -> Result<Vec<LogicalPlan>> {
    let mut additions = Vec::new();
    for grown in 0..bound_scans(plan).len() {
        let (mut passed, mut has_new_files) = (0, false);
        let narrow = |node| {
            let LogicalPlan::TableScan(scan) = &node else { return Ok(Transformed::no(node)) };
            let Some(spec) = bound_scan(scan).filter(|_| passed <= grown) else { return Ok(Transformed::no(node)) };
            let (mut narrowed, wants_new) = (spec.as_ref().clone(), passed == grown);
            passed += 1;
            for part in &mut narrowed.parts {
                let name = file_namer(&spec, part);
                part.files.retain(|file| old.contains(&name(file)) != wants_new);
                has_new_files |= wants_new && !part.files.is_empty();
            }
            let source = provider_as_source(Arc::new(HiveScan::new(narrowed)));
            Ok(Transformed::yes(LogicalPlan::TableScan(TableScan { source, ..scan.clone() })))
        };
        let addition = plan.clone().transform_up(narrow).data().map_err(from_engine)?;
        additions.extend(has_new_files.then_some(addition));
    }
    Ok(additions)
}
