//! Where a HiveServer2 is and how to log in to it, as `HOST:PORT` or as a JDBC URL.

use std::collections::BTreeMap;

const DEFAULT_PORT: u16 = 10000;

#[derive(Clone)]
pub(super) struct Address {
    pub host: String,
    pub port: u16,
    /// The URL's `;name=value` pairs, with the names in lower case.
    pub options: BTreeMap<String, String>,
    /// The URL's `?key=value` pairs, which are for the server's session.
    pub settings: BTreeMap<String, String>,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.strip_prefix("jdbc:hive2://").unwrap_or(text);
        let (text, settings) = text.split_once('?').unwrap_or((text, ""));
        let (place, options) = text.split_once(';').unwrap_or((text, ""));
        let (server, database) = place.split_once('/').unwrap_or((place, ""));
        let options: BTreeMap<_, _> = pairs(options).map(|(name, value)| (name.to_lowercase(), value)).collect();
        for (name, usual) in [("transportmode", "binary"), ("ssl", "false"), ("servicediscoverymode", "none")] {
            if let Some(value) = options.get(name).filter(|value| !value.eq_ignore_ascii_case(usual)) {
                return Err(format!("{name}={value} is not supported: name one server's binary port, without TLS"));
            }
        }
        if !database.is_empty() && !database.eq_ignore_ascii_case("default") {
            return Err("give the database with --database, so that both sides start in it".into());
        }
        let (host, port) = match server.rsplit_once(':').filter(|_| !server.ends_with(']')) {
            Some((host, port)) => (host, port.parse().map_err(|_| format!("{port} is not a port"))?),
            None => (server, DEFAULT_PORT),
        };
        if host.is_empty() {
            return Err("expected HOST:PORT or a jdbc:hive2:// URL".into());
        }
        Ok(Self { host: host.into(), port, options, settings: pairs(settings).collect() })
    }

    pub fn socket(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }
}

fn pairs(text: &str) -> impl Iterator<Item = (String, String)> {
    text.split(';').filter_map(|pair| crate::options::assignment(pair).ok())
}
