//! What a `no_std` program must supply, where there is no linker to do it.

/// The builder makes each panic a trap where it occurs, so this is never called.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: a trap ends the launch with an error, and has no precondition.
    unsafe { core::arch::nvptx::trap() }
}

/// LLVM compares slices with it.
#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(a: *const u8, b: *const u8, len: usize) -> i32 {
    // Volatile, or LLVM would turn the loop into a call to this function.
    let mut differences = (0..len).map(|i| i32::from(a.add(i).read_volatile()) - i32::from(b.add(i).read_volatile()));
    differences.find(|&difference| difference != 0).unwrap_or(0)
}

/// The builder has `%` of f32 call this. LLVM's own formula is wrong where the quotient is large.
#[cfg(not(feature = "kernels"))]
#[unsafe(no_mangle)]
extern "C" fn ironwarp_remainder_f32(x: f32, y: f32) -> f32 {
    crate::math::fmodf(x, y)
}

/// The same for f64.
#[cfg(not(feature = "kernels"))]
#[unsafe(no_mangle)]
extern "C" fn ironwarp_remainder_f64(x: f64, y: f64) -> f64 {
    crate::math::fmod(x, y)
}
