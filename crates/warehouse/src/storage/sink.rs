//! A new file while it is written.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use skep_error::Result;

use super::Storage;
use super::file_system::Output;

/// Its clones write to the same file, so that a format can own one. A remote file exists only once it is finished.
#[derive(Clone)]
pub struct Sink(Arc<Shared>);

struct Shared {
    storage: Storage,
    path: PathBuf,
    output: Mutex<Box<dyn Output>>,
}

impl Storage {
    /// Starts a file whose name is unused, in a directory that exists.
    pub fn create(&self, path: &Path) -> Result<Sink> {
        let output = Mutex::new(self.change("create", path, |files| files.create(path))?);
        Ok(Sink(Arc::new(Shared { storage: self.clone(), path: path.into(), output })))
    }
}

impl Sink {
    /// Makes the file whole, and gives its size.
    pub fn finish(self) -> Result<u64> {
        self.0.storage.attempt("write", &self.0.path, || self.0.output.lock().finish())
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.output.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.output.lock().flush()
    }
}
