//! Sums of products in Einstein's notation. The operands are multiplied two at a time, as matrices wherever that fits.

mod order;
mod subscripts;

use self::order::{LabelSet, Problem, set_of};
use self::subscripts::{LABELS, Label, Subscripts, describe};
use super::{Expr, Tensor, result_type};
use crate::Result;
use crate::error::invalid;
use crate::plan::layout::{self, Shape, Strides};

/// A tensor whose axes have distinct labels, and none the length 1.
struct Term {
    tensor: Tensor,
    labels: Vec<Label>,
}

fn has(set: LabelSet, label: Label) -> bool {
    set >> label & 1 != 0
}

impl Term {
    /// Takes the diagonal of the axes that share a label, and drops those of length 1, which broadcast. It notes the `lens`.
    fn new(tensor: &Tensor, labels: &[Label], lens: &mut [usize]) -> Result<Self> {
        let mut own_labels = Vec::new();
        let mut shape = Shape::new();
        let mut strides = Strides::new();
        for (axis, &label) in labels.iter().enumerate() {
            let len = tensor.shape()[axis];
            let first_axis = labels.iter().position(|&other| other == label).unwrap_or(axis);
            let other_len = if first_axis < axis { tensor.shape()[first_axis] } else { lens[label] };
            if len != other_len && (first_axis < axis || (len != 1 && other_len != 1)) {
                return Err(invalid!("einsum: {} has the lengths {other_len} and {len}", describe(label)));
            }
            if let Some(own) = own_labels.iter().position(|&other| other == label) {
                strides[own] = strides[own].wrapping_add(tensor.strides()[axis]);
            } else if len != 1 {
                lens[label] = len;
                own_labels.push(label);
                shape.push(len);
                strides.push(tensor.strides()[axis]);
            }
        }
        Ok(Self { tensor: tensor.with_layout(&shape, &strides), labels: own_labels })
    }

    fn set(&self) -> LabelSet {
        set_of(&self.labels)
    }

    fn axis_of(&self, label: Label) -> Option<usize> {
        self.labels.iter().position(|&own| own == label)
    }

    /// Its labels that are in `set`, from the outermost in memory.
    fn labels_in(&self, set: LabelSet) -> Vec<Label> {
        let in_memory = self.tensor.view.memory_order().into_iter().map(|axis| self.labels[axis]);
        in_memory.filter(|&label| has(set, label)).collect()
    }

    /// The view with an axis for each of `labels`, which include all its own. Those that it lacks have the length 1.
    fn along(&self, labels: &[Label]) -> Result<Tensor> {
        let axes = labels.iter().map(|&label| self.axis_of(label));
        let shape: Shape = axes.clone().map(|axis| axis.map_or(1, |axis| self.tensor.shape()[axis])).collect();
        let strides: Strides = axes.map(|axis| axis.map_or(0, |axis| self.tensor.strides()[axis])).collect();
        layout::checked_bytes(&shape, self.tensor.dtype())?;
        Ok(self.tensor.with_layout(&shape, &strides))
    }

    /// The sum of `values`, whose axes have `labels`, over those that are not `needed`.
    fn summed(values: Expr, labels: &[Label], needed: LabelSet) -> Result<Self> {
        let axes: Vec<usize> = (0..labels.len()).filter(|&axis| !has(needed, labels[axis])).collect();
        let tensor = if axes.is_empty() { values.eval()? } else { values.sum(axes)?.to_dtype(values.dtype())? };
        Ok(Self { tensor, labels: labels.iter().copied().filter(|&label| has(needed, label)).collect() })
    }

    /// A batch of matrices, whose three axes each stand for a group of labels. It is a view if the strides allow one.
    fn as_matrices(&self, groups: [&[Label]; 3]) -> Result<Tensor> {
        let ordered = self.along(&groups.concat())?;
        let mut shape = Shape::new();
        let mut strides = Strides::new();
        let mut is_view = true;
        let mut start = 0;
        for group in groups {
            let lens = &ordered.shape()[start..start + group.len()];
            let own = &ordered.strides()[start..start + group.len()];
            is_view &= (1..group.len()).all(|axis| own[axis - 1] == own[axis].wrapping_mul(lens[axis] as isize));
            shape.push(lens.iter().product());
            strides.push(own.last().copied().unwrap_or(1));
            start += group.len();
        }
        if is_view { Ok(ordered.with_layout(&shape, &strides)) } else { ordered.reshape(shape) }
    }

    /// The product, summed over the labels that are not `needed`. Both terms have all of those.
    fn times(&self, other: &Self, needed: LabelSet, lens: &[usize]) -> Result<Self> {
        /// A matrix product of fewer results than this for each batch does better as a sum that computes its terms on the way.
        const SMALL_RESULT: usize = 16;

        let shared = self.set() & other.set();
        // The larger term decides the order of the shared labels, so that it is the one that needs no copy.
        let larger = if self.tensor.len() >= other.tensor.len() { self } else { other };
        let batch = larger.labels_in(shared & needed);
        let inner = larger.labels_in(shared & !needed);
        let rows = self.labels_in(!shared);
        let columns = other.labels_in(!shared);
        let labels = [&batch[..], &rows, &columns].concat();
        let results = rows.iter().chain(&columns).fold(1usize, |size, &label| size.saturating_mul(lens[label]));

        if inner.is_empty() || results == 1 || (results < SMALL_RESULT && !batch.is_empty()) {
            let all = [labels, inner].concat();
            return Self::summed(self.along(&all)? * other.along(&all)?, &all, needed);
        }
        let left = self.as_matrices([&batch, &rows, &inner])?;
        let right = other.as_matrices([&batch, &inner, &columns])?;
        let shape: Shape = labels.iter().map(|&label| lens[label]).collect();
        Ok(Self { tensor: left.matmul(&right)?.reshape(shape)?, labels })
    }
}

impl Tensor {
    /// The sum of products that `subscripts` describes, by NumPy's rules, in the operands' common dtype. If there is one operand
    /// and nothing to sum, the result is a view of it.
    ///
    /// ```
    /// # use ironwarp::{Device, Tensor};
    /// let x = Tensor::from_slice(&[1.0, 2.0, 3.0, 4.0], [2, 2], &Device::best())?;
    /// assert_eq!(Tensor::einsum("ii", &[x.clone()])?.item()?, 5.0);
    /// assert_eq!(Tensor::einsum("ij,kj->ik", &[x.clone(), x])?.to_vec::<f64>()?, [5.0, 11.0, 11.0, 25.0]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn einsum(subscripts: &str, operands: &[Self]) -> Result<Self> {
        let ranks: Vec<usize> = operands.iter().map(Self::ndim).collect();
        let Subscripts { inputs, output } = Subscripts::parse(subscripts, &ranks)?;
        let dtype = result_type(operands.iter().map(Self::dtype));
        let mut lens = [1; LABELS];
        let mut terms = Vec::new();
        for (operand, labels) in operands.iter().zip(&inputs) {
            operands[0].check_device("einsum", operand)?;
            terms.push(Term::new(operand, labels, &mut lens)?);
        }
        let problem = Problem { lens: &lens, output: set_of(&output) };
        let sets = |terms: &[Term]| terms.iter().map(Term::set).collect::<Vec<_>>();

        for index in 0..terms.len() {
            let needed = problem.needed(&sets(&terms), &[index]);
            let term = &mut terms[index];
            if term.set() & !needed == 0 {
                term.tensor = term.tensor.to_dtype(dtype)?;
            } else {
                *term = Term::summed(term.tensor.cast(dtype), &term.labels, needed)?;
            }
        }
        while terms.len() > 1 {
            let sets = sets(&terms);
            let pair @ [first, second] = problem.next_pair(&sets);
            let other = terms.remove(second);
            terms[first] = terms[first]
                .times(&other, problem.needed(&sets, &pair), &lens)
                .map_err(|error| error.during("einsum"))?;
        }
        terms[0].along(&output)
    }
}
