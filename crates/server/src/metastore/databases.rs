//! Databases.

use skep_analyzer::{Need, PlaceUse, check_object_name};
use skep_error::Error;
use skep_metastore::{Change, DEFAULT_DATABASE, Database, PrincipalType, wire};
use skep_thrift::Message;
use skep_thrift::metastore::{self as thrift, DatabaseType, DropDatabaseRequest, Fault};

use super::names::{database_name, matching};
use super::{Failure, Handler, Result, Routed};

impl Handler {
    pub(super) async fn databases(&self, call: &Message<'_>) -> Routed {
        routes! { call;
            GetAllDatabases() => self.catalog().database_names().await?,
            GetDatabases(pattern) => self.database_names(&pattern.unwrap_or_default()).await?,
            GetDatabase(name) => wire::write_database(&self.database(None, &name).await?),
            GetDatabaseReq(request) => {
                wire::write_database(&self.database(request.catalog.as_deref(), &request.name).await?)
            },
            CreateDatabase(database) => self.create_database(database).await?,
            CreateDatabaseReq(database) => self.create_database(database).await?,
            AlterDatabase(name, database) => self.alter_database(&name, database).await?,
            AlterDatabaseReq(request) => self.alter_database(&request.name, request.database).await?,
            DropDatabase(name, delete_data, cascade) => {
                self.drop_database(DropDatabaseRequest { name, delete_data, cascade, ..Default::default() }).await?
            },
            DropDatabaseReq(request) => self.drop_database(request).await?,
        }
    }

    pub(super) async fn database_names(&self, pattern: &str) -> Result<Vec<String>> {
        matching(self.catalog().database_names().await?, Some(database_name(None, pattern)?), String::as_str)
    }

    async fn create_database(&self, given: thrift::Database) -> Result<()> {
        let mut database = self.read_database(given)?;
        check_object_name(&database.name, self.settings())?;
        if self.catalog().database(&database.name).await?.is_some() {
            return Err(Failure::new(Fault::AlreadyExists, format!("Database {} already exists", database.name)));
        }
        // Clients spell out the default, which needs no more leave than if they had not.
        if database.location == self.stored_location(&self.warehouse().default_database_location(&database.name))? {
            database.location.clear();
        }
        let mut needs = new_places(&database, &Database::default());
        needs.extend(database.location.is_empty().then(|| Need::NewDatabase(database.name.clone())));
        let user = self.settings().user();
        // As for `ALTER DATABASE ... SET OWNER`.
        let is_given_away = database.owner.get_or_insert_with(|| user.into()) != user;
        needs.extend((is_given_away || database.owner_type != PrincipalType::User).then_some(Need::Admin));
        self.require("CREATEDATABASE", &needs).await?;
        self.commit(|transaction| transaction.create_database(database)).await
    }

    async fn alter_database(&self, name: &str, given: thrift::Database) -> Result<()> {
        let (old, new) = (self.database(None, name).await?, self.read_database(given)?);
        if new.name != old.name {
            return Err(Error::unsupported("Renaming a database").into());
        }
        let location = if new.location.is_empty() { old.location.clone() } else { new.location };
        let new = Database { location, create_time: old.create_time, owner: new.owner.or(old.owner.clone()), ..new };
        self.require("ALTERDATABASE", &[vec![Need::Admin], new_places(&new, &old)].concat()).await?;
        self.commit(|transaction| transaction.change(Change::AlterDatabase(new))).await
    }

    async fn drop_database(&self, request: DropDatabaseRequest) -> Result<()> {
        let name = match self.database(request.catalog.as_deref(), &request.name).await {
            Err(Failure::Thrown(Fault::UnknownDB, _)) if request.if_exists => return Ok(()),
            found => found?.name,
        };
        self.require("DROPDATABASE", &[Need::DatabaseOwner(name.clone()), Need::OwnerOfAllIn(name.clone())]).await?;
        let (tables, mut functions) = (self.catalog().tables(&name).await?, self.catalog().functions().await?);
        functions.retain(|function| function.database == name);
        if name == DEFAULT_DATABASE {
            return Err(Failure::new(Fault::Meta, "Can not drop default database"));
        } else if !(request.cascade || (tables.is_empty() && functions.is_empty())) {
            let kind = if tables.is_empty() { "functions" } else { "tables" };
            let message = format!("Database {name} is not empty. One or more {kind} exist.");
            return Err(Failure::new(Fault::InvalidOperation, message));
        }
        self.commit(|transaction| {
            if request.delete_data {
                return transaction.drop_database(&name, request.cascade);
            }
            transaction.forget_tables(tables);
            functions.into_iter().for_each(|function| transaction.change(Change::DropFunction(function)));
            transaction.change(Change::DropDatabase(name));
        })
        .await
    }

    fn read_database(&self, given: thrift::Database) -> Result<Database> {
        database_name(given.catalog.as_deref(), &given.name)?;
        if given.kind == Some(DatabaseType::REMOTE) {
            return Err(Error::unsupported("A remote database").into());
        }
        let mut database = wire::read_database(given);
        self.note(&database.name);
        for location in database.managed_location.iter_mut().chain([&mut database.location]) {
            if !location.is_empty() {
                *location = self.stored_location(location)?;
            }
        }
        Ok(database)
    }
}

fn new_places(new: &Database, old: &Database) -> Vec<Need> {
    let is_new = |place: &&String| **place != old.location && Some(*place) != old.managed_location.as_ref();
    let places = new.managed_location.iter().chain([&new.location]).filter(is_new);
    places.map(|place| Need::Place(place.clone(), PlaceUse::Files)).collect()
}
