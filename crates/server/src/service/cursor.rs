//! A client's place in a result. Rows are computed as it asks for them, so a slow client holds only a few batches.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::DataType;
use skep_config::keys;
use skep_driver::Output;
use skep_error::{Error, Result};

use super::admission::Admission;
use super::lane::Lane;

/// Clients refuse a message of over 100 MB, so a page of wide rows is cut short.
const PAGE_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Cursor {
    unread: VecDeque<RecordBatch>,
    /// Kept for a rewind, while they are few.
    read: Vec<RecordBatch>,
    read_bytes: usize,
    read_rows: usize,
    rest: Rest,
}

#[derive(Default)]
enum Rest {
    #[default]
    Nothing,
    Coming(Output, Arc<Lane>),
    Lost(Error),
}

/// How many rows of a result have been computed.
#[derive(Clone)]
pub(super) enum Extent {
    Whole(usize),
    Partial(usize),
    Lost(usize, Error),
}

pub(crate) struct Page {
    /// How many rows came before.
    pub offset: usize,
    pub batches: Vec<RecordBatch>,
}

impl Extent {
    pub fn rows(&self) -> usize {
        let (Self::Whole(rows) | Self::Partial(rows) | Self::Lost(rows, _)) = self;
        *rows
    }
}

impl Page {
    pub fn rows(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }
}

impl Cursor {
    pub fn of_batch(batch: RecordBatch) -> Self {
        Self { unread: [batch].into(), ..Self::default() }
    }

    pub fn of_output(output: Output, lane: Arc<Lane>) -> Self {
        Self { rest: Rest::Coming(output, lane), ..Self::default() }
    }

    /// Computes rows until a page of `rows` is ready or there are no more. Dropping the future loses none.
    pub async fn fill(&mut self, rows: usize) -> Result<()> {
        let mut ready_rows: usize = self.unread.iter().map(RecordBatch::num_rows).sum();
        let mut ready_bytes: usize = self.unread.iter().map(batch_bytes).sum();
        while ready_rows < rows && ready_bytes < PAGE_BYTES {
            let next = match &mut self.rest {
                Rest::Nothing => break,
                Rest::Coming(output, lane) => lane.host(output.next()).await,
                Rest::Lost(error) => return Err(error.clone()),
            };
            match next {
                Some(Ok(batch)) => {
                    (ready_rows, ready_bytes) = (ready_rows + batch.num_rows(), ready_bytes + batch_bytes(&batch));
                    self.unread.push_back(batch);
                }
                Some(Err(error)) => self.rest = Rest::Lost(error),
                None => self.rest = Rest::Nothing,
            }
        }
        Ok(())
    }

    /// The next rows, of which there are none only at the end. Up to `rewind_bytes` of a result are kept.
    pub async fn next_page(&mut self, rows: usize, rewind_bytes: usize, admission: &Admission) -> Result<Page> {
        if let Rest::Coming(_, lane) = &self.rest {
            let lane = lane.clone();
            let when_long = async {
                admission.outlasted().await;
                admission.give_way(&lane).await
            };
            tokio::select! {
                biased;
                filled = self.fill(rows) => filled?,
                never = when_long => match never {},
            }
        } else {
            self.fill(rows).await?;
        }

        let mut page = Page { offset: self.read_rows, batches: Vec::new() };
        let (mut rows_left, mut bytes_left) = (rows, PAGE_BYTES);
        while rows_left > 0
            && bytes_left > 0
            && let Some(batch) = self.unread.pop_front()
        {
            let row_bytes = (batch_bytes(&batch) / batch.num_rows().max(1)).max(1);
            let taken = batch.num_rows().min(rows_left).min(bytes_left.div_ceil(row_bytes));
            if taken < batch.num_rows() {
                self.unread.push_front(batch.slice(taken, batch.num_rows() - taken));
            }
            page.batches.push(batch.slice(0, taken));
            (rows_left, bytes_left) = (rows_left - taken, bytes_left.saturating_sub(taken * row_bytes));
            self.read_rows += taken;
            self.read_bytes += taken * row_bytes;
        }
        match self.read_bytes <= rewind_bytes {
            true => self.read.extend_from_slice(&page.batches),
            false => self.read.clear(),
        }
        Ok(page)
    }

    /// How many rows have been read.
    pub fn position(&self) -> usize {
        self.read_rows
    }

    /// Goes forward to a row, or to the end if there are fewer.
    pub async fn skip_to(&mut self, offset: usize, rewind_bytes: usize, admission: &Admission) -> Result<()> {
        while self.read_rows < offset {
            if self.next_page(offset - self.read_rows, rewind_bytes, admission).await?.batches.is_empty() {
                break;
            }
        }
        Ok(())
    }

    pub fn extent(&self) -> Extent {
        let rows = self.read_rows + self.unread.iter().map(RecordBatch::num_rows).sum::<usize>();
        match &self.rest {
            Rest::Nothing => Extent::Whole(rows),
            Rest::Coming(..) => Extent::Partial(rows),
            Rest::Lost(error) => Extent::Lost(rows, error.clone()),
        }
    }

    pub fn rewind(&mut self) -> Result<()> {
        if self.read.is_empty() && self.read_rows > 0 {
            let limit = keys::SKEP_SERVER_REWIND_BYTES.name;
            return Err(Error::execution(format!("Cannot go back to the first row after more than {limit} were read")));
        }
        self.unread = self.read.drain(..).chain(self.unread.drain(..)).collect();
        (self.read_rows, self.read_bytes) = (0, 0);
        Ok(())
    }

    /// Stops computing rows. A result that is whole stays so.
    pub fn stop(&mut self) {
        if matches!(self.rest, Rest::Coming(..)) {
            self.rest = Rest::Lost(Error::cancelled());
        }
    }
}

fn batch_bytes(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(|column| bytes(column)).sum()
}

/// About how much the values take to send. Arrow's own measures count the whole of each buffer that an array shares.
fn bytes(array: &dyn Array) -> usize {
    let members = |offsets: &[i32], values: &dyn Array| {
        let (first, end) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
        bytes(&values.slice(first, end - first))
    };
    let varying = match array.data_type() {
        DataType::BinaryView => array.as_binary_view().lengths().map(|length| length as usize).sum(),
        DataType::List(_) => members(array.as_list::<i32>().value_offsets(), array.as_list::<i32>().values()),
        DataType::Map(..) => members(array.as_map().value_offsets(), array.as_map().entries()),
        DataType::Struct(_) => array.as_struct().columns().iter().map(|field| bytes(field)).sum(),
        _ => 0,
    };
    varying + array.len() * array.data_type().primitive_width().unwrap_or(4)
}
