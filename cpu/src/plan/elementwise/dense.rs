//! The launch of an expression whose operands are all laid out alike. Most are, and planning their loops would take a
//! tenth of a small launch.

use ironwarp_gpu::kernels::PACKET;
use ironwarp_gpu::kernels::elementwise::LOOP;
use smallvec::SmallVec;

use super::launch::extent;
use super::{Access, Dataflow, Splice, Structure, Term, Terms};
use crate::Result;
use crate::plan::Launcher;
use crate::plan::layout::View;

impl Dataflow<'_> {
    /// The number of elements, if `model` and every operand are row-major, aligned to a packet, and of one shape.
    #[inline]
    pub fn dense_len(&self, model: &View) -> Option<usize> {
        let is_alike = |view: &&View| view.address.is_multiple_of(PACKET.into()) && view.is_laid_out_as(model);
        model.row_major_len().filter(|_| self.operands.iter().all(is_alike))
    }

    /// Whether it computes nothing, so that the driver may do the work.
    pub fn only_moves(&self) -> bool {
        matches!(self.terms[..], [Term::Input(..) | Term::Scalar(..), Term::Store(..)])
    }

    /// What [`Loops::launch`](super::Loops::launch) would start, for the `len` that [`Self::dense_len`] gave.
    #[inline]
    pub fn launch_dense(&self, len: usize, few: usize, launcher: &impl Launcher) -> Result<()> {
        let widest = self.operands.iter().fold(1, |size, view| view.dtype.size().max(size));
        let lanes = if len <= few { 1 } else { self.lanes(widest) };
        let structure = Structure {
            kernel: LOOP.name,
            terms: Terms::new(),
            accesses: SmallVec::new(),
            lanes: lanes as u8,
            levels: 1,
            whole_packets: true,
            wide_offsets: false,
        };
        // The lists are filled where they lie, since moving them afterwards would cost as much again.
        let mut splice = Splice { structure, arguments: SmallVec::new() };
        self.terms.iter().for_each(|&term| splice.structure.terms.push(term));
        self.scalars.iter().for_each(|&scalar| splice.arguments.push(scalar));
        for view in self.operands {
            splice.structure.accesses.push(Access::Dense);
            splice.arguments.push(view.address);
        }
        let (extent, grid) = extent(len, lanes);
        launcher.spliced(LOOP, grid, extent, &splice)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use ironwarp_gpu::kernels::Kernel;
    use ironwarp_gpu::kernels::elementwise::Op;
    use ironwarp_gpu::math::DType;
    use smallvec::smallvec;

    use super::*;
    use crate::plan::elementwise::Loops;
    use crate::plan::layout::{Shape, dense_strides};
    use crate::plan::{Grid, Parameters, TensorMap};

    #[derive(Default)]
    struct Launches(RefCell<Vec<String>>);

    impl Launcher for Launches {
        fn launch<P: Parameters>(&self, _: Kernel<P>, _: Grid, _: P, _: &[TensorMap]) -> Result<()> {
            unreachable!("an expression is spliced")
        }

        fn spliced<P: Parameters>(&self, _: Kernel<P>, grid: Grid, _: P, splice: &Splice) -> Result<()> {
            self.0.borrow_mut().push(format!("{grid:?} {:?} {:?}", splice.structure, splice.arguments));
            Ok(())
        }
    }

    fn view(address: u64, dtype: DType, shape: &[usize]) -> View {
        View { address, dtype, shape: Shape::from_slice(shape), strides: dense_strides(shape, 0..shape.len()) }
    }

    #[test]
    fn it_starts_what_the_loops_would() -> Result<()> {
        for shape in [&[][..], &[1], &[7], &[1, 1000, 1], &[33, 65], &[2, 3, 4, 5, 6]] {
            for (&from, &to) in DType::ALL.iter().flat_map(|from| DType::ALL.iter().map(move |to| (from, to))) {
                let input = view(256, from, shape);
                let output = view(4112, to, shape);
                let launches = Launches::default();
                let cast = Term::Apply(Op::Cast(to), from, [1; 3]);
                let terms = &[Term::Scalar(0, from), Term::Input(0, from), cast, Term::Store(1, to, 2)];
                let dataflow = Dataflow { terms, operands: &[&input, &output], scalars: &[9] };
                assert_eq!(dataflow.dense_len(&output), Some(output.len()));
                dataflow.launch_dense(output.len(), 1000, &launches)?;
                Loops::following(dataflow, &output).launch(1000, &launches)?;
                let launches = launches.0.into_inner();
                assert_eq!(launches[0], launches[1]);
            }
        }
        Ok(())
    }

    #[test]
    fn other_layouts_are_left_to_the_loops() {
        let square = view(256, DType::F32, &[4, 4]);
        let others = [
            View { address: 260, ..square.clone() },
            View { strides: smallvec![1, 4], ..square.clone() },
            View { strides: smallvec![8, 1], ..square.clone() },
            View { strides: smallvec![0, 1], ..square.clone() },
            view(256, DType::F32, &[4]),
            view(256, DType::F32, &[1, 4]),
            view(256, DType::F32, &[0, 4]),
        ];
        for other in &others {
            for [input, output] in [[&square, other], [other, &square]] {
                let dataflow = Dataflow { terms: &[], operands: &[input, output], scalars: &[] };
                assert_eq!(dataflow.dense_len(output), None, "{other:?}");
            }
        }
    }
}
