//! What the planners know of a device: a table of the generations' rates and limits, and what the driver says of the card.

use ironwarp_gpu::math::DType;

use super::Tier;

/// The longest that a launch should take. A GPU that drives a display is reset if one takes 2 s, and estimates can be far off.
pub(crate) const MAX_LAUNCH_SECONDS: f64 = 0.25;

/// The limits of one multiprocessor, and its multiply-adds in a cycle.
///
/// The limits, and the rates of the plain units, are those of the CUDA programming guide's tables for each compute capability.
/// The tensor cores' follow from the architectures' white papers, for dense products that sum in f32 or f64. Where GeForce
/// cards have half the rate of their professional twins, it is the GeForce's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Generation {
    pub threads: u32,
    /// The shared memory that the system takes for each block.
    pub reserved_shared_bytes: u32,
    pub f32_rate: f64,
    pub f64_rate: f64,
    /// Of f16 and bf16, through `mma.sync`. Hopper's and Blackwell's newer instructions reach more.
    pub half_mma_rate: f64,
    /// The same of i8.
    pub byte_mma_rate: f64,
    /// It is zero where those tensor cores are missing, or are no faster than the plain units.
    pub f64_mma_rate: f64,
}

impl Generation {
    /// For a compute capability such as 86. One that is not known yet is taken for a GeForce's.
    pub const fn of(capability: u32) -> Self {
        let (threads, f32_rate, f64_rate, half_mma_rate, f64_mma_rate) = match capability {
            // V100
            ..=72 => (2048, 64.0, 32.0, 512.0, 0.0),
            // T4, RTX 20
            75 => (1024, 64.0, 2.0, 256.0, 0.0),
            // A100
            80 => (2048, 64.0, 32.0, 1024.0, 64.0),
            // H100, H200
            90 => (2048, 128.0, 64.0, 1024.0, 128.0),
            // B200
            100 => (2048, 128.0, 64.0, 1024.0, 64.0),
            // B300
            103 => (2048, 128.0, 2.0, 1024.0, 0.0),
            // RTX 30, 40 and 50, and their twins
            _ => (1536, 128.0, 2.0, 256.0, 0.0),
        };
        let reserved_shared_bytes = if capability >= 80 { 1024 } else { 0 };
        // A GeForce has half the rate only where it sums in f32. The B300 has given up nearly all its integer tensor cores.
        let byte_mma_rate = match capability {
            80 | 90 | 100 => 2048.0,
            103 => 64.0,
            _ => 1024.0,
        };
        Self { threads, reserved_shared_bytes, f32_rate, f64_rate, half_mma_rate, byte_mma_rate, f64_mma_rate }
    }

    /// The rate of the plain units that compute in `dtype`.
    pub fn plain_rate(&self, dtype: DType) -> f64 {
        if dtype == DType::F64 { self.f64_rate } else { self.f32_rate }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Target {
    pub tier: Tier,
    /// The compute capability, as in 86.
    pub capability: u32,
    pub multiprocessors: u32,
    /// The most blocks in a cooperative launch: one on each multiprocessor, or none if the device has no such launches.
    pub cooperative_blocks: u32,
    /// The most shared memory that a block can have.
    pub shared_bytes: u32,
    /// The highest clock of the multiprocessors.
    pub megahertz: u32,
    /// The peak rate of the memory, in GB/s.
    pub bandwidth: u32,
}

impl Target {
    /// What stands for the CPU and the emulator.
    pub const HOST: Self = Self {
        tier: Tier::Sm70,
        capability: 70,
        multiprocessors: 4,
        cooperative_blocks: 0,
        shared_bytes: 48 << 10,
        megahertz: 1980,
        bandwidth: 100,
    };

    /// What the emulator stands for: a few multiprocessors of the first card that had the tier.
    pub fn emulated(tier: Tier) -> Self {
        match tier {
            Tier::Sm70 => Self::HOST,
            Tier::Sm80 => Self { tier, capability: 80, shared_bytes: 163 << 10, ..Self::HOST },
            Tier::Sm90a => Self { tier, capability: 90, shared_bytes: 227 << 10, ..Self::HOST },
        }
    }

    pub fn generation(&self) -> Generation {
        Generation::of(self.capability)
    }

    /// Under load a card stays below its highest clock. This share is an H100's.
    pub fn cycles_per_second(&self) -> f64 {
        0.86e6 * f64::from(self.megahertz)
    }

    /// What a plain copy reaches.
    pub fn bytes_per_second(&self) -> f64 {
        0.87e9 * f64::from(self.bandwidth)
    }

    /// The instructions in `dtype`, counted for each thread, that fit one launch.
    pub fn instructions_per_launch(&self, dtype: DType) -> f64 {
        let per_cycle = self.generation().plain_rate(dtype) * f64::from(self.multiprocessors);
        per_cycle * self.cycles_per_second() * MAX_LAUNCH_SECONDS
    }

    /// The blocks that one multiprocessor holds at once, of a kernel whose registers leave room for `by_registers`.
    pub fn resident_blocks(&self, by_registers: u32, threads: u32, shared_bytes: u32) -> u32 {
        let Generation { threads: most_threads, reserved_shared_bytes: reserved, .. } = self.generation();
        // Shared memory is dealt out in units of up to 256 bytes.
        let by_shared = (self.shared_bytes + reserved) / (shared_bytes + reserved).next_multiple_of(256).max(1);
        by_registers.min(most_threads / threads).min(by_shared)
    }
}
