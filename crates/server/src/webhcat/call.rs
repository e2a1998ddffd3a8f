//! What a request says: who makes it, and its parameters, wherever they are.

use std::sync::Arc;

use axum::RequestExt;
use axum::body::Bytes;
use axum::extract::{FromRequest, RawPathParams, Request};
use axum::http::{Method, StatusCode};
use serde::de::DeserializeOwned;
use skep_error::Error;
use url::form_urlencoded;

use super::{Refusal, Site};
use crate::service::{Caller, Viewer};

pub(super) struct Call {
    pub site: Arc<Site>,
    pub caller: Caller,
    /// Whom it acts as.
    pub user: String,
    /// Those of the path, with `:` before their names, then those of the query and of a form.
    parameters: Vec<(String, String)>,
    body: Bytes,
}

impl FromRequest<Arc<Site>> for Call {
    type Rejection = Refusal;

    async fn from_request(mut request: Request, site: &Arc<Site>) -> Result<Self, Refusal> {
        let caller = request.extensions().get::<Caller>().cloned().ok_or_else(|| Error::internal("no caller"))?;
        let path = request.extract_parts::<RawPathParams>().await;
        let path = path.map_err(|rejection| Refusal::bad_parameter(rejection.body_text()))?;
        let mut parameters: Vec<_> = path.iter().map(|(name, value)| (format!(":{name}"), value.into())).collect();
        parameters.extend(form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes()).into_owned());
        let has_form = request.method() == Method::POST;
        let body = Bytes::from_request(request, site).await;
        let body = body.map_err(|rejection| Refusal::new(rejection.status(), rejection.body_text()))?;
        if has_form {
            parameters.extend(form_urlencoded::parse(&body).into_owned());
        }
        let mut call = Self { site: site.clone(), caller, user: String::new(), parameters, body };
        call.identify().await?;
        Ok(call)
    }
}

impl Call {
    /// `user.name` counts only on a server that takes anybody's word.
    async fn identify(&mut self) -> Result<(), Refusal> {
        let service = &self.site.service;
        let claimed = self.parameter("user.name").filter(|_| service.authenticator.is_open());
        let Some(logged_in) = claimed.or(self.caller.user.as_deref()).map(String::from) else {
            return Err(Refusal::new(StatusCode::UNAUTHORIZED, "No user found.  Missing user.name parameter."));
        };
        self.user = self.parameter("doAs").unwrap_or(&logged_in).into();
        let allowed = service.authenticator.check_proxy(&logged_in, &self.user, self.caller.address).await;
        (self.caller.user, self.caller.acting_for) = (Some(logged_in), Some(self.user.clone()));
        allowed.map_err(|refusal| {
            service.refuse_login(&self.caller, &refusal);
            Refusal::new(StatusCode::UNAUTHORIZED, refusal.message())
        })
    }

    pub fn viewer(&self) -> Result<Viewer, Error> {
        Viewer::new(self.site.service.clone(), &self.caller)
    }

    /// An empty one counts as absent.
    pub fn each<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.parameters.iter().filter(move |(key, value)| key == name && !value.is_empty()).map(|(_, value)| &**value)
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.each(name).next()
    }

    pub fn required(&self, name: &str) -> Result<&str, Refusal> {
        self.parameter(name).ok_or_else(|| missing(name))
    }

    pub fn flag(&self, name: &str) -> bool {
        self.parameter(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Result<Option<T>, Refusal> {
        let invalid = |_| Refusal::bad_parameter(format!("The {name} parameter must be a whole number"));
        self.parameter(name).map(|text| text.parse().map_err(invalid)).transpose()
    }

    /// The name of a database or a table.
    pub fn identifier(&self, name: &str) -> Result<&str, Refusal> {
        let is_plain = |text: &&str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let invalid = || Refusal::bad_parameter(format!("Invalid DDL identifier {name}"));
        Some(self.required(name)?).filter(is_plain).ok_or_else(invalid)
    }

    /// The body, of which none is an empty object.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        let body = if self.body.trim_ascii().is_empty() { b"{}" } else { &*self.body };
        serde_json::from_slice(body).map_err(|cause| Refusal::bad_parameter(format!("Invalid JSON body: {cause}")))
    }
}

pub(super) fn missing(name: &str) -> Refusal {
    Refusal::bad_parameter(format!("Missing {name} parameter"))
}

pub(super) async fn without_final_slash(mut request: Request) -> Request {
    let uri = request.uri();
    if let Some(path) = uri.path().strip_suffix('/')
        && let Ok(shorter) = format!("{path}?{}", uri.query().unwrap_or_default()).parse()
    {
        *request.uri_mut() = shorter;
    }
    request
}
