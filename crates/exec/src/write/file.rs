//! One staged file, from its creation until it is whole. The commit flushes it to disk.

use std::path::PathBuf;

use arrow::array::RecordBatch;
use skep_error::Result;
use skep_formats::{FileWriter, Format};
use skep_statistics::Profile;
use skep_types::HiveType;
use skep_warehouse::{Sink, Storage};
use uuid::Uuid;

use super::router::Label;
use super::{WriteSpec, WrittenFile};
use crate::acid::EventMaker;

pub(super) struct OpenFile {
    path: PathBuf,
    label: Label,
    file: Sink,
    writer: Box<dyn FileWriter>,
    events: Option<EventMaker>,
    rows: u64,
    profiles: Vec<(HiveType, Profile)>,
}

impl OpenFile {
    pub fn create(
        spec: &WriteSpec,
        storage: &Storage,
        format: &dyn Format,
        extension: &str,
        mut label: Label,
    ) -> Result<Self> {
        let path = spec.staging.join(Uuid::new_v4().simple().to_string() + extension);
        let file = storage.create(&path)?;
        let measured = spec.format.columns.iter().filter(|_| spec.profiles);
        let profiles = measured.map(|column| (column.ty.clone(), Profile::default())).collect();
        let events = spec.events.as_ref().map(|events| EventMaker::new(events, spec, &mut label)).transpose()?;
        let sink = Box::new(file.clone());
        let writer = if let Some(events) = &events { events.writer(sink) } else { format.writer(sink) }?;
        Ok(Self { writer, events, path, label, file, rows: 0, profiles })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.profiles.iter_mut().zip(batch.columns()).for_each(|((ty, profile), column)| profile.add(column, ty));
        let events = self.events.as_mut().map(|maker| maker.events(batch)).transpose()?;
        let batch = events.as_ref().unwrap_or(batch);
        self.rows += batch.num_rows() as u64;
        self.writer.write(batch)
    }

    pub fn buffered_bytes(&self) -> usize {
        self.writer.buffered_bytes()
    }

    pub fn flush(&mut self) -> Result<()> {
        self.writer.flush()
    }

    pub fn finish(self) -> Result<WrittenFile> {
        let Self { path, label: (partition, number), file, writer, rows, profiles, .. } = self;
        let is_exact = writer.is_exact();
        writer.finish()?;
        let bytes = file.finish()?;
        let profiles = profiles.into_iter().map(|(_, profile)| profile).collect();
        Ok(WrittenFile { partition, number, path, rows, bytes, profiles, is_exact })
    }
}
