//! Users' Java code, of which only a JVM can tell the types. The driver does the asking.

use skep_error::Result;
use skep_formats::FormatSpec;
use skep_functions::JavaFunction;
use skep_metastore as metastore;

/// Each method refuses a remote user who may not run Java.
pub trait JavaCode: Sync {
    /// A created function whose class is no built-in's.
    fn function(&self, name: &str, created: &metastore::Function) -> Result<JavaFunction>;

    /// Hive's own class behind `reflect` or `reflect2`, unless skep has not been told of Hive's jars.
    fn reflection(&self, name: &str, class: &str) -> Result<Option<JavaFunction>>;

    /// Fails unless the class can be found, and is a SerDe.
    fn check_serde(&self, class: &str) -> Result<()>;

    /// The format, with the JVM that its SerDe needs, if it needs one.
    fn with_jvm(&self, format: FormatSpec) -> Result<FormatSpec>;
}
