//! Permanent functions.

use skep_analyzer::{Need, PlaceUse, check_object_name};
use skep_config::keys;
use skep_metastore::{Change, Function, wire};
use skep_thrift::Message;
use skep_thrift::metastore::{self as thrift, CATALOG, Fault, Wrapped};

use super::names::{database_name, matching};
use super::{Failure, Handler, Result, Routed};

impl Handler {
    pub(super) async fn functions(&self, call: &Message<'_>) -> Routed {
        routes! { call;
            GetAllFunctions() => Wrapped(self.catalog().functions().await?.iter().map(wire::write_function).collect()),
            GetFunctions(database, pattern) => {
                let names = self.functions_in(&database).await?.into_iter().map(|function| function.name);
                matching(names.collect(), pattern.as_deref(), String::as_str)?
            },
            GetFunction(database, name) => wire::write_function(&self.function(&database, &name).await?),
            CreateFunction(new) => self.replace_function(None, Some(new)).await?,
            AlterFunction(database, name, new) => {
                self.replace_function(Some(self.function(&database, &name).await?), Some(new)).await?
            },
            DropFunction(database, name) => {
                self.replace_function(Some(self.function(&database, &name).await?), None).await?
            },
        }
    }

    /// In the order of their names.
    async fn functions_in(&self, database: &str) -> Result<Vec<Function>> {
        let (database, mut all) = (database_name(None, database)?.to_lowercase(), self.catalog().functions().await?);
        all.retain(|function| function.database == database);
        all.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(all)
    }

    async fn function(&self, database: &str, name: &str) -> Result<Function> {
        let full = format!("{}.{name}", database_name(None, database)?);
        self.note(&full);
        let found =
            self.functions_in(database).await?.into_iter().find(|function| function.name == name.to_lowercase());
        // Spark knows this case by the last words.
        found.ok_or_else(|| Failure::new(Fault::NoSuchObject, format!("Function {CATALOG}.{full} does not exist")))
    }

    async fn replace_function(&self, old: Option<Function>, new: Option<thrift::Function>) -> Result<()> {
        let (mut needs, new) = (vec![Need::Admin], new.map(wire::read_function));
        if let Some(Function { database, name, class, resources }) = &new {
            self.note(format_args!("{database}.{name}"));
            check_object_name(name, self.settings())?;
            if class.is_empty() {
                return Err(Failure::invalid("Function class name cannot be empty"));
            }
            // The server would run it for any statement that calls it.
            if self.session().functions().of_class(class).is_none() || !resources.is_empty() {
                self.settings().require(keys::SERVER_ALLOW_JAVA, "A function in Java")?;
            }
            if !resources.is_empty() {
                self.settings().require(keys::SERVER_ALLOW_RESOURCES, "USING JAR, FILE or ARCHIVE")?;
            }
            needs.extend(resources.iter().map(|resource| Need::Place(resource.uri.clone(), PlaceUse::Files)));
        }
        self.require("CREATEFUNCTION", &needs).await?;
        let changes = old.map(Change::DropFunction).into_iter().chain(new.map(Change::CreateFunction));
        self.commit(|transaction| changes.for_each(|change| transaction.change(change))).await
    }
}
