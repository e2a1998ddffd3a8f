//! Keeps other sites from driving a port through a visitor's browser, which would lend them its login and its place on
//! the network.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, header};
use skep_config::{Settings, keys};
use skep_error::{Error, Result};

/// Passes a request from a program, from one of the port's own pages, or from a link that opens one of them.
pub(super) fn check(method: &Method, headers: &HeaderMap, settings: &Settings) -> Result<()> {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let (host, is_secure) = (text(header::HOST.as_str()), settings.flag(keys::SERVER_USE_TLS));
    // A site can point its own name at this machine. Under TLS the certificate gives that away.
    if !is_secure && host.is_some_and(|host| !is_ours(host, settings)) {
        let setting = keys::SERVER_ALLOWED_HOSTS.name;
        return Err(Error::denied(format!("This server does not go by that name, unless {setting} lists it")));
    }
    let is_own_page = |origin: &str| match origin.split_once("://").zip(host) {
        // A proxy may have added the TLS.
        Some((("https", from), host)) => from.eq_ignore_ascii_case(host),
        Some((("http", from), host)) => from.eq_ignore_ascii_case(host) && !is_secure,
        _ => false,
    };
    // Images, scripts and frames are fetched with no `Origin`.
    let is_link = method == Method::GET && text("sec-fetch-dest") == Some("document");
    let is_foreign = text("sec-fetch-site").is_some_and(|site| !matches!(site, "same-origin" | "none"));
    if text(header::ORIGIN.as_str()).is_some_and(|origin| !is_own_page(origin)) || (is_foreign && !is_link) {
        return Err(Error::denied("Requests from other sites' pages are refused"));
    }
    Ok(())
}

/// The port is not compared, since a tunnel changes it.
fn is_ours(host: &str, settings: &Settings) -> bool {
    let Some(authority) = host.parse::<Authority>().ok().filter(|_| !host.contains('@')) else { return false };
    let name = authority.host().trim_matches(['[', ']']);
    let mut known =
        settings.list(keys::SERVER_ALLOWED_HOSTS).chain(["localhost", settings.text(keys::SERVER_BIND_HOST).trim()]);
    name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        || known.any(|known| known.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(method: Method, headers: &[(&'static str, &'static str)], settings: &[(&str, &str)]) -> bool {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        let mut all = Settings::default();
        settings.iter().for_each(|(key, value)| all.set(key, value).unwrap());
        check(&method, &headers, &all).is_ok()
    }

    #[test]
    fn without_tls_only_known_names_are_answered() {
        for host in ["localhost:10002", "LOCALHOST", "127.0.0.1:8", "[::1]:10002"] {
            assert!(passes(Method::GET, &[("host", host)], &[]), "{host}");
        }
        for host in ["a.example", "localhost.a.example:10002", "127.0.0.1.a.example", "a.example@localhost", ""] {
            assert!(!passes(Method::GET, &[("host", host)], &[]), "{host}");
        }
        let host = [("host", "a.example:1")];
        assert!(passes(Method::GET, &host, &[("skep.server.allowed.hosts", "b.example, a.example")]));
        assert!(passes(Method::GET, &host, &[("hive.server2.use.SSL", "true")]));
    }

    #[test]
    fn an_origin_must_be_the_port_itself() {
        let from = |origin, settings| passes(Method::POST, &[("host", "localhost:2"), ("origin", origin)], settings);
        assert!(from("http://localhost:2", &[]));
        for origin in ["http://localhost:3", "http://localhost", "http://a.example", "null", ""] {
            assert!(!from(origin, &[]), "{origin}");
        }
        let tls = &[("hive.server2.use.SSL", "true")];
        assert!(from("https://localhost:2", tls) && !from("http://localhost:2", tls));
    }

    #[test]
    fn another_site_may_link_to_a_page_and_no_more() {
        let fetch = |method, site, kind| passes(method, &[("sec-fetch-site", site), ("sec-fetch-dest", kind)], &[]);
        assert!(fetch(Method::GET, "cross-site", "document") && fetch(Method::POST, "same-origin", "empty"));
        assert!(!fetch(Method::POST, "cross-site", "document"));
        assert!(!fetch(Method::GET, "cross-site", "script") && !fetch(Method::GET, "same-site", "iframe"));
    }
}
