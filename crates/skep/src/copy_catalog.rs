//! `skep copy-catalog`: gives skep's own catalog what a Hive metastore has, and leaves the files where they are.

use skep_config::keys;
use skep_driver::Session;
use skep_error::{Error, Result};
use skep_metastore::{CatalogCopy, Copied, Metastore};

use crate::options::assignment;
use crate::output;
use crate::status::{Outcome, Stop};

/// Copy a Hive metastore's databases, tables, partitions, statistics and functions into skep's own catalog
#[derive(clap::Args)]
pub struct Options {
    /// Those to copy [default: all]
    #[arg(value_name = "DATABASE")]
    databases: Vec<String>,

    /// The metastore [default: hive.metastore.uris]
    #[arg(long, value_name = "thrift://HOST:PORT")]
    from: Option<String>,

    /// Make what skep has already like Hive's, and do not only add to it
    #[arg(long)]
    replace: bool,

    /// Change a setting, such as hive.metastore.sasl.enabled
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    hiveconf: Vec<(String, String)>,
}

pub fn run(options: &Options) -> Outcome {
    let mut failures = 0;
    let report = |object: String, outcome: Result<Copied>| {
        let word = match outcome {
            Ok(Copied::Added) => "added",
            Ok(Copied::Updated) => "updated",
            Ok(Copied::Unchanged) => "unchanged",
            Ok(Copied::Kept) => "kept, although Hive's differs",
            Err(error) => {
                failures += 1;
                let hint = error.hint().map(|hint| format!(" ({hint})")).unwrap_or_default();
                return output::note(format_args!("{object}: NOT COPIED: {error}{hint}"));
            }
        };
        // The copy goes on for a reader who has left.
        let _ = output::print(format!("{object}: {word}\n").as_bytes());
    };
    copy(options, report).map_err(|error| Stop::report(&error, ""))?;
    match failures {
        0 => Ok(()),
        _ => Err(Stop::report(&Error::execution(format!("{failures} of the objects could not be copied")), "")),
    }
}

fn copy(options: &Options, report: impl FnMut(String, Result<Copied>)) -> Result<()> {
    let from = options.from.clone().map(|uris| (keys::METASTORE_URIS.name.to_owned(), uris));
    let (home, mut settings) = crate::configure(options.hiveconf.iter().cloned().chain(from))?;
    skep_driver::runtime()?.block_on(async {
        let source = Metastore::open_remote(&settings).await?;
        settings.reset_to_default(keys::METASTORE_URIS.name);
        let session = Session::open(home, settings).await?;
        let copy = CatalogCopy { source: &source, target: session.warehouse().metastore(), replaces: options.replace };
        copy.run(&options.databases, report).await
    })
}
