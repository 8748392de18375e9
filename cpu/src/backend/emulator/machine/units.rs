//! The instructions of the tensor cores and the copy engines, each handed to the part that models it.

use ironwarp_gpu::device::emulation::{Machine, Place, Touch};
use ironwarp_gpu::device::tensor_units::{Generation, LeftOperand, Queue, SharedOperand, Source, TensorUnits};
use ironwarp_gpu::math::DType;

use super::State;
use super::barriers::Name;
use crate::plan::Tier;

impl TensorUnits for State<'_> {
    fn generation(&self) -> Generation {
        match self.job.tier {
            Tier::Sm70 => Generation::Plain,
            Tier::Sm80 => Generation::Ampere,
            Tier::Sm90a => Generation::Hopper,
        }
    }

    fn copy_packet(&self, to: u32, from: u64, bytes: u32, at: Place) {
        let packet = self.read_packet(from, bytes as usize, at);
        // SAFETY: `in_background` has checked the access.
        unsafe { self.in_background(self, self.own_queue(Queue::Copies), to, Touch::WRITE, at).write(packet) };
    }

    fn commit(&self, queue: Queue) {
        self.close_group(queue);
    }

    fn wait_for_groups(&self, queue: Queue, pending: u32, at: Place) {
        self.finish_groups(queue, pending);
        // A warp waits for its products as one, so one lane can hand back what all have read.
        if queue == Queue::Products {
            self.sync_warp(u32::MAX, at);
        }
    }

    fn load_matrices(&self, row: u32, transposed: bool, at: Place) -> [u32; 4] {
        // SAFETY: `shared` has checked the access.
        let read = |offset| u32::from(unsafe { self.shared(offset, 2, Touch::READ, at).cast::<u16>().read() });
        self.matrix_offsets(row, transposed, at).map(|[low, high]| read(low) | read(high) << 16)
    }

    fn store_matrices(&self, row: u32, registers: [u32; 4], at: Place) {
        for ([offset, _], register) in self.matrix_offsets(row, false, at).into_iter().zip(registers) {
            // SAFETY: `shared` has checked the access.
            unsafe { self.shared(offset, 4, Touch::WRITE, at).cast::<u32>().write(register) };
        }
    }

    fn multiply_halves(&self, dtype: DType, sums: &mut [f32; 4], a: [u32; 4], b: [u32; 2], at: Place) {
        self.mma(dtype, a, b).add_floats(sums, at);
    }

    fn multiply_doubles(&self, sums: &mut [f64; 4], a: [f64; 4], b: [f64; 2], at: Place) {
        self.mma_doubles(sums, a, b, at);
    }

    fn multiply_bytes(&self, sums: &mut [u32; 4], a: [u32; 4], b: [u32; 2], at: Place) {
        self.mma(DType::I8, a, b).add_integers(sums, at);
    }

    fn multiply_byte_tiles(&self, sums: &mut [u32], a: SharedOperand, b: SharedOperand, at: Place) {
        self.wgmma(DType::I8, 2 * sums.len(), LeftOperand::Shared(a), b, at).add_integers(sums, at);
    }

    fn multiply_tiles(&self, dtype: DType, sums: &mut [f32], a: LeftOperand, b: SharedOperand, at: Place) {
        self.wgmma(dtype, 2 * sums.len(), a, b, at).add_floats(sums, at);
    }

    fn init_barrier(&self, barrier: u32, arrivals: u32, at: Place) {
        self.set_up_barrier(barrier, arrivals, at);
    }

    fn arrive(&self, barrier: u32, rank: Option<u32>, expected_bytes: u32, at: Place) {
        let block = rank.map_or(self, |rank| self.neighbour(rank, at));
        self.arrive_at(block, Name::InShared(barrier), expected_bytes, at);
    }

    fn wait_for_phase(&self, barrier: u32, parity: u32, at: Place) {
        self.wait_for_parity(Name::InShared(barrier), parity, at);
    }

    fn arrive_at_named(&self, name: u32, threads: u32, at: Place) {
        self.arrive_among(self, Name::Numbered(name), threads, at);
    }

    fn sync_named(&self, name: u32, threads: u32, at: Place) {
        self.arrive_and_wait(Name::Numbered(name), threads, &[self], at);
    }

    fn sync_cluster(&self, at: Place) {
        let blocks: Vec<_> = self.cluster.get().iter().collect();
        self.arrive_and_wait(Name::Cluster, (blocks.len() * self.threads) as u32, &blocks, at);
    }

    fn load(&self, to: u32, from: Source, barrier: u32, ranks: Option<u16>, at: Place) {
        self.load_in_bulk(to, from, barrier, ranks.unwrap_or(1 << self.rank), at);
    }

    fn store(&self, from: u32, map: usize, corner: [i32; 3], at: Place) {
        self.store_box(from, map, corner, at);
    }

    fn publish_writes(&self) {
        self.proxy_fence();
    }
}
