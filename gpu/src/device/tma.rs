//! Hopper's copy engine (TMA), the barriers that it signals, and clusters of blocks.

// The wait loop's label is local to its `{ }` scope, so copies of it do not clash.
#![allow(named_asm_labels)]

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;

use super::memory::{Global, Shared};
#[cfg(not(target_arch = "nvptx64"))]
use super::tensor_units::{self, Queue, Source};

/// The blocks that run side by side and can write to each other's shared memory.
#[derive(Clone, Copy)]
pub(crate) struct Cluster {
    pub size: u32,
    /// This block's place in it.
    pub rank: u32,
}

impl Cluster {
    /// Waits for every thread of every block in the cluster, and publishes the barriers that they have set up.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn sync(self) {
        if self.size == 1 {
            super::thread::sync_threads();
        } else {
            on! {
                gpu: asm!("barrier.cluster.arrive.relaxed.aligned;", "barrier.cluster.wait.aligned;"),
                host: tensor_units::with(|units, at| units.sync_cluster(at)),
            }
        }
    }

    #[inline(always)]
    fn everyone(self) -> u16 {
        (1 << self.size) - 1
    }
}

/// A barrier in shared memory. A phase ends when its arrivals, and the bytes it was told to expect, are all in.
#[derive(Clone, Copy)]
pub(crate) struct Barrier(pub Shared<u64>);

impl Barrier {
    #[inline(always)]
    #[track_caller]
    pub unsafe fn init(self, arrivals: u32) {
        on! {
            gpu: asm!("mbarrier.init.shared::cta.b64 [{}], {};", in(reg32) self.0.0, in(reg32) arrivals),
            host: tensor_units::with(|units, at| units.init_barrier(self.0.0, arrivals, at)),
        }
    }

    /// Makes the barriers that this thread has initialised visible to the copy engine and to the cluster.
    #[inline(always)]
    pub unsafe fn publish() {
        #[cfg(target_arch = "nvptx64")]
        asm!("fence.mbarrier_init.release.cluster;");
        publish_writes();
    }

    /// Arrives, and holds the phase open until `bytes` have been copied.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn expect(self, bytes: u32) {
        on! {
            gpu: asm!("mbarrier.arrive.expect_tx.shared::cta.b64 _, [{}], {};", in(reg32) self.0.0, in(reg32) bytes),
            host: tensor_units::with(|units, at| units.arrive(self.0.0, None, bytes, at)),
        }
    }

    /// Arrives, if `wanted`.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn arrive(self, wanted: bool) {
        on! {
            gpu: asm!(
                "{{ .reg .pred p; setp.ne.u32 p, {1}, 0; @p mbarrier.arrive.shared::cta.b64 _, [{0}]; }}",
                in(reg32) self.0.0, in(reg32) u32::from(wanted),
            ),
            host: if wanted {
                tensor_units::with(|units, at| units.arrive(self.0.0, None, 0, at))
            },
        }
    }

    /// If `wanted`, arrives at this barrier's twin in block `rank` of the cluster.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn arrive_at(self, rank: u32, wanted: bool) {
        on! {
            gpu: asm!(
                "{{ .reg .pred p; .reg .b32 twin; setp.ne.u32 p, {2}, 0;",
                "@p mapa.shared::cluster.u32 twin, {0}, {1};",
                "@p mbarrier.arrive.shared::cluster.b64 _, [twin]; }}",
                in(reg32) self.0.0, in(reg32) rank, in(reg32) u32::from(wanted),
            ),
            host: if wanted {
                tensor_units::with(|units, at| units.arrive(self.0.0, Some(rank), 0, at))
            },
        }
    }

    /// Waits for the end of the phase with this parity.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn wait(self, parity: u32) {
        on! {
            gpu: asm!(
                "{{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 p, [{}], {}; @!p bra AGAIN; }}",
                in(reg32) self.0.0, in(reg32) parity,
            ),
            host: tensor_units::with(|units, at| units.wait_for_phase(self.0.0, parity, at)),
        }
    }
}

/// The host's description of a tensor and of the box that one copy moves. Elements of a box that
/// lie outside the tensor load as zeros and are not stored.
#[derive(Clone, Copy)]
pub(crate) struct TensorMap(pub u64);

impl TensorMap {
    #[inline(always)]
    pub fn at(address: u64) -> Self {
        Self(address)
    }

    /// One of the four maps that are the kernel's second parameter.
    #[inline(always)]
    pub unsafe fn parameter(index: u64) -> Self {
        on! {
            gpu: {
                let first: u64;
                asm!(
                    "// ironwarp parameter: .param .align 64 .b8 tensor_maps[512]",
                    "mov.u64 {0}, tensor_maps;",
                    "cvta.param.u64 {0}, {0};",
                    out(reg64) first,
                    options(pure, nomem),
                );
                Self(first + 128 * index)
            },
            host: Self(index),
        }
    }

    #[inline(always)]
    pub unsafe fn prefetch(self) {
        #[cfg(target_arch = "nvptx64")]
        asm!("prefetch.tensormap [{}];", in(reg64) self.0);
    }

    /// Starts copying the box that has this `corner`, and counts its bytes on `done`.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn load(self, to: Shared<u8>, corner: [u32; 3], done: Barrier) {
        on! {
            gpu: asm!(
                "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes",
                "[{}], [{}, {{{}, {}, {}}}], [{}];",
                in(reg32) to.0, in(reg64) self.0, in(reg32) corner[0], in(reg32) corner[1], in(reg32) corner[2],
                in(reg32) done.0.0,
            ),
            host: {
                let from = Source::Box { map: self.0 as usize, corner: [corner[0], corner[1], corner[2], 0].map(u32::cast_signed) };
                tensor_units::with(|units, at| units.load(to.0, from, done.0.0, None, at))
            },
        }
    }

    /// The same for a map with four axes.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn load_from_stack(self, to: Shared<u8>, corner: [u32; 4], done: Barrier) {
        on! {
            gpu: asm!(
                "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes",
                "[{}], [{}, {{{}, {}, {}, {}}}], [{}];",
                in(reg32) to.0, in(reg64) self.0, in(reg32) corner[0], in(reg32) corner[1], in(reg32) corner[2],
                in(reg32) corner[3], in(reg32) done.0.0,
            ),
            host: {
                let from = Source::Box { map: self.0 as usize, corner: corner.map(u32::cast_signed) };
                tensor_units::with(|units, at| units.load(to.0, from, done.0.0, None, at))
            },
        }
    }

    /// For a map of images in the im2col mode: starts copying a box with a line for each of some pixels, from `pixel` of
    /// `image` on. A line has the channels from `channel` on, at `tap` from its pixel. Pairs give the vertical value first.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn gather(self, to: Shared<u8>, [image, channel]: [u32; 2], [pixel, tap]: [[i32; 2]; 2], done: Barrier) {
        on! {
            gpu: asm!(
                "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes",
                "[{}], [{}, {{{}, {}, {}, {}}}], [{}], {{{}, {}}};",
                in(reg32) to.0, in(reg64) self.0, in(reg32) channel, in(reg32) pixel[1], in(reg32) pixel[0],
                in(reg32) image, in(reg32) done.0.0, in(reg16) tap[1] as u16, in(reg16) tap[0] as u16,
            ),
            host: {
                let corner = [channel as i32, pixel[1], pixel[0], image as i32];
                let from = Source::Im2col { map: self.0 as usize, corner, tap: [tap[1] as u16, tap[0] as u16] };
                tensor_units::with(|units, at| units.load(to.0, from, done.0.0, None, at))
            },
        }
    }

    /// Like [`Self::load`], but one read fills the same place, and counts on the same barrier, in every block.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn load_for(self, cluster: Cluster, to: Shared<u8>, corner: [u32; 3], done: Barrier) {
        on! {
            gpu: {
                if cluster.size == 1 {
                    return self.load(to, corner, done);
                }
                asm!(
                    "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster",
                    "[{}], [{}, {{{}, {}, {}}}], [{}], {};",
                    in(reg32) to.0, in(reg64) self.0, in(reg32) corner[0], in(reg32) corner[1], in(reg32) corner[2],
                    in(reg32) done.0.0, in(reg16) cluster.everyone(),
                );
            },
            host: {
                let from = Source::Box { map: self.0 as usize, corner: [corner[0], corner[1], corner[2], 0].map(u32::cast_signed) };
                tensor_units::with(|units, at| units.load(to.0, from, done.0.0, Some(cluster.everyone()), at))
            },
        }
    }

    /// If `wanted`, starts storing a box.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn store(self, from: Shared<u8>, corner: [u32; 3], wanted: bool) {
        on! {
            gpu: asm!(
                "{{ .reg .pred p; setp.ne.u32 p, {5}, 0;",
                "@p cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [{0}, {{{1}, {2}, {3}}}], [{4}]; }}",
                "cp.async.bulk.commit_group;",
                in(reg64) self.0, in(reg32) corner[0], in(reg32) corner[1], in(reg32) corner[2],
                in(reg32) from.0, in(reg32) u32::from(wanted),
            ),
            host: tensor_units::with(|units, at| {
                if wanted {
                    units.store(from.0, self.0 as usize, corner.map(u32::cast_signed), at);
                }
                units.commit(Queue::Stores);
            }),
        }
    }
}

/// The address of the map at the start of the calling kernel's parameter with this position. The builder names that parameter,
/// and aligns it.
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
pub(crate) unsafe fn map_in_parameter<const POSITION: usize>() -> u64 {
    let address;
    asm!(
        "mov.u64 {0}, ironwarp_aligned_param_{1};",
        "cvta.param.u64 {0}, {0};",
        out(reg64) address, const POSITION,
        options(pure, nomem),
    );
    address
}

/// Like [`TensorMap::load_for`], for consecutive bytes.
#[inline(always)]
#[track_caller]
pub(crate) unsafe fn load_bytes_for(cluster: Cluster, to: Shared<u8>, from: Global<u8>, bytes: u32, done: Barrier) {
    on! {
        gpu: {
            if cluster.size == 1 {
                asm!(
                    "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [{}], [{}], {}, [{}];",
                    in(reg32) to.0, in(reg64) from.0, in(reg32) bytes, in(reg32) done.0.0,
                );
            } else {
                asm!(
                    "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster",
                    "[{}], [{}], {}, [{}], {};",
                    in(reg32) to.0, in(reg64) from.0, in(reg32) bytes, in(reg32) done.0.0, in(reg16) cluster.everyone(),
                );
            }
        },
        host: {
            let from = Source::Bytes { address: from.0, len: bytes };
            tensor_units::with(|units, at| units.load(to.0, from, done.0.0, Some(cluster.everyone()), at))
        },
    }
}

/// Waits until at most `PENDING` of this thread's stores are still reading shared memory.
#[inline(always)]
#[track_caller]
pub(crate) unsafe fn wait_for_stores<const PENDING: u32>() {
    on! {
        gpu: asm!("cp.async.bulk.wait_group.read {};", const PENDING),
        host: tensor_units::with(|units, at| units.wait_for_groups(Queue::Stores, PENDING, at)),
    }
}

/// Makes this thread's writes to shared memory visible to the copy engine.
#[inline(always)]
pub(crate) unsafe fn publish_writes() {
    on! {
        gpu: asm!("fence.proxy.async.shared::cta;"),
        host: tensor_units::with(|units, _| units.publish_writes()),
    }
}

/// Where the 128-byte swizzle puts byte `byte` of row `row`, in a tile of 128-byte rows. It permutes the 16-byte
/// packets of each row so that a column of packets spreads over all banks.
#[inline(always)]
pub(crate) fn swizzled(row: u32, byte: u32) -> u32 {
    row * 128 + (byte ^ (row % 8 * 16))
}
