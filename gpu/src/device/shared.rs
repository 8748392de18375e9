//! The memory that a block's threads share.

// TMA's 128-byte swizzle repeats every 1024 bytes, and tiles must start where it does.
#[cfg(target_arch = "nvptx64")]
core::arch::global_asm!(".extern .shared .align 1024 .b8 dynamic_shared[];");

/// The start of the shared memory whose size the launch gave. It is not initialised.
#[inline(always)]
pub fn dynamic_shared_mem<T>() -> *mut T {
    on! {
        gpu: {
            let address: *mut T;
            // SAFETY: this only takes an address.
            unsafe { core::arch::asm!("cvta.shared.u64 {}, dynamic_shared;", out(reg64) address, options(pure, nomem)) };
            address
        },
        host: super::emulation::with(|machine| machine.shared(0, 0).cast()),
    }
}
