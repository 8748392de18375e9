//! Matrix products: NumPy's rules for shapes, and the way from tensors to batches of matrices.

mod complex;
mod gradient;
mod integer;
mod tuning;

use ironwarp_gpu::kernels::matmul::Matrix;

use super::expr::Bits;
use super::{Expr, Operands, Tensor, tape};
use crate::backend::recording;
use crate::error::{Argument, invalid};
use crate::plan::layout::{self, Nest, Shape, View};
use crate::plan::matmul::{Product, transposed};
use crate::{DType, DTypeKind, DeviceKind, Precision, Result};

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
    /// Whether each factor was a vector.
    vectors: [bool; 2],
    precision: Precision,
}

impl Factors {
    fn new(operation: &str, a: &Tensor, b: &Tensor, precision: Precision) -> Result<Self> {
        let mismatch = |what: &str| invalid!("{operation}: {what}: {:?} × {:?}", a.shape(), b.shape());
        a.check_device(operation, b)?;
        a.check_dtype(operation, b)?;
        if a.ndim() == 0 || b.ndim() == 0 {
            return Err(mismatch("a factor has no axes, so use `*`"));
        }
        let vectors = [a.ndim() == 1, b.ndim() == 1];
        let a = if vectors[0] { a.insert_axis(0)? } else { a.clone() };
        let b = if vectors[1] { b.insert_axis(1)? } else { b.clone() };
        let (a_batch, [m, k]) = a.batch_and_matrix();
        let (b_batch, [b_k, n]) = b.batch_and_matrix();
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

    /// The same product of other tensors.
    fn with(&self, a: Tensor, b: Tensor) -> Self {
        Self { a, b, full_shape: self.full_shape.clone(), shape: self.shape.clone(), ..*self }
    }

    /// The view of `c` with the full shape.
    fn as_matrices(&self, c: &Tensor) -> View {
        let rank = self.full_shape.len();
        let mut view = c.view.clone();
        for (axis, _) in (rank - 2..rank).zip(self.vectors).filter(|&(_, is_vector)| is_vector) {
            view.shape.insert(axis, 1);
            view.strides.insert(axis, 0);
        }
        view
    }

    /// Calls `visit` with products of real floats, or of bytes, that together compute `c`, which is not empty. It also gets the factors that
    /// they read, which may be copies.
    fn products(
        &self,
        c: &Tensor,
        [alpha, beta]: [f64; 2],
        visit: &mut impl FnMut(Product, &Self) -> Result<()>,
    ) -> Result<()> {
        let rank = self.full_shape.len();
        let output = self.as_matrices(c);
        let views = [&self.a.view, &self.b.view, &output];
        let batch_axes = layout::axes(rank - 2);
        let nest = Nest::new(&self.full_shape, &batch_axes, 3, |i, axis| views[i].broadcast_stride(axis, rank));

        // A launch takes the longest loop over batches. The host walks the others.
        let level = (0..nest.lens.len()).max_by_key(|&level| nest.lens[level]).unwrap_or_default();
        let batch = nest.lens[level];
        let inner: usize = nest.lens[level + 1..].iter().product();
        let launches = nest.lens.iter().product::<usize>() / batch;
        // Bytes must stay in the order that they have.
        if launches > MAX_LAUNCHES && c.is_contiguous() && self.a.dtype() != DType::I8 {
            let dense = |x: &Tensor| {
                x.broadcast_to([&self.full_shape[..rank - 2], &x.batch_and_matrix().1].concat())?.contiguous()
            };
            return self.with(dense(&self.a)?, dense(&self.b)?).products(c, [alpha, beta], visit);
        }

        let (_, [m, k]) = self.a.batch_and_matrix();
        let n = self.full_shape[rank - 1];
        for launch in 0..launches {
            let first_batch = launch / inner * inner * batch + launch % inner;
            let matrices = |operand: usize| {
                let view = views[operand];
                let offset = nest.offset(operand, first_batch) * view.dtype.size() as isize;
                Matrix {
                    address: view.address.wrapping_add_signed(offset as i64),
                    row_stride: view.broadcast_stride(rank - 2, rank) as i64,
                    col_stride: view.broadcast_stride(rank - 1, rank) as i64,
                    batch_stride: nest.stride(operand, level) as i64,
                }
            };
            let product = Product {
                dtype: self.a.dtype(),
                batch: batch as u64,
                m: m as u64,
                n: n as u64,
                k: k as u64,
                a: matrices(0),
                b: transposed(matrices(1)),
                c: matrices(2),
                alpha,
                beta,
                precision: self.precision,
                patches: None,
            };
            visit(product.folded(), self)?;
        }
        Ok(())
    }

    /// `c = alpha · a · b + beta · c`, where `c` overlaps neither factor and is no integer.
    fn multiply_into(&self, c: &Tensor, [alpha, beta]: [f64; 2]) -> Result<()> {
        if c.is_empty() || self.a.is_empty() || alpha == 0.0 {
            return if beta == 0.0 { c.assign(0.0) } else { c.assign(c.widened() * beta) };
        }
        if c.is_on_a_tape() || tape::follows(&[&self.a, &self.b]) {
            return self.update_on_tape(c, [alpha, beta]);
        }
        if c.dtype().is_complex() {
            // A real scale is applied to each part, so that an infinity in one does not spoil the other.
            let scaled = |x: &Tensor, scale| (x.real() * scale).complex(x.imag() * scale);
            let product = scaled(&self.product()?, alpha);
            return c.assign(if beta == 0.0 { product } else { product + scaled(c, beta) });
        }
        if c.device.kind() == DeviceKind::Cpu && c.dtype().size() == 2 {
            let sums = if beta == 0.0 { self.new_output(DType::F32) } else { c.to_dtype(DType::F32) }?;
            self.with(self.a.to_dtype(DType::F32)?, self.b.to_dtype(DType::F32)?)
                .multiply_into(&sums, [alpha, beta])?;
            return c.assign(sums);
        }
        self.launch(c, [alpha, beta])
    }

    /// Runs the [products](Self::products).
    fn launch(&self, c: &Tensor, scales: [f64; 2]) -> Result<()> {
        self.products(c, scales, &mut |product, factors| {
            let mut operands = Operands::default();
            operands.read(&factors.a);
            operands.read(&factors.b);
            operands.write(c);
            // SAFETY: the product's matrices are views of these tensors, which are on one device.
            unsafe { operands.run(&c.device, &product) }
        })
    }

    /// The product, as a new row-major tensor.
    fn product(&self) -> Result<Tensor> {
        if tape::follows(&[&self.a, &self.b]) {
            return self.product_on_tape();
        }
        let dtype = self.a.dtype();
        match dtype.kind() {
            DTypeKind::Float => {
                let c = self.new_output(dtype)?;
                self.multiply_into(&c, [1.0, 0.0])?;
                Ok(c)
            }
            _ if self.a.is_empty() || self.b.is_empty() => Tensor::zeros(&self.shape, dtype, &self.a.device),
            DTypeKind::Complex => self.complex_product()?.reshape(&self.shape),
            DTypeKind::Bool | DTypeKind::Unsigned | DTypeKind::Signed => {
                self.integer_product(dtype)?.reshape(&self.shape)
            }
        }
    }
}

impl Tensor {
    fn batch_and_matrix(&self) -> (&[usize], [usize; 2]) {
        let (batch, matrix) = self.shape().split_last_chunk().expect("vectors have been made matrices");
        (batch, *matrix)
    }

    /// The matrix product, as NumPy's `@`: a vector stands for a row on the left and a column on the right, and the axes
    /// before the last two are batches, which broadcast.
    ///
    /// The dtypes must be the same. f16 and bf16 are summed in f32. Integers are exact, and wrap. The result is row-major.
    pub fn matmul(&self, other: &Self) -> Result<Self> {
        self.matmul_with(other, Precision::Auto)
    }

    /// The product of two vectors of one float dtype on the CPU, as a [constant](Tensor::constant). It is `None` for other factors.
    #[doc(hidden)]
    pub fn dot_on_host(&self, other: &Self) -> Result<Option<Expr>> {
        let dtype = self.dtype();
        let are_vectors = self.ndim() == 1 && self.shape() == other.shape() && !self.is_empty();
        let are_floats = matches!(dtype, DType::F32 | DType::F64) && other.dtype() == dtype;
        let are_on_host = self.device.kind() == DeviceKind::Cpu && other.device == self.device;
        if !(are_vectors && are_floats && are_on_host) || recording::is_open() || tape::follows(&[self, other]) {
            return Ok(None);
        }
        let mut bits = Bits::default();
        let mut operands = Operands::default();
        let row =
            |address, stride: isize| Matrix { address, row_stride: 0, col_stride: stride as i64, batch_stride: 0 };
        let product = Product {
            dtype,
            batch: 1,
            m: 1,
            n: 1,
            k: self.len() as u64,
            a: row(operands.read(self).address, self.strides()[0]),
            b: row(operands.read(other).address, other.strides()[0]),
            c: row(bits.as_mut_ptr() as u64, 0),
            alpha: 1.0,
            beta: 0.0,
            precision: Precision::Auto,
            patches: None,
        };
        // SAFETY: the factors are these vectors. The CPU writes the result before the call returns, and no graph keeps the step.
        unsafe { operands.run(&self.device, &product) }?;
        Ok(Some(Expr::constant(bits, dtype)))
    }

    /// [`Tensor::matmul`] with a choice of method for f32, f64 and complex numbers.
    pub fn matmul_with(&self, other: &Self, precision: Precision) -> Result<Self> {
        self.product("matmul", other, precision)
    }

    /// The product of two i8 tensors as i32, with the shapes of [`Tensor::matmul`]. It is exact, and wraps only past 2¹⁷ terms.
    ///
    /// It is fastest if the rows of `self` and the columns of `other` are contiguous, and their length is a multiple of 16.
    pub fn matmul_i32(&self, other: &Self) -> Result<Self> {
        let factors = Factors::new("matmul_i32", self, other, Precision::Auto)?;
        if self.dtype() != DType::I8 {
            return Err(invalid!("matmul_i32: the factors must be i8, not {}", self.dtype()).about(Argument::DType));
        }
        if self.is_empty() || other.is_empty() {
            return Tensor::zeros(&factors.shape, DType::I32, &self.device);
        }
        factors.integer_product(DType::I32)?.reshape(&factors.shape)
    }

    pub(super) fn product(&self, operation: &str, other: &Self, precision: Precision) -> Result<Self> {
        Factors::new(operation, self, other, precision)?.product()
    }

    /// `self = alpha · a @ b + beta · self`, with the shapes of [`Tensor::matmul`], for floats and complex numbers.
    ///
    /// As in BLAS, `self` is not read if `beta` is zero, nor the factors if `alpha` is. If a factor overlaps `self`, the
    /// result is as if it had been copied first.
    pub fn gemm(&self, alpha: f64, a: &Self, b: &Self, beta: f64) -> Result<()> {
        self.gemm_with(alpha, a, b, beta, Precision::Auto)
    }

    /// [`Tensor::gemm`] with a choice of method for f32, f64 and complex numbers.
    pub fn gemm_with(&self, alpha: f64, a: &Self, b: &Self, beta: f64, precision: Precision) -> Result<()> {
        self.update("gemm", [alpha, beta], [a, b], precision)
    }

    /// [`Tensor::gemm`] for factors that have no element in common with this tensor, though their rows may lie between its rows.
    pub(crate) fn gemm_apart(&self, scales: [f64; 2], factors: [&Self; 2]) -> Result<()> {
        self.factors("gemm", factors, Precision::Auto)?.multiply_into(self, scales)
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
        factors.multiply_into(self, scales)
    }

    /// Checks that this tensor can take the product.
    fn factors(&self, operation: &str, [a, b]: [&Self; 2], precision: Precision) -> Result<Factors> {
        let factors = Factors::new(operation, a, b, precision)?;
        a.check_inexact(operation)?;
        self.check_device(operation, a)?;
        self.check_dtype(operation, a)?;
        self.check_writable(operation)?;
        if factors.shape[..] != *self.shape() {
            let product = format!("{:?} × {:?} has shape {:?}", a.shape(), b.shape(), factors.shape);
            return Err(invalid!("{operation}: {product}, and the destination {:?}", self.shape()));
        }
        Ok(factors)
    }
}
