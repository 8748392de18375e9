//! A small table in constant memory.

use bytemuck::Pod;

use super::checked;

/// A kernel's parameter for `N` values in constant memory. The host passes `&[T; N]`.
///
/// A read is as quick as a register's if all threads of a warp have the same index. Different indices take turns. The values
/// travel with the launch, so all of a kernel's parameters together may have 4 KiB.
///
/// ```
/// # use ironwarp_gpu::prelude::*;
/// #[kernel]
/// pub fn smooth(dest: Output<f32>, x: &[f32], weights: ConstantArray<f32, 5>) {
///     for (i, sum) in dest {
///         *sum = (0..5).map(|k| weights.get(k) * x[i + k]).sum();
///     }
/// }
/// ```
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ConstantArray<T, const N: usize> {
    #[cfg(not(target_arch = "nvptx64"))]
    values: [T; N],
    /// Where the values are among the kernel's parameters.
    #[cfg(target_arch = "nvptx64")]
    address: u64,
    #[cfg(target_arch = "nvptx64")]
    values: core::marker::PhantomData<[T; N]>,
}

impl<T: Pod, const N: usize> ConstantArray<T, N> {
    /// The calling kernel's parameter at this position. `#[kernel]` calls this.
    ///
    /// # Safety
    /// That parameter must be a `[T; N]`.
    #[cfg(target_arch = "nvptx64")]
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn of_parameter<const POSITION: usize>() -> Self {
        const { assert!(size_of::<[T; N]>() > 0 && size_of::<[T; N]>() <= 4096, "a constant array has 1 byte to 4 KiB") };
        const { assert!(align_of::<T>() <= 16, "no such type in constant memory") };
        let address;
        // The builder puts the kernel's name in.
        core::arch::asm!("mov.u64 {}, ironwarp_kernel_param_{};", out(reg64) address, const POSITION, options(pure, nomem));
        Self { address, values: core::marker::PhantomData }
    }

    /// Reads a value. It panics if `index` is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, index: usize) -> T {
        let index = checked(index, N);
        on! {
            gpu: {
                let start = self.address + (index * size_of::<T>()) as u64;
                let mut value = T::zeroed();
                // SAFETY: the index is checked, and each piece is aligned.
                unsafe {
                    in_pieces!(T, |Piece, i| {
                        let piece = super::memory::read_parameter(start + (i * size_of::<Piece>()) as u64);
                        (&raw mut value).cast::<Piece>().add(i).write(piece)
                    });
                }
                value
            },
            host: self.values[index],
        }
    }
}
