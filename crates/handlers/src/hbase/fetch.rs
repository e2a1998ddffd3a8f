//! Getting the rows of some key ranges, a page at a time and a page ahead of whoever decodes them.

use futures::{Stream, stream};
use itertools::Itertools;
use skep_error::{Error, Result};
use skep_thrift::hbase::{Column, Get, Rows, Scan};
use tokio::sync::mpsc;

use super::gateway::{Connection, Gateway};
use super::mapping::Source;
use super::ranges::{KeyRange, successor};

/// Nothing is known of the size of the rows yet.
const FIRST_PAGE_ROWS: usize = 128;
const PAGE_BYTES: usize = 2 << 20;
const READ: &str = "read";

/// Which cells HBase is to give. It gives no row that has none of them.
#[derive(Clone)]
pub(super) struct Cells {
    /// Without any, one cell of every row, and that without its value.
    columns: Option<Vec<Column>>,
    keeps_blocks: bool,
}

impl Cells {
    pub const KEYS: Self = Self { columns: None, keeps_blocks: true };

    /// `keeps_blocks` lets a scan fill the region servers' caches.
    pub fn new<'a>(sources: impl Iterator<Item = &'a Source>, keeps_blocks: bool) -> Self {
        let column = |source: &Source| {
            let qualifier = if let Source::Cell { qualifier, .. } = source { Some(qualifier.clone()) } else { None };
            Some(Column { family: source.family()?.into(), qualifier })
        };
        // HBase lets a whole family replace the columns named before it, and a column replace a whole family.
        let columns = sources.filter_map(column).sorted_by_key(|column| column.qualifier.is_none()).collect_vec();
        Self { columns: Some(columns).filter(|columns| !columns.is_empty()), keeps_blocks }
    }

    fn filter(&self) -> Option<String> {
        self.columns.is_none().then(|| "FirstKeyOnlyFilter() AND KeyOnlyFilter()".into())
    }

    fn scan(&self, range: &KeyRange) -> Scan {
        let (start, stop, columns) = (range.start.clone(), range.end.clone(), self.columns.clone());
        Scan { start, stop, columns, filter: self.filter(), cache_blocks: self.keeps_blocks, ..Scan::default() }
    }

    pub async fn first_rows(&self, connection: &mut Connection, range: &KeyRange, count: usize) -> Result<Rows> {
        in_one_call(connection, self.scan(range), count).await
    }

    /// The first and the last key, if the range has rows. The last may be the one at which it ends.
    pub async fn outermost_keys(connection: &mut Connection, range: &KeyRange) -> Result<Option<[Vec<u8>; 2]>> {
        let (start, stop) = (range.end.clone().unwrap_or_default(), Some(range.start.clone()));
        let backwards = Scan { start, stop, reversed: Some(true), ..Self::KEYS.scan(range) };
        let pages = [Self::KEYS.first_rows(connection, range, 1).await?, in_one_call(connection, backwards, 1).await?];
        Ok(pages.iter().filter_map(|page| Some(page.bytes[page.rows.first()?.key.clone()].to_vec())).collect_array())
    }
}

async fn in_one_call(connection: &mut Connection, scan: Scan, count: usize) -> Result<Rows> {
    let (table, count) = (connection.gateway.table().to_owned(), count as i32);
    let scan = Scan { caching: Some(count), limit: Some(count), ..scan };
    connection.call(READ, "getScannerResults", &[&table, &scan, &count]).await
}

/// No page is empty or has more than `most_rows`. The pages end once they have given `limit` rows.
pub(super) fn pages(
    gateway: Gateway,
    ranges: Vec<KeyRange>,
    cells: Cells,
    most_rows: usize,
    limit: usize,
) -> impl Stream<Item = Result<Rows>> {
    let (sender, receiver) = mpsc::channel(1);
    // The task outlives the stream by at most one call, and closes its scanner.
    let task = tokio::spawn(async move {
        let (connection, page_rows) = (gateway.connect().await?, FIRST_PAGE_ROWS.min(most_rows));
        Fetcher { connection, cells, sender, page_rows, most_rows, wanted: limit }.fetch(&ranges).await
    });
    stream::try_unfold((receiver, task), async |(mut receiver, task)| match receiver.recv().await {
        Some(page) => Ok(Some((page, (receiver, task)))),
        None => task.await.map_err(Error::internal)?.map(|()| None),
    })
}

struct Fetcher {
    connection: Connection,
    cells: Cells,
    sender: mpsc::Sender<Rows>,
    page_rows: usize,
    most_rows: usize,
    /// How many more rows are of use.
    wanted: usize,
}

impl Fetcher {
    async fn fetch(mut self, mut ranges: &[KeyRange]) -> Result<()> {
        while !ranges.is_empty() && self.next_count() > 0 {
            self.connection.revive().await?;
            let keys = ranges.iter().take(self.page_rows).take_while(|range| range.is_one_key()).count();
            match keys {
                0 => self.scan(ranges[0].clone()).await?,
                _ => self.get(&ranges[..keys]).await?,
            }
            ranges = &ranges[keys.max(1)..];
        }
        Ok(())
    }

    async fn get(&mut self, keys: &[KeyRange]) -> Result<()> {
        let get = |key: &KeyRange| Get {
            row: key.start.clone(),
            columns: self.cells.columns.clone(),
            filter: self.cells.filter(),
        };
        let (table, gets) = (self.connection.gateway.table().to_owned(), keys.iter().map(get).collect_vec());
        let page = self.connection.call(READ, "getMultiple", &[&table, &gets]).await?;
        self.deliver(page).await;
        Ok(())
    }

    /// A scanner expires if its rows are not taken for a minute. Another then goes on from the last row given.
    async fn scan(&mut self, range: KeyRange) -> Result<()> {
        let count = self.next_count();
        let page = self.cells.first_rows(&mut self.connection, &range, count).await?;
        let mut rest = self.advance(&range, page, count).await;
        while let Some(start) = rest.clone() {
            self.connection.revive().await?;
            let table = self.connection.gateway.table().to_owned();
            let scanner: i32 = self.connection.call(READ, "openScanner", &[&table, &self.cells.scan(&start)]).await?;
            let outcome = self.drain(scanner, &mut rest).await;
            // One that cannot be closed expires.
            _ = self.connection.run(READ, "closeScanner", &[&scanner]).await;
            if rest == Some(start) {
                outcome?;
            }
        }
        Ok(())
    }

    async fn drain(&mut self, scanner: i32, rest: &mut Option<KeyRange>) -> Result<()> {
        while let Some(range) = rest {
            let count = self.next_count();
            let page = self.connection.call(READ, "getScannerRows", &[&scanner, &(count as i32)]).await?;
            *rest = self.advance(range, page, count).await;
        }
        Ok(())
    }

    /// Delivers the answer to a call for `count` rows, and gives what is still to be read of the range.
    async fn advance(&mut self, range: &KeyRange, page: Rows, count: usize) -> Option<KeyRange> {
        let last = page.rows.last().filter(|_| page.rows.len() >= count);
        let rest = last.map(|row| KeyRange { start: successor(&page.bytes[row.key.clone()]), end: range.end.clone() });
        self.deliver(page).await;
        rest.filter(|_| self.next_count() > 0)?.within_limits()
    }

    async fn deliver(&mut self, page: Rows) {
        if let Some(row_bytes) = page.bytes.len().checked_div(page.rows.len()) {
            self.page_rows = (PAGE_BYTES / row_bytes).clamp(1, self.most_rows);
            self.wanted = self.wanted.saturating_sub(page.rows.len());
            _ = self.sender.send(page).await;
        }
        if self.sender.is_closed() {
            self.wanted = 0;
        }
    }

    fn next_count(&self) -> usize {
        self.page_rows.min(self.wanted)
    }
}
