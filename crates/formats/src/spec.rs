//! A format as plain data, which can travel inside a plan.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono_tz::Tz;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_jvm::Java;
use skep_types::Column;

use crate::avro::Avro;
use crate::classes::{self, StorageClasses};
use crate::orc::Orc;
use crate::parquet::Parquet;
use crate::rcfile::RcFile;
use crate::sequence::SequenceFile;
use crate::serde::{JavaSerDe, SerDe};
use crate::text::Text;
use crate::{Codec, Format};

/// The parameters of a table that tell its history, and not how it is read.
const REMARKS: [&str; 11] = [
    "COLUMN_STATS_ACCURATE",
    "comment",
    "last_modified_by",
    "last_modified_time",
    "numFiles",
    "numFilesErasureCoded",
    "numRows",
    "rawDataSize",
    "rewriting.time.window",
    "totalSize",
    "transient_lastDdlTime",
];
/// The session's settings that have one of these in their names are only for writing.
const FOR_WRITING: [&str; 6] = ["bloom", "codec", "compress", "dictionary", "index.stride", "size"];

/// How the files of one table or partition are to be read and written.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FormatSpec {
    pub input_format: String,
    pub output_format: String,
    pub serde: String,
    /// The table's parameters and the SerDe's, over the session's values of [`FormatSpec::SETTINGS`].
    pub properties: BTreeMap<String, String>,
    /// The columns in the files, so no partition columns.
    pub columns: Vec<Column>,
    /// The session's time zone.
    #[serde(with = "zone_name")]
    pub zone: Tz,
    /// The statement's JVM, if the format [needs one](Self::needs_java).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub java: Option<Java>,
}

/// A column that a SerDe gives its table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DescribedColumn {
    pub column: Column,
    pub comment: Option<String>,
}

impl FormatSpec {
    /// The session settings that formats honour. Copy those that are set into `properties`.
    pub const SETTINGS: &[&str] = &[
        "avro.mapred.deflate.level",
        "avro.output.codec",
        "hive.avro.proleptic.gregorian",
        "hive.avro.proleptic.gregorian.default",
        "hive.avro.timestamp.legacy.conversion.enabled",
        "hive.avro.timestamp.skip.conversion",
        "hive.exec.compress.output",
        "hive.exec.orc.compression.strategy",
        "hive.exec.orc.default.buffer.size",
        "hive.exec.orc.default.compress",
        "hive.exec.orc.default.row.index.stride",
        "hive.exec.orc.default.stripe.size",
        "hive.exec.orc.dictionary.key.size.threshold",
        "hive.exec.orc.write.format",
        "hive.io.rcfile.record.buffer.size",
        "hive.io.rcfile.record.interval",
        "hive.lazysimple.extended_boolean_literal",
        "hive.output.file.extension",
        "hive.parquet.date.proleptic.gregorian",
        "hive.parquet.date.proleptic.gregorian.default",
        "hive.parquet.timestamp.legacy.conversion.enabled",
        "hive.parquet.timestamp.skip.conversion",
        "hive.parquet.timestamp.time.unit",
        "hive.parquet.write.int64.timestamp",
        "io.seqfile.compress.blocksize",
        "mapred.output.compression.codec",
        "mapred.output.compression.type",
        "mapreduce.output.fileoutputformat.compress.codec",
        "mapreduce.output.fileoutputformat.compress.type",
        "orc.bloom.filter.columns",
        "orc.bloom.filter.fpp",
        "orc.column.encoding.direct",
        "orc.compress",
        "orc.compress.size",
        "orc.compression.strategy",
        "orc.compression.zstd.level",
        "orc.create.index",
        "orc.default.bloom.fpp",
        "orc.dictionary.key.threshold",
        "orc.force.positional.evolution",
        "orc.force.positional.evolution.level",
        "orc.proleptic.gregorian",
        "orc.proleptic.gregorian.default",
        "orc.row.index.stride",
        "orc.stripe.row.count",
        "orc.stripe.size",
        "orc.write.format",
        "parquet.block.size",
        "parquet.column.index.access",
        "parquet.compression",
        "parquet.dictionary.page.size",
        "parquet.enable.dictionary",
        "parquet.page.size",
        "skep.csv.max.multiline.bytes",
        "skep.hive.version",
        "textinputformat.record.delimiter",
    ];

    /// A format with no properties.
    pub fn new(classes: StorageClasses, columns: Vec<Column>, zone: Tz) -> Self {
        Self {
            input_format: classes.input_format.into(),
            output_format: classes.output_format.into(),
            serde: classes.serde.into(),
            properties: BTreeMap::new(),
            columns,
            zone,
            java: None,
        }
    }

    /// Finds the format by its class names, and checks its properties. No file is touched.
    pub fn open(&self) -> Result<Arc<dyn Format>> {
        if self.serde == crate::SPOOL_CLASSES.serde {
            return Ok(Arc::new(crate::spool::Spool(self.columns.clone())));
        }
        if let Some(text) = Text::open(self)? {
            return Ok(Arc::new(text));
        }
        if self.input_format == classes::SEQUENCE.input_format
            && let Some(format) = SequenceFile::new(self)?
        {
            return Ok(Arc::new(format));
        }
        match classes::storage_name(&self.input_format, &self.serde) {
            Some("ORC") => Ok(Arc::new(Orc::new(self))),
            Some("PARQUET") => Ok(Arc::new(Parquet::new(self))),
            Some("AVRO") => Ok(Arc::new(Avro::new(self)?)),
            Some("RCFILE") => Ok(Arc::new(RcFile::binary(self))),
            None if self.input_format == classes::RC.input_format && self.serde == classes::COLUMNAR_SERDE => {
                Ok(Arc::new(RcFile::text(self)?))
            }
            _ => Err(Error::unsupported(format_args!("The SerDe {} over {}", self.serde, self.input_format))),
        }
    }

    /// Whether its files hold records, and its SerDe is none that skep has.
    pub fn needs_java(&self) -> bool {
        let named = crate::storage_names().filter_map(crate::storage_classes).map(|classes| classes.serde);
        (Text::reads(self) || self.input_format == classes::SEQUENCE.input_format)
            && !named
                .chain(crate::serde_classes())
                .chain(["", classes::COLUMNAR_SERDE])
                .any(|known| known == self.serde)
    }

    /// What the name of a new file ends in: the extension that the session asks for, and that of compressed text.
    pub fn file_extension(&self) -> Result<String> {
        let (asked, needed) = (self.property("hive.output.file.extension").unwrap_or(""), self.open()?.extension()?);
        let misleads =
            self.input_format == classes::TEXT.input_format && needed.is_empty() && Codec::of_path(asked).is_some();
        if misleads || asked.contains('/') || !(asked.is_empty() || asked.starts_with('.')) {
            let error = Error::execution(format!("hive.output.file.extension cannot be '{asked}'"));
            return Err(
                error.with_hint("it must start with a dot, and may name a codec only if the text is compressed")
            );
        }
        Ok(format!("{}{needed}", asked.strip_suffix(needed).unwrap_or(asked)))
    }

    /// Without the properties that cannot change which rows it reads from some bytes.
    pub fn for_reading(&self) -> Self {
        let is_for_writing =
            |key: &str| Self::SETTINGS.contains(&key) && FOR_WRITING.iter().any(|word| key.contains(word));
        let mut format = self.clone();
        format.properties.retain(|key, _| !REMARKS.contains(&key.as_str()) && !is_for_writing(key));
        format
    }

    /// Whether each file names its own columns, so that it is matched to the table's and not to its partition's.
    pub fn is_self_describing(&self) -> bool {
        matches!(classes::storage_name(&self.input_format, &self.serde), Some("AVRO" | "ORC" | "PARQUET"))
    }

    /// Whether the properties spell the columns, so that those in the catalog do not count.
    pub fn has_own_schema(&self) -> bool {
        self.serde == classes::AVRO.serde && crate::avro::has_own_schema(self)
    }

    /// The URL of a schema that is not a local file. The caller must give its text as `avro.schema.literal`.
    pub fn remote_schema(&self) -> Option<&str> {
        crate::avro::remote_schema(self).filter(|_| self.serde == classes::AVRO.serde)
    }

    /// The columns as the SerDe has them, with comments, if it does not just take the declared ones.
    pub fn described_columns(&self) -> Result<Option<Vec<DescribedColumn>>> {
        if self.serde == classes::AVRO.serde {
            return Ok(Some(Avro::new(self)?.described_columns()));
        }
        if self.java.is_some() {
            return Ok(Some(JavaSerDe::new(self)?.described_columns()));
        }
        let own = crate::serde::open_for_utf8(self)?.and_then(|serde| serde.columns());
        Ok(own.map(|columns| columns.into_iter().map(|column| DescribedColumn { column, comment: None }).collect()))
    }

    /// Whether files are converted straight to `columns`, whatever they were written with. A scan then asks for the
    /// table's columns and not the partition's, and for `void` in place of the fields that it does not use.
    pub fn reads_any_columns(&self) -> bool {
        classes::storage_name(&self.input_format, &self.serde) == Some("ORC")
    }

    pub fn property(&self, key: &str) -> Option<&str> {
        self.properties.get(key).map(String::as_str)
    }

    /// The release of Hive whose reading and writing is wanted.
    pub fn release(&self) -> skep_types::Release {
        self.property("skep.hive.version").map(skep_types::Release::numbered).unwrap_or_default()
    }

    pub fn flag(&self, key: &str, default: bool) -> bool {
        self.property(key).map_or(default, |value| value.eq_ignore_ascii_case("true"))
    }

    pub fn count(&self, key: &str) -> Result<Option<u64>> {
        let invalid = |value| Error::execution(format!("The property {key} must be a whole number, not '{value}'"));
        self.property(key).map(|value| value.trim().parse().map_err(|_| invalid(value))).transpose()
    }
}

mod zone_name {
    use chrono_tz::Tz;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(zone: &Tz, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(zone.name())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Tz, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
