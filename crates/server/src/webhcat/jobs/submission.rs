//! What a request for a Hive job asks. All of it is checked before the job gets its id.

use itertools::Itertools;
use serde_json::{Value, json};
use skep_error::Error;
use skep_syntax::Backticked;

use super::callback::Callback;
use super::files::{self, StatusDirectory};
use crate::webhcat::{Call, Console, Refusal};

/// How much of a script its job's status shows.
const SHOWN_CHARS: usize = 4096;

pub(super) struct Submission {
    pub console: Console,
    pub script: String,
    pub status_directory: Option<StatusDirectory>,
    pub callback: Option<Callback>,
}

/// What `define` and `arg` say, which stand for the flags of `hive`.
#[derive(Default)]
struct Flags<'a> {
    settings: Vec<(String, &'a str)>,
    database: Option<&'a str>,
}

impl Submission {
    /// Also gives the arguments as the job's status shows them.
    pub async fn accept(call: &Call, id: &str) -> Result<(Self, Value), Refusal> {
        let (execute, file, directory) =
            (call.parameter("execute"), call.parameter("file"), call.parameter("statusdir"));
        if call.flag("enablelog") && directory.is_none() {
            return Err(Refusal::bad_parameter("enablelog is only applicable when statusdir is set"));
        }
        if call.parameter("files").is_some() {
            return Err(Refusal::bad_parameter("The files parameter is not supported: ADD them in the script"));
        }
        let flags = Flags::of(call)?;
        let settings = flags.settings.iter().map(|(key, value)| (key.as_str(), *value)).collect_vec();
        let console = Console::open(call, &settings).await?;
        if let Some(database) = flags.database {
            console.ask(format!("USE {}", Backticked(database))).await?;
        }

        let driver = console.session.driver().await;
        let script = match (execute, file) {
            (Some(script), None) => script.into(),
            (None, Some(file)) => files::read_script(file, &driver).await?,
            _ => return Err(Refusal::bad_parameter("Either execute or file parameter required")),
        };
        let callback = call.parameter("callback").map(|url| Callback::new(url, id, &call.site.service.settings));
        let callback = callback.transpose()?;
        let status_directory = match directory {
            Some(directory) => Some(StatusDirectory::create(directory, &driver).await?),
            None => None,
        };
        let shown = execute.map(|script| {
            let redact = |statement: String| skep_driver::redact(&statement, driver.settings());
            let script = skep_syntax::split_script(script).into_iter().map(redact).join("; ");
            script.chars().take(SHOWN_CHARS).collect::<String>()
        });
        let is_public = |pair: &&str| !driver.settings().is_secret(pair.split('=').next().unwrap_or_default());
        let arguments = json!({
            "user.name": call.user, "execute": shown, "file": file, "files": null, "statusdir": directory,
            "define": call.each("define").filter(is_public).collect_vec(), "callback": call.parameter("callback"),
            "enablelog": call.flag("enablelog").to_string(),
        });
        drop(driver);
        Ok((Self { console, script, status_directory, callback }, arguments))
    }
}

impl<'a> Flags<'a> {
    fn of(call: &'a Call) -> Result<Self, Refusal> {
        let (mut flags, mut words) = (Self::default(), call.each("arg"));
        call.each("define").try_for_each(|pair| flags.assign("", pair))?;
        while let Some(flag) = words.next() {
            let mut value =
                || words.next().ok_or_else(|| Refusal::bad_parameter(format!("The arg {flag} needs a value")));
            match flag.trim_start_matches('-') {
                "hiveconf" => flags.assign("", value()?)?,
                "hivevar" | "define" | "d" => flags.assign("hivevar:", value()?)?,
                "database" => flags.database = Some(value()?),
                "S" | "silent" | "v" | "verbose" => {}
                _ => return Err(Error::unsupported(format_args!("The arg {flag}")).into()),
            }
        }
        Ok(flags)
    }

    fn assign(&mut self, prefix: &str, pair: &'a str) -> Result<(), Refusal> {
        let (key, value) =
            pair.split_once('=').ok_or_else(|| Refusal::bad_parameter(format!("{pair} is not NAME=VALUE")))?;
        self.settings.push((format!("{prefix}{key}"), value));
        Ok(())
    }
}
