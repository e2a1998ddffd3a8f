//! Follows a statement's stages as they run, so that another thread can draw them.

use std::sync::Arc;

use parking_lot::Mutex;
use skep_analyzer::Destination;
use skep_config::Settings;
use skep_exec::Plan;

use crate::explain::{self, Phase, Reported, StagePicture};
use crate::stages::{StagePlan, Task};

/// It keeps the operators alive, with all that they hold, until it is [settled](Self::settle).
#[derive(Default)]
pub struct Trace {
    stages: Mutex<Vec<Followed>>,
    pub(crate) reported: Arc<Reported>,
}

struct Followed {
    picture: StagePicture,
    operators: Option<Plan>,
}

impl Trace {
    /// The stages as they are now. `settings` say what is secret.
    pub fn picture(&self, settings: &Settings) -> Vec<StagePicture> {
        let draw = |Followed { picture, operators }: &Followed| match operators {
            Some(plan) => {
                StagePicture { vertices: explain::vertices(plan, &self.reported, settings), ..picture.clone() }
            }
            None => picture.clone(),
        };
        self.stages.lock().iter().map(draw).collect()
    }

    /// Keeps the picture as it is now, and lets the operators go.
    pub fn settle(&self, settings: &Settings) {
        self.stages.lock().iter_mut().for_each(|stage| stage.settle(&self.reported, settings));
    }

    /// For a statement that will start again.
    pub fn clear(&self) {
        self.stages.lock().clear();
        self.reported.clear();
    }

    pub(crate) fn follow(&self, plan: &StagePlan, settings: &Settings) {
        let stages = plan.stages.iter().enumerate().map(|(position, stage)| {
            let (title, target, operators) = match &stage.task {
                Task::Query(query) => ("Query".into(), None, Some(query)),
                Task::Fetch { .. } => ("Fetch".into(), None, None),
                Task::Write(write) => ("Write".into(), None, Some(write)),
                Task::Shared(write) => ("Shared source".into(), None, Some(write)),
                Task::Merge(_) => ("Merge files".into(), None, None),
                Task::Move(destination) => ("Move".into(), Some(name_of(destination)), None),
                Task::Statistics | Task::Analyze(_) => ("Statistics".into(), None, None),
                Task::Ddl(command) => (crate::ddl::describe(command, settings).0, None, None),
            };
            let phase = if matches!(stage.task, Task::Shared(_)) { Phase::Started } else { Phase::Waiting };
            let (number, parents) = (plan.number(position), stage.parents.clone());
            let picture = StagePicture { number, title, target, parents, phase, vertices: Vec::new() };
            Followed { picture, operators: operators.cloned() }
        });
        *self.stages.lock() = stages.collect();
    }

    pub(crate) fn start(&self, position: usize) {
        self.stages.lock().get_mut(position).into_iter().for_each(|stage| stage.picture.phase = Phase::Started);
    }

    pub(crate) fn finish(&self, position: usize, settings: &Settings) {
        if let Some(stage) = self.stages.lock().get_mut(position) {
            stage.picture.phase = Phase::Done;
            stage.settle(&self.reported, settings);
        }
    }
}

impl Followed {
    fn settle(&mut self, reported: &Reported, settings: &Settings) {
        if let Some(plan) = self.operators.take() {
            self.picture.vertices = explain::vertices(&plan, reported, settings);
        }
    }
}

fn name_of(destination: &Destination) -> String {
    match destination {
        Destination::Table(target) => target.table.name.to_string(),
        Destination::Directory { path, .. } => path.clone(),
    }
}
