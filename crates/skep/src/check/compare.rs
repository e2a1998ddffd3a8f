//! Runs a query here and on Hive, and reports how the answers differ.

use skep_config::Namespace;
use skep_driver::{Rehearsal, Trial, Untried};
use skep_error::{Error, Result};
use skep_types::print::Printer;

use super::address::Address;
use super::findings::{Findings, Place};
use super::hive::{Failure, Hive};
use super::rows::{self, Expected, Row};

pub(super) struct Comparer {
    address: Address,
    user: String,
    of_writes: bool,
    max_rows: usize,
    /// It is opened when the script first has a query to compare.
    hive: Option<Hive>,
    /// The statements that Hive's session is still to be given.
    setups: Vec<(String, Place)>,
}

enum Comparison {
    Same,
    Different(String),
    None(String),
    /// Here, and only once it is run.
    Fails(Error),
}

impl Comparer {
    /// Fails unless the server lets us in.
    pub async fn connect(address: &Address, user: &str, of_writes: bool, max_rows: usize) -> Result<Self> {
        let (address, user) = (address.clone(), user.to_owned());
        let hive = Hive::open(&address, &user).await.map_err(|failure| lost(failure, &address))?;
        Ok(Self { address, user, of_writes, max_rows, hive: Some(hive), setups: Vec::new() })
    }

    pub async fn end_session(&mut self) {
        self.setups.clear();
        if let Some(hive) = self.hive.take() {
            hive.close().await;
        }
    }

    /// Variables have been substituted already, and skep's own settings are nothing to Hive.
    pub fn set_up(&mut self, text: &str, place: &Place) {
        let (verb, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let (namespace, key) = Namespace::split(rest.trim_start());
        let is_setting = namespace.is_none_or(|namespace| namespace == Namespace::Conf) && key.contains('=');
        if !verb.eq_ignore_ascii_case("set") || is_setting && !key.starts_with("skep.") {
            self.setups.push((text.to_owned(), place.clone()));
        }
    }

    /// Fails only if the server cannot be reached.
    pub async fn compare(
        &mut self,
        text: &str,
        place: &Place,
        rehearsal: &mut Rehearsal,
        findings: &mut Findings,
    ) -> Result<()> {
        let comparison = match rehearsal.trial(text, self.of_writes).await {
            Ok(None) => return Ok(()),
            Ok(Some(Err(Untried(why)))) => Comparison::None(why),
            Ok(Some(Ok(trial))) => match own_rows(&trial, rehearsal, self.max_rows).await {
                Ok(Some(rows)) => self.against(&trial, rows, findings).await?,
                Ok(None) => Comparison::None(format!("it gives more than {} rows; see --max-rows", self.max_rows)),
                Err(error) => Comparison::Fails(error),
            },
            Err(error) => Comparison::Fails(error),
        };
        match comparison {
            Comparison::Same => findings.same += 1,
            Comparison::Fails(error) => findings.error(place, &error, ""),
            Comparison::Different(how) => {
                findings.different += 1;
                findings.say(place, "differs", how);
            }
            Comparison::None(why) => {
                findings.uncompared += 1;
                findings.say(place, "not compared", why);
            }
        }
        Ok(())
    }

    async fn against(&mut self, trial: &Trial, own: Vec<Row>, findings: &mut Findings) -> Result<Comparison> {
        let theirs = match self.hives_rows(trial, findings).await {
            Ok(rows) => rows,
            Err(Failure::Refused(why)) => {
                return Ok(Comparison::Different(format!("Hive fails: {}", first_line(&why))));
            }
            Err(failure) => return Err(lost(failure, &self.address)),
        };
        let (keys, leading_rows, width) = (&trial.keys[..], trial.leading_rows, trial.columns.len());
        let difference = match theirs.len() > self.max_rows {
            true => Some(format!("Hive gives more than {} rows, and skep does not", self.max_rows)),
            false => Expected { rows: own, width, keys, leading_rows, limit: trial.limit }.difference(theirs),
        };
        Ok(match (difference, trial.chance) {
            (None, _) => Comparison::Same,
            (Some(_), Some(why)) => Comparison::None(format!("the rows differ, but {why}")),
            (Some(how), None) => Comparison::Different(how),
        })
    }

    async fn hives_rows(&mut self, trial: &Trial, findings: &mut Findings) -> Result<Vec<Row>, Failure> {
        let hive = match &mut self.hive {
            Some(hive) => hive,
            closed => closed.insert(Hive::open(&self.address, &self.user).await?),
        };
        for (text, place) in self.setups.drain(..) {
            match hive.run(&text, 0).await {
                Err(Failure::Refused(why)) => findings.say(&place, "note", format!("Hive fails: {}", first_line(&why))),
                outcome => drop(outcome?),
            }
        }
        let typed = |row: Vec<_>| {
            let types = trial.columns.iter().map(|column| Some(&column.ty)).chain(std::iter::repeat(None));
            row.into_iter().zip(types).map(|(text, ty)| rows::cell(text, ty)).collect()
        };
        Ok(hive.run(&trial.text, self.max_rows).await?.into_iter().map(typed).collect())
    }
}

/// `None` if there are too many.
async fn own_rows(trial: &Trial, rehearsal: &mut Rehearsal, max_rows: usize) -> Result<Option<Vec<Row>>> {
    // Besides a row beyond each end of a LIMIT.
    let most = max_rows.saturating_add(trial.leading_rows + usize::from(trial.limit.is_some()));
    let (mut output, zone, mut rows) = (rehearsal.run(trial).await?, rehearsal.settings().time_zone(), Vec::new());
    while let Some(batch) = output.next().await.transpose()? {
        if rows.len() + batch.num_rows() > most {
            return Ok(None);
        }
        let columns = batch.columns().iter().zip(&output.columns);
        let printers = columns.map(|(array, column)| Ok((Printer::new(array, &column.ty, zone)?, &column.ty)));
        let printers = printers.collect::<Result<Vec<_>>>()?;
        let cell = |row, (printer, ty): &(Printer, _)| {
            let mut text = Vec::new();
            printer.write(row, &mut text);
            rows::cell((!printer.is_null(row)).then_some(text), Some(*ty))
        };
        rows.extend(
            (0..batch.num_rows()).map(|row| printers.iter().map(|printer| cell(row, printer)).collect::<Row>()),
        );
    }
    Ok(Some(rows))
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

fn lost(failure: Failure, address: &Address) -> Error {
    let server = format!("HiveServer2 at {}", address.socket());
    match failure {
        Failure::Refused(why) => Error::io("use", server, why),
        Failure::Connection(cause) => Error::io("use", server, cause),
    }
}
