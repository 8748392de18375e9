//! LU with partial pivoting: the elimination of a [panel](super::panel), and the exchange of rows that follows it.
//!
//! During the elimination no row moves. Each thread keeps one row in shared memory, and tracks the position that the exchanges
//! will give it. Among equal candidates the first position wins, as in LAPACK.

use super::field::{Field, Part, Pivot};
use super::panel::{Panel, WIDTH};
use crate::device::mailbox::wait_until;
use crate::device::memory::{Global, Shared};
use crate::device::{afresh, grid};
use crate::kernels::block::partners;
use crate::kernels::matmul::Matrix;
use crate::kernels::{Kernel, THREADS, WARP};
use crate::math::{DType, Real, select};
use crate::{thread, warp};

pub const MAX_THREADS: u32 = 512;

/// An odd stride puts the threads' rows in different banks.
const STRIDE: u32 = WIDTH + 1;
/// The slots of a mailbox, after those of the candidate's row.
const SIZE_SLOT: u32 = WIDTH;
const POSITION_SLOT: u32 = WIDTH + 1;
/// The sizes and the positions of each warp's candidate, and the pivot's position.
const CANDIDATE_BYTES: u32 = 256;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Elimination {
    pub panel: Panel,
    /// Where the panel's elements are at first, with any strides. That may be the panel itself.
    pub source: Matrix,
    /// An i32 for each of the panel's columns: the row of the whole matrix that takes the column's place on the diagonal.
    pub pivots: Matrix,
    /// If one block has a whole matrix, it exchanges the rows itself, and this is [`Exchanges::order`]. Otherwise its address is zero.
    pub order: Matrix,
}

pub fn shared_bytes(dtype: DType, threads: u32) -> u32 {
    CANDIDATE_BYTES + (threads + 1) * STRIDE * dtype.size() as u32
}

entry_per_field!(kernel(Elimination) = eliminate, MAX_THREADS, [2, 2, 1]; lu_panel_f32, lu_panel_f64, lu_panel_c64, lu_panel_c128);

/// A row that may become the pivot.
#[derive(Clone, Copy)]
pub(super) struct Candidate<R> {
    size: R,
    pub position: u32,
}

impl<R: Part> Candidate<R> {
    inlined! {
        fn none() -> Self {
            Self { size: -R::ONE, position: u32::MAX }
        }

        fn beats(self, other: Self) -> bool {
            (self.size > other.size) | ((self.size == other.size) & (self.position < other.position))
        }
    }

    /// The row that has `element` in the pivot's column, if it `is_open` to be chosen. NaN wins, so that it shows in the factors.
    #[inline(always)]
    pub fn of<T: Field<Part = R>>(element: T, position: u32, is_open: bool) -> Self {
        let size = select(element.size().is_unordered(), R::INFINITY, element.size());
        select(is_open, Self { size, position }, Self::none())
    }

    /// The best of each `lanes` neighbouring lanes.
    ///
    /// # Safety
    /// The whole warp must call it.
    #[inline(always)]
    pub unsafe fn best_of(mut self, lanes: u32) -> Self {
        let mut distance = 1;
        while distance < lanes {
            let other = Self { size: partners(self.size, distance), position: partners(self.position, distance) };
            self = select(other.beats(self), other, self);
            distance *= 2;
        }
        self
    }
}

/// The multiple of the pivot's row that removes `element`. Under a pivot of zero there are only zeros.
#[inline(always)]
pub(super) fn multiplier<T: Field>(element: T, pivot: T) -> T {
    select(pivot.size() == T::Part::ZERO, element, Pivot::new(pivot).divide(element))
}

/// One thread's view of its block's work.
struct Block<'a, T: Field> {
    panel: &'a Panel,
    batch: u32,
    block: u32,
    sizes: Shared<T::Part>,
    positions: Shared<u32>,
    pivot_position: Shared<u32>,
    pivot_row: Shared<T>,
    rows: Shared<T>,
}

impl<T: Field> Block<'_, T> {
    /// Finds the block's best row for `column`, and posts it. A block that is alone has its pivot at once.
    ///
    /// # Safety
    /// The whole block must call it.
    #[inline(always)]
    unsafe fn offer(&self, column: u32, position: u32) {
        let thread = thread::thread_idx_x();
        let lane = thread % WARP;
        let warps = thread::block_dim_x() / WARP;

        let element = self.rows.offset(thread * STRIDE + column).read();
        let is_open = (column..self.panel.rows).contains(&position);
        let best = Candidate::of(element, position, is_open).best_of(WARP);
        if lane == 0 {
            self.sizes.offset(thread / WARP).write(best.size);
            self.positions.offset(thread / WARP).write(best.position);
        }
        thread::sync_threads();
        let lanes = warps.next_power_of_two();
        let warp = (lane % lanes).min(warps - 1);
        let best = Candidate { size: self.sizes.offset(warp).read(), position: self.positions.offset(warp).read() };
        let best = best.best_of(lanes);

        let mailbox = self.panel.mailbox(self.batch, self.block, column);
        let is_alone = self.panel.blocks == 1;
        if thread == 0 && is_alone {
            self.pivot_position.write(best.position);
        } else if thread == 0 {
            mailbox.post(SIZE_SLOT, best.size);
            mailbox.post(POSITION_SLOT, best.position);
        }
        let owners = warp::ballot(position == best.position);
        if owners != 0 {
            let owner = thread - lane + owners.trailing_zeros();
            let value = self.rows.offset(owner * STRIDE + lane).read();
            if is_alone { self.pivot_row.offset(lane).write(value) } else { mailbox.post(lane, value) }
        }
    }

    /// Waits for every block's candidate for `column`, and fetches the best one's row.
    ///
    /// # Safety
    /// The whole of the first warp must call it.
    #[inline(always)]
    unsafe fn choose(&self, column: u32) {
        let lane = thread::thread_idx_x();
        let mailbox = |block| self.panel.mailbox(self.batch, block, column);
        let mut best = Candidate::<T::Part>::none();
        let mut best_block = 0;
        for first in (0..self.panel.blocks).step_by(2 * WARP as usize) {
            let blocks = [first + lane, first + WARP + lane];
            let mut offers = [best; 2];
            wait_until(|| {
                let mut all_have_come = true;
                unrolled!(2, |i| {
                    let exists = blocks[i] < self.panel.blocks;
                    let (size, has_size) = mailbox(blocks[i]).peek(SIZE_SLOT, exists);
                    let (position, has_position) = mailbox(blocks[i]).peek(POSITION_SLOT, exists);
                    offers[i] = select(exists, Candidate { size, position }, Candidate::none());
                    all_have_come &= has_size & has_position;
                });
                all_have_come
            });
            unrolled!(2, |i| if offers[i].beats(best) {
                (best, best_block) = (offers[i], blocks[i]);
            });
        }
        let winner = best.best_of(WARP);
        let winning_lane = warp::ballot(best.position == winner.position).trailing_zeros();
        let winners_mailbox = mailbox(warp::shuffle(best_block, winning_lane));
        let mut value = T::zero();
        wait_until(|| {
            let has_come;
            (value, has_come) = winners_mailbox.peek(lane, true);
            has_come
        });
        self.pivot_row.offset(lane).write(value);
        if lane == 0 {
            self.pivot_position.write(winner.position);
        }
    }

    /// Subtracts a multiple of the pivot's row from this thread's, and leaves the multiplier in `column`.
    ///
    /// # Safety
    /// A barrier must have passed since the pivot's row was written.
    #[inline(always)]
    unsafe fn subtract_pivot_row(&self, column: u32) {
        let row = self.rows.offset(thread::thread_idx_x() * STRIDE);
        let pivot = self.pivot_row.offset(column).read();
        let multiplier = multiplier(row.offset(column).read(), pivot);
        // The loads of a group are in flight together.
        const GROUP: u32 = 4;
        for first in ((column + 1) / GROUP * GROUP..self.panel.width).step_by(GROUP as usize) {
            let mut values = [T::zero(); GROUP as usize];
            unrolled!(GROUP as usize, |i| {
                let at = first + i as u32;
                let old = row.offset(at).read();
                values[i] = select(at > column, old.minus_product(multiplier, self.pivot_row.offset(at).read()), old);
            });
            unrolled!(GROUP as usize, |i| row.offset(first + i as u32).write(values[i]));
        }
        row.offset(column).write(multiplier);
    }
}

/// The position of a row after positions `first` and `second` are exchanged.
#[inline(always)]
pub(super) fn exchanged(position: u32, first: u32, second: u32) -> u32 {
    select(position == first, second, select(position == second, first, position))
}

/// # Safety
/// The launch must be one that the planner made, with whole warps and [`shared_bytes`] of shared memory.
#[inline(always)]
unsafe fn eliminate<T: Field>(&Elimination { ref panel, source, pivots, order }: &Elimination) {
    let (batch, block) = panel.place();
    let thread = thread::thread_idx_x();
    let lane = thread % WARP;
    let start = Shared::<u8>::start();
    let pivot_row = start.offset(CANDIDATE_BYTES).cast::<T>();
    let work = Block {
        panel,
        batch,
        block,
        sizes: start.cast(),
        positions: start.offset(128).cast(),
        pivot_position: start.offset(192).cast(),
        pivot_row,
        rows: pivot_row.offset(STRIDE),
    };
    // A warp moves its rows between global and shared memory one by one, with a lane for each column.
    let own_row = block * thread::block_dim_x() + thread;
    let source = if panel.first_step == 0 { source } else { panel.matrix };
    let in_shared = |row: u32| work.rows.offset((thread - lane + row) * STRIDE + lane);
    let exists = |row: u32| (own_row - lane + row < panel.rows) & (lane < panel.width);

    grid::wait_for_earlier_kernels();
    const AT_ONCE: usize = 8;
    for first in (afresh(0)..WARP).step_by(AT_ONCE) {
        let mut values = [T::zero(); AT_ONCE];
        unrolled!(AT_ONCE, |i| values[i] =
            source.at(batch, own_row - lane + first + i as u32, lane).read_or_zero(exists(first + i as u32)));
        unrolled!(AT_ONCE, |i| in_shared(first + i as u32).write(values[i]));
    }
    let mut position = own_row;
    for column in 0..panel.first_step.saturating_sub(1) {
        position = exchanged(position, column, pivots.at::<u32>(batch, 0, column).read() - panel.origin);
    }
    warp::sync_warp();

    for step in panel.first_step..panel.end_step {
        if let Some(column) = step.checked_sub(1) {
            if panel.blocks > 1 && thread < WARP {
                work.choose(column);
            }
            thread::sync_threads();
            let pivot_position = work.pivot_position.read();
            pivots.at(batch, 0, column).write_if(own_row == 0, panel.origin + pivot_position);
            position = exchanged(position, column, pivot_position);
            if position > column {
                work.subtract_pivot_row(column);
            }
        }
        if step < panel.width {
            work.offer(step, position);
        }
    }

    warp::sync_warp();
    let moves_rows = order.address != 0;
    order.at(batch, 0, position).write_if(moves_rows & (own_row < panel.rows), own_row);
    let destination = select(moves_rows, position, own_row);
    for row in afresh(0)..WARP {
        panel.matrix.at(batch, warp::shuffle(destination, row), lane).write_if(exists(row), in_shared(row).read());
    }
}

/// The exchanges of rows that a panel chose, applied to whole matrices of any dtype.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Exchanges {
    /// The matrices as 32-bit words.
    pub matrix: Matrix,
    pub words_per_row: u32,
    /// One more column of words: the row of the original matrix that each row is.
    pub order: Matrix,
    /// As in [`Elimination`].
    pub pivots: Matrix,
    pub origin: u32,
    pub width: u32,
    /// The blocks for each matrix. Each has a lane for each of 32 words of a row.
    pub tiles: u32,
}

/// The pivots, and where each moved row comes from.
pub const EXCHANGE_SHARED_BYTES: u32 = 3 * WIDTH * 4;

pub const EXCHANGE: Kernel<Exchanges> = entry!(exchange_rows(Exchanges) = exchange, THREADS, 4);

/// The exchanges touch the rows of the diagonal block and the pivots' rows. All of those are read, and then all are written.
///
/// # Safety
/// The launch must be one that the planner made.
#[inline(always)]
unsafe fn exchange(p: &Exchanges) {
    const ROWS_PER_WARP: usize = (2 * WIDTH * WARP / THREADS) as usize;
    let thread = thread::thread_idx_x();
    let batch = thread::block_idx_x() / p.tiles;
    let word = thread::block_idx_x() % p.tiles * WARP + thread % WARP;
    let pivots = Shared::<u32>::start();
    let sources = pivots.offset(WIDTH);
    // The first `width` moves end on the diagonal, and the others at the pivots' rows.
    let destination = |slot: u32| if slot < p.width { p.origin + slot } else { pivots.offset(slot - p.width).read() };

    grid::wait_for_earlier_kernels();
    if thread < p.width {
        pivots.offset(thread).write(p.pivots.at(batch, 0, thread).read());
    }
    thread::sync_threads();
    if thread < 2 * p.width {
        let mut row = destination(thread);
        for column in (0..p.width).rev() {
            row = exchanged(row, p.origin + column, pivots.offset(column).read());
        }
        sources.offset(thread).write(row);
    }
    thread::sync_threads();

    let at = |row: u32| -> Global<u32> {
        select(word < p.words_per_row, p.matrix.at(batch, row, word), p.order.at(batch, 0, row))
    };
    let slot = |i: usize| thread / WARP * ROWS_PER_WARP as u32 + i as u32;
    let mut values = [0; ROWS_PER_WARP];
    let mut destinations = [None; ROWS_PER_WARP];
    unrolled!(ROWS_PER_WARP, |i| if slot(i) < 2 * p.width && word <= p.words_per_row {
        let from = sources.offset(slot(i)).read();
        let to = destination(slot(i));
        values[i] = at(from).read_or_zero(from != to);
        destinations[i] = (from != to).then_some(to);
    });
    thread::sync_threads();
    unrolled!(ROWS_PER_WARP, |i| if let Some(row) = destinations[i] {
        at(row).write(values[i]);
    });
}
