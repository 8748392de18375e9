//! To write.

pub const TESTS: crate::DeviceTests = &[];
