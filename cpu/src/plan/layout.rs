//! Shapes and strides.

use std::cmp::Reverse;
use std::ops::Range;

use ironwarp_gpu::math::DType;
use smallvec::{SmallVec, smallvec};

use crate::Result;
use crate::error::invalid;

/// The most axes that a tensor can have. It is NumPy's limit too.
pub const MAX_DIMS: usize = 64;

pub(crate) type Shape = SmallVec<[usize; 4]>;
pub(crate) type Strides = SmallVec<[isize; 4]>;

/// Elements at an address. Strides count elements, and may be zero or negative.
#[derive(Debug, PartialEq)]
pub(crate) struct View {
    /// Of the element whose indices are all zero.
    pub address: u64,
    pub dtype: DType,
    pub shape: Shape,
    pub strides: Strides,
}

/// Each operation clones views, and a `SmallVec` clones itself item by item.
impl Clone for View {
    #[inline]
    fn clone(&self) -> Self {
        #[inline]
        fn copy<T: Copy + Default>(list: &SmallVec<[T; 4]>) -> SmallVec<[T; 4]> {
            let item = |index| list.get(index).copied().unwrap_or_default();
            if list.len() <= 4 { SmallVec::from_buf_and_len([0, 1, 2, 3].map(item), list.len()) } else { list.clone() }
        }
        Self { shape: copy(&self.shape), strides: copy(&self.strides), ..*self }
    }
}

/// The size of a dense tensor. As in NumPy, the axes that are not empty must fit an `isize` of bytes in any case.
pub(crate) fn checked_bytes(shape: &[usize], dtype: DType) -> Result<usize> {
    if shape.len() > MAX_DIMS {
        return Err(invalid!("a shape has {} axes, and the limit is {MAX_DIMS}", shape.len()));
    }
    let bytes = shape.iter().try_fold(dtype.size(), |bytes, &len| bytes.checked_mul(len.max(1)));
    match bytes.filter(|&bytes| bytes <= isize::MAX as usize) {
        Some(bytes) => Ok(if shape.contains(&0) { 0 } else { bytes }),
        None => Err(invalid!("a tensor of {dtype} with shape {shape:?} is too large to address")),
    }
}

/// All axes, in row-major order. Copying them takes a launch less time than counting does.
pub(crate) fn axes(rank: usize) -> Shape {
    if rank <= 4 { Shape::from_buf_and_len([0, 1, 2, 3], rank) } else { (0..rank).collect() }
}

/// The strides of a dense tensor whose axes lie in memory in `order`, outermost first.
pub(crate) fn dense_strides(shape: &[usize], order: impl DoubleEndedIterator<Item = usize>) -> Strides {
    let mut strides: Strides = smallvec![0; shape.len()];
    let mut stride = 1;
    for axis in order.rev() {
        strides[axis] = stride;
        stride *= shape[axis].max(1) as isize;
    }
    strides
}

/// The shape that both broadcast to, by NumPy's rule.
pub(crate) fn broadcast(a: &[usize], b: &[usize]) -> Option<Shape> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = Shape::from_slice(long);
    for (len, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        match (*len, other) {
            (1, _) => *len = other,
            (len, other) if other == 1 || len == other => {}
            _ => return None,
        }
    }
    Some(shape)
}

/// The order in memory of the axes of a result of `shape`: that of the full-size `inputs` if they agree, as in NumPy.
pub(crate) fn result_order<'a>(inputs: impl Iterator<Item = &'a View>, shape: &[usize]) -> Shape {
    let is_full_size = |view: &&View| shape.len() > 1 && view.shape[..] == *shape && !view.repeats();
    let mut orders = inputs.filter(is_full_size).map(View::memory_order);
    match orders.next() {
        Some(first) if orders.all(|order| order == first) => first,
        _ => axes(shape.len()),
    }
}

/// Whether two ranges of addresses have a byte in common.
pub(crate) fn spans_overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

impl View {
    /// Bytes in row-major order from address 0 on. It is not memory: each element's address is its number.
    pub fn counting(shape: &[usize]) -> Self {
        let strides = dense_strides(shape, 0..shape.len());
        Self { address: 0, dtype: DType::U8, shape: Shape::from_slice(shape), strides }
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The stride along `axis` once this is broadcast to `rank` axes.
    pub fn broadcast_stride(&self, axis: usize, rank: usize) -> isize {
        match (axis + self.shape.len()).checked_sub(rank) {
            Some(own) if self.shape[own] != 1 => self.strides[own],
            _ => 0,
        }
    }

    /// The axes from the largest stride to the smallest.
    pub fn memory_order(&self) -> Shape {
        let mut order = axes(self.shape.len());
        order.sort_by_key(|&axis| Reverse(self.strides[axis].unsigned_abs()));
        order
    }

    /// Whether the elements fill one block of memory with the axes in `order`.
    #[inline]
    pub fn is_dense_in(&self, order: impl DoubleEndedIterator<Item = usize>) -> bool {
        let follows = |stride: isize, axis: usize| {
            (self.shape[axis] == 1 || self.strides[axis] == stride).then(|| stride * self.shape[axis] as isize)
        };
        order.rev().try_fold(1, follows).is_some() || self.len() == 0
    }

    /// The number of elements, if they are consecutive in row-major order.
    #[inline]
    pub fn contiguous_len(&self) -> Option<usize> {
        let follows =
            |len: usize, (&own, &stride): (&usize, &isize)| (own == 1 || stride == len as isize).then(|| len * own);
        self.shape.iter().zip(&self.strides).rev().try_fold(1, follows).or_else(|| self.shape.contains(&0).then_some(0))
    }

    /// The number of elements, if there are some, and its strides are those of a new row-major tensor.
    #[inline]
    pub fn row_major_len(&self) -> Option<usize> {
        let mut len = 1;
        for (&own, &stride) in self.shape.iter().zip(&self.strides).rev() {
            if stride != len as isize {
                return None;
            }
            len *= own;
        }
        (len > 0).then_some(len)
    }

    /// Whether the two have the same shape and strides.
    #[inline]
    pub fn is_laid_out_as(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || (self.shape.iter().eq(&other.shape) && self.strides.iter().eq(&other.strides))
    }

    /// Whether some element may be seen more than once: if it is broadcast, or has another library's strides that
    /// interleave.
    pub fn repeats(&self) -> bool {
        let axes = || self.shape.iter().zip(&self.strides).filter(|&(&len, _)| len > 1).enumerate();
        let is_crowded = |(axis, (_, stride)): (usize, (&usize, &isize))| {
            let inner = axes().filter(|&(other, (_, own))| other != axis && own.abs() <= stride.abs());
            inner.map(|(_, (&len, own))| (len - 1) * own.unsigned_abs()).sum::<usize>() >= stride.unsigned_abs()
        };
        self.len() > 0 && axes().any(is_crowded)
    }

    /// The view with a length of 1 along each axis that it is broadcast along.
    pub fn without_broadcasts(&self) -> Self {
        let len = |(&len, &stride): (&usize, &isize)| if stride == 0 { len.min(1) } else { len };
        Self { shape: self.shape.iter().zip(&self.strides).map(len).collect(), ..self.clone() }
    }

    /// The addresses from the lowest element to past the highest.
    pub fn span(&self) -> Range<u64> {
        let size = self.dtype.size() as i64;
        let reach = self.shape.iter().zip(&self.strides).map(|(&len, &stride)| (len as i64 - 1) * stride as i64 * size);
        let (before, after) = reach.fold((0, size), |(low, high), reach| (low + reach.min(0), high + reach.max(0)));
        match self.len() {
            0 => 0..0,
            _ => self.address.wrapping_add_signed(before)..self.address.wrapping_add_signed(after),
        }
    }

    /// Whether the two may have a byte in common.
    pub fn overlaps(&self, other: &Self) -> bool {
        spans_overlap(&self.span(), &other.span())
    }

    /// As [`Self::overlaps`], but it also tells apart views that interleave, such as two columns of a matrix.
    pub fn meets(&self, other: &Self) -> bool {
        let lie_apart = |period: i64| {
            let own = self.bytes_modulo(period);
            let others = other.bytes_modulo(period);
            let distance = (others.start - own.start).rem_euclid(period);
            distance >= own.end - own.start && period - distance >= others.end - others.start
        };
        self.overlaps(other) && !self.steps().chain(other.steps()).any(|(_, step)| lie_apart(step.abs()))
    }

    /// The length of each axis that moves, and its stride in bytes.
    fn steps(&self) -> impl Iterator<Item = (i64, i64)> {
        let size = self.dtype.size() as i64;
        let axes = self.shape.iter().zip(&self.strides).map(move |(&len, &stride)| (len as i64, stride as i64 * size));
        axes.filter(|&(len, step)| len > 1 && step != 0)
    }

    /// A range that has each of its bytes, give or take a multiple of `period`.
    fn bytes_modulo(&self, period: i64) -> Range<i64> {
        let first = (self.address % period as u64) as i64;
        let mut bytes = first..first + self.dtype.size() as i64;
        for (len, step) in self.steps().filter(|(_, step)| step % period != 0) {
            let reach = (len - 1) * step;
            bytes.start += reach.min(0);
            bytes.end += reach.max(0);
        }
        bytes
    }

    /// Adds an innermost axis.
    #[inline]
    pub fn push_axis(&mut self, len: usize, stride: isize) {
        self.shape.push(len);
        self.strides.push(stride);
    }

    /// Moves the first element `count` elements on.
    pub fn advance(&mut self, count: isize) {
        self.address = self.address.wrapping_add_signed(count as i64 * self.dtype.size() as i64);
    }
}

/// Nested loops that walk several operands together, with as few levels as their strides allow.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Nest {
    /// Outermost first. There is at least one.
    pub lens: Shape,
    /// By level, then by operand.
    strides: SmallVec<[isize; 12]>,
    operands: usize,
}

impl Nest {
    /// The loops over the axes `order` of `shape`. `stride` takes an operand and an axis.
    pub fn new(shape: &[usize], order: &[usize], operands: usize, stride: impl Fn(usize, usize) -> isize) -> Self {
        let mut nest = Self { lens: Shape::new(), strides: SmallVec::new(), operands };
        for &axis in order.iter().filter(|&&axis| shape[axis] != 1) {
            let continues =
                |level| (0..operands).all(|i| nest.stride(i, level) == stride(i, axis) * shape[axis] as isize);
            match nest.lens.len().checked_sub(1) {
                Some(level) if continues(level) => {
                    nest.lens[level] *= shape[axis];
                    nest.strides.truncate(level * operands);
                }
                _ => nest.lens.push(shape[axis]),
            }
            (0..operands).for_each(|operand| nest.strides.push(stride(operand, axis)));
        }
        if nest.lens.is_empty() {
            nest.lens.push(1);
            nest.strides.resize(operands, 0);
        }
        nest
    }

    pub fn stride(&self, operand: usize, level: usize) -> isize {
        self.strides[level * self.operands + operand]
    }

    pub fn innermost(&self) -> usize {
        self.lens.len() - 1
    }

    /// Whether the operand's elements are consecutive, in the order of the loops.
    pub fn is_dense(&self, operand: usize) -> bool {
        let follows = |expected: isize, level: usize| {
            (self.lens[level] == 1 || self.stride(operand, level) == expected)
                .then(|| expected * self.lens[level] as isize)
        };
        (0..self.lens.len()).rev().try_fold(1, follows).is_some()
    }

    /// The operand's offset at iteration `index`.
    pub fn offset(&self, operand: usize, mut index: usize) -> isize {
        let mut offset = 0;
        for (level, &len) in self.lens.iter().enumerate().rev() {
            offset += (index % len) as isize * self.stride(operand, level);
            index /= len;
        }
        offset
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn views_that_do_not_meet_have_no_byte_in_common() {
        let mut views = Vec::new();
        for (dtype, first) in [(DType::F32, 0), (DType::F32, 1), (DType::F32, 7), (DType::F64, 0), (DType::F64, 3)] {
            for strides in [[6, 1], [6, 2], [-6, 1], [1, 6], [4, 0], [5, -2], [12, 3]] {
                for shape in [[3, 1], [1, 3], [2, 3], [4, 2]] {
                    let address = 1024 + first * dtype.size() as u64;
                    views.push(View { address, dtype, shape: shape[..].into(), strides: strides[..].into() });
                }
            }
        }
        let bytes = |view: &View| -> Vec<i64> {
            let size = view.dtype.size() as isize;
            let offset = |i: usize| {
                (i / view.shape[1]) as isize * view.strides[0] + (i % view.shape[1]) as isize * view.strides[1]
            };
            (0..view.len())
                .flat_map(|i| (0..size).map(move |byte| view.address as i64 + (offset(i) * size + byte) as i64))
                .collect()
        };
        let mut told_apart = 0;
        for (a, b) in views.iter().flat_map(|a| views.iter().map(move |b| (a, b))).filter(|(a, b)| !a.meets(b)) {
            let others = bytes(b);
            assert!(!bytes(a).iter().any(|byte| others.contains(byte)), "{a:?} {b:?}");
            told_apart += usize::from(a.overlaps(b));
        }
        assert!(told_apart > 500, "{told_apart}");
    }

    #[test]
    fn loops_merge_only_where_every_operand_allows() {
        let strides = [[12, 4, 4, 1], [0, 0, 4, 1], [12, 4, 4, 1]];
        let nest =
            |operands: &[usize]| Nest::new(&[2, 1, 3, 4], &[0, 1, 2, 3], 2, |i, axis| strides[operands[i]][axis]);
        assert_eq!(nest(&[0, 2]).lens[..], [24]);
        let broadcast = nest(&[0, 1]);
        assert_eq!(broadcast.lens[..], [2, 12]);
        assert_eq!((broadcast.is_dense(0), broadcast.is_dense(1), broadcast.offset(1, 17)), (true, false, 5));
    }
}
