//! Hadoop's configuration files, such as `hive-site.xml`.

use std::io::ErrorKind;
use std::path::Path;

use roxmltree::{Document, Node};
use skep_error::{Error, Result};

/// Soon reached by files that include one another.
const MAX_INCLUSION_DEPTH: usize = 4;

/// The file's names and values, in order. A missing file has none.
pub(crate) fn read(path: &Path) -> Result<Vec<(String, String)>> {
    read_included(path, 0)
}

fn read_included(path: &Path, depth: usize) -> Result<Vec<(String, String)>> {
    match std::fs::read_to_string(path) {
        Ok(xml) => parse(&xml, path, depth),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(cause) => Err(Error::io("read", path.display(), cause)),
    }
}

fn parse(xml: &str, path: &Path, depth: usize) -> Result<Vec<(String, String)>> {
    let document = Document::parse(xml).map_err(|cause| Error::io("parse", path.display(), cause))?;
    let mut values = Vec::new();
    for node in document.descendants() {
        if node.has_tag_name("property") {
            values.extend(child_text(node, "name").zip(child_text(node, "value")));
        } else if let Some(included) = node.attribute("href").filter(|_| node.has_tag_name("include")) {
            if depth == MAX_INCLUSION_DEPTH {
                return Err(Error::io("parse", path.display(), "its inclusions are nested too deeply"));
            }
            let included = path.parent().unwrap_or(path).join(included.trim_start_matches("file://"));
            values.extend(read_included(&included, depth + 1)?);
        }
    }
    Ok(values)
}

/// Hadoop takes an empty element as no value at all.
fn child_text(property: Node, tag: &str) -> Option<String> {
    let text = property.children().find(|node| node.has_tag_name(tag))?.text()?;
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_properties_that_have_a_value() {
        let xml = r#"<?xml version="1.0"?><?xml-stylesheet type="text/xsl" href="configuration.xsl"?>
            <configuration>
              <property><name> a </name><value>x &amp; y</value><description>d</description></property>
              <property><name>empty</name><value/></property>
            </configuration>"#;
        assert_eq!(super::parse(xml, "site.xml".as_ref(), 0).unwrap(), [("a".to_owned(), "x & y".to_owned())]);
    }
}
