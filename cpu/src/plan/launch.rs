//! The shape of a launch of a user's kernel, and its arguments as bytes.

use smallvec::SmallVec;

use crate::Result;
use crate::error::invalid;

/// Every GPU that ironwarp runs on has these limits.
pub(crate) const MAX_STATIC_SHARED: u32 = 48 << 10;
pub(crate) const MAX_THREADS: u32 = 1024;
const MAX_BLOCK: [usize; 3] = [1024, 1024, 64];
const MAX_GRID: [usize; 3] = [(1 << 31) - 1, 65_535, 65_535];

/// What a kernel allows on a device.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub threads: u32,
    /// Of dynamic shared memory.
    pub shared_bytes: u32,
}

impl Limits {
    /// The host allows what the largest GPU does.
    pub const ON_HOST: Self = Self { threads: MAX_THREADS, shared_bytes: 227 << 10 };
}

/// A launch that keeps to its limits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Geometry {
    pub blocks: [u32; 3],
    pub threads: [u32; 3],
    pub shared_bytes: u32,
}

impl Geometry {
    pub fn block_count(&self) -> u64 {
        self.blocks.map(u64::from).iter().product()
    }
}

/// A launch as it was asked for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request {
    /// Along x, y and z: blocks, or else threads that the blocks must cover.
    pub size: [usize; 3],
    pub covering: bool,
    pub threads: Option<[usize; 3]>,
    /// `None` asks for all that the kernel can have.
    pub shared_bytes: Option<usize>,
}

impl Request {
    /// `None` if there is nothing to cover. `bound` is the kernel's own `max_threads`.
    #[inline]
    pub fn geometry(&self, limits: Limits, bound: Option<u32>) -> Result<Option<Geometry>> {
        let most = limits.threads.min(bound.unwrap_or(MAX_THREADS)) as usize;
        let threads = self.threads.unwrap_or_else(|| match (self.size, most.clamp(1, 256)) {
            ([_, 1, 1], all) | (_, all @ ..32) => [all, 1, 1],
            (_, all) => [32, all / 32, 1],
        });
        within("a block", "threads", threads, MAX_BLOCK)?;
        let count = threads.iter().product::<usize>();
        if count > most {
            let why = match bound {
                _ if most == MAX_THREADS as usize => "",
                Some(bound) if bound as usize == most => ", by the kernel's `max_threads`",
                _ => ", by the kernel's registers or its launch bounds",
            };
            return Err(invalid!("a block has {count} threads, and the limit is {most}{why}"));
        }
        let bytes = self.shared_bytes.unwrap_or(limits.shared_bytes as usize);
        if bytes > limits.shared_bytes as usize {
            let limit = limits.shared_bytes;
            return Err(invalid!("a block has {bytes} bytes of dynamic shared memory, and the limit is {limit}"));
        }
        let blocks = match self.size {
            size if !self.covering => size,
            size if size.contains(&0) => return Ok(None),
            size => [0, 1, 2].map(|axis| if size[axis] == 1 { 1 } else { size[axis].div_ceil(threads[axis]) }),
        };
        within("the grid", "blocks", blocks, MAX_GRID)?;
        // A thread's index, plus their number, must fit 64 bits.
        if (blocks[0] * count).checked_mul(2 * blocks[1] * blocks[2]).is_none() {
            return Err(invalid!("the grid has {blocks:?} blocks of {count} threads, and the limit is 2⁶³ threads"));
        }
        let [blocks, threads] = [blocks, threads].map(|sizes| sizes.map(|size| size as u32));
        Ok(Some(Geometry { blocks, threads, shared_bytes: bytes as u32 }))
    }
}

#[inline(always)]
fn within(whole: &str, parts: &str, sizes: [usize; 3], limits: [usize; 3]) -> Result<()> {
    let Some(axis) = (0..3).find(|&axis| sizes[axis].wrapping_sub(1) >= limits[axis]) else { return Ok(()) };
    let size = sizes[axis];
    let name = ["x", "y", "z"][axis];
    let limit = limits[axis];
    Err(invalid!("{whole} has {size} {parts} along {name}, and the limits are 1 and {limit}"))
}

/// `7`, `(7, 2)` or `(7, 0, 1)`.
pub(crate) fn coordinates(place: [u32; 3]) -> String {
    match place {
        [x, 0, 0] => x.to_string(),
        [x, y, 0] => format!("({x}, {y})"),
        [x, y, z] => format!("({x}, {y}, {z})"),
    }
}

#[derive(Clone, Copy)]
struct Slot {
    /// In words.
    start: u32,
    bytes: u32,
    /// Whether it is a plain pointer.
    pointer: bool,
}

/// Each argument, as the bytes of its parameter's type.
#[derive(Clone, Default)]
pub(crate) struct Arguments {
    words: SmallVec<[u64; 24]>,
    slots: SmallVec<[Slot; 12]>,
    /// The emulator's tensor maps, which arguments refer to by their numbers.
    pub maps: Vec<super::TensorMap>,
}

impl Arguments {
    #[inline(always)]
    pub fn push(&mut self, bytes: &[u8]) {
        self.slots.push(Slot { start: self.words.len() as u32, bytes: bytes.len() as u32, pointer: false });
        let (words, rest) = bytes.as_chunks();
        words.iter().for_each(|&word| self.words.push(u64::from_ne_bytes(word)));
        if !rest.is_empty() {
            let mut word = [0; 8];
            word[..rest.len()].copy_from_slice(rest);
            self.words.push(u64::from_ne_bytes(word));
        }
    }

    #[inline]
    pub fn push_pointer(&mut self, address: u64) {
        self.slots.push(Slot { start: self.words.len() as u32, bytes: 8, pointer: true });
        self.words.push(address);
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// The size of each that PTX has a parameter for.
    pub fn sizes(&self) -> impl Iterator<Item = u32> {
        self.slots.iter().map(|slot| slot.bytes).filter(|&bytes| bytes > 0)
    }

    /// The position and the value of each plain pointer.
    pub fn pointers(&self) -> impl Iterator<Item = (usize, u64)> {
        let pointers = self.slots.iter().enumerate().filter(|(_, slot)| slot.pointer);
        pointers.map(|(index, slot)| (index, self.words[slot.start as usize]))
    }

    fn address(&self, slot: &Slot) -> *const u8 {
        self.words.as_ptr().wrapping_add(slot.start as usize).cast()
    }

    pub fn addresses(&self) -> Vec<*const u8> {
        self.slots.iter().map(|slot| self.address(slot)).collect()
    }

    #[inline]
    pub fn addresses_in_ptx(&self) -> SmallVec<[*const u8; 12]> {
        let mut addresses = SmallVec::new();
        self.slots.iter().filter(|slot| slot.bytes > 0).for_each(|slot| addresses.push(self.address(slot)));
        addresses
    }
}
