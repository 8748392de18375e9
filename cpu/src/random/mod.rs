//! Random tensors, with the same bits on every device.
//!
//! ```
//! use ironwarp::random::Generator;
//! use ironwarp::{DType, Device};
//!
//! let random = Generator::new(42, &Device::best())?;
//! let weights = (random.normal([784, 128], DType::F32)? * 0.05).eval()?;
//! let dice = random.integers([10], 1..=6, DType::U8)?;
//! assert!(dice.to_vec::<u8>()?.iter().all(|face| (1..=6).contains(face)));
//! # Ok::<(), ironwarp::Error>(())
//! ```

mod choice;
mod generator;
mod laws;
mod multivariate;
mod philox;
mod scaled;

pub use choice::Replacement;
pub use generator::Generator;
pub use philox::Philox;
