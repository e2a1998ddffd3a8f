//! Decodes the common case, a top-level column of plain or dictionary pages, for chosen rows alone.
//!
//! The `parquet` crate's decoders work through every row and convert every value. Here a page with no wanted row is not
//! decompressed, a dictionary is converted to the table's type once, and a predicate can be put to the dictionary
//! instead of the rows.

mod hybrid;
mod packed;
mod page;
mod pages;
mod plain;
mod presence;

use std::collections::VecDeque;

use arrow::array::{ArrayRef, BooleanArray, BooleanBufferBuilder, UInt32Array, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{concat, nullif, take};
use arrow::datatypes::DataType;
use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use wide::u8x32;

use self::hybrid::Hybrid;
use self::page::{DataPage, Places, Values};
pub(super) use self::pages::Pages;
use self::plain::{Layout, Plain};
use self::presence::{spread, spread_bits};
use super::convert::Conversion;
use super::damage::invalid;

/// One column of one row group. Rows are asked for in windows, which move forward only.
pub(super) struct FlatColumn {
    source: Pages,
    layout: Layout,
    is_optional: bool,
    /// In the table's type.
    dictionary: Option<ArrayRef>,
    /// The decompressed pages that reach into the current window.
    pages: VecDeque<DataPage>,
    /// The first row of the next page in `source`.
    next_row: usize,
    rows: usize,
    /// No row from this one on is asked for.
    end: usize,
}

/// Some rows of a window: its first row in the row group, and the chosen ones counted from there, ascending.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub origin: usize,
    pub chosen: &'a [u32],
}

impl FlatColumn {
    /// `None` for a column that is left to the `parquet` crate. `stored` is the type that it would decode to.
    pub fn open(
        chunk: &ColumnChunkMetaData,
        stored: &DataType,
        end: usize,
        pages: impl FnOnce() -> Result<Pages>,
    ) -> Result<Option<Self>> {
        let column = chunk.column_descr();
        let is_optional = column.max_def_level() > 0;
        let has = |wanted| chunk.encodings().any(|encoding| encoding == wanted);
        // Writers list the old encoding of levels even where there are none, and then list RLE for those that exist.
        #[expect(deprecated)]
        let is_known = |encoding| match encoding {
            Encoding::PLAIN | Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY | Encoding::RLE => true,
            Encoding::BIT_PACKED => !is_optional || has(Encoding::RLE),
            _ => false,
        };
        let Some(layout) = Layout::of(column, stored).filter(|_| chunk.encodings().all(is_known)) else {
            return Ok(None);
        };
        Ok(Some(Self {
            source: pages()?,
            layout,
            is_optional,
            dictionary: None,
            pages: VecDeque::new(),
            next_row: 0,
            rows: chunk.num_values() as usize,
            end,
        }))
    }

    /// The rows' values, in the table's type.
    pub fn read(&mut self, rows: Rows, conversion: &Conversion, ty: &DataType) -> Result<ArrayRef> {
        self.load(rows, conversion)?;
        let pieces = self.pieces(rows).map(|(page, chosen)| {
            let (places, nulls) = page.places(rows.origin, chosen);
            let gaps = nulls.as_ref().filter(|nulls| nulls.null_count() > 0);
            let values = match (&page.values, places) {
                (None, _) => return Ok(new_null_array(ty, chosen.len())),
                (_, Places::Run(run)) if run.is_empty() => return Ok(new_null_array(ty, chosen.len())),
                (Some(Values::Plain(plain)), Places::Each(places)) => conversion.apply(&plain.values(&places)?)?,
                (Some(Values::Plain(plain)), Places::Run(run)) => {
                    let places = Vec::from_iter(run.start as u32..run.end as u32);
                    conversion
                        .apply(&plain.values(&gaps.map(|gaps| spread(&places, gaps, places[0])).unwrap_or(places))?)?
                }
                (Some(Values::Keys(keys)), places) => {
                    let dictionary =
                        self.dictionary.as_ref().ok_or_else(|| invalid("a Parquet column lacks its dictionary"))?;
                    let keys = keys_at(keys, places);
                    let keys =
                        gaps.filter(|_| keys.len() < chosen.len()).map(|gaps| spread(&keys, gaps, 0)).unwrap_or(keys);
                    take(dictionary, &UInt32Array::from(keys), None)?
                }
            };
            gaps.map_or(Ok(values.clone()), |gaps| Ok(nullif(&values, &BooleanArray::from(!gaps.inner()))?))
        });
        let mut pieces = pieces.collect::<Result<Vec<_>>>()?;
        match pieces.len() {
            0 => Ok(new_null_array(ty, 0)),
            1 => Ok(pieces.remove(0)),
            _ => Ok(concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>())?),
        }
    }

    /// The dictionary, if all these rows' values come from it.
    pub fn dictionary(&mut self, rows: Rows, conversion: &Conversion) -> Result<Option<&ArrayRef>> {
        self.load(rows, conversion)?;
        let has_plain = self.pieces(rows).any(|(page, _)| matches!(page.values, Some(Values::Plain(_))));
        Ok(self.dictionary.as_ref().filter(|_| !has_plain))
    }

    /// Gives each row the verdict on its entry in the [`dictionary`](Self::dictionary). The last one is on NULL.
    pub fn test(&self, rows: Rows, verdicts: &[bool]) -> BooleanArray {
        let (on_null, on_entries) = verdicts.split_last().unwrap_or((&false, &[]));
        let mut passed = BooleanBufferBuilder::new(rows.chosen.len());
        for (page, chosen) in self.pieces(rows) {
            let Some(Values::Keys(keys)) = &page.values else {
                passed.append_n(chosen.len(), *on_null);
                continue;
            };
            let (places, nulls) = page.places(rows.origin, chosen);
            let mut by_key = verdicts_on(keys, places, on_entries);
            if let Some(nulls) = nulls.as_ref().filter(|_| by_key.len() < chosen.len()) {
                by_key = spread_bits(&by_key, nulls);
            }
            passed.append_buffer(&match nulls {
                None => by_key,
                Some(nulls) if *on_null => &by_key | &!nulls.inner(),
                Some(nulls) => &by_key & nulls.inner(),
            });
        }
        passed.finish().into()
    }

    /// Makes `pages` cover the chosen rows, skipping the pages that end before the first.
    fn load(&mut self, rows: Rows, conversion: &Conversion) -> Result<()> {
        while self.pages.front().is_some_and(|page| page.rows.end <= rows.origin) {
            self.pages.pop_front();
        }
        let Some((first, last)) = rows.chosen.first().zip(rows.chosen.last()) else { return Ok(()) };
        let too_short = || invalid("a row group does not have as many rows as the Parquet footer says");
        while self.next_row <= rows.origin + *last as usize {
            let next = self.source.peek()?.ok_or_else(too_short)?;
            if let Some(length) = next
                .num_levels
                .filter(|length| !next.is_dict && self.next_row + length <= rows.origin + *first as usize)
            {
                self.source.skip()?;
                self.next_row += length;
                continue;
            }
            match self.source.read(self.end.saturating_sub(self.next_row), self.layout.width)?.ok_or_else(too_short)? {
                Page::DictionaryPage { buf, num_values, .. } => {
                    let entries = Plain::new(&self.layout, buf, num_values as usize)?;
                    self.dictionary = Some(conversion.apply(&entries.values(&Vec::from_iter(0..num_values))?)?);
                }
                page if self.next_row + page.num_values() as usize > self.rows => return Err(too_short()),
                page => {
                    let page = DataPage::new(page, self.next_row, self.is_optional, &self.layout)?;
                    self.next_row = page.rows.end;
                    self.pages.push_back(page);
                }
            }
        }
        Ok(())
    }

    /// Each page that has some of the rows, with those rows.
    fn pieces<'a>(&'a self, rows: Rows<'a>) -> impl Iterator<Item = (&'a DataPage, &'a [u32])> {
        let before = move |bound: usize| rows.chosen.partition_point(|row| rows.origin + (*row as usize) < bound);
        let pieces =
            self.pages.iter().map(move |page| (page, &rows.chosen[before(page.rows.start)..before(page.rows.end)]));
        pieces.filter(|(_, chosen)| !chosen.is_empty())
    }
}

fn keys_at(keys: &Hybrid, places: Places) -> Vec<u32> {
    match places {
        Places::Run(run) => keys.unpack(run, |key| key),
        Places::Each(mut places) => {
            keys.look_up(&mut places);
            places
        }
    }
}

fn verdicts_on(keys: &Hybrid, places: Places, verdicts: &[bool]) -> BooleanBuffer {
    let verdict = |key: u32| u8::from(verdicts[key as usize]);
    let mut passes = match places {
        Places::Run(run) => keys.unpack(run, verdict),
        each => keys_at(keys, each).into_iter().map(verdict).collect(),
    };
    let count = passes.len();
    passes.resize(count.next_multiple_of(32), 0);
    let pack = |passes: &[u8; 32]| !u8x32::from(*passes).simd_eq(u8x32::splat(0)).to_bitmask();
    BooleanBuffer::new(passes.as_chunks().0.iter().map(pack).collect::<Vec<_>>().into(), 0, count)
}
