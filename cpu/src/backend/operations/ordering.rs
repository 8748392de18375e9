//! Searches, tallies, selections and running products.

use ironwarp_gpu::kernels::ordering::search::Search;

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

/// The running products of rows of f32, f64 or complex numbers, on the CPU alone. The output may be the input.
#[derive(Clone, Copy)]
pub(crate) struct ProductsInOrder(pub Rows);

operation!(
    for ProductsInOrder, |work, _queue| unreachable!("a GPU multiplies {} as a tree", work.0),
    host: host::ordering::running_products(work.0)
);
