//! Who a client is: passwords, LDAP, Kerberos and TLS.
//!
//! A server makes one [`Authenticator`] from its settings. Nothing here knows a wire protocol: it is given the
//! passwords and tokens that a transport has read.

mod authenticator;
mod kerberos;
mod ldap;
mod passwords;
mod proxy;
mod recent;
#[cfg(test)]
mod tests;
mod tls;

pub use authenticator::Authenticator;
pub use kerberos::{GssapiExchange, GssapiLogin, Kerberos, KerberosClient, LoginStep, SecurityLayer, Step};
pub use passwords::PasswordFile;
use skep_config::Settings;
use skep_config::keys::Text;
use skep_error::{Error, Result};
pub use tls::{client_config, tls_config};

/// The value of a setting that `purpose` cannot do without.
fn required<'a>(settings: &'a Settings, key: Text, purpose: &str) -> Result<&'a str> {
    optional(settings, key).ok_or_else(|| Error::execution(format!("{purpose} needs {}", key.name)))
}

fn optional(settings: &Settings, key: Text) -> Option<&str> {
    Some(settings.text(key).trim()).filter(|value| !value.is_empty())
}

/// The same for an unknown user as for a wrong password.
fn wrong_password() -> Error {
    Error::denied("Error validating the login: wrong user name or password")
}
