//! What an executor does with a task.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skep_cluster::{Output, Shuffle, Worker};
use skep_config::{Settings, keys};
use skep_error::Result;
use skep_exec::{Control, Engine, Inputs, IsCancelled};
use skep_jvm::Launch;

use crate::explain::TaskFigures;

/// What a task tells the session besides its rows.
#[derive(Serialize, Deserialize)]
pub(super) struct TaskRemarks {
    pub warnings: Vec<u8>,
    pub figures: TaskFigures,
}

/// Runs pieces of plans, with an executor's own settings under those that each session sends.
pub struct FragmentWorker(pub Settings);

impl Worker for FragmentWorker {
    fn start(
        &self,
        work: &[u8],
        sent: &BTreeMap<String, String>,
        partitions: &[usize],
        shuffle: Arc<Shuffle>,
        is_cancelled: IsCancelled,
    ) -> Result<Output> {
        let mut settings = self.0.clone();
        sent.iter().try_for_each(|(name, value)| settings.set(name, value))?;
        settings.set_threads(partitions.len());
        let control = Control::default();
        let (plan, partitions) = Engine::new(&settings).run_fragment(
            work,
            partitions,
            inputs(shuffle),
            &control,
            Launch::new(&self.0),
            is_cancelled,
        )?;
        let schema = plan.schema();
        let remarks = move || TaskRemarks { warnings: control.remarks(), figures: TaskFigures::of(&plan) };
        Ok(Output { schema, partitions, remarks: Box::new(move || serde_json::to_vec(&remarks()).unwrap_or_default()) })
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
