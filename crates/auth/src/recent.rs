//! The logins of the last minute. HTTP clients send their password with every request.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

const LIFETIME: Duration = Duration::from_secs(60);

/// Holds only salted digests, so looking one up tells nothing through its timing.
pub(crate) struct RecentLogins {
    salt: [u8; 32],
    times: Mutex<HashMap<[u8; 32], Instant>>,
}

impl RecentLogins {
    pub fn new() -> Self {
        Self { salt: rand::random(), times: Mutex::default() }
    }

    pub fn has(&self, user: &str, proof: &[&str]) -> bool {
        let digest = self.digest(user, proof);
        self.times.lock().get(&digest).is_some_and(|time| time.elapsed() < LIFETIME)
    }

    pub fn add(&self, user: &str, proof: &[&str]) {
        let mut times = self.times.lock();
        times.retain(|_, time| time.elapsed() < LIFETIME);
        times.insert(self.digest(user, proof), Instant::now());
    }

    fn digest(&self, user: &str, proof: &[&str]) -> [u8; 32] {
        let add = |digest: Sha256, part: &&str| digest.chain_update(part.len().to_le_bytes()).chain_update(part);
        [user].iter().chain(proof).fold(Sha256::new_with_prefix(self.salt), add).finalize().into()
    }
}
