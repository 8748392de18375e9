//! Hopper's copy engine, TMA. Every tensor map has lines of 128 bytes, in the 128-byte swizzle.

use ironwarp_gpu::device::emulation::{Machine, Place, Touch};
use ironwarp_gpu::device::tensor_units::{Queue, Source};

use super::State;
use super::order::Background;
use crate::plan::TensorMap;

pub(super) const PACKET: usize = 16;
const LINE: usize = 128;

/// Where a swizzle of `width` bytes puts an address: it permutes the packets of each 128 bytes by the bits above them.
pub(super) fn swizzled(address: u32, width: u32) -> u32 {
    let packets = width / PACKET as u32;
    address ^ (address / LINE as u32 % packets * PACKET as u32)
}

impl TensorMap {
    /// The address of each element of the line that starts at `start`, or `None` for one outside the tensor.
    fn line(&self, start: [i64; 4]) -> impl Iterator<Item = Option<u64>> {
        let size = self.dtype.size() as u64;
        let inside = |axis: usize, index: i64| u64::try_from(index).ok().filter(|&index| index < self.shape[axis]);
        let outer: Option<u64> = (1..4).map(|axis| Some(inside(axis, start[axis])? * self.strides[axis - 1])).sum();
        let elements = start[0]..start[0] + i64::from(self.box_shape[0]);
        elements.map(move |index| Some(self.address + outer? + inside(0, index)? * size))
    }

    /// Where each line of a box starts.
    fn box_lines(&self, corner: [i32; 4]) -> Vec<[i64; 4]> {
        let [x, y, z, w] = corner.map(i64::from);
        (0..self.box_shape[1]).map(|line| [x, y + i64::from(line), z, w]).collect()
    }

    /// The same in the im2col mode, where the lines are pixels, row by row and image by image. It is `None` in the other mode.
    fn pixel_lines(&self, corner: [i32; 4], tap: [u16; 2]) -> Option<Vec<[i64; 4]>> {
        let walk = self.walk?;
        let [channel, mut x, mut y, mut image] = corner.map(i64::from);
        let end = |axis: usize| self.shape[axis + 1] as i64 + i64::from(walk.upper[axis]);
        let mut lines = Vec::new();
        for _ in 0..self.box_shape[1] {
            lines.push([channel, x + i64::from(tap[0]), y + i64::from(tap[1]), image]);
            x += i64::from(walk.steps[1]);
            if x >= end(0) {
                x = walk.lower[0].into();
                y += i64::from(walk.steps[2]);
            }
            if y >= end(1) {
                y = walk.lower[1].into();
                image += 1;
            }
        }
        Some(lines)
    }
}

impl State<'_> {
    /// The map of a box at `offset` in shared memory.
    fn map(&self, number: usize, offset: u32, at: Place) -> &TensorMap {
        if !offset.is_multiple_of(LINE as u32) {
            self.fail(&format!("at {at}: a box must start at a multiple of {LINE} bytes, not at byte {offset}"));
        }
        let map = self.job.maps.get(number);
        let map = map.filter(|map| map.box_shape[0] as usize * map.dtype.size() == LINE);
        map.unwrap_or_else(|| {
            self.fail(&format!("at {at}: the launch has no tensor map {number} with lines of {LINE} bytes"))
        })
    }

    /// The first `len` bytes of a packet, and then zeros.
    pub(super) fn read_packet(&self, address: u64, len: usize, at: Place) -> [u8; PACKET] {
        let mut packet = [0; PACKET];
        if len > 0 {
            self.check_access("global", address, PACKET, true, at);
            self.global(address + len as u64 - 1, 1, at);
            // SAFETY: `global` has checked the first byte and the last.
            unsafe { packet.as_mut_ptr().copy_from(self.global(address, 1, at), len) };
        }
        packet
    }

    /// Elements outside the tensor are zeros.
    fn read_lines(&self, map: &TensorMap, lines: &[[i64; 4]], at: Place) -> Vec<u8> {
        let size = map.dtype.size();
        let mut bytes = vec![0; lines.len() * LINE];
        let addresses = lines.iter().flat_map(|&start| map.line(start));
        for (element, address) in bytes.chunks_mut(size).zip(addresses) {
            if let Some(address) = address {
                // SAFETY: `global` has checked the access.
                unsafe { element.as_mut_ptr().copy_from(self.global(address, size, at), size) };
            }
        }
        bytes
    }

    /// The bytes of a copy to `offset`, and the width of their swizzle.
    fn read_source(&self, source: Source, offset: u32, at: Place) -> (Vec<u8>, usize) {
        match source {
            Source::Bytes { address, len } => {
                let packets = (address..address + u64::from(len)).step_by(PACKET);
                (packets.flat_map(|address| self.read_packet(address, PACKET, at)).collect(), PACKET)
            }
            Source::Box { map, corner } => {
                let map = self.map(map, offset, at);
                (self.read_lines(map, &map.box_lines(corner), at), LINE)
            }
            Source::Im2col { map, corner, tap } => {
                let map = self.map(map, offset, at);
                let lines = map.pixel_lines(corner, tap);
                let lines = lines.unwrap_or_else(|| self.fail(&format!("at {at}: this tensor map is not for im2col")));
                (self.read_lines(map, &lines, at), LINE)
            }
        }
    }

    pub(super) fn load_in_bulk(&self, to: u32, source: Source, barrier: u32, ranks: u16, at: Place) {
        let (bytes, swizzle) = self.read_source(source, to, at);
        for rank in (0..u16::BITS).filter(|rank| ranks >> rank & 1 == 1) {
            let block = self.neighbour(rank, at);
            for (offset, packet) in (to..).step_by(PACKET).zip(bytes.as_chunks::<PACKET>().0) {
                let offset = swizzled(offset, swizzle as u32);
                let place = self.in_background(block, Background::Loads { barrier }, offset, Touch::WRITE, at);
                // SAFETY: `in_background` has checked the access.
                unsafe { place.write(*packet) };
            }
            self.complete_bytes(block, barrier, bytes.len(), at);
        }
    }

    /// Elements outside the tensor are not stored.
    pub(super) fn store_box(&self, from: u32, map: usize, corner: [i32; 3], at: Place) {
        let map = self.map(map, from, at);
        let lines = map.box_lines([corner[0], corner[1], corner[2], 0]);
        let agent = self.own_queue(Queue::Stores);
        let packet = |offset| {
            let place = self.in_background::<PACKET>(self, agent, swizzled(offset, LINE as u32), Touch::READ, at);
            // SAFETY: `in_background` has checked the access.
            unsafe { place.read() }
        };
        let bytes: Vec<u8> = (from..).step_by(PACKET).take(lines.len() * LINE / PACKET).flat_map(packet).collect();
        let addresses = lines.iter().flat_map(|&start| map.line(start));
        for (element, address) in bytes.chunks(map.dtype.size()).zip(addresses) {
            if let Some(address) = address {
                // SAFETY: `global` has checked the access.
                unsafe { self.global(address, element.len(), at).copy_from(element.as_ptr(), element.len()) };
            }
        }
    }
}
