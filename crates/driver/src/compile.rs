//! From a statement's text to its meaning, with each plan optimized and bound to the files that it reads.

use skep_analyzer::{Analyzed, Bucketing, Command, Explanation, Load};
use skep_config::keys;
use skep_error::Result;
use skep_syntax::Quoting;
use skep_warehouse::{DataFile, location};

use crate::acid::StatementTransaction;
use crate::materialized::{Views, plan_build};
use crate::reads::Reads;
use crate::scan::Scans;
use crate::tables::BoundTables;
use crate::{Session, bucket_joins, catalog, statistics, strict};

/// All of the statement's scans list their files at one moment, so it sees each other statement whole or not at all.
pub(crate) async fn compile(
    text: &str,
    open: &mut StatementTransaction,
    session: &Session,
) -> Result<(Analyzed, Reads)> {
    let settings = session.settings();
    let statement = parse(text, settings)?;
    crate::hcatalog::check_statement(&statement, settings)?;
    let (catalog, snapshot) = catalog::fetch(&statement, session).await?;
    let context = session.context(&catalog, text);
    let mut analyzed = crate::access::analyze(&statement, &context, session).await?;
    if let Analyzed::Command(Command::Load(load)) = &analyzed
        && must_rewrite(load, session)?
    {
        analyzed = Analyzed::Write(skep_analyzer::load_as_insert(load, &context)?);
    }
    crate::read_only::check(&analyzed, settings)?;
    open.open(&mut analyzed, &snapshot, &context, session).await?;

    let mut scans = Scans::new(session, snapshot);
    if !analyzed.plans().is_empty() {
        scans.find_dependents(&catalog).await?;
    }
    let mut views = Views::new(&statement, &scans, &context).await?;
    for plan in analyzed.plans() {
        let rewritten = views.rewrite(plan, &mut scans, &context).await?;
        *plan = skep_optimizer::push_down_predicates(std::mem::take(plan))?;
        strict::check_partition_filters(plan, settings)?;
        *plan = Views::cheaper(scans.bind(std::mem::take(plan)).await?, rewritten);
    }
    let build = plan_build(&mut analyzed, &mut scans, &context).await?;
    let reads = Reads { build, ..scans.finish() };
    crate::stores::divide(&mut analyzed, session).await?;
    let answers = settings.flag(keys::COMPUTE_QUERY_USING_STATS) && statistics::may_answer(&analyzed);
    let runs = !matches!(&analyzed, Analyzed::Explain { wanted, .. } if !matches!(wanted, Explanation::Rows));
    for plan in analyzed.plans() {
        if settings.flag(keys::SKEP_OPTIMIZE) {
            if answers {
                *plan = statistics::answer(std::mem::take(plan), &reads, session).await?;
            }
            *plan = skep_optimizer::optimize(plan.clone(), &BoundTables::of(plan))?;
            bucket_joins::prove(plan, runs, &reads, session).await?;
        } else {
            *plan = skep_optimizer::trim(std::mem::take(plan))?;
        }
        strict::check_joins(plan, settings)?;
    }
    Ok((analyzed, reads))
}

pub(crate) fn parse(text: &str, settings: &skep_config::Settings) -> Result<skep_syntax::ast::Statement> {
    let is_standard = settings.text(keys::SUPPORT_QUOTED_IDENTIFIERS).eq_ignore_ascii_case("standard");
    skep_syntax::parse_statement_with(text, if is_standard { Quoting::Standard } else { Quoting::Hive })
}

/// Whether a load's rows must be shared among partitions or buckets. Hive takes the files of a bucketed table as they
/// are only if its check is off and they are named as buckets.
fn must_rewrite(load: &Load, session: &Session) -> Result<bool> {
    if load.partition.len() < load.table.partition_keys.len() || load.format.is_some() {
        return Ok(true);
    }
    let Some(Bucketing { count, .. }) = Bucketing::of(&load.table, &load.table.storage) else { return Ok(false) };
    let is_bucket = |file: &DataFile| location::bucket_of(&file.path).is_some_and(|bucket| bucket < count);
    Ok(session.settings().is_strict(keys::STRICT_CHECKS_BUCKETING)
        || !session.storage().files_to_load(&load.source)?.iter().all(is_bucket))
}
