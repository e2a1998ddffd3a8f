//! `TRANSFORM`, `MAP` and `REDUCE`: a SELECT whose rows go through a program.
//!
//! All that the program will be given is decided here, so that the plan holds it wherever it runs.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::common::DFSchema;
use datafusion::logical_expr::{Extension, LogicalPlan};
use skep_config::{Namespace, ResourceKind, Settings, keys};
use skep_error::{Code, Error, Result};
use skep_formats::FormatSpec;
use skep_functions::{Typed, from_engine};
use skep_plan::{Script, Transform};
use skep_syntax::ast::{self, RowFormat};
use skep_types::{Column, HiveType};

use crate::ddl::directory_storage;
use crate::planner::Planner;
use crate::scope::{Relation, Scope, ScopeColumn};
use crate::{Context, build, resolve_type};

const TEXT_SERDE: &str = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe";
const TEXT_READER: &str = "org.apache.hadoop.hive.ql.exec.TextRecordReader";
const TEXT_WRITER: &str = "org.apache.hadoop.hive.ql.exec.TextRecordWriter";
const BINARY_READER: &str = "org.apache.hadoop.hive.ql.exec.BinaryRecordReader";
const TAKES_REST: &str = "serialization.last.column.takes.rest";
/// Where `hive.script.operator.truncate.env` cuts a value.
const MAX_VARIABLE_BYTES: usize = 20 << 10;

impl Planner<'_> {
    /// Sends the selected values through the script. Only the script's columns are in scope afterwards.
    pub(super) fn transform(&mut self, selected: Relation, transform: &ast::Transform) -> Result<Relation> {
        self.context.settings.require(keys::SERVER_ALLOW_TRANSFORM, "TRANSFORM")?;
        let input_types = selected.scope.values().map(|value| value.ty.clone()).collect();
        let columns = output_columns(&transform.columns)?;
        let id = self.fresh_name("SCR").replace('#', "_");
        let script = script(transform, input_types, columns.clone(), id, self.context)
            .map_err(|error| error.at(transform.command.span))?;

        let (mut fields, mut scope) = (Vec::new(), Scope::default());
        for Column { name, ty } in columns {
            let unique = self.fresh_name(&name);
            fields.push(Field::new(&unique, ty.to_arrow(), true));
            scope.columns.push(ScopeColumn::new(None, name, Typed::new(build::column(&unique), ty)));
        }
        let schema = Arc::new(DFSchema::try_from(Schema::new(fields)).map_err(from_engine)?);
        let node = Arc::new(Transform { input: Arc::new(selected.plan), script: Arc::new(script), schema });
        Ok(Relation { plan: LogicalPlan::Extension(Extension { node }), scope })
    }
}

fn output_columns(written: &[ast::ColumnDef]) -> Result<Vec<Column>> {
    if written.is_empty() {
        return Ok(["key", "value"].map(|name| Column::new(name, HiveType::String)).into());
    }
    let mut seen = HashSet::new();
    let columns = written.iter().map(|column| match seen.insert(column.name.lower()) {
        true => Ok(Column::new(column.name.lower(), resolve_type(&column.ty)?)),
        false => Err(Error::coded(Code::ColumnAliasExists, &column.name.text).at(column.name.span)),
    });
    columns.collect()
}

fn script(
    transform: &ast::Transform,
    input_types: Vec<HiveType>,
    columns: Vec<Column>,
    id: String,
    context: &Context,
) -> Result<Script> {
    let settings = context.settings;
    let reader = transform.record_reader.as_deref().unwrap_or(settings.text(keys::SCRIPT_RECORDREADER));
    let writer = transform.record_writer.as_deref().unwrap_or(settings.text(keys::SCRIPT_RECORDWRITER));
    let is_binary = reader == BINARY_READER;
    let others = [(reader, if is_binary { BINARY_READER } else { TEXT_READER }), (writer, TEXT_WRITER)];
    if let Some((class, _)) = others.into_iter().find(|(class, known)| class != known) {
        return Err(Error::unsupported(format_args!("A script whose records go through {class}")));
    }

    // With no row format, Hive sends arrays, maps and structs as JSON and binary as it is, though it reads neither so.
    let sent = input_types.iter().enumerate().map(|(position, ty)| {
        let is_printed = transform.input_format.is_none() && (!ty.is_primitive() || *ty == HiveType::Binary);
        Column::new(format!("_col{position}"), if is_printed { HiveType::String } else { ty.clone() })
    });
    let input = format(transform.input_format.as_ref(), TEXT_SERDE, sent.collect(), context)?;
    let mut output = format(transform.output_format.as_ref(), settings.text(keys::SCRIPT_SERDE), columns, context)?;
    if transform.columns.is_empty() && transform.output_format.is_none() {
        output.properties.insert(TAKES_REST.into(), "true".into());
    }
    let is_one_string = matches!(&output.columns[..], [only] if only.ty == HiveType::String);
    if is_binary && !(is_one_string && output.properties.get(TAKES_REST).is_some_and(|flag| flag == "true")) {
        return Err(Error::unsupported(format_args!("{reader}, unless one STRING has {TAKES_REST},")));
    }
    let record_bytes = usize::try_from(settings.integer(keys::BINARY_RECORD_MAX_LENGTH)).unwrap_or(0).max(1);

    let command = transform.command_line();
    let words = words(command);
    if words.is_empty() {
        return Err(Error::semantic("The script's command is empty"));
    }
    let mut words = [self::words(settings.text(keys::EXEC_SCRIPT_WRAPPER)), words].concat();
    Ok(Script {
        command: command.to_owned(),
        program: words.remove(0),
        arguments: words,
        environment: environment(id, settings),
        files: files(settings)?,
        archives: settings.resources().list(ResourceKind::Archive).count(),
        input_types,
        input,
        output,
        escapes_records: settings.flag(keys::TRANSFORM_ESCAPE_INPUT),
        record_bytes: is_binary.then_some(record_bytes),
        may_stop_reading: settings.flag(keys::EXEC_SCRIPT_ALLOW_PARTIAL_CONSUMPTION),
    })
}

/// Fields end at a tab, except that `ROW FORMAT DELIMITED` has the defaults of a table.
fn format(written: Option<&RowFormat>, serde: &str, columns: Vec<Column>, context: &Context) -> Result<FormatSpec> {
    let settings = context.settings;
    let escapes = settings.flag(keys::TRANSFORM_ESCAPE_INPUT);
    let storage = directory_storage(written, None, &[], context)?;
    let mut properties = storage.serde.parameters;
    if written.map_or(!escapes, |written| matches!(written, RowFormat::Serde { .. })) {
        properties.entry("field.delim".into()).or_insert("\t".into());
    }
    // Headers and footers belong to files.
    properties.retain(|key, _| !key.starts_with("skip."));
    let serde = if written.is_some() { storage.serde.library } else { serde.to_owned() };
    if escapes {
        if serde != TEXT_SERDE || properties.insert("escape.delim".into(), "\\".into()).is_some() {
            return Err(Error::unsupported("hive.transform.escape.input with another SerDe or with ESCAPED BY"));
        }
        properties.insert("serialization.escape.crlf".into(), "true".into());
        let null = properties.entry("serialization.null.format".into()).or_insert("\\N".into());
        *null = null.replace('\\', "\\\\");
    }
    let (input_format, output_format) = (storage.input_format, storage.output_format);
    let format =
        FormatSpec { input_format, output_format, serde, properties, columns, zone: settings.time_zone(), java: None };
    let format = context.java.with_jvm(format)?;
    format.open()?;
    Ok(format)
}

/// Splits a command as Hive does, which is not as a shell does. A backslash means nothing, a quote ends the word
/// before it, and an empty word is dropped: `a"b c"d ''` is `a`, `b c` and `d`.
fn words(command: &str) -> Vec<String> {
    let mut quote = None;
    let ends_word = |character: char| match (quote, character) {
        (None, '\'' | '"') => quote.replace(character).is_none(),
        (None, _) => character == ' ',
        (Some(_), _) => quote.take_if(|open| *open == character).is_some(),
    };
    command.split(ends_word).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// The settings, with `_` for each character that a shell would not take in a name.
fn environment(id: String, settings: &Settings) -> BTreeMap<String, String> {
    let name = |key: &str| key.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    let limit = if settings.flag(keys::SCRIPT_OPERATOR_TRUNCATE_ENV) { MAX_VARIABLE_BYTES } else { usize::MAX };
    let left_out: Vec<_> = settings.text(keys::SCRIPT_OPERATOR_ENV_BLACKLIST).split(',').collect();
    let exported = settings.visible(Namespace::Conf).into_iter().filter(|(key, _)| !left_out.contains(key));
    exported
        .map(|(key, value)| (name(key), value.char_indices().take_while(|(at, _)| *at < limit).map(|c| c.1).collect()))
        .chain([(name(settings.text(keys::SCRIPT_OPERATOR_ID_ENV_VAR)), id)])
        .collect()
}

fn files(settings: &Settings) -> Result<Vec<PathBuf>> {
    let added =
        [ResourceKind::File, ResourceKind::Archive].into_iter().flat_map(|kind| settings.resources().list(kind));
    let paths =
        added.map(|location| match location.strip_prefix("file:").or((!location.contains(":/")).then_some(location)) {
            Some(path) => Ok(PathBuf::from(path)),
            None => settings
                .resources()
                .copy_of(location)
                .ok_or_else(|| Error::unsupported(format_args!("Giving a script the file {location}"))),
        });
    paths.collect()
}
