//! The plans that this thread has found. Weighing them all takes longer than a small product does.

use std::cell::RefCell;

use foldhash::HashMap;
use ironwarp_gpu::kernels::matmul::{Matrix, Patches};
use ironwarp_gpu::math::DType;
use smallvec::{SmallVec, smallvec};

use super::{Plan, Precision, Product, tiled};
use crate::plan::Target;

/// A full memo starts again.
const CAPACITY: usize = 512;
/// No plan depends on more of an address than its remainder by this.
const ALIGNMENT: u64 = 256;

/// All that a plan depends on.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    target: Target,
    dtype: DType,
    precision: Precision,
    sizes: [u64; 4],
    matrices: [Matrix; 3],
    patches: Option<Patches>,
}

impl Key {
    fn of(product: &Product, target: Target) -> Self {
        let Product { dtype, batch, m, n, k, a, b, c, precision, patches, .. } = *product;
        Self {
            target,
            dtype,
            precision,
            sizes: [batch, m, n, k],
            matrices: [a, b, c].map(|matrix| Matrix { address: matrix.address % ALIGNMENT, ..matrix }),
            patches: patches.map(|patches| Patches { address: patches.address % ALIGNMENT, ..patches }),
        }
    }
}

thread_local! {
    static KNOWN: RefCell<HashMap<Key, tiled::Plan>> = RefCell::default();
}

/// The [panels](Plan::panels) of `product` if memory is no limit. Only a single tiled plan is kept: the others are quick to find, or
/// are for large products.
pub(crate) fn unlimited_plans(product: &Product, target: &Target) -> SmallVec<[Plan; 1]> {
    let key = Key::of(product, *target);
    // A thread that is ending has no memo any more.
    if let Ok(Some(plan)) = KNOWN.try_with(|known| known.borrow().get(&key).map(|plan| plan.for_original(product))) {
        return smallvec![Plan::Tiled(plan)];
    }
    let mut plans = SmallVec::new();
    Plan::panels(product, target, u64::MAX, &mut |plan| plans.push(plan));
    // A vector's plan may be for other strides.
    if let [Plan::Tiled(plan)] = plans[..]
        && !product.is_with_a_vector()
    {
        _ = KNOWN.try_with(|known| {
            let mut known = known.borrow_mut();
            if known.len() == CAPACITY {
                known.clear();
            }
            known.insert(key, plan);
        });
    }
    plans
}
