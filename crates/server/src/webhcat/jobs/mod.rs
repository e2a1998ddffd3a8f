//! Hive jobs: scripts that run on after their request, and are asked about under Hadoop's words.

mod callback;
mod files;
mod submission;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use axum::Json;
use axum::http::StatusCode;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::console::{Destination, Transcript};
use super::{Answer, Call, Console, Refusal};
use submission::Submission;

/// Those that have ended are forgotten, oldest first, beyond this many.
const REMEMBERED_JOBS: usize = 10_000;
const UNFINISHED_JOBS: usize = 1_000;
/// How long the answer to a kill waits for the job to stop.
const KILL_PATIENCE: Duration = Duration::from_secs(5);
/// What a launcher that SIGTERM ended exits with.
const KILLED_STATUS: u8 = 143;

pub(super) struct Jobs {
    /// The server's start, which keeps its ids apart from an earlier server's.
    epoch: u128,
    count: AtomicU64,
    known: Mutex<BTreeMap<u64, Arc<Job>>>,
}

struct Job {
    id: String,
    number: u64,
    user: String,
    /// Without their secrets.
    arguments: Value,
    started: u128,
    progress: watch::Sender<Progress>,
}

#[derive(Clone, Default)]
struct Progress {
    is_killed: bool,
    end: Option<End>,
}

#[derive(Clone)]
struct End {
    time: u128,
    status: u8,
}

impl Default for Jobs {
    fn default() -> Self {
        Self { epoch: now(), count: AtomicU64::new(0), known: Mutex::default() }
    }
}

pub(super) async fn submit(call: Call) -> Answer {
    let jobs = &call.site.jobs;
    if jobs.known.lock().values().filter(|job| !job.has_ended()).count() >= UNFINISHED_JOBS {
        return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "Busy, please retry"));
    }
    let number = jobs.count.fetch_add(1, Ordering::Relaxed) + 1;
    let id = format!("job_{}_{number:04}", jobs.epoch);
    let (submission, arguments) = Submission::accept(&call, &id).await?;
    let (user, progress) = (call.user.clone(), watch::Sender::default());
    let job = Arc::new(Job { id: id.clone(), number, user, arguments, started: now(), progress });
    let mut known = jobs.known.lock();
    let surplus = known.len().saturating_sub(REMEMBERED_JOBS - 1);
    known.extract_if(.., |_, job| job.has_ended()).take(surplus).for_each(drop);
    known.insert(number, job.clone());
    call.site.service.run_to_end(job.run(submission));
    Ok(Json(json!({"id": id})))
}

pub(super) async fn list(call: Call) -> Answer {
    let has_details = match call.parameter("fields") {
        None => false,
        Some("*") => true,
        Some(_) => return Err(Refusal::bad_parameter("fields value other than * is not supported")),
    };
    let (after, limit) = (call.parameter("jobid").unwrap_or_default(), call.number("numrecords")?);
    let shows_all = call.flag("showall") && call.viewer()?.oversees().await?;
    let mut jobs: Vec<_> = call.site.jobs.known.lock().values().cloned().collect();
    // WebHCat pages through ids in the order of their text.
    jobs.retain(|job| (shows_all || job.user == call.user) && *job.id > *after);
    jobs.sort_by(|a, b| a.id.cmp(&b.id));
    let item = |job: &Arc<Job>| json!({"id": job.id, "detail": has_details.then(|| job.describe())});
    Ok(Json(jobs.iter().take(limit.unwrap_or(usize::MAX)).map(item).collect()))
}

pub(super) async fn status(call: Call) -> Answer {
    Ok(Json(find(&call).await?.describe()))
}

pub(super) async fn kill(call: Call) -> Answer {
    let job = find(&call).await?;
    job.progress.send_modify(|progress| progress.is_killed |= progress.end.is_none());
    let _ = tokio::time::timeout(KILL_PATIENCE, job.until(|progress| progress.end.is_some())).await;
    Ok(Json(job.describe()))
}

/// Another user's job is as one that does not exist.
async fn find(call: &Call) -> Result<Arc<Job>, Refusal> {
    let id = call.required(":id")?;
    let number = id.rsplit('_').next().and_then(|number| number.parse().ok());
    let job = number.and_then(|number| call.site.jobs.known.lock().get(&number).cloned());
    let oversees = call.viewer()?.oversees().await?;
    let job = job.filter(|job| job.id == id && (job.user == call.user || oversees));
    job.ok_or_else(|| Refusal::bad_parameter(format!("Could not find job {id}")))
}

impl Job {
    async fn run(self: Arc<Self>, Submission { console, script, status_directory, callback }: Submission) {
        let destination = status_directory.as_ref().map_or(Destination::Dropped, |files| files.destination());
        let mut transcript = Transcript { destination, ..Transcript::default() };
        let mut status = self.run_unless_killed(&console, &script, &mut transcript).await;
        drop(console);
        if let Some(files) = status_directory
            && let Err(error) = tokio::task::block_in_place(|| files.finish(&transcript.stderr, status))
        {
            tracing::warn!(job = self.id, %error, "cannot write the job's status directory");
            status = status.max(1);
        }
        self.progress.send_modify(|progress| progress.end = Some(End { time: now(), status }));
        tracing::info!(job = self.id, user = self.user, status, "job ended");
        if let Some(callback) = callback {
            tokio::spawn(callback.call(self.id.clone()));
        }
    }

    async fn run_unless_killed(&self, console: &Console, script: &str, transcript: &mut Transcript) -> u8 {
        let mut work = std::pin::pin!(console.run_script(script, transcript));
        tokio::select! {
            status = &mut work => return status,
            () = self.until(|progress| progress.is_killed) => console.stop(),
        }
        // A script whose last statement has begun to commit succeeds all the same.
        if work.await == 0 { 0 } else { KILLED_STATUS }
    }

    async fn until(&self, is_reached: fn(&Progress) -> bool) {
        // Waiting fails only when the sender is gone, and `self` holds it.
        let _ = self.progress.subscribe().wait_for(is_reached).await;
    }

    fn has_ended(&self) -> bool {
        self.progress.borrow().end.is_some()
    }

    /// As in WebHCat, the state is that of the job that launches the script, and only `exitValue` tells of a failure.
    fn describe(&self) -> Value {
        let Progress { is_killed, end } = self.progress.borrow().clone();
        let (state, run_state) = match &end {
            None => ("RUNNING", 1),
            Some(End { status: KILLED_STATUS, .. }) if is_killed => ("KILLED", 5),
            Some(_) => ("SUCCEEDED", 2),
        };
        let (id, user, done) = (&self.id, &self.user, f64::from(end.is_some()));
        let parts = json!({"jtIdentifier": id.split('_').nth(1), "id": self.number});
        json!({
            "id": id, "parentId": null, "user": user, "userargs": self.arguments, "msg": null,
            "callback": self.arguments["callback"], "exitValue": end.as_ref().map(|end| end.status),
            "completed": end.as_ref().map(|_| "done"), "percentComplete": end.as_ref().map(|_| "100% complete"),
            "status": {
                "jobId": id, "jobID": parts, "jobName": "TempletonControllerJob", "username": user, "queue": "default",
                "state": state, "runState": run_state, "jobComplete": end.is_some(), "failureInfo": "NA",
                "startTime": self.started, "finishTime": end.as_ref().map_or(0, |end| end.time),
                "setupProgress": 1.0, "mapProgress": done, "reduceProgress": done, "cleanupProgress": done,
                "priority": "NORMAL", "jobPriority": "NORMAL", "schedulingInfo": "NA", "jobACLs": {},
            },
            "profile": {
                "jobId": id, "jobID": parts, "jobName": "TempletonControllerJob", "user": user, "queueName": "default",
                "jobFile": null, "url": null,
            },
        })
    }
}

/// In milliseconds.
fn now() -> u128 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis()
}
