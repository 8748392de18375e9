//! To write.

pub const TESTS: crate::HostTests = &[];
