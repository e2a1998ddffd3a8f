//! The storage handlers that this process knows, by their classes.

use std::sync::LazyLock;

use parking_lot::RwLock;
use skep_error::{Error, Result};

use crate::StorageHandler;
use crate::hbase::HBase;

static HANDLERS: LazyLock<RwLock<Vec<&'static dyn StorageHandler>>> = LazyLock::new(|| RwLock::new(vec![&HBase]));

/// Makes `STORED BY` take the handler's class in all sessions of this process. Every process that runs a part of a query
/// must do the same.
pub fn register_storage_handler(handler: &'static dyn StorageHandler) -> Result<()> {
    let mut handlers = HANDLERS.write();
    if handlers.iter().any(|known| known.class() == handler.class()) {
        return Err(Error::execution(format!("The storage handler {} exists already", handler.class())));
    }
    handlers.push(handler);
    Ok(())
}

pub fn storage_handler(class: &str) -> Result<&'static dyn StorageHandler> {
    let handlers = HANDLERS.read();
    handlers.iter().find(|known| known.class() == class).copied().ok_or_else(|| {
        let known = handlers.iter().map(|known| known.class());
        Error::unsupported(format_args!("The storage handler '{class}'")).suggest(class, known)
    })
}
