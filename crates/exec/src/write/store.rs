//! Writing one stream of rows through a storage handler.

use datafusion::common::Result;
use datafusion::execution::SendableRecordBatchStream;
use futures::TryStreamExt;
use skep_functions::to_engine;
use skep_handlers::StoreSpec;

use super::WrittenFile;

/// There is no file, so the manifest's entry has only the count of rows.
pub(super) async fn write(store: &StoreSpec, mut batches: SendableRecordBatchStream) -> Result<WrittenFile> {
    let (mut writer, mut rows) = (store.open().and_then(|table| table.writer()).map_err(to_engine)?, 0);
    while let Some(batch) = batches.try_next().await? {
        writer.write(&batch.columns()[..store.format.columns.len()]).await.map_err(to_engine)?;
        rows += batch.num_rows() as u64;
    }
    writer.finish().await.map_err(to_engine)?;
    Ok(WrittenFile { rows, ..WrittenFile::default() })
}
