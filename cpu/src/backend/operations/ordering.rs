//! Searches, tallies, selections and running products.

use ironwarp_gpu::kernels::ordering::search::Search;
use ironwarp_gpu::kernels::ordering::select::RANKS;
use ironwarp_gpu::kernels::ordering::tally::Tally;
use ironwarp_gpu::math::DType;

use crate::backend::host;
use crate::plan;
use crate::plan::rows::Rows;

/// Finds the places of some values in a table. Both have elements of `size` bytes, which is 4 or 8.
#[derive(Clone, Copy)]
pub(crate) struct Locate {
    pub search: Search,
    pub size: usize,
}

operation!(
    for Locate, |Locate { search, size }, queue| plan::ordering::search(&queue, &queue.target(), search, size),
    host: host::ordering::search(&search, size)
);

/// Counts values by bin, or sums their weights. On the CPU a sum of weights is one f64, and they may be any.
#[derive(Clone, Copy)]
pub(crate) struct Count {
    pub tally: Tally,
    /// The dtype of the edges, if there are any.
    pub edges: Option<DType>,
}

operation!(
    for Count, |Count { tally, edges }, queue| plan::ordering::tally(&queue, &queue.target(), tally, edges),
    host: host::ordering::tally(&tally, edges)
);

/// Writes the elements that a sort would put at the `ranks` of each row. The ranks do not descend, and the dtype has 4 or 8 bytes.
#[derive(Clone, Copy)]
pub(crate) struct Select {
    pub rows: Rows,
    pub ranks: [u64; RANKS],
    /// The zeros that [`plan::ordering::selection_workspace`] asks for. The CPU needs none.
    pub workspace: u64,
}

operation!(
    for Select, |work, queue| plan::ordering::select(&queue, &queue.target(), work.rows, work.ranks, work.workspace),
    host: host::ordering::select(work.rows, work.ranks)
);

/// The running products of rows of f32, f64 or complex numbers, on the CPU alone. The output may be the input.
#[derive(Clone, Copy)]
pub(crate) struct ProductsInOrder(pub Rows);

operation!(
    for ProductsInOrder, |work, _queue| unreachable!("a GPU multiplies {} as a tree", work.0),
    host: host::ordering::running_products(work.0)
);
