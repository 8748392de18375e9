//! Matrix products: NumPy's rules for shapes, and the way from tensors to batches of matrices.

use ironwarp_gpu::kernels::matmul::Matrix;

use super::Tensor;
use crate::error::invalid;
use crate::plan::layout::{self, Nest, Shape};
use crate::plan::matmul::{MAX_WORKSPACE, Plan, Product, transposed};
use crate::{DType, DeviceKind, Precision, Result};

/// Batch axes that no single stride walks take a launch per outer index up to this many, and a copy beyond.
const MAX_LAUNCHES: usize = 32;

/// The two factors, with vectors as matrices, and the shape of their product.
struct Factors {
    a: Tensor,
    b: Tensor,
    /// The batch axes, m and n.
    full_shape: Shape,
    /// The same, less the axes that vectors lack.
    shape: Shape,
    vectors: [bool; 2],
    precision: Precision,
}

impl Factors {
    fn new(operation: &str, a: &Tensor, b: &Tensor, precision: Precision) -> Result<Self> {
        let mismatch = |what: &str| invalid!("{operation}: {what}: {:?} × {:?}", a.shape(), b.shape());
        a.check_device(operation, b)?;
        a.check_dtype(operation, b)?;
        a.check_float(operation)?;
        if a.ndim() == 0 || b.ndim() == 0 {
            return Err(mismatch("a factor has no axes, so use `*`"));
        }
        let vectors = [a.ndim() == 1, b.ndim() == 1];
        let (a, b) = (
            if vectors[0] { a.insert_axis(0)? } else { a.clone() },
            if vectors[1] { b.insert_axis(1)? } else { b.clone() },
        );
        let ((a_batch, [m, k]), (b_batch, [b_k, n])) = (a.batch_and_matrix(), b.batch_and_matrix());
        if k != b_k {
            return Err(mismatch("inner sizes differ"));
        }
        if m.max(n) >= 1 << 31 || (k >= 1 << 31 && m.min(n) > 1) {
            return Err(mismatch("a matrix's sides must be below 2^31"));
        }
        let mut shape =
            layout::broadcast(a_batch, b_batch).ok_or_else(|| mismatch("the batch axes do not broadcast"))?;
        let full_shape = shape.iter().copied().chain([m, n]).collect();
        shape.extend([m, n].into_iter().zip(vectors).filter(|(_, vector)| !vector).map(|(len, _)| len));
        Ok(Self { a, b, full_shape, shape, vectors, precision })
    }

    fn new_output(&self, dtype: DType) -> Result<Tensor> {
        Tensor::row_major(&self.shape, dtype, &self.a.device)
    }

    /// Calls `visit` with products that together compute `c`, which is not empty.
    fn products(
        &self,
        c: &Tensor,
        [alpha, beta]: [f64; 2],
        visit: &mut impl FnMut(Product) -> Result<()>,
    ) -> Result<()> {
        let (rank, mut output) = (self.full_shape.len(), c.operand().clone());
        for axis in (rank - 2..rank).filter(|axis| self.vectors[axis + 2 - rank]) {
            output.shape.insert(axis, 1);
            output.strides.insert(axis, 0);
        }
        let (views, batch_axes) = ([self.a.operand(), self.b.operand(), &output], (0..rank - 2).collect::<Shape>());
        let nest = Nest::new(&self.full_shape, &batch_axes, 3, |i, axis| views[i].broadcast_stride(axis, rank));
        let level = (0..nest.lens.len()).max_by_key(|&level| nest.lens[level]).unwrap_or_default();
        let (batch, inner) = (nest.lens[level], nest.lens[level + 1..].iter().product::<usize>());
        let launches = nest.lens.iter().product::<usize>() / batch;
        if launches > MAX_LAUNCHES && c.is_contiguous() {
            let dense = |x: &Tensor| {
                x.broadcast_to([&self.full_shape[..rank - 2], &x.batch_and_matrix().1].concat())?.contiguous()
            };
            let (full_shape, shape) = (self.full_shape.clone(), self.shape.clone());
            return Self { a: dense(&self.a)?, b: dense(&self.b)?, full_shape, shape, ..*self }.products(
                c,
                [alpha, beta],
                visit,
            );
        }
        let ([m, k], n) = (self.a.batch_and_matrix().1, self.full_shape[rank - 1]);
        (0..launches).try_for_each(|launch| {
            let [a, b, c] = [0, 1, 2].map(|i| {
                let offset = nest.offset(i, launch / inner * inner * batch + launch % inner);
                let [row_stride, col_stride] = [2, 1].map(|back| views[i].broadcast_stride(rank - back, rank) as i64);
                let address = views[i].address.wrapping_add_signed((offset * output.dtype.size() as isize) as i64);
                Matrix { address, row_stride, col_stride, batch_stride: nest.stride(i, level) as i64 }
            });
            let ([batch, m, n, k], precision) = ([batch, m, n, k].map(|len| len as u64), self.precision);
            visit(
                Product {
                    dtype: output.dtype,
                    batch,
                    m,
                    n,
                    k,
                    a,
                    b: transposed(b),
                    c,
                    alpha,
                    beta,
                    precision,
                    patches: None,
                }
                .folded(),
            )
        })
    }

    /// `c = alpha · a · b + beta · c`, where `c` overlaps neither factor.
    fn multiply_into(&self, c: &Tensor, [alpha, beta]: [f64; 2], shared: bool) -> Result<()> {
        if c.is_empty() || self.a.is_empty() || alpha == 0.0 {
            return if beta == 0.0 { c.assign(0.0) } else { c.assign(c.widened() * beta) };
        }
        if c.device.kind() == DeviceKind::Cpu && c.dtype().size() == 2 {
            let [a, b] = [&self.a, &self.b].map(|factor| factor.to_dtype(DType::F32));
            let sums = if beta == 0.0 { self.new_output(DType::F32) } else { c.to_dtype(DType::F32) }?;
            let (full_shape, shape) = (self.full_shape.clone(), self.shape.clone());
            Self { a: a?, b: b?, full_shape, shape, ..*self }.multiply_into(&sums, [alpha, beta], false)?;
            return c.assign(sums);
        }
        // SAFETY: a product's matrices are views of live tensors on this device.
        self.products(c, [alpha, beta], &mut |product| unsafe { c.device.multiply(&product, shared) })
    }
}

impl Tensor {
    fn batch_and_matrix(&self) -> (&[usize], [usize; 2]) {
        let (batch, matrix) = self.shape().split_last_chunk().expect("vectors have been made matrices");
        (batch, *matrix)
    }

    pub(crate) fn check_dtype(&self, operation: &str, other: &Self) -> Result<()> {
        if self.dtype() == other.dtype() {
            return Ok(());
        }
        Err(invalid!("{operation}: dtypes differ: {} and {}; convert one with `to_dtype`", self.dtype(), other.dtype()))
    }

    pub(crate) fn check_float(&self, operation: &str) -> Result<()> {
        if self.dtype().is_float() {
            return Ok(());
        }
        Err(invalid!("{operation}: it takes floats, not {}; convert with `to_dtype`", self.dtype()))
    }

    /// The matrix product, as NumPy's `@`: a vector stands for a row on the left and a column on the right, and the axes
    /// before the last two are batches, which broadcast.
    ///
    /// The dtypes must be the same, and floats. f16 and bf16 are summed in f32. The result is row-major.
    pub fn matmul(&self, other: &Self) -> Result<Self> {
        self.matmul_with(other, Precision::Auto)
    }

    /// [`Tensor::matmul`] with a choice of method for f32.
    pub fn matmul_with(&self, other: &Self, precision: Precision) -> Result<Self> {
        self.product("matmul", other, precision)
    }

    pub(super) fn product(&self, operation: &str, other: &Self, precision: Precision) -> Result<Self> {
        let factors = Factors::new(operation, self, other, precision)?;
        let c = factors.new_output(self.dtype())?;
        factors.multiply_into(&c, [1.0, 0.0], false).map(|()| c)
    }

    /// `self = alpha · a @ b + beta · self`, with the shapes of [`Tensor::matmul`].
    ///
    /// As in BLAS, `self` is not read if `beta` is zero, nor the factors if `alpha` is. If a factor overlaps `self`, the
    /// result is as if it had been copied first.
    pub fn gemm(&self, alpha: f64, a: &Self, b: &Self, beta: f64) -> Result<()> {
        self.gemm_with(alpha, a, b, beta, Precision::Auto)
    }

    /// [`Tensor::gemm`] with a choice of method for f32.
    pub fn gemm_with(&self, alpha: f64, a: &Self, b: &Self, beta: f64, precision: Precision) -> Result<()> {
        self.update("gemm", [alpha, beta], [a, b], precision)
    }

    pub(super) fn update(
        &self,
        operation: &str,
        scales: [f64; 2],
        [a, b]: [&Self; 2],
        precision: Precision,
    ) -> Result<()> {
        let mut factors = self.factors(operation, [a, b], precision)?;
        for factor in [&mut factors.a, &mut factors.b] {
            if factor.view.overlaps(&self.view) {
                *factor = factor.copy()?;
            }
        }
        factors.multiply_into(self, scales, true)
    }

    /// Checks that this tensor can take the product.
    fn factors(&self, operation: &str, [a, b]: [&Self; 2], precision: Precision) -> Result<Factors> {
        let factors = Factors::new(operation, a, b, precision)?;
        self.check_device(operation, a)?;
        self.check_dtype(operation, a)?;
        self.claim_writable(operation)?;
        if factors.shape[..] != *self.shape() {
            let (product, own) = (&factors.shape, self.shape());
            return Err(invalid!(
                "{operation}: {:?} × {:?} has shape {product:?}, and the destination {own:?}",
                a.shape(),
                b.shape()
            ));
        }
        Ok(factors)
    }

    /// Describes the kernels that [`Tensor::gemm_with`] would run, a line for each product that it launches. The wording
    /// may change between releases.
    pub fn gemm_plan(&self, a: &Self, b: &Self, precision: Precision) -> Result<String> {
        let (factors, mut lines) = (self.factors("gemm_plan", [a, b], precision)?, Vec::new());
        if self.device.kind() == DeviceKind::Cpu {
            lines.push("the gemm crate".to_owned());
        } else if !self.is_empty() && !a.is_empty() {
            factors.products(self, [1.0, 0.0], &mut |product| {
                lines.extend(self.device.plans(&product, MAX_WORKSPACE).iter().map(Plan::to_string));
                Ok(())
            })?;
        }
        Ok(lines.join("\n"))
    }

    /// For ironwarp's own tests and tuning: every plan that the planner weighs for [`Tensor::gemm_with`].
    #[doc(hidden)]
    pub fn gemm_candidates(
        &self,
        scales: [f64; 2],
        [a, b]: [&Self; 2],
        precision: Precision,
    ) -> Result<Vec<Candidate>> {
        let (factors, mut candidates) = (self.factors("gemm_candidates", [a, b], precision)?, Vec::new());
        if self.device.kind() == DeviceKind::Cpu || self.is_empty() || a.is_empty() || self.ndim() > 3 {
            return Ok(candidates);
        }
        factors.products(self, scales, &mut |product| {
            Plan::candidates(&product, &self.device.target(), |microseconds, plan| {
                if plan.workspace() <= MAX_WORKSPACE {
                    candidates.push(Candidate {
                        microseconds,
                        product,
                        plan,
                        operands: [self.clone(), a.clone(), b.clone()],
                    });
                }
            });
            Ok(())
        })?;
        Ok(candidates)
    }
}

/// One way to run a product.
#[doc(hidden)]
pub struct Candidate {
    pub microseconds: f64,
    product: Product,
    plan: Plan,
    operands: [Tensor; 3],
}

impl Candidate {
    pub fn description(&self) -> String {
        self.plan.to_string()
    }

    pub fn run(&self) -> Result<()> {
        let device = &self.operands[0].device;
        let workspace = device.backend.allocate(self.plan.workspace() as usize)?;
        // SAFETY: the candidate keeps its operands alive.
        unsafe { device.run(&self.product, &self.plan, workspace.address()) }
    }
}
