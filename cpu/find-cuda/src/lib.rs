//! Stands in for the crate that `cust`'s build script calls to find a CUDA toolkit and link `libcuda`.

/// Links nothing: ironwarp defines the `cu*` symbols itself and forwards them to a driver opened at run time.
pub fn include_cuda() {}
