//! The launch of an expression whose operands are all laid out alike. Most are, and planning their loops would take a
//! tenth of a small launch.

use ironwarp_gpu::kernels::PACKET;
use ironwarp_gpu::kernels::elementwise::LOOP;
use smallvec::SmallVec;

use super::launch::extent;
use super::{Access, Filling, Graph, Structure, Term, Terms};
use crate::Result;
use crate::plan::Launcher;
use crate::plan::layout::View;

impl Graph<'_> {
    /// The number of elements, if `model` and every input are row-major, aligned to a packet, and of one shape.
    #[inline]
    pub fn dense_len(&self, model: &View) -> Option<usize> {
        let mut len = 1;
        for (&own, &stride) in model.shape.iter().zip(&model.strides).rev() {
            len = if stride == len as isize { len * own } else { return None };
        }
        let aligned = |view: &View| view.address.is_multiple_of(PACKET.into());
        let alike = |view: &&View| view.shape.iter().eq(&model.shape) && view.strides.iter().eq(&model.strides);
        (len > 0 && aligned(model) && self.inputs.iter().all(|view| aligned(view) && alike(view))).then_some(len)
    }

    /// Whether it computes nothing, so that the driver may do the work.
    pub fn only_moves(&self) -> bool {
        matches!(self.terms[..], [Term::Input(..) | Term::Scalar(..)])
    }

    /// What [`Loops::launch`](super::Loops::launch) would start, for the `len` that [`Self::dense_len`] gave.
    #[inline]
    pub fn launch_dense(&self, output: &View, len: usize, launcher: &impl Launcher) -> Result<()> {
        let size = self.inputs.iter().fold(output.dtype.size(), |size, view| size.max(view.dtype.size()));
        let lanes = PACKET as usize >> size.ilog2();
        let (terms, accesses, arguments) = (Terms::new(), SmallVec::new(), SmallVec::new());
        let structure = Structure {
            kernel: LOOP.name,
            stores: true,
            terms,
            accesses,
            lanes: lanes as u8,
            levels: 1,
            whole_packets: true,
        };
        let mut filling = Filling { structure, arguments };
        self.terms.iter().for_each(|&term| filling.structure.terms.push(term));
        self.scalars.iter().for_each(|&scalar| filling.arguments.push(scalar));
        for view in self.inputs.iter().chain([&output]) {
            filling.structure.accesses.push(Access::Dense);
            filling.arguments.push(view.address);
        }
        let (extent, grid) = extent(len, lanes);
        launcher.spliced(LOOP, grid, extent, &filling)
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

        fn spliced<P: Parameters>(&self, _: Kernel<P>, grid: Grid, _: P, filling: &Filling) -> Result<()> {
            self.0.borrow_mut().push(format!("{grid:?} {:?} {:?}", filling.structure, filling.arguments));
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
                let (input, output, launches) = (view(256, from, shape), view(4112, to, shape), Launches::default());
                let terms =
                    smallvec![Term::Scalar(0, from), Term::Input(0, from), Term::Apply(Op::Cast(to), from, [1; 3])];
                let graph = Graph { terms, inputs: smallvec![&input], scalars: smallvec![9] };
                assert_eq!(graph.dense_len(&output), Some(output.len()));
                graph.launch_dense(&output, output.len(), &launches)?;
                Loops::filling_memory(&graph, &output).launch(&launches)?;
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
                assert_eq!(Graph { inputs: smallvec![input], ..Graph::default() }.dense_len(output), None, "{other:?}");
            }
        }
    }
}
