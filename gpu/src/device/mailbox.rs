//! Values that pass from block to block within a launch.

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;

use super::memory::Global;

/// Carries 64 bits from one block to later ones of the same launch. An earlier launch must have cleared it.
///
/// Only 8 bytes are sure to move at once, so each half of the value has a word and a mark of its own.
#[derive(Clone, Copy)]
pub(crate) struct Mailbox(pub Global<[u64; 2]>);

impl Mailbox {
    const FULL: u64 = 1 << 32;

    #[inline(always)]
    pub unsafe fn clear(self) {
        self.0.write([0; 2]);
    }

    #[inline(always)]
    pub unsafe fn post(self, value: u64) {
        let [low, high] = [value & 0xffff_ffff | Self::FULL, value >> 32 | Self::FULL];
        on! {
            gpu: asm!("st.relaxed.gpu.global.v2.b64 [{}], {{{}, {}}};", in(reg64) self.0.0, in(reg64) low, in(reg64) high),
            host: self.0.write([low, high]),
        }
    }

    /// Waits for the value. Blocks start in the order of their indices, so one with a lower index must post it.
    #[inline(always)]
    pub unsafe fn receive(self) -> u64 {
        loop {
            let [low, high] = on! {
                gpu: {
                    let (low, high): (u64, u64);
                    asm!("ld.relaxed.gpu.global.v2.b64 {{{}, {}}}, [{}];", out(reg64) low, out(reg64) high, in(reg64) self.0.0);
                    [low, high]
                },
                host: self.0.read(),
            };
            if low >> 32 == 1 && high >> 32 == 1 {
                return high << 32 | low & 0xffff_ffff;
            }
            // The emulator runs one block at a time, so there the value can never come.
            if cfg!(not(target_arch = "nvptx64")) {
                panic!("it waits for a value that no earlier block has posted");
            }
        }
    }
}
