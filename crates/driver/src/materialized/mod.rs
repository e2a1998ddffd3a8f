//! Materialized views: using the fresh ones in queries, and building them.

mod build;
mod record;
mod rewrite;

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use skep_analyzer::{CatalogSnapshot, Context, Definition};
use skep_error::Result;
use skep_metastore::{Table, TableName};

pub(crate) use self::build::{Build, plan_build};
use self::record::{Record, Stored};
pub(crate) use self::rewrite::Views;
use crate::scan::Scans;
use crate::{Session, catalog};

/// What `SHOW` and `DESCRIBE` tell of a view. One whose query has lost its meaning is neither.
#[derive(Default)]
pub(crate) struct Status {
    pub sources: Vec<TableName>,
    pub is_incremental: bool,
    pub is_fresh: bool,
}

/// Finds out whether the view is fresh only `with_files`, since that lists all that it reads.
pub(crate) async fn status(view: &Table, with_files: bool, session: &Session) -> Result<Status> {
    let snapshot = session.warehouse().snapshot(std::slice::from_ref(&view.name)).await?;
    let catalog = catalog_of(vec![view.name.clone()], session).await?;
    let context = session.context(&catalog, "");
    let Some(view) = catalog.tables.get(&view.name) else { return Ok(Status::default()) };
    let Ok(definition) = Definition::of(view, &context) else { return Ok(Status::default()) };
    let mut scans = Scans::new(session, snapshot);
    Ok(Status {
        sources: definition.sources.iter().map(|table| table.name.clone()).collect(),
        is_incremental: definition.is_repeatable && skep_optimizer::is_incremental(&definition.plan)?,
        is_fresh: with_files && freshness(view, &definition, &mut scans, &context).await?.is_some(),
    })
}

/// The views, and all that their queries name. The caller holds a snapshot.
async fn catalog_of(views: Vec<TableName>, session: &Session) -> Result<CatalogSnapshot> {
    let mut catalog = catalog::read(views, session.warehouse().metastore(), session.storage()).await?;
    catalog.macros = session.macros().clone();
    catalog.functions = session.created_functions().await?;
    Ok(catalog)
}

/// How the view is stored, if it was built by the same query from the very files that the snapshot has.
async fn freshness(
    view: &Arc<Table>,
    definition: &Definition,
    scans: &mut Scans<'_>,
    context: &Context<'_>,
) -> Result<Option<Stored>> {
    let derivation = scans.session().warehouse().metastore().derivation(view).await?;
    let now = Record::new(view, definition, &bind(definition.plan.clone(), scans).await?, context)?;
    let built = Record::stored(&derivation).filter(|built| definition.is_repeatable && now.has_the_sources_of(built));
    let Some(built) = built else { return Ok(None) };
    Ok(Some(Stored::of(view, &built, scans).await?).filter(|stored| *stored != Stored::Altered))
}

async fn bind(plan: LogicalPlan, scans: &mut Scans<'_>) -> Result<LogicalPlan> {
    scans.bind(skep_optimizer::push_down_predicates(plan)?).await
}
