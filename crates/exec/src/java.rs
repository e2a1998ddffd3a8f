//! Gets a statement's jars and files to its JVM, in the session and on executors.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use prost::Message;
use skep_config::ResourceKind;
use skep_error::{Error, Result};
use skep_jvm::{Environment, Guard, Host, Java, Launch, Resource};
use skep_warehouse::{Storage, location};

use crate::archive;
use crate::script::{Delivery, Shipment};

pub type IsCancelled = Box<dyn Fn() -> bool + Send + Sync>;

pub struct JavaHost {
    storage: Storage,
    is_cancelled: IsCancelled,
    /// On an executor, the copies of the session's local files. They go with the task, so a JVM takes them over.
    delivery: Option<Delivery>,
}

impl JavaHost {
    pub fn new(storage: Storage, is_cancelled: IsCancelled) -> Self {
        Self { storage, is_cancelled, delivery: None }
    }
}

impl Host for JavaHost {
    fn fetch(&self, Resource { path, kind, .. }: &Resource, target: &Path) -> Result<()> {
        match (*kind == ResourceKind::Archive, location::is_remote(path)) {
            (true, true) => {
                let download = target.with_added_extension("download");
                self.storage.copy(path, &download).and_then(|()| archive::unpack(&download, target))
            }
            (true, false) => archive::unpack(path, target),
            (false, true) => self.storage.copy(path, target),
            (false, false) => {
                let placed = if self.delivery.is_some() { fs::rename(path, target) } else { symlink(path, target) };
                placed.map_err(|cause| Error::io("give the JVM", path.display(), cause))
            }
        }
    }

    fn is_cancelled(&self) -> bool {
        (self.is_cancelled)()
    }
}

/// Local files go with each task. Executors fetch the others themselves.
#[derive(Message)]
pub(crate) struct JavaShipment {
    /// In JSON.
    #[prost(bytes, tag = "1")]
    environment: Vec<u8>,
    #[prost(message, required, tag = "2")]
    files: Shipment,
}

impl JavaShipment {
    pub fn pack(java: &Java) -> Result<Self> {
        let mut environment = java.environment();
        let files = Shipment::of(local(&mut environment).map(|resource| &resource.path))?;
        Ok(Self { environment: serde_json::to_vec(&environment).map_err(Error::internal)?, files })
    }

    pub fn unpack(self, launch: Launch, host: JavaHost) -> Result<Guard> {
        let mut environment = serde_json::from_slice(&self.environment).map_err(Error::internal)?;
        let delivery = self.files.unpack()?;
        for (resource, copy) in local(&mut environment).zip(delivery.iter().flat_map(|delivery| &delivery.files)) {
            resource.path.clone_from(copy);
        }
        Ok(Guard::new(launch, environment, Box::new(JavaHost { delivery, ..host })))
    }
}

fn local(environment: &mut Environment) -> impl Iterator<Item = &mut Resource> {
    environment.resources.iter_mut().filter(|resource| !location::is_remote(&resource.path))
}
