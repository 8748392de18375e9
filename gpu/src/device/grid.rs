//! A kernel's place among the launches before and after it.

/// Waits until the earlier kernels of the stream have finished, then lets the next one be scheduled.
///
/// On Hopper every kernel is launched early, so that its start-up overlaps the end of the one before. It must call this
/// before it touches global memory.
#[inline(always)]
pub(crate) fn wait_for_earlier_kernels() {
    #[cfg(target_feature = "sm_90a")]
    // SAFETY: these instructions only wait and signal.
    unsafe {
        core::arch::asm!("griddepcontrol.wait;", "griddepcontrol.launch_dependents;");
    }
    #[cfg(all(target_arch = "nvptx64", not(target_feature = "sm_90a")))]
    // SAFETY: the assembly is comments. The builder turns them into instructions when Hopper inherits the kernel.
    unsafe {
        core::arch::asm!(
            "// ironwarp on Hopper: griddepcontrol.wait;",
            "// ironwarp on Hopper: griddepcontrol.launch_dependents;"
        );
    }
}
