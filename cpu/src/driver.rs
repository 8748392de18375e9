//! What the NVIDIA driver says of itself and of its GPUs. Nothing here creates a context.

pub use crate::backend::cuda::info::{GpuInfo, Version, gpus, library_path, version};
