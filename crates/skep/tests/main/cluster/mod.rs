//! A scheduler and two executors, as processes of their own on loopback.

mod answers;
mod failures;
mod java;
mod s3;
mod security;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Home, Run};

/// Enough for a plan to be spread over partitions.
const EVENTS: usize = 40_000;

/// A scheduler or an executor. It shares neither home nor working directory with any other process.
struct Node {
    child: Child,
    address: String,
    home: Home,
}

impl Node {
    fn start(arguments: &[&str]) -> Self {
        let home = Home::new();
        let log = File::create(home.path("log")).unwrap();
        let mut child = home.command().args(arguments).env("TMPDIR", home.path("")).stderr(log).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let node = Self { child, address: line.split_whitespace().last().unwrap_or_default().to_owned(), home };
        assert!(line.contains("listening on"), "{}", node.log());
        node
    }

    fn log(&self) -> String {
        fs::read_to_string(self.home.path("log")).unwrap()
    }

    fn finished_tasks(&self) -> usize {
        self.log().matches("A task has succeeded").count()
    }

    /// What an executor keeps for jobs.
    fn shuffle_files(&self) -> Vec<PathBuf> {
        let entries = |path| fs::read_dir(path).into_iter().flatten().map(|entry| entry.unwrap().path());
        entries(self.home.path("work")).flat_map(entries).collect()
    }

    fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.kill();
    }
}

struct Cluster {
    scheduler: Node,
    executors: Vec<Node>,
    /// The flags of every node.
    tls: Vec<String>,
    /// The client's.
    home: Home,
}

impl Cluster {
    /// With an executor for each number of cores.
    fn start(cores: &[usize]) -> Self {
        Self::start_with(cores, Vec::new())
    }

    fn start_with(cores: &[usize], tls: Vec<String>) -> Self {
        let scheduler = Node::start(&with(&["scheduler", "--port", "0"], &tls));
        let mut cluster = Self { scheduler, executors: Vec::new(), tls, home: Home::new() };
        cores.iter().for_each(|cores| cluster.add_executor(*cores));
        wait_until("the executors join", || cluster.count("executors") == cores.len());
        cluster
    }

    fn add_executor(&mut self, cores: usize) {
        let (address, cores) = (&self.scheduler.address, cores.to_string());
        let arguments = ["executor", "--scheduler", address, "--cores", &cores, "--work-dir", "work"];
        self.executors.push(Node::start(&with(&arguments, &self.tls)));
    }

    /// A figure that `skep cluster` prints.
    fn count(&self, name: &str) -> usize {
        let status = self.home.run(&with(&["cluster", "--scheduler", &self.scheduler.address], &self.tls)).success();
        status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('=')).unwrap().parse().unwrap()
    }

    /// A client that sends every query to the cluster.
    fn client(&self) -> Command {
        let mut command = self.home.command();
        command.args(["-S", "--hiveconf", "hive.exec.mode.local.auto=false"]);
        command.arg(format!("--hiveconf=skep.scheduler={}", self.scheduler.address));
        command
    }

    fn spawn(&self, statements: &str) -> Child {
        self.client().args(["-e", statements]).spawn().unwrap()
    }

    #[track_caller]
    fn query(&self, statements: &str) -> String {
        finish(self.spawn(statements)).success()
    }

    /// `events (id, k, s, day)`, where `k` repeats and is sometimes NULL, and the small `days (day, name)`.
    fn create_events(&self) {
        let row = |id: usize| {
            let k = if id.is_multiple_of(97) { r"\N".to_owned() } else { (id * 7919 % 1500).to_string() };
            format!("{id},{k},a string too long to be inlined {},{}\n", id % 211, id % 20)
        };
        self.home.write("events/rows", (0..EVENTS).map(row).collect::<String>());
        self.home.query(&format!(
            "create external table events (id int, k int, s string, day int) \
             row format delimited fields terminated by ',' location '{}';\
             create table days (day int, name string); insert into days values (3, 'c'), (5, 'e'), (30, 'none')",
            self.home.path("events").display()
        ));
    }

    #[track_caller]
    fn expect_no_shuffle_files(&self) {
        wait_until("shuffle files are removed", || self.executors.iter().all(|node| node.shuffle_files().is_empty()));
    }
}

fn with<'a>(arguments: &[&'a str], more: &'a [String]) -> Vec<&'a str> {
    arguments.iter().copied().chain(more.iter().map(String::as_str)).collect()
}

fn finish(client: Child) -> Run {
    client.wait_with_output().unwrap().into()
}

fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

fn sorted(rows: &str) -> Vec<&str> {
    let mut rows: Vec<_> = rows.lines().collect();
    rows.sort_unstable();
    rows
}

#[track_caller]
fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(60), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
