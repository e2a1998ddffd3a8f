//! The session's side of users' Java code: who may run it, with which jars, and how long a statement holds its JVM.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use skep_analyzer::{CatalogSnapshot, Classes, JavaCode, follow_java_serde, format_of};
use skep_config::{ResourceKind, Settings, keys};
use skep_error::{Error, Result};
use skep_exec::JavaHost;
use skep_formats::FormatSpec;
use skep_functions::JavaFunction;
use skep_jvm::{Environment, Guard, Java, Launch, Resource, Role};
use skep_metastore as metastore;
use skep_warehouse::{location, record_new_columns};
use uuid::Uuid;

use crate::{Output, Session};

const KINDS: [ResourceKind; 3] = [ResourceKind::Jar, ResourceKind::File, ResourceKind::Archive];

#[derive(Default)]
pub(crate) struct JavaUse {
    session: OnceLock<String>,
    /// Set once the running statement needs Java.
    pub statement: OnceLock<Guard>,
}

impl JavaUse {
    /// The statement keeps its JVM until its last row is taken.
    pub fn end_statement(&mut self, outcome: Result<Output>) -> Result<Output> {
        match self.statement.take() {
            Some(guard) => outcome.map(|output| match output.columns.is_empty() {
                true => output,
                false => output.followed_by(async move { drop(guard) }),
            }),
            None => outcome,
        }
    }
}

impl Session {
    fn java(&self, feature: &str) -> Result<&Java> {
        self.settings().require(keys::SERVER_ALLOW_JAVA, feature)?;
        Ok(self.java_use().statement.get_or_init(|| self.start_java()).java())
    }

    fn start_java(&self) -> Guard {
        let (settings, control) = (self.settings(), self.control());
        let mut environment = Environment::new(self.java_use().session.get_or_init(|| Uuid::new_v4().into()), settings);
        let added = KINDS.into_iter().flat_map(|kind| settings.resources().list(kind).map(move |it| (kind, it.into())));
        for (kind, location) in self.auxiliary_jars().into_iter().map(|jar| (ResourceKind::Jar, jar)).chain(added) {
            match self.resource(kind, &location) {
                Ok(resource) => environment.resources.push(resource),
                Err(error) => environment.absent.push(error.to_string()),
            }
        }
        let host = JavaHost::new(self.storage().clone(), Box::new(move || control.is_cancelled()));
        Guard::new(Launch::new(settings), environment, Box::new(host))
    }

    /// Those that Hive gives every session. A directory stands for the jars in it.
    fn auxiliary_jars(&self) -> Vec<String> {
        let settings = self.settings();
        let variable = settings.get("env:HIVE_AUX_JARS_PATH").unwrap_or_default();
        let inherited = variable.split(|character| character == ',' || (character == ':' && !variable.contains("://")));
        let bundled =
            settings.get("env:HIVE_HOME").map(|home| format!("{home}/auxlib")).filter(|it| Path::new(it).exists());
        let named = settings.list(keys::AUX_JARS_PATH).chain(settings.list(keys::RELOADABLE_AUX_JARS_PATH));
        let jars_in = |location: &str| {
            let directory = path_of(location, settings).ok()?;
            let entries =
                self.storage().status(&directory).ok()??.is_directory.then(|| self.storage().entries(&directory));
            let jars = entries?.ok()?.into_iter().filter(|path| path.extension().is_some_and(|end| end == "jar"));
            Some(jars.map(|jar| location::from_path(&jar)).collect())
        };
        let all = named.chain(inherited).chain(bundled.as_deref()).filter(|location| !location.is_empty());
        all.flat_map(|location| jars_in(location).unwrap_or_else(|| vec![location.to_owned()])).collect()
    }

    fn resource(&self, kind: ResourceKind, location: &str) -> Result<Resource> {
        let path = path_of(location, self.settings())?;
        let status =
            self.storage().status(&path)?.ok_or_else(|| Error::semantic(format!("{location} does not exist")))?;
        let version = match status.is_directory {
            // Its status says nothing of the files in it.
            true => Uuid::new_v4().into(),
            false => format!("{:?}", (kind, &path, status.size, status.changed, status.identity)),
        };
        Ok(Resource { path, kind, version })
    }
}

impl JavaCode for Session {
    fn function(&self, name: &str, created: &metastore::Function) -> Result<JavaFunction> {
        let java = self.java(&format!("The Java class {}", created.class))?;
        for resource in &created.resources {
            java.add(self.resource(kind_of(resource), &resource.uri)?);
        }
        JavaFunction::new(name, java.class(&created.class)?)
    }

    fn reflection(&self, name: &str, class: &str) -> Result<Option<JavaFunction>> {
        if !Launch::new(self.settings()).is_set_up() {
            return Ok(None);
        }
        // It can call any method, which is as much as bringing one's own code.
        let feature = format!("{name} of a method that is not built in");
        self.settings().require(keys::SERVER_ALLOW_RESOURCES, &feature)?;
        JavaFunction::new(name, self.java(&feature)?.class(class)?).map(Some)
    }

    fn check_serde(&self, class: &str) -> Result<()> {
        match self.java(&format!("The Java class {class}"))?.class(class)?.role {
            Role::SerDe => Ok(()),
            _ => Err(Error::semantic(format!("The Java class {class} is not a SerDe"))),
        }
    }

    fn with_jvm(&self, mut format: FormatSpec) -> Result<FormatSpec> {
        if format.needs_java() {
            format.java = Some(self.java(&format!("The Java class {}", format.serde))?.clone());
        }
        Ok(format)
    }
}

/// As in Hive, a path without a scheme is local, whatever the default file system.
fn path_of(location: &str, settings: &Settings) -> Result<PathBuf> {
    location::to_path(&if location.contains(":/") { settings.qualify_path(location)? } else { location.into() })
}

fn kind_of(resource: &metastore::Resource) -> ResourceKind {
    match resource.kind {
        metastore::ResourceKind::Jar => ResourceKind::Jar,
        metastore::ResourceKind::File => ResourceKind::File,
        metastore::ResourceKind::Archive => ResourceKind::Archive,
    }
}

/// As in Hive, `USING` also adds its files to the session that creates the function.
pub(crate) fn add_resources(function: &metastore::Function, session: &mut Session) {
    if session.functions().of_class(&function.class).is_none() {
        let resources = session.settings_mut().resources_mut();
        function.resources.iter().for_each(|resource| resources.add(kind_of(resource), &resource.uri));
    }
}

/// Gives each table with a SerDe in Java the columns that the SerDe has now. One that cannot be asked fails only the
/// statements that read or write its rows.
pub(crate) fn follow_serdes(catalog: &mut CatalogSnapshot, session: &Session) {
    for stored in catalog.tables.values_mut().filter(|table| format_of(table).needs_java()) {
        let mut table = stored.as_ref().clone();
        if follow_java_serde(&mut table, session).is_ok() && table.storage.columns != stored.storage.columns {
            record_new_columns(&mut table.parameters, &stored.storage.columns, &table.storage.columns);
            *stored = Arc::new(table);
        }
    }
}

/// The lines of `DESCRIBE FUNCTION name`, for the function that has this `key` among those `created`.
pub(crate) fn describe(
    name: &str,
    key: &str,
    extended: bool,
    created: &Classes,
    session: &Session,
) -> Result<Vec<String>> {
    let function = &created[key];
    let class = session.function(key, function)?.class;
    let mut texts = vec![match class.description.as_str() {
        "" => format!("There is no documentation for function '{name}'"),
        description => description.replace("_FUNC_", name),
    }];
    if extended {
        let alike = created.iter().filter(|(other, alike)| *other != key && alike.class == class.name);
        let synonyms = alike.map(|(other, _)| other).join(", ");
        texts.extend((!synonyms.is_empty()).then(|| format!("Synonyms: {synonyms}")));
        texts.push(class.extended_description.replace("_FUNC_", name));
        texts.push(format!("Function class:{}", class.name));
        texts.push(format!("Function type:{}", if key.contains('.') { "PERSISTENT" } else { "TEMPORARY" }));
        texts.extend(function.resources.iter().map(|resource| format!("Resource:{}", resource.uri)));
    }
    Ok(texts.iter().flat_map(|text| text.lines()).map(str::to_owned).collect())
}
