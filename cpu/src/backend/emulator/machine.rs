//! The hardware as one block's threads see it: registers, memory, and the checks on each access.

mod barriers;
mod copies;
mod order;
mod outputs;
mod products;
mod units;

use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ptr;

use corosensei::Yielder;
use ironwarp_gpu::device::emulation::{Branches, EntryPoints, Machine, Place, Special, Touch, WarpOperation};
use ironwarp_gpu::device::tensor_units::TensorUnits;

use self::barriers::Barriers;
use self::order::Order;
use self::outputs::Outputs;
use self::products::Operands;
use super::POISON;
use super::guard::Guard;
use super::shadow::{Actor, Finding, Shadow};
use crate::plan::launch::{Geometry, MAX_STATIC_SHARED, coordinates};
use crate::plan::{TensorMap, Tier};

/// After this many atomic operations a thread lets the others run, since it may be waiting for one of them.
const ATOMICS_PER_TURN: u32 = 64;

/// A launch.
pub(super) struct Job<'a> {
    /// The device and the kernel, as a message starts.
    pub title: &'a dyn Fn() -> String,
    pub geometry: Geometry,
    /// The blocks of a cluster.
    pub cluster_size: usize,
    /// Which instructions tiles use.
    pub tier: Tier,
    pub maps: &'a [TensorMap],
    pub entry_points: EntryPoints,
    pub thread: &'a dyn Fn(),
    /// The exact size of each live buffer, by its address.
    pub buffers: &'a BTreeMap<u64, usize>,
    pub fill: &'a dyn Fn(u32, u64, &mut [u64]),
    pub guards: &'a [Guard],
    /// Whether to look for races and for reads of what nothing wrote.
    pub shadowed: bool,
}

/// What a thread is waiting for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wait {
    Turn,
    /// These lanes.
    Warp(u32, WarpOperation, Place),
    Block(Place, Branches),
    /// The end of a phase of some barrier that counts arrivals, after so many have ended in the block.
    Phase(u64, Place),
    /// It has a fault, and never goes on.
    Forever,
}

pub(super) struct State<'a> {
    job: &'a Job<'a>,
    pub threads: usize,
    /// The x, y and z of each.
    places: Vec<[u32; 3]>,
    /// The dynamic part, then the static arrays.
    shared: Vec<Cell<u128>>,
    /// Each static array's key, offset and end.
    statics: RefCell<Vec<(TypeId, u32, u32)>>,
    shadow: Option<RefCell<Shadow>>,
    /// Whether the kernel has a plain pointer to shared memory, and so may have written any of it.
    plain: Cell<bool>,
    /// The first read since the last barrier of what nothing wrote. If a write follows, the fault is a race.
    unwritten: Cell<Option<(usize, u32, Place)>>,
    /// What each thread has put up for an exchange, and what the lanes that now go on get.
    offers: Vec<Cell<u32>>,
    gathered: Cell<([u32; 32], u32)>,
    block: Cell<[u32; 3]>,
    /// The running thread, its way back to the scheduler, and what it has done in this turn.
    thread: Cell<usize>,
    yielder: Cell<*const Yielder<(), Wait>>,
    atomics: Cell<u32>,
    problem: Cell<Option<String>>,
    /// The blocks of its cluster, and its own place among them.
    pub cluster: Cell<&'a [State<'a>]>,
    rank: usize,
    pub has_ended: Cell<bool>,
    barriers: RefCell<Barriers>,
    pub phases_ended: Cell<u64>,
    order: RefCell<Order>,
    operands: RefCell<Operands>,
    outputs: RefCell<Outputs>,
}

fn unflatten(index: u64, [x, y, _]: [u32; 3]) -> [u32; 3] {
    let [x, y] = [x, y].map(u64::from);
    [index % x, index / x % y, index / x / y].map(|coordinate| coordinate as u32)
}

/// A debugger that breaks here stops at each fault, with the kernel's frames above it.
#[unsafe(no_mangle)]
#[inline(never)]
fn ironwarp_fault(problem: &str) -> String {
    problem.to_owned()
}

impl<'a> State<'a> {
    pub fn new(job: &'a Job, rank: usize) -> Self {
        let Geometry { threads: shape, shared_bytes, .. } = job.geometry;
        let threads = shape.iter().product::<u32>() as usize;
        Self {
            job,
            threads,
            places: (0..threads as u64).map(|thread| unflatten(thread, shape)).collect(),
            shared: vec![Cell::new(0); (shared_bytes.div_ceil(16) + MAX_STATIC_SHARED / 16) as usize],
            statics: RefCell::default(),
            shadow: job.shadowed.then(RefCell::default),
            plain: Cell::new(false),
            unwritten: Cell::new(None),
            offers: vec![Cell::new(0); threads],
            gathered: Cell::default(),
            block: Cell::default(),
            thread: Cell::new(0),
            yielder: Cell::new(ptr::null()),
            atomics: Cell::new(0),
            problem: Cell::new(None),
            cluster: Cell::new(&[]),
            rank,
            has_ended: Cell::new(false),
            barriers: RefCell::default(),
            phases_ended: Cell::new(0),
            order: RefCell::default(),
            operands: RefCell::default(),
            outputs: RefCell::default(),
        }
    }

    fn with_shadow(&self, change: impl FnOnce(&mut Shadow)) {
        self.shadow.iter().next().map(|shadow| change(&mut shadow.borrow_mut())).unwrap_or_default()
    }

    fn statics_start(&self) -> u32 {
        self.job.geometry.shared_bytes.next_multiple_of(16)
    }

    pub fn start_block(&self, index: u64) {
        self.block.set(unflatten(index, self.job.geometry.blocks));
        let dynamic = &self.shared[..self.statics_start() as usize / 16];
        dynamic.iter().for_each(|bytes| bytes.set(u128::from_ne_bytes([POISON; 16])));
        self.with_shadow(|shadow| shadow.start_block(self.threads));
        self.has_ended.set(false);
        self.barriers.borrow_mut().clear();
        self.order.take();
        self.outputs.borrow_mut().start_block();
    }

    pub fn run_thread(&self, yielder: &Yielder<(), Wait>) {
        self.yielder.set(yielder);
        (self.job.entry_points.guard)(self.job.thread);
    }

    pub fn switch_to(&self, thread: usize) {
        self.thread.set(thread);
        self.atomics.set(0);
    }

    /// Whether the thread that has just run did harm.
    #[inline]
    pub fn check_turn(&self) -> Result<(), String> {
        match self.problem.take().or_else(|| self.job.guards.iter().find_map(Guard::breach)) {
            Some(problem) => Err(self.fault(self.thread.get(), &problem)),
            None => Ok(()),
        }
    }

    pub fn check_reads(&self) -> Result<(), String> {
        let Some((thread, offset, at)) = self.unwritten.take() else { return Ok(()) };
        Err(self.fault(thread, &format!("at {at}: it reads {}, which nothing has written", self.name_byte(offset))))
    }

    pub fn barrier(&self) {
        self.with_shadow(Shadow::barrier);
        self.order.borrow_mut().share(0..self.threads);
    }

    /// These lanes of the warp that starts at thread `first` have all come, to a barrier or else to an exchange.
    pub fn gather(&self, first: usize, lanes: u32, barrier: bool) {
        let present = lanes & u32::MAX >> 32usize.saturating_sub(self.threads - first);
        let offer = |lane: usize| if present >> lane & 1 == 1 { self.offers[first + lane].get() } else { u32::MAX };
        if barrier {
            self.with_shadow(|shadow| shadow.warp_barrier(first, present));
            self.order.borrow_mut().share((0..32).filter(|lane| present >> lane & 1 == 1).map(|lane| first + lane));
        } else {
            self.gathered.set((std::array::from_fn(offer), present))
        }
    }

    pub fn thread_name(&self, thread: usize) -> String {
        coordinates(self.places[thread])
    }

    /// The message for a thread's problem. A read of what nothing wrote is likelier to be the cause, if there was one.
    pub fn fault(&self, thread: usize, problem: &str) -> String {
        let title = (self.job.title)();
        let block = coordinates(self.block.get());
        let thread = self.thread_name(thread);
        self.check_reads().err().unwrap_or_else(|| format!("{title}: block {block}, thread {thread}: {problem}"))
    }

    fn name_byte(&self, offset: u32) -> String {
        match self.statics.borrow().iter().find(|(_, start, end)| (*start..*end).contains(&offset)) {
            Some((_, start, _)) => format!("byte {} of a shared array", offset - start),
            None => format!("byte {offset} of dynamic shared memory"),
        }
    }

    fn wait(&self, wait: Wait) {
        let yielder = self.yielder.get();
        // SAFETY: the pointer is the running coroutine's, which set it when it started or was last resumed.
        unsafe { (*yielder).suspend(wait) };
        self.yielder.set(yielder);
    }

    fn wait_for_lanes(&self, lanes: u32, operation: WarpOperation, at: Place) {
        if lanes >> (self.thread.get() % 32) & 1 == 0 {
            self.fail(&format!("at {at}: its own lane is not among the lanes {lanes:#010x}"));
        }
        self.wait(Wait::Warp(lanes, operation, at));
    }

    fn check_access(&self, space: &str, address: u64, bytes: usize, inside: bool, at: Place) {
        if !inside || address & (bytes.max(1) as u64 - 1) != 0 {
            let problem = if inside { "is misaligned" } else { "is out of bounds" };
            self.fail(&format!("at {at}: an access to {bytes} bytes of {space} memory at {address:#x} {problem}"));
        }
    }

    fn check_order(&self, offset: u32, bytes: usize, touch: Touch, at: Place) {
        let (Some(shadow), thread) = (&self.shadow, self.thread.get()) else { return };
        let finding = {
            let order = self.order.borrow();
            let actor =
                Actor { agent: thread as u16, thread: Some(thread as u16), known: order.known(thread, self.rank) };
            shadow.borrow_mut().touch(offset, bytes, touch, actor, at)
        };
        match finding {
            Some(Finding::Race(other, other_writes)) if usize::from(other.agent) >= self.threads => {
                self.fail(&self.too_early("it", offset, touch, at, (other, other_writes)));
            }
            Some(Finding::Race(other, other_writes)) => {
                self.unwritten.set(None);
                let own = if touch.writes { "writes" } else { "reads" };
                let byte = self.name_byte(offset);
                let theirs = if other_writes { "writes" } else { "reads" };
                let name = self.thread_name(other.agent.into());
                let there = other.at.unwrap_or(at);
                self.fail(&format!(
                    "at {at}: a race: it {own} {byte}, which thread {name} {theirs} at {there}, with no barrier between"
                ));
            }
            Some(Finding::Unwritten) => self.note_unwritten(offset, at),
            None => {}
        }
    }

    fn note_unwritten(&self, offset: u32, at: Place) {
        if !self.plain.get() || offset >= self.statics_start() {
            self.unwritten.set(self.unwritten.get().or(Some((self.thread.get(), offset, at))));
        }
    }

    fn has_shared(&self, offset: u32, bytes: usize) -> bool {
        let end = u64::from(offset) + bytes as u64;
        let in_static = |&(_, start, last): &(TypeId, u32, u32)| start <= offset && end <= last.into();
        end <= self.dynamic_shared_bytes().into() || self.statics.borrow().iter().any(in_static)
    }
}

impl Machine for State<'_> {
    fn special(&self, register: Special) -> [u32; 3] {
        match register {
            Special::ThreadIdx => self.places[self.thread.get()],
            Special::BlockIdx => self.block.get(),
            Special::BlockDim => self.job.geometry.threads,
            Special::GridDim => self.job.geometry.blocks,
        }
    }

    fn sync_threads(&self, at: Place, branches: Branches) {
        self.wait(Wait::Block(at, branches));
    }

    fn sync_warp(&self, lanes: u32, at: Place) {
        self.wait_for_lanes(lanes, WarpOperation::Barrier, at);
    }

    fn exchange(&self, lanes: u32, operation: WarpOperation, value: u32, at: Place) -> ([u32; 32], u32) {
        self.offers[self.thread.get()].set(value);
        self.wait_for_lanes(lanes, operation, at);
        self.gathered.get()
    }

    fn dynamic_shared_bytes(&self) -> u32 {
        self.job.geometry.shared_bytes
    }

    fn static_shared(&self, key: TypeId, bytes: usize, at: Place) -> u32 {
        let mut statics = self.statics.borrow_mut();
        if let Some(&(_, start, _)) = statics.iter().find(|(known, ..)| *known == key) {
            return start;
        }
        let start = statics.last().map_or(self.statics_start(), |(.., end)| end.next_multiple_of(16));
        let end = start + bytes as u32;
        if end - self.statics_start() > MAX_STATIC_SHARED {
            drop(statics);
            let all = end - self.statics_start();
            self.fail(&format!("at {at}: its shared arrays have {all} bytes, and the limit is {MAX_STATIC_SHARED}"));
        }
        statics.push((key, start, end));
        start
    }

    fn shared(&self, offset: u32, bytes: usize, touch: Touch, at: Place) -> *mut u8 {
        self.check_access("shared", offset.into(), bytes, self.has_shared(offset, bytes), at);
        self.check_order(offset, bytes, touch, at);
        self.shared_start(false).wrapping_add(offset as usize)
    }

    fn shared_start(&self, plain: bool) -> *mut u8 {
        self.plain.set(self.plain.get() || plain);
        self.shared.as_ptr().cast::<u8>().cast_mut()
    }

    fn global(&self, address: u64, bytes: usize, at: Place) -> *mut u8 {
        let buffer = self.job.buffers.range(..=address).next_back();
        let inside = buffer.is_some_and(|(&start, &len)| (address - start).saturating_add(bytes as u64) <= len as u64);
        self.check_access("global", address, bytes, inside, at);
        address as *mut u8
    }

    fn output(&self, address: u64, at: Place) {
        self.check_output(address, at);
    }

    fn fence(&self) {
        if self.job.shadowed {
            self.outputs.borrow_mut().fence(self.block.get());
        }
    }

    fn atomic(&self, address: *const u8, bytes: usize, touch: Touch, at: Place) {
        if self.atomics.replace(self.atomics.get() + 1) == ATOMICS_PER_TURN {
            self.wait(Wait::Turn);
        }
        self.outputs.borrow_mut().atomic();
        if self.shared.as_ptr_range().contains(&address.cast()) {
            self.check_order((address.addr() - self.shared.as_ptr().addr()) as u32, bytes, touch, at);
        }
    }

    fn tensor_units(&self) -> &dyn TensorUnits {
        self
    }

    fn splice(&self, hole: u32, index: u64, results: &mut [u64]) {
        (self.job.fill)(hole, index, results);
    }

    fn describe(&self, problem: &str, write: &mut dyn FnMut(&str)) {
        write(&self.fault(self.thread.get(), problem));
    }

    fn fail(&self, problem: &str) -> ! {
        self.problem.set(Some(ironwarp_fault(problem)));
        loop {
            self.wait(Wait::Forever);
        }
    }
}
