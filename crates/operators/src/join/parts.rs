//! Joins one part of inputs that have been scattered.
//!
//! No hash can split the rows of one key. So a part that is still too large is taken a chunk at a time, and its right
//! rows are read once for each.

use std::sync::Arc;

use arrow::buffer::BooleanBuffer;
use datafusion::common::Result;
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;

use super::Spec;
use super::probe::{Marks, Prober};
use super::table::{INDEX_BYTES, MOST_ROWS, Rows, Table};
use crate::Batches;
use crate::spool::Spool;
use crate::stand_in::Work;

/// Some of the left rows.
#[derive(Clone)]
pub(super) struct Part {
    rows: Arc<Spool>,
    /// How many rows each has. There is at least one, and every partition has the same.
    chunks: Vec<(usize, Arc<Marks>)>,
}

/// What the probe of one chunk must know of the others.
pub(super) struct Chunk {
    /// Whether each right row has had a match so far.
    found: Arc<Mutex<Vec<bool>>>,
    is_last: bool,
}

impl Part {
    pub fn new(rows: Spool, probers: usize, work: &Work) -> Self {
        let (mut chunks, mut count, mut held, allowance) = (Vec::new(), 0, 0, work.table_allowance());
        for &(rows, bytes) in rows.sizes() {
            let bytes = bytes + rows * INDEX_BYTES;
            if count > 0 && (held + bytes > allowance || count + rows > MOST_ROWS) {
                chunks.push((std::mem::take(&mut count), Marks::new(probers)));
                held = 0;
            }
            (count, held) = (count + rows, held + bytes);
        }
        chunks.push((count, Marks::new(probers)));
        Self { rows: Arc::new(rows), chunks }
    }

    pub fn join(self, right: Spool, spec: Arc<Spec>, work: Work) -> Batches {
        let (right, found, is_whole) = (Arc::new(right), Arc::default(), self.chunks.len() == 1);
        let state = (self.rows.read(), self.chunks.into_iter());
        let joined = stream::try_unfold(state, move |(mut left, mut chunks)| {
            let (spec, work, right, found) = (spec.clone(), work.clone(), right.clone(), Arc::clone(&found));
            async move {
                let Some((count, marks)) = chunks.next() else { return Ok(None) };
                let mut rows = Rows::new(&work);
                while rows.count < count
                    && let Some(batch) = left.try_next().await?
                {
                    rows.push(&batch)?;
                }
                let table = Arc::new(Table::new(rows, &spec, &[])?);
                let chunk = (!is_whole).then(|| Chunk { found, is_last: chunks.len() == 0 });
                Result::<_>::Ok(Some((Prober { spec, table, marks, chunk, work }.probe(right.read()), (left, chunks))))
            }
        });
        joined.try_flatten().boxed()
    }
}

impl Chunk {
    /// Notes which right rows have a match here, from the `first` on. The last chunk tells which have one anywhere.
    pub fn settle(&self, first: usize, here: &BooleanBuffer) -> Option<BooleanBuffer> {
        let mut found = self.found.lock();
        if found.len() < first + here.len() {
            found.resize(first + here.len(), false);
        }
        here.set_indices().for_each(|row| found[first + row] = true);
        self.is_last.then(|| found[first..][..here.len()].into())
    }
}
