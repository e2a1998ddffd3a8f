//! How a plan that holds a [`Java`] gets to another process.
//!
//! It is serialized as a mere mark. The sender learns that the plan had one, and sends its environment beside the plan.
//! The receiver makes a `Java` of its own from that, for the marks to become.

use std::cell::RefCell;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::Java;

thread_local! {
    static MARKED: RefCell<Option<Java>> = const { RefCell::new(None) };
}

/// Also gives the `Java` that was serialized meanwhile, if any was.
pub fn encoding<T>(encode: impl FnOnce() -> T) -> (T, Option<Java>) {
    MARKED.take();
    (encode(), MARKED.take())
}

pub fn decoding<T>(java: Option<Java>, decode: impl FnOnce() -> T) -> T {
    MARKED.set(java);
    let decoded = decode();
    MARKED.take();
    decoded
}

impl Serialize for Java {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        MARKED.set(Some(self.clone()));
        true.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Java {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        bool::deserialize(deserializer)?;
        MARKED.with_borrow(Clone::clone).ok_or_else(|| de::Error::custom("the plan came without its Java"))
    }
}
