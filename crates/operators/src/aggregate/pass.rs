//! One thread's pass over some input, which ends in a table or in parts still to be merged.

use std::sync::Arc;
use std::time::Instant;

use arrow::array::RecordBatch;
use datafusion::common::Result;
use futures::{StreamExt, TryStreamExt, stream};

use super::groups::{Groups, Input, Spec};
use crate::Batches;
use crate::scatter::{PARTS, Scatter};
use crate::spool::Spool;
use crate::stand_in::Work;

/// A table is judged when it reaches this size. If it has been folding many rows into each group, it may grow on.
const CACHED_BYTES: usize = 4 << 20;
const LARGE_BYTES: usize = 64 << 20;
/// Tables with fewer groups are merged by one thread.
const FEW_GROUPS: usize = 1 << 14;
/// After a table that folded next to nothing, this many times its rows are scattered as they come.
const BYPASS_FACTOR: usize = 16;
/// Scattering cannot split one huge group, so it must stop somewhere.
const LAST_LEVEL: u32 = 3;
/// Growing a table costs half as much as filling it, so one is made for the groups to be expected, up to this many.
const MOST_EXPECTED: usize = 1 << 18;
/// Room is made beforehand only if each group can have this much.
const BYTES_PER_EXPECTED: usize = 1 << 10;

pub(super) struct Pass {
    spec: Arc<Spec>,
    work: Work,
    input: Input,
    level: u32,
    groups: Groups,
    /// How many went into `groups`.
    rows: usize,
    /// How many groups it was made for.
    expected: usize,
    bypassing: usize,
    scatter: Option<Scatter>,
}

pub(super) enum Outcome {
    Table(Box<Groups>),
    Parts(Vec<Part>),
}

/// Work for one thread.
pub(super) enum Step {
    Give(Box<Groups>),
    Merge(Part),
}

/// States, which include all those of their groups once every thread's are there.
pub(super) struct Part {
    pub spools: Vec<Spool>,
    pub level: u32,
}

impl Pass {
    pub fn new(spec: &Arc<Spec>, input: Input, level: u32, expected: usize, work: &Work) -> Result<Self> {
        let expected = expected.min(MOST_EXPECTED).min(work.table_allowance() / BYTES_PER_EXPECTED);
        let (groups, spec, work) = (Groups::new(spec, input, expected, work)?, spec.clone(), work.clone());
        Ok(Self { spec, work, input, level, groups, rows: 0, expected, bypassing: 0, scatter: None })
    }

    pub async fn read(mut self, mut input: Batches) -> Result<Outcome> {
        while let Some(batch) = input.try_next().await? {
            self.add(&batch)?;
            tokio::task::consume_budget().await;
        }
        let _timer = self.work.busy.timer();
        let Some(mut scatter) = self.scatter else { return Ok(Outcome::Table(Box::new(self.groups))) };
        scatter.push(&self.groups.states()?)?;
        Outcome::of(scatter, self.level)
    }

    /// Gives states as they leave the table, for somebody else to merge.
    pub fn pass_on(self, input: Batches) -> Batches {
        let next = async |running: Option<(Self, Batches)>| {
            let Some((mut pass, mut input)) = running else { return Ok(None) };
            while let Some(batch) = input.try_next().await? {
                let started = Instant::now();
                let states = pass.fold(&batch)?;
                pass.work.busy.add_elapsed(started);
                if let Some(states) = states {
                    return Ok(Some((states, Some((pass, input)))));
                }
                tokio::task::consume_budget().await;
            }
            pass.groups.states().map(|states| Some((states, None)))
        };
        stream::try_unfold(Some((self, input)), next).boxed()
    }

    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        let work = self.work.clone();
        let _timer = work.busy.timer();
        let Some(states) = self.fold(batch)? else { return Ok(()) };
        self.scatter.get_or_insert_with(|| self.spec.scatter(self.level, &work)).push(&states)
    }

    /// Takes a batch in, and gives the states that the table has no room for.
    fn fold(&mut self, batch: &RecordBatch) -> Result<Option<RecordBatch>> {
        if self.bypassing > 0 {
            self.bypassing = self.bypassing.saturating_sub(batch.num_rows());
            return Ok(Some(if self.input == Input::Rows {
                self.groups.states_of_rows(batch)?
            } else {
                batch.clone()
            }));
        }
        let before = self.groups.len();
        self.groups.add(batch, self.input)?;
        self.rows += batch.num_rows();
        if self.is_full(batch.num_rows(), self.groups.len() - before) {
            let (rows, count) = (std::mem::take(&mut self.rows), self.groups.len());
            if self.level == 0 && count > rows / 10 * 9 {
                self.bypassing = rows * BYPASS_FACTOR;
            }
            let Self { groups, expected, .. } = Self::new(&self.spec, self.input, self.level, count, &self.work)?;
            let full = std::mem::replace(&mut self.groups, groups);
            self.expected = expected;
            return full.states().map(Some);
        }
        Ok(None)
    }

    /// Asked after a batch of `rows` that made `new` groups.
    fn is_full(&self, rows: usize, new: usize) -> bool {
        let memory = self.groups.memory();
        if memory > self.work.table_allowance() {
            return self.level < LAST_LEVEL;
        }
        // Where keys come in runs, or never twice, new groups come as fast as ever and a larger table folds no more.
        let is_slowing = (new * self.rows) as f64 <= 0.97 * (self.groups.len() * rows) as f64;
        let has_room = self.groups.len() + new < self.expected;
        self.level == 0 && (memory > LARGE_BYTES || (memory > CACHED_BYTES && !is_slowing && !has_room))
    }
}

impl Outcome {
    fn of(scatter: Scatter, level: u32) -> Result<Self> {
        Ok(Self::Parts(scatter.finish()?.into_iter().map(|spool| Part { spools: vec![spool], level }).collect()))
    }

    pub fn is_large(&self) -> bool {
        !matches!(self, Self::Table(groups) if groups.len() < FEW_GROUPS)
    }

    pub fn scatter(self, spec: &Spec, work: &Work) -> Result<Self> {
        let Self::Table(groups) = self else { return Ok(self) };
        let (_timer, mut scatter) = (work.busy.timer(), spec.scatter(0, work));
        scatter.push(&groups.states()?)?;
        Self::of(scatter, 0)
    }

    pub fn into_steps(self) -> Vec<Step> {
        match self {
            Self::Parts(parts) => parts.into_iter().map(Step::Merge).collect(),
            Self::Table(groups) => vec![Step::Give(groups)],
        }
    }

    /// The steps that finish the first passes of all threads.
    pub fn combine(outcomes: Vec<Self>, spec: &Spec, work: &Work) -> Result<Vec<Step>> {
        let is_scattered = outcomes.iter().any(|outcome| matches!(outcome, Self::Parts(_)));
        let mut merged: Option<Box<Groups>> = None;
        let mut parts: Vec<_> =
            (0..if is_scattered { PARTS } else { 0 }).map(|_| Part { spools: Vec::new(), level: 0 }).collect();
        for outcome in outcomes {
            match (if is_scattered { outcome.scatter(spec, work)? } else { outcome }, &mut merged) {
                (Self::Parts(own), _) => {
                    parts.iter_mut().zip(own).for_each(|(part, own)| part.spools.extend(own.spools))
                }
                (Self::Table(groups), Some(merged)) => merged.add(&groups.states()?, Input::States)?,
                (Self::Table(groups), None) => merged = Some(groups),
            }
        }
        Ok(merged.map_or(Self::Parts(parts), Self::Table).into_steps())
    }
}
