//! GSSAPI (RFC 2744). The library is loaded when it is first needed, so that skep builds and runs where there is no
//! Kerberos.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use libloading::Library;
use skep_error::{Error, Result};

const LIBRARIES: [&str; 2] = ["libgssapi_krb5.so.2", "libgssapi_krb5.dylib"];

const KERBEROS: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02";
/// The number that Windows gives the same mechanism.
const WINDOWS_KERBEROS: &[u8] = b"\x2a\x86\x48\x82\xf7\x12\x01\x02\x02";
const SPNEGO: &[u8] = b"\x2b\x06\x01\x05\x05\x02";
const PRINCIPAL_NAME: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02\x01";
const SERVICE_NAME: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x01\x04";

const CONTINUE_NEEDED: u32 = 1;
const ANONYMOUS_FLAG: u32 = 64;
/// The server proves itself too, and messages can be signed and encrypted, and neither replayed nor reordered.
const INITIATOR_FLAGS: u32 = 2 | 4 | 8 | 16 | 32;
const FOR_INITIATING: c_int = 1;
const FOR_ACCEPTING: c_int = 2;
const MAJOR_STATUS: c_int = 1;
const MINOR_STATUS: c_int = 2;

type Handle = *mut c_void;

#[repr(C)]
struct Buffer {
    length: usize,
    value: *const u8,
}

#[repr(C)]
struct Oid {
    length: u32,
    elements: *const u8,
}

#[repr(C)]
struct OidSet {
    count: usize,
    elements: *const Oid,
}

#[repr(C)]
struct Store {
    count: u32,
    /// Each is a key and a value.
    elements: *const [*const c_char; 2],
}

/// Every function takes a place for its minor status first, and returns its major status.
macro_rules! functions {
    ($($name:ident($($argument:ty),*);)*) => {
        struct Api {
            $($name: unsafe extern "C" fn(*mut u32, $($argument),*) -> u32,)*
            _library: Library,
        }

        impl Api {
            fn load(name: &str) -> Result<Self, libloading::Error> {
                // SAFETY: the library is MIT's, whose functions have these types, and it outlives the pointers.
                unsafe {
                    let library = Library::new(name)?;
                    Ok(Self { $($name: *library.get(stringify!($name))?,)* _library: library })
                }
            }
        }
    };
}

functions! {
    gss_import_name(&Buffer, &Oid, &mut Handle);
    gss_display_name(Handle, &mut Buffer, *mut *const Oid);
    gss_release_name(&mut Handle);
    gss_acquire_cred_from(Handle, u32, &OidSet, c_int, &Store, &mut Handle, *mut Handle, *mut u32);
    gss_release_cred(&mut Handle);
    gss_accept_sec_context(
        &mut Handle, Handle, &Buffer, Handle, &mut Handle, &mut *const Oid, &mut Buffer, &mut u32, *mut u32, *mut Handle
    );
    gss_init_sec_context(
        Handle, &mut Handle, Handle, &Oid, u32, u32, Handle, &Buffer, *mut *const Oid, &mut Buffer, *mut u32, *mut u32
    );
    gss_delete_sec_context(&mut Handle, *mut Buffer);
    gss_wrap(Handle, c_int, u32, &Buffer, &mut c_int, &mut Buffer);
    gss_unwrap(Handle, &Buffer, &mut Buffer, &mut c_int, *mut u32);
    gss_display_status(u32, c_int, *const Oid, &mut u32, &mut Buffer);
    gss_release_buffer(&mut Buffer);
}

static API: LazyLock<Option<Api>> = LazyLock::new(|| LIBRARIES.into_iter().find_map(|name| Api::load(name).ok()));

impl Buffer {
    const EMPTY: Self = Self { length: 0, value: null() };

    fn lend(bytes: &[u8]) -> Self {
        Self { length: bytes.len(), value: bytes.as_ptr() }
    }
}

impl Oid {
    fn new(bytes: &'static [u8]) -> Self {
        Self { length: bytes.len() as u32, elements: bytes.as_ptr() }
    }
}

impl Api {
    /// Makes a call that fills a buffer. Gives its bytes, and whether the call wants another token.
    fn output(&self, call: impl FnOnce(*mut u32, &mut Buffer) -> u32) -> Result<(Vec<u8>, bool), String> {
        let (mut minor, mut buffer) = (0, Buffer::EMPTY);
        let major = call(&mut minor, &mut buffer);
        let bytes = self.take(buffer);
        match major {
            0 | CONTINUE_NEEDED => Ok((bytes, major == CONTINUE_NEEDED)),
            // The other supplementary bits tell of a replayed or missing message.
            _ if minor == 0 => Err(self.describe(major, MAJOR_STATUS)),
            _ => Err(self.describe(minor, MINOR_STATUS)),
        }
    }

    fn describe(&self, status: u32, kind: c_int) -> String {
        let mut text = Buffer::EMPTY;
        // SAFETY: every pointer is to a local, and the mechanism may be null.
        unsafe { (self.gss_display_status)(&mut 0, status, kind, null(), &mut 0, &mut text) };
        String::from_utf8_lossy(&self.take(text)).into_owned()
    }

    fn take(&self, mut buffer: Buffer) -> Vec<u8> {
        if buffer.value.is_null() {
            return Vec::new();
        }
        // SAFETY: the library has filled the buffer with `length` bytes, which are copied before they are freed.
        unsafe {
            let bytes = std::slice::from_raw_parts(buffer.value, buffer.length).to_vec();
            (self.gss_release_buffer)(&mut 0, &mut buffer);
            bytes
        }
    }
}

fn api() -> Result<&'static Api> {
    API.as_ref().ok_or_else(|| {
        Error::execution(format!("Kerberos needs {}", LIBRARIES[0])).with_hint("install MIT Kerberos's libraries")
    })
}

struct Name(&'static Api, Handle);

impl Name {
    /// `service/_HOST@REALM` stands for the service on any host.
    fn new(api: &'static Api, principal: &str) -> Result<Self, String> {
        let (text, kind) =
            principal.split_once("/_HOST").map_or((principal, PRINCIPAL_NAME), |(service, _)| (service, SERVICE_NAME));
        let mut name = Self(api, null_mut());
        // SAFETY: all that the arguments point to outlives the call.
        let import = |minor, _: &mut _| unsafe {
            (api.gss_import_name)(minor, &Buffer::lend(text.as_bytes()), &Oid::new(kind), &mut name.1)
        };
        api.output(import).map(|_| name)
    }
}

impl Drop for Name {
    fn drop(&mut self) {
        // SAFETY: the handle is ours alone, and may be null.
        unsafe { (self.0.gss_release_name)(&mut 0, &mut self.1) };
    }
}

/// The right to accept tickets for a service, or to ask for them.
pub(super) struct Credential(&'static Api, Handle);

// SAFETY: the library locks a credential while it uses it, and ties none to a thread.
unsafe impl Send for Credential {}
// SAFETY: as above.
unsafe impl Sync for Credential {}

impl Credential {
    /// `service/_HOST@REALM` stands for every host's key that the keytab has for the service.
    pub fn new(principal: &str, keytab: &str) -> Result<Self> {
        let api = api()?;
        let credential = Name::new(api, principal)
            .and_then(|name| Self::acquire(&name, FOR_ACCEPTING, &[(c"keytab", keytab)], &[KERBEROS, SPNEGO]));
        credential.map_err(|cause| Error::io(&format!("find {principal} in the keytab"), keytab, cause))
    }

    /// The user's ticket, or else one that the keytab gives its principal, renewed when it is old.
    pub fn of_client(keytab: Option<(&str, &str)>) -> Result<Self> {
        let api = api()?;
        let Some((principal, keytab)) = keytab else { return Ok(Self(api, null_mut())) };
        let cache = format!("MEMORY:skep-{principal}");
        let store = [(c"client_keytab", keytab), (c"ccache", &cache)];
        let credential =
            Name::new(api, principal).and_then(|name| Self::acquire(&name, FOR_INITIATING, &store, &[KERBEROS]));
        credential.map_err(|cause| Error::io(&format!("log in as {principal} with the keytab"), keytab, cause))
    }

    fn acquire(
        name: &Name,
        usage: c_int,
        store: &[(&CStr, &str)],
        mechanisms: &[&'static [u8]],
    ) -> Result<Self, String> {
        let values = store.iter().map(|(_, value)| CString::new(*value)).collect::<Result<Vec<_>, _>>();
        let values = values.map_err(|cause| cause.to_string())?;
        let entries: Vec<_> =
            store.iter().zip(&values).map(|((key, _), value)| [key.as_ptr(), value.as_ptr()]).collect();
        let store = Store { count: entries.len() as u32, elements: entries.as_ptr() };
        let mechanisms: Vec<_> = mechanisms.iter().copied().map(Oid::new).collect();
        let mechanisms = OidSet { count: mechanisms.len(), elements: mechanisms.as_ptr() };
        let (api, mut credential) = (name.0, Self(name.0, null_mut()));
        // SAFETY: all that the arguments point to outlives the call, and the last two outputs may be null.
        let acquire = |minor, _: &mut _| unsafe {
            let (handle, acquire) = (&mut credential.1, api.gss_acquire_cred_from);
            acquire(minor, name.1, u32::MAX, &mechanisms, usage, &store, handle, null_mut(), null_mut())
        };
        api.output(acquire).map(|_| credential)
    }

    /// Takes a client's next step towards `service`, given the server's token, which is empty at first. Gives the
    /// token to send, and whether the server must answer it.
    pub fn initiate(&self, context: &mut Option<Context>, service: &str, token: &[u8]) -> Result<(Vec<u8>, bool)> {
        let api = self.0;
        let (context, target) =
            (context.get_or_insert(Context(api, null_mut())), Name::new(api, service).map_err(refused)?);
        // SAFETY: the handles are live or null, the token outlives the call, and the bindings and the outputs other
        // than the token may be null.
        let initiate = |minor, reply: &mut _| unsafe {
            (api.gss_init_sec_context)(
                minor,
                self.1,
                &mut context.1,
                target.1,
                &Oid::new(KERBEROS),
                INITIATOR_FLAGS,
                0,
                null_mut(),
                &Buffer::lend(token),
                null_mut(),
                reply,
                null_mut(),
                null_mut(),
            )
        };
        api.output(initiate).map_err(refused)
    }

    /// Checks a client's first token, of Kerberos or of SPNEGO. Kerberos needs no second one.
    pub fn accept(&self, token: &[u8]) -> Result<Accepted> {
        let api = self.0;
        let (mut context, mut client) = (Context(api, null_mut()), Name(api, null_mut()));
        let (mut mechanism, mut flags) = (null(), 0);
        // SAFETY: the credential is live, the outputs are locals, and the bindings and the last two may be null.
        let accept = |minor, reply: &mut _| unsafe {
            (api.gss_accept_sec_context)(
                minor,
                &mut context.1,
                self.1,
                &Buffer::lend(token),
                null_mut(),
                &mut client.1,
                &mut mechanism,
                reply,
                &mut flags,
                null_mut(),
                null_mut(),
            )
        };
        let (reply, is_unfinished) = api.output(accept).map_err(refused)?;
        // SAFETY: the mechanism is null or in the library's static storage.
        let mechanism =
            unsafe { mechanism.as_ref().map(|oid| std::slice::from_raw_parts(oid.elements, oid.length as usize)) };
        if is_unfinished || flags & ANONYMOUS_FLAG != 0 || !matches!(mechanism, Some(KERBEROS | WINDOWS_KERBEROS)) {
            return Err(refused("the client must start with a Kerberos ticket of its own"));
        }
        // SAFETY: an established context has given the name, and its type is not asked for.
        let display = |minor, text: &mut _| unsafe { (api.gss_display_name)(minor, client.1, text, null_mut()) };
        let principal = String::from_utf8(api.output(display).map_err(refused)?.0).map_err(refused)?;
        Ok(Accepted { context, principal, reply })
    }
}

impl Drop for Credential {
    fn drop(&mut self) {
        // SAFETY: the handle is ours alone, and may be null.
        unsafe { (self.0.gss_release_cred)(&mut 0, &mut self.1) };
    }
}

pub(super) struct Accepted {
    pub context: Context,
    pub principal: String,
    /// Empty unless the client wants the server to prove itself too.
    pub reply: Vec<u8>,
}

/// The keys and sequence numbers of one connection.
pub(super) struct Context(&'static Api, Handle);

// SAFETY: a context is tied to no thread, and each use of it takes `&mut self`.
unsafe impl Send for Context {}

impl Context {
    pub fn wrap(&mut self, message: &[u8], encrypt: bool) -> Result<Vec<u8>> {
        let mut encrypted = 0;
        // SAFETY: the context is established, and the message outlives the call.
        let wrap = |minor, token: &mut _| unsafe {
            (self.0.gss_wrap)(minor, self.1, encrypt.into(), 0, &Buffer::lend(message), &mut encrypted, token)
        };
        let token = self.0.output(wrap).map_err(refused)?.0;
        as_private_as(encrypt, encrypted, token)
    }

    pub fn unwrap(&mut self, token: &[u8], must_be_encrypted: bool) -> Result<Vec<u8>> {
        let mut encrypted = 0;
        // SAFETY: the context is established, the token outlives the call, and the last output may be null.
        let unwrap = |minor, message: &mut _| unsafe {
            (self.0.gss_unwrap)(minor, self.1, &Buffer::lend(token), message, &mut encrypted, null_mut())
        };
        let message = self.0.output(unwrap).map_err(refused)?.0;
        as_private_as(must_be_encrypted, encrypted, message)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the handle is ours alone and may be null, as may the output.
        unsafe { (self.0.gss_delete_sec_context)(&mut 0, &mut self.1, null_mut()) };
    }
}

fn as_private_as(wanted: bool, encrypted: c_int, bytes: Vec<u8>) -> Result<Vec<u8>> {
    if wanted && encrypted == 0 { Err(refused("a message is not encrypted")) } else { Ok(bytes) }
}

pub(super) fn refused(cause: impl std::fmt::Display) -> Error {
    Error::denied(format!("Kerberos authentication failed: {cause}"))
}
