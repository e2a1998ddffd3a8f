//! What the metastore's settings ask of every new partition, whichever statement makes it.

use regex::Regex;
use skep_error::{Error, Result};
use skep_metastore::{Change, Parameters, Table};

#[derive(Debug, Clone, Default)]
pub struct PartitionRules {
    /// The pattern as it was written, and as it matches whole values.
    allowed: Option<(String, Regex)>,
    inherited: Vec<String>,
}

impl PartitionRules {
    /// Each value must match `allowed`, unless that is empty. `inherited` lists the parameters that a partition takes
    /// from its table, or is `*` for all.
    pub fn new(allowed: &str, inherited: &str) -> Result<Self> {
        let regex = (!allowed.is_empty()).then(|| Regex::new(&format!("^(?:{allowed})$"))).transpose();
        let regex = regex.map_err(|cause| Error::semantic(format!("Invalid partition whitelist pattern: {cause}")))?;
        let inherited = inherited.split(',').map(str::trim).filter(|key| !key.is_empty()).map(String::from);
        Ok(Self { allowed: regex.map(|regex| (allowed.to_owned(), regex)), inherited: inherited.collect() })
    }

    pub(crate) fn check(&self, change: &Change) -> Result<()> {
        let values = match change {
            Change::AddPartition { partition, .. } => &partition.values,
            Change::AlterPartition { values, partition, .. } if *values != partition.values => &partition.values,
            _ => return Ok(()),
        };
        self.check_values(values)
    }

    pub fn check_values(&self, values: &[String]) -> Result<()> {
        let Some((pattern, regex)) = &self.allowed else { return Ok(()) };
        match values.iter().find(|value| !regex.is_match(value)) {
            Some(value) => Err(Error::execution(format!(
                "Partition value '{value}' contains a character not matched by whitelist pattern '{pattern}'"
            ))),
            None => Ok(()),
        }
    }

    pub fn inherited_from(&self, table: &Table) -> Parameters {
        let is_inherited = |key: &String| self.inherited.iter().any(|wanted| wanted == key || wanted == "*");
        let inherited = table.parameters.iter().filter(|(key, _)| is_inherited(key));
        inherited.map(|(key, value)| (key.clone(), value.clone())).collect()
    }
}
