//! The `GET` that tells a client of its job's end. It is made from the server's place on the network, so only to
//! addresses that an administrator has listed.

use std::time::Duration;

use skep_config::{Settings, keys};
use skep_error::{Error, Result};
use url::Url;

const ATTEMPTS: u32 = 6;
/// Doubled after each attempt.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Callback(Url);

impl Callback {
    pub fn new(written: &str, job: &str, settings: &Settings) -> Result<Self> {
        let url = Url::parse(&written.replace("$jobId", job));
        let url = url.map_err(|cause| Error::semantic(format!("Invalid callback {written}: {cause}")))?;
        let mut roots = settings.list(keys::SERVER_ALLOWED_CALLBACKS).filter_map(|root| Url::parse(root).ok());
        if !roots.any(|root| lies_under(&url, &root)) {
            let roots = keys::SERVER_ALLOWED_CALLBACKS.name;
            return Err(Error::denied(format!(
                "The callback {written} is not allowed, unless it lies under one of {roots}"
            )));
        }
        Ok(Self(url))
    }

    pub async fn call(self, job: String) {
        for attempt in 1..=ATTEMPTS {
            let Err(error) = self.attempt().await else { return };
            tracing::warn!(job, attempt, error = %error.without_url(), "the job's callback failed");
            tokio::time::sleep(FIRST_PAUSE * 2_u32.pow(attempt - 1)).await;
        }
    }

    async fn attempt(&self) -> reqwest::Result<()> {
        // A redirect could lead anywhere.
        let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).no_proxy().build()?;
        client.get(self.0.clone()).timeout(PATIENCE).send().await?.error_for_status().map(drop)
    }
}

/// Parsing has resolved `..`, but the host that is called may take an escaped separator or a `;` for a way up.
fn lies_under(url: &Url, root: &Url) -> bool {
    let below = url.path().strip_prefix(root.path().trim_end_matches('/')).map(str::to_ascii_lowercase);
    let is_plain = |below: &str| !["%2f", "%5c", "%2e", ".."].iter().any(|way| below.contains(way));
    matches!(url.scheme(), "http" | "https")
        && url.origin() == root.origin()
        && below.is_some_and(|below| below.is_empty() || (below.starts_with('/') && is_plain(&below)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_callback_lies_under_a_listed_url() {
        let mut settings = Settings::default();
        assert!(Callback::new("http://flow.example/done", "job_1", &settings).is_err());
        settings.set("skep.server.allowed.callbacks", "http://flow.example/done/").unwrap();
        let Callback(url) = Callback::new("http://FLOW.example:80/done/$jobId?a=b", "job_1", &settings).unwrap();
        assert_eq!(url.as_str(), "http://flow.example/done/job_1?a=b");
        for url in [
            "https://flow.example/done",
            "http://flow.example:81/done",
            "http://flow.example@other.example/done",
            "http://flow.example/done2",
            "http://flow.example/done/../admin",
            "http://flow.example/done/..%2Fadmin",
            "http://flow.example/done/..;/admin",
        ] {
            assert!(Callback::new(url, "job_1", &settings).is_err(), "{url}");
        }
    }
}
