//! What an executor does with a task.

use std::collections::BTreeMap;
use std::sync::Arc;

use skep_cluster::{Output, Shuffle, Worker};
use skep_config::{Settings, keys};
use skep_error::Result;
use skep_exec::{Control, Engine, Inputs};

/// Runs pieces of plans, with an executor's own settings under those that each session sends.
pub struct FragmentWorker(pub Settings);

impl Worker for FragmentWorker {
    fn start(
        &self,
        work: &[u8],
        sent: &BTreeMap<String, String>,
        partitions: &[usize],
        shuffle: Arc<Shuffle>,
    ) -> Result<Output> {
        let mut settings = self.0.clone();
        sent.iter().try_for_each(|(name, value)| settings.set(name, value))?;
        settings.set_threads(partitions.len());
        let control = Control::default();
        let (schema, partitions) = Engine::new(&settings).run_fragment(work, partitions, inputs(shuffle), &control)?;
        Ok(Output { schema, partitions, remarks: Box::new(move || control.remarks()) })
    }
}

/// All others have done their work by the time that there is a plan. The session's environment stays with it.
pub(super) fn settings_to_send(settings: &Settings) -> BTreeMap<String, String> {
    let flags = [keys::SKEP_OPTIMIZE, keys::SKEP_RUNTIME_FILTERS];
    let flags = flags.map(|flag| (flag.name.to_owned(), settings.flag(flag).to_string()));
    let s3 = settings.for_s3().into_iter().filter(|(name, _)| settings.get(name).is_some());
    s3.chain(settings.for_hdfs()).chain(flags).collect()
}

pub(super) fn inputs(shuffle: Arc<Shuffle>) -> Inputs {
    Inputs::new(move |stage, partition| shuffle.read(stage, partition))
}
