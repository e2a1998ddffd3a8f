//! Lets the splits of one file share its parsed footer, which in a large file costs as much as reading a split.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use skep_error::Result;
use skep_formats::{Memo, ReadAt};
use skep_warehouse::DataFile;

use crate::files::Opened;

/// Splits are read in the order of the files, so only the last few files are wanted again.
const REMEMBERED: usize = 16;

#[derive(Debug, Clone, Default)]
pub(crate) struct Footers(Arc<Mutex<VecDeque<Remembered>>>);

type Remembered = (PathBuf, Arc<Memo>);

impl Footers {
    pub fn open(&self, file: &DataFile) -> Result<Arc<dyn ReadAt>> {
        if let Some(cached) = crate::cache::open_file(file) {
            return Ok(cached);
        }
        Ok(Arc::new(Opened { file: file.open()?, memo: Some(self.memo(file)) }))
    }

    fn memo(&self, file: &DataFile) -> Arc<Memo> {
        let mut recent = self.0.lock();
        if let Some((_, memo)) = recent.iter().find(|(path, _)| path.as_os_str() == file.path.as_os_str()) {
            return memo.clone();
        }
        let memo = Arc::<Memo>::default();
        recent.truncate(REMEMBERED - 1);
        recent.push_front((file.path.clone(), memo.clone()));
        memo
    }
}
