//! `ROW FORMAT`, `STORED AS`, `CLUSTERED BY` and `SKEWED BY`, as a storage descriptor.

use skep_config::keys;
use skep_error::{Code, Error, Result};
use skep_formats::{StorageClasses, serde_classes, storage_classes, storage_names};
use skep_metastore::{FieldSchema, Parameters, SerDeInfo, SkewedInfo, SortColumn, StorageDescriptor};
use skep_syntax::ast::{self, FileFormat, RowFormat};
use skep_types::Column;

use super::partition::constant_text;
use super::{columns, parameters};
use crate::Context;

const SERIALIZATION_FORMAT: &str = "serialization.format";

/// Classes that no `STORED AS` name stands for. A table may name one whether or not skep can read its files.
const OTHER_SERDES: &[&str] = &[
    "org.apache.hadoop.hive.serde2.columnar.ColumnarSerDe",
    "org.apache.hadoop.hive.serde2.lazybinary.LazyBinarySerDe",
];
const OTHER_INPUT_FORMATS: &[&str] =
    &["com.hadoop.mapred.DeprecatedLzoTextInputFormat", "org.apache.hadoop.hive.ql.io.SymlinkTextInputFormat"];
const OTHER_OUTPUT_FORMATS: &[&str] = &[
    "org.apache.hadoop.hive.ql.io.HiveBinaryOutputFormat",
    "org.apache.hadoop.hive.ql.io.HiveNullValueSequenceFileOutputFormat",
];

/// Output formats that Hive stores as those of a `STORED AS` name.
const OUTPUT_FORMAT_ALIASES: &[(&str, &str)] = &[
    ("org.apache.hadoop.hive.ql.io.IgnoreKeyTextOutputFormat", "TEXTFILE"),
    ("org.apache.hadoop.mapred.SequenceFileOutputFormat", "SEQUENCEFILE"),
];

/// How `INSERT OVERWRITE DIRECTORY` writes these columns. It writes text unless the statement says otherwise.
pub(crate) fn directory_storage(
    row_format: Option<&RowFormat>,
    file_format: Option<&FileFormat>,
    columns: &[Column],
    context: &Context,
) -> Result<StorageDescriptor> {
    let columns = columns.iter().map(|column| FieldSchema::new(&column.name, column.ty.clone())).collect();
    Ok(StorageDescriptor { columns, ..formatted(row_format, file_format, "TEXTFILE", context)? })
}

/// A view has no files, yet Hive gives it the formats of text, and no SerDe.
pub(super) fn view_storage(context: &Context) -> Result<StorageDescriptor> {
    Ok(StorageDescriptor { serde: SerDeInfo::default(), ..formatted(None, None, "TEXTFILE", context)? })
}

/// The formats of a new table, without its columns.
pub(super) fn table_storage(create: &ast::CreateTable, context: &Context) -> Result<StorageDescriptor> {
    let default = match context.settings.text(keys::DEFAULT_FILEFORMAT_MANAGED) {
        managed if !create.external && !managed.eq_ignore_ascii_case("none") => managed,
        _ => context.settings.text(keys::DEFAULT_FILEFORMAT),
    };
    // A storage handler brings its own SerDe.
    let row_format = create.row_format.as_ref();
    let row_format =
        row_format.filter(|format| create.stored_by.is_none() || matches!(format, RowFormat::Delimited(_)));
    formatted(row_format, create.file_format.as_ref(), default, context)
}

pub(super) fn formatted(
    row_format: Option<&RowFormat>,
    file_format: Option<&FileFormat>,
    default: &str,
    context: &Context,
) -> Result<StorageDescriptor> {
    let mut classes =
        file_format.map_or_else(|| Classes::named(default, context), |format| classes(format, context))?;
    let mut properties = Parameters::from([(SERIALIZATION_FORMAT.into(), "1".into())]);
    match row_format {
        Some(RowFormat::Delimited(delimiters)) => {
            properties.extend(delimiter_properties(delimiters, context.call.release)?)
        }
        Some(RowFormat::Serde { class, properties: written }) => {
            classes.serde = serde(class, context)?;
            properties.extend(parameters(written));
        }
        None => {}
    }
    Ok(StorageDescriptor {
        input_format: classes.input_format,
        output_format: classes.output_format,
        serde: SerDeInfo { name: None, library: classes.serde, parameters: properties },
        ..StorageDescriptor::default()
    })
}

fn delimiter_properties(
    delimiters: &ast::Delimiters,
    release: skep_types::Release,
) -> Result<impl Iterator<Item = (String, String)>> {
    if let Some(lines) = delimiters.lines.as_ref().filter(|lines| !["\n", "10"].contains(&lines.value.as_str())) {
        return Err(Error::coded(Code::LineTerminator, "").at(lines.span));
    }
    let clauses = [
        ("field.delim", &delimiters.fields),
        (SERIALIZATION_FORMAT, &delimiters.fields),
        ("escape.delim", &delimiters.escape),
        // Hive 2 misspells it, and reads no other spelling.
        (
            if release == skep_types::Release::Hive2 { "colelction.delim" } else { "collection.delim" },
            &delimiters.collection_items,
        ),
        ("mapkey.delim", &delimiters.map_keys),
        ("line.delim", &delimiters.lines),
        ("serialization.null.format", &delimiters.null),
    ];
    Ok(clauses.into_iter().filter_map(|(key, text)| Some((key.to_owned(), text.as_ref()?.value.clone()))))
}

/// The Java classes by which the metastore knows a format.
#[derive(Debug, Clone)]
pub(super) struct Classes {
    pub input_format: String,
    pub output_format: String,
    pub serde: String,
}

impl Classes {
    fn named(name: &str, context: &Context) -> Result<Self> {
        let classes = storage_classes(name).ok_or_else(|| {
            let message = format!("Unrecognized file format in STORED AS clause: '{}'", name.to_uppercase());
            Error::semantic(message).suggest(name, storage_names())
        })?;
        let is_rcfile = name.eq_ignore_ascii_case("RCFILE");
        let serde = if is_rcfile { context.settings.text(keys::DEFAULT_RCFILE_SERDE) } else { classes.serde };
        Ok(Self {
            input_format: classes.input_format.into(),
            output_format: classes.output_format.into(),
            serde: serde.into(),
        })
    }
}

pub(super) fn classes(format: &FileFormat, context: &Context) -> Result<Classes> {
    match format {
        FileFormat::Named(name) => Classes::named(&name.text, context).map_err(|error| error.at(name.span)),
        FileFormat::Classes { input, output, serde: written } => Ok(Classes {
            input_format: input_format(input)?,
            output_format: match OUTPUT_FORMAT_ALIASES.iter().find(|(alias, _)| *alias == output.value) {
                Some((_, name)) => Classes::named(name, context)?.output_format,
                None => known_class(output, "output format", |classes| classes.output_format, OTHER_OUTPUT_FORMATS)?,
            },
            serde: written
                .as_ref()
                .map_or_else(|| Ok(Classes::named("TEXTFILE", context)?.serde), |class| serde(class, context))?,
        }),
    }
}

pub(super) fn input_format(class: &ast::Text) -> Result<String> {
    known_class(class, "input format", |classes| classes.input_format, OTHER_INPUT_FORMATS)
}

pub(super) fn serde(class: &ast::Text, context: &Context) -> Result<String> {
    let others = Vec::from_iter(serde_classes().chain(OTHER_SERDES.iter().copied()));
    let Err(unknown) = known_class(class, "SerDe", |classes| classes.serde, &others) else {
        return Ok(class.value.clone());
    };
    match context.java.check_serde(&class.value) {
        Ok(()) => Ok(class.value.clone()),
        // It is a misspelling of one of ours.
        Err(_) if unknown.hint().is_some() => Err(unknown),
        Err(refusal) if refusal.kind() == skep_error::Kind::Denied => Err(refusal),
        Err(cause) => {
            Err(unknown.with_hint(cause.hint().map_or_else(|| cause.to_string(), |hint| format!("{cause}: {hint}"))))
        }
    }
}

fn known_class(
    class: &ast::Text,
    role: &str,
    of_named: fn(StorageClasses) -> &'static str,
    others: &[&'static str],
) -> Result<String> {
    let known = || storage_names().filter_map(storage_classes).map(of_named).chain(others.iter().copied());
    if known().any(|known| known == class.value) {
        return Ok(class.value.clone());
    }
    let error = Error::semantic(format!("Cannot find the {role} class '{}'", class.value));
    Err(error.at(class.span).suggest(&class.value, known()))
}

pub(super) fn set_buckets(storage: &mut StorageDescriptor, buckets: &ast::Buckets) -> Result<()> {
    let sort_column = |sort: &ast::SortColumn| {
        columns::position(&storage.columns, &sort.name)?;
        Ok(SortColumn { column: sort.name.lower(), ascending: !sort.descending })
    };
    storage.sort_columns = buckets.sorted_by.iter().map(sort_column).collect::<Result<_>>()?;
    storage.bucket_columns = columns::names(&storage.columns, &buckets.columns)?;
    storage.num_buckets = bucket_count(buckets.count)?;
    Ok(())
}

pub(super) fn bucket_count(count: u32) -> Result<i32> {
    i32::try_from(count).ok().filter(|count| *count > 0).ok_or_else(|| Error::coded(Code::InvalidBucketCount, ""))
}

pub(super) fn set_skew(storage: &mut StorageDescriptor, skew: &ast::Skew, context: &Context) -> Result<()> {
    let columns = columns::names(&storage.columns, &skew.columns)?;
    if skew.values.iter().any(|key| key.len() != columns.len()) {
        return Err(Error::semantic("Each skewed key needs one value for each skewed column"));
    }
    let values = skew.values.iter().map(|key| skewed_key(key, context)).collect::<Result<_>>()?;
    storage.skew = Some(SkewedInfo { columns, values, locations: Vec::new() });
    storage.stored_as_subdirectories = skew.stored_as_directories;
    Ok(())
}

pub(super) fn skewed_key(values: &[ast::Expr], context: &Context) -> Result<Vec<String>> {
    values.iter().map(|value| Ok(constant_text(value, context)?.unwrap_or_else(|| "NULL".into()))).collect()
}
