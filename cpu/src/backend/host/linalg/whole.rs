//! Cholesky's factor, eigenvectors and singular vectors of whole matrices, through `faer`.
//!
//! As in NumPy, single precision is widened first. That also halves the code that `faer` generates, and its time to compile.

use std::sync::OnceLock;

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::traits::ComplexField;
use faer::{Mat, Par, c64};
use ironwarp_gpu::kernels::linalg::cholesky::Cholesky;
use ironwarp_gpu::kernels::linalg::field::Field;
use ironwarp_gpu::kernels::linalg::jacobi::SingularProblem;
use ironwarp_gpu::kernels::linalg::small_eigen::Eigenproblem;
use ironwarp_gpu::kernels::matmul::Matrix;
use ironwarp_gpu::math::{DType, Real};

use super::{at, each_item};
use crate::backend::host::in_parallel;
use crate::plan::linalg::Stacked;
use crate::{Error, ErrorKind, Result};

/// From this side on, one matrix is worth several threads.
const SHARED_SIDE: usize = 200;

/// f64 or `c64`.
trait Wide: ComplexField + Copy {
    fn of(number: c64) -> Self;
    fn parts(self) -> c64;
}

impl Wide for f64 {
    fn of(number: c64) -> Self {
        number.re
    }

    fn parts(self) -> c64 {
        self.into()
    }
}

impl Wide for c64 {
    fn of(number: c64) -> Self {
        number
    }

    fn parts(self) -> c64 {
        self
    }
}

/// One matrix of a stack.
#[derive(Clone, Copy)]
struct Place {
    dtype: DType,
    batch: usize,
    side: usize,
    threads: Par,
}

fn no_room() -> Error {
    Error::new(ErrorKind::OutOfMemory, "the host has no room to factorise the matrix")
}

fn scratch(needs: StackReq) -> Result<MemBuffer> {
    MemBuffer::try_new(needs).map_err(|_| no_room())
}

fn zeros<W: Wide>(rows: usize, columns: usize) -> Result<Mat<W>> {
    let mut matrix = Mat::new();
    matrix.try_reserve(rows, columns).map_err(|_| no_room())?;
    matrix.resize_with(rows, columns, |_, _| W::of(c64::default()));
    Ok(matrix)
}

/// The places of a matrix in small squares, so that a row-major and a column-major one both stay in the cache.
fn each_place([rows, columns]: [usize; 2], mut visit: impl FnMut(usize, usize)) {
    const SIDE: usize = 32;
    for top in (0..rows).step_by(SIDE) {
        for left in (0..columns).step_by(SIDE) {
            for row in top..rows.min(top + SIDE) {
                (left..columns.min(left + SIDE)).for_each(|column| visit(row, column));
            }
        }
    }
}

impl Place {
    /// # Safety
    /// The matrix must be readable.
    unsafe fn load<W: Wide>(self, stack: &Matrix) -> Result<Mat<W>> {
        /// # Safety
        /// The address must hold a `T`.
        unsafe fn read<T: Field>(stack: &Matrix, batch: usize, row: usize, column: usize) -> c64 {
            // SAFETY: passed on.
            let value = unsafe { at::<T>(stack, batch, row, column).read() };
            c64::new(value.re().to_f64(), value.im().to_f64())
        }
        let mut matrix = zeros(self.side, self.side)?;
        each_place([self.side; 2], |row, column| {
            // SAFETY: the caller vouches for it.
            matrix[(row, column)] = W::of(unsafe { for_field!(self.dtype, read(stack, self.batch, row, column)) });
        });
        Ok(matrix)
    }

    /// Writes `rows` rows of `dtype`. Where there is no `value`, as after a failure, it writes NaN.
    ///
    /// # Safety
    /// They must be writable, and no other thread may use them.
    unsafe fn store<W: Wide>(
        self,
        stack: &Matrix,
        rows: usize,
        dtype: DType,
        value: impl Fn(usize, usize) -> Option<W>,
    ) {
        /// # Safety
        /// The address must have room for a `T`.
        unsafe fn write<T: Field>(stack: &Matrix, batch: usize, [row, column]: [usize; 2], value: c64) {
            let value = T::new(T::Part::from_f64(value.re), T::Part::from_f64(value.im));
            // SAFETY: passed on.
            unsafe { at::<T>(stack, batch, row, column).write(value) };
        }
        each_place([rows, self.side], |row, column| {
            let value = value(row, column).map_or(f64::NAN.into(), W::parts);
            // SAFETY: the caller vouches for it.
            unsafe { for_field!(dtype, write(stack, self.batch, [row, column], value)) };
        });
    }
}

/// Calls `real` or `complex` for each matrix. Many matrices get a thread each, and a few large ones get all threads in turn.
///
/// # Safety
/// The functions must be safe to call for each matrix, from any thread.
unsafe fn each_matrix<P: Sync>(
    stack: &Stacked<P>,
    side: u32,
    [real, complex]: [unsafe fn(&P, Place) -> Result<()>; 2],
) -> Result<()> {
    let Stacked { ref work, dtype, count } = *stack;
    let side = side as usize;
    let count = count as usize;
    let function = if dtype.is_complex() { complex } else { real };
    // SAFETY: the caller vouches for it.
    let run = |batch, threads| unsafe { function(work, Place { dtype, batch, side, threads }) };
    if side >= SHARED_SIDE && count < in_parallel(rayon::current_num_threads)? {
        return in_parallel(|| (0..count).try_for_each(|batch| run(batch, Par::rayon(0))))?;
    }
    let failure = OnceLock::new();
    each_item(count, 4 * side.pow(3) + 1000, &|batch| _ = run(batch, Par::Seq).map_err(|error| failure.set(error)))?;
    failure.into_inner().map_or(Ok(()), Err)
}

/// # Safety
/// As for [`Operation::on_host`](crate::backend::Operation::on_host).
pub(in crate::backend) unsafe fn cholesky(stack: &Stacked<Cholesky>) -> Result<()> {
    /// # Safety
    /// As for [`cholesky`].
    unsafe fn of_one<W: Wide>(p: &Cholesky, place: Place) -> Result<()> {
        let Place { side, threads, dtype, .. } = place;
        // SAFETY: passed on.
        let mut matrix = unsafe { place.load::<W>(&p.matrix) }?;
        let mut memory = scratch(llt::cholesky_in_place_scratch::<W>(side, threads, Default::default()))?;
        let memory = MemStack::new(&mut memory);
        let outcome = llt::cholesky_in_place(matrix.as_mut(), Default::default(), threads, memory, Default::default());
        // SAFETY: passed on.
        unsafe { place.store(&p.matrix, side, dtype, |row, column| outcome.is_ok().then(|| matrix[(row, column)])) };
        Ok(())
    }
    // SAFETY: passed on.
    unsafe { each_matrix(stack, stack.work.side, [of_one::<f64>, of_one::<c64>]) }
}

/// # Safety
/// As for [`Operation::on_host`](crate::backend::Operation::on_host).
pub(in crate::backend) unsafe fn eigen(stack: &Stacked<Eigenproblem>) -> Result<()> {
    /// # Safety
    /// As for [`eigen`].
    unsafe fn of_one<W: Wide>(p: &Eigenproblem, place: Place) -> Result<()> {
        let Place { side, threads, dtype, .. } = place;
        // SAFETY: passed on.
        let matrix = unsafe { place.load::<W>(&p.matrix) }?;
        let mut values = zeros::<W>(side, 1)?;
        let mut vectors = p.wants_vectors.then(|| zeros::<W>(side, side)).transpose()?;
        let wanted = if p.wants_vectors { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
        let mut memory = scratch(evd::self_adjoint_evd_scratch::<W>(side, wanted, threads, Default::default()))?;
        let outcome = evd::self_adjoint_evd(
            matrix.as_ref(),
            values.col_mut(0).as_diagonal_mut(),
            vectors.as_mut().map(Mat::as_mut),
            threads,
            MemStack::new(&mut memory),
            Default::default(),
        );
        // SAFETY: passed on.
        unsafe {
            place.store(&p.values, 1, dtype.part(), |_, index| outcome.is_ok().then(|| values[(index, 0)]));
            if let Some(vectors) = vectors {
                place.store(&p.matrix, side, dtype, |row, column| Some(vectors[(row, column)]));
            }
        }
        Ok(())
    }
    // SAFETY: passed on.
    unsafe { each_matrix(stack, stack.work.side, [of_one::<f64>, of_one::<c64>]) }
}

/// # Safety
/// As for [`Operation::on_host`](crate::backend::Operation::on_host).
pub(in crate::backend) unsafe fn singular(stack: &Stacked<(SingularProblem, Matrix)>) -> Result<()> {
    /// # Safety
    /// As for [`singular`].
    unsafe fn of_one<W: Wide>((p, left): &(SingularProblem, Matrix), place: Place) -> Result<()> {
        let Place { side, threads, dtype, .. } = place;
        // SAFETY: passed on.
        let matrix = unsafe { place.load::<W>(&p.matrix) }?;
        let mut values = zeros::<W>(side, 1)?;
        let wants_vectors = p.vectors.address != 0;
        let mut u = wants_vectors.then(|| zeros::<W>(side, side)).transpose()?;
        let mut v = wants_vectors.then(|| zeros::<W>(side, side)).transpose()?;
        let wanted = if wants_vectors { ComputeSvdVectors::Full } else { ComputeSvdVectors::No };
        let needs = svd::svd_scratch::<W>(side, side, wanted, wanted, threads, Default::default());
        let outcome = svd::svd(
            matrix.as_ref(),
            values.col_mut(0).as_diagonal_mut(),
            u.as_mut().map(Mat::as_mut),
            v.as_mut().map(Mat::as_mut),
            threads,
            MemStack::new(&mut scratch(needs)?),
            Default::default(),
        );
        // SAFETY: passed on.
        unsafe {
            place.store(&p.values, 1, dtype.part(), |_, index| outcome.is_ok().then(|| values[(index, 0)]));
            for (stack, vectors) in [left, &p.vectors].into_iter().zip(u.iter().chain(&v)) {
                place.store(stack, side, dtype, |row, column| Some(vectors[(row, column)]));
            }
        }
        Ok(())
    }
    // SAFETY: passed on.
    unsafe { each_matrix(stack, stack.work.0.side, [of_one::<f64>, of_one::<c64>]) }
}
