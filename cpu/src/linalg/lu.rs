//! LU with partial pivoting, and determinants.

use std::ops::Range;

use ironwarp_gpu::kernels::linalg::lu::{Elimination, Exchanges};
use ironwarp_gpu::kernels::linalg::panel::WIDTH;
use ironwarp_gpu::kernels::matmul::Matrix;

use super::stack::Stack;
use super::{Triangle, small_lu};
use crate::error::{Argument, invalid};
use crate::factor::triangular::Triangular;
use crate::factor::{block, for_each_matrix, mailboxes, matrix, middle, multiply, places, sides, workspace};
use crate::plan::linalg::panels;
use crate::stats::{deciding, named};
use crate::tensor::Operands;
use crate::{DType, Expr, Result, Tensor};

/// The factors of stacks with three axes. The fields are as in [`Lu`], but that the indices are matrices of one row.
pub(super) struct Factors {
    pub packed: Tensor,
    pivots: Tensor,
    pub order: Tensor,
    mailboxes: Tensor,
}

impl Factors {
    pub fn new(stack: &Stack) -> Result<Self> {
        let [count, rows, columns] = stack.sides();
        let device = stack.matrices.device();
        let steps = rows.min(columns);
        let factors = Self {
            packed: workspace(stack.sides(), stack.dtype, device)?,
            pivots: Tensor::row_major(&[count, 1, steps], DType::I32, device)?,
            order: Tensor::row_major(&[count, 1, rows], DType::I32, device)?,
            mailboxes: mailboxes(&stack.matrices, panels::FEWEST_ROWS)?,
        };
        if small_lu::takes(stack, 0) {
            small_lu::factorise(stack, [&factors.packed, &factors.pivots, &factors.order])?;
            return Ok(factors);
        }
        factors.order.assign(Expr::positions([rows], device).cast(DType::I32))?;
        if factors.packed.is_empty() {
            return Ok(factors);
        }
        if columns <= steps.min(WIDTH as usize) {
            // One panel is the whole matrix, so it can make the copy on its way.
            factors.eliminate_panel(0..columns, &stack.matrices.to_dtype(stack.dtype)?)?;
        } else {
            factors.packed.assign(stack.values())?;
            factors.factorise(0..steps)?;
            factors.update(0..steps, columns)?;
        }
        Ok(factors)
    }

    fn factorise(&self, columns: Range<usize>) -> Result<()> {
        if columns.len() <= WIDTH as usize {
            return self.eliminate_panel(columns, &self.packed);
        }
        let middle = middle(&columns, WIDTH as usize);
        self.factorise(columns.start..middle)?;
        self.update(columns.start..middle, columns.end)?;
        self.factorise(middle..columns.end)
    }

    /// Eliminates the `finished` columns from those after them, up to `end`.
    fn update(&self, finished: Range<usize>, end: usize) -> Result<()> {
        let work = &self.packed;
        let below = finished.end..sides(work)[1];
        let of_u = block(work, finished.clone(), finished.end..end);
        Triangular::with_ones(&block(work, finished.clone(), finished.clone()), Triangle::Lower).solve(&of_u)?;
        multiply(&block(work, below.clone(), finished.end..end), -1.0, [&block(work, below, finished), &of_u], 1.0)
    }

    /// The panel starts as that of `source`.
    fn eliminate_panel(&self, columns: Range<usize>, source: &Tensor) -> Result<()> {
        let [_, rows, all_columns] = sides(&self.packed);
        let panel = block(&self.packed, columns.start..rows, columns.clone());
        let source = block(source, columns.start..rows, columns.clone());
        let pivots = block(&self.pivots, 0..1, columns.clone());
        let words = self.packed.dtype().size() as i64 / 4;

        let mut operands = Operands::default();
        let whole = matrix(operands.write(&self.packed));
        let exchanges = Exchanges {
            matrix: Matrix {
                row_stride: whole.row_stride * words,
                col_stride: 1,
                batch_stride: whole.batch_stride * words,
                ..whole
            },
            words_per_row: all_columns as u32 * words as u32,
            order: matrix(operands.write(&self.order)),
            pivots: matrix(operands.write(&pivots)),
            origin: columns.start as u32,
            width: columns.len() as u32,
            tiles: 0,
        };
        let shape = [rows - columns.start, columns.len()];
        let mailboxes = operands.write(&self.mailboxes).address;
        let elimination = Elimination {
            panel: panels::unplanned(matrix(panel.layout()), shape, columns.start, mailboxes),
            source: matrix(operands.read(&source)),
            pivots: exchanges.pivots,
            order: Matrix::default(),
        };
        // SAFETY: the panel is a block of the matrices, whose rows are consecutive, and the mailboxes are theirs.
        unsafe { operands.run(self.packed.device(), &for_each_matrix(&self.packed, (elimination, exchanges))) }
    }

    /// The factors on U's diagonal, and their signs with one more for each exchange of rows.
    fn diagonal_and_signs(&self) -> Result<(Tensor, Expr)> {
        let diagonal = self.packed.diagonals(0)?;
        let pivots = self.pivots.select(1, 0)?;
        let stays = pivots.equal(Expr::positions([pivots.shape()[1]], pivots.device()));
        let signs = stays.where_(diagonal.sign(), -diagonal.sign());
        Ok((diagonal, signs))
    }
}

/// What [`lu`] gives: the rows of the matrix, taken in `order`, are L U.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lu {
    /// U, and below its diagonal L, whose own diagonal is ones. This is LAPACK's layout.
    pub packed: Tensor,
    /// For each step, as an i32, the row that was exchanged with the step's own.
    pub pivots: Tensor,
    /// For each row of L U, as an i32, the row of the matrix that it equals.
    pub order: Tensor,
}

impl Lu {
    /// From its first two fields, as LAPACK and SciPy keep them. It waits for the device, and a graph cannot hold it.
    pub fn new(packed: &Tensor, pivots: &Tensor) -> Result<Self> {
        deciding("lu", || {
            let stack = Stack::new(packed)?;
            packed.check_device("the factors and the pivots", pivots)?;
            let [count, rows, columns] = stack.sides();
            let steps = rows.min(columns);
            let shape = [&stack.batch[..], &[steps]].concat();
            if !pivots.dtype().is_integer() || pivots.shape() != shape {
                let found = format!("{} of shape {:?}", pivots.dtype(), pivots.shape());
                return Err(invalid!("the pivots must be integers of shape {shape:?}, not {found}"));
            }
            let mut order: Vec<_> = (0..count).flat_map(|_| 0..rows as i32).collect();
            for (index, pivot) in pivots.to_dtype(DType::I64)?.to_vec::<i64>()?.into_iter().enumerate() {
                if !(0..rows as i64).contains(&pivot) {
                    return Err(invalid!("a pivot is {pivot}, and there are {rows} rows").about(Argument::Index));
                }
                order[index / steps * rows..].swap(index % steps, pivot as usize);
            }
            let order = stack.restored(&Tensor::from_slice(&order, [count, rows], packed.device())?)?;
            Ok(Self { packed: packed.to_dtype(stack.dtype)?, pivots: pivots.to_dtype(DType::I32)?, order })
        })
    }

    /// L, with as many columns as the shorter side of the matrix has elements.
    pub fn l(&self) -> Result<Tensor> {
        let stack = Stack::new(&self.packed)?;
        let [_, rows, columns] = stack.sides();
        let part = block(&stack.matrices, 0..rows, 0..rows.min(columns));
        let [row, column] = places(&part);
        let rest = row.clone().equal(column.clone());
        stack.restored(&row.greater(column).where_(part, rest).eval()?)
    }

    /// U, with as many rows.
    pub fn u(&self) -> Result<Tensor> {
        let stack = Stack::new(&self.packed)?;
        let [_, rows, columns] = stack.sides();
        let part = block(&stack.matrices, 0..rows.min(columns), 0..columns);
        let [row, column] = places(&part);
        stack.restored(&row.less_equal(column).where_(part, 0).eval()?)
    }

    /// The permutation matrix P, for which the matrix is P L U.
    pub fn p(&self) -> Result<Tensor> {
        let last = self.order.ndim() - 1;
        let rows = Expr::positions([self.order.shape()[last], 1], self.order.device());
        rows.equal(self.order.insert_axis(last)?).cast(self.packed.dtype().part()).eval()
    }
}

/// Gaussian elimination with partial pivoting, of matrices of any shape. A singular one is no error: it has a zero on U's diagonal.
pub fn lu(a: &Tensor) -> Result<Lu> {
    named("lu", || {
        let stack = Stack::new(a)?;
        let Factors { packed, pivots, order, .. } = Factors::new(&stack)?;
        let [packed, pivots, order] =
            [packed, pivots.select(1, 0)?, order.select(1, 0)?].map(|part| stack.restored(&part));
        Ok(Lu { packed: packed?, pivots: pivots?, order: order? })
    })
}

/// The sign of each determinant and the logarithm of its size, which is in range where the determinant is not. The sign of a
/// complex one has modulus 1. A singular matrix gives 0 and −∞.
pub fn slogdet(a: &Tensor) -> Result<(Tensor, Tensor)> {
    if super::gradients::are_wanted(&[a]) {
        return super::gradients::slogdet(a);
    }
    named("slogdet", || {
        let stack = Stack::square(a)?;
        let (diagonal, signs) = Factors::new(&stack)?.diagonal_and_signs()?;
        let sign = without_negative_zero(signs.prod(1)?.sign()).eval()?;
        Ok((stack.restored(&sign)?, stack.restored(&diagonal.abs().log().sum(1)?)?))
    })
}

/// The determinants.
pub fn det(a: &Tensor) -> Result<Tensor> {
    if super::gradients::are_wanted(&[a]) {
        return super::gradients::det(a);
    }
    named("det", || {
        let stack = Stack::square(a)?;
        let (diagonal, signs) = Factors::new(&stack)?.diagonal_and_signs()?;
        let size = diagonal.abs().prod(1)?;
        // The product may leave the range on its way, and then the logarithms find its size.
        let is_in_range = size.is_finite() & size.greater(0);
        let size = is_in_range.where_(&size, diagonal.abs().log().sum(1)?.exp());
        stack.restored(&without_negative_zero(signs.prod(1)?.sign() * size).eval()?)
    })
}

fn without_negative_zero(values: Expr) -> Expr {
    values.clone().equal(0).where_(0, values)
}
