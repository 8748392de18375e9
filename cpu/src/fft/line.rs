//! A transform along one axis, on any device.

use super::{detours, tables};
use crate::backend::operations::fft::Fourier;
use crate::error::invalid;
use crate::plan;
use crate::plan::fft::{self as planner, Form, MAX_LEN, PlannedPass, Transform, complex_of};
use crate::plan::layout::{self, Shape};
use crate::tensor::Operands;
use crate::{DType, DeviceKind, Result, Tensor};

/// What a transform reads: f32 or f64, or complex numbers, as its form demands.
pub(super) enum Input<'a> {
    Borrowed(&'a Tensor),
    /// A dense tensor that nothing else has, and that may be overwritten.
    Owned(Tensor),
}

impl Input<'_> {
    pub fn tensor(&self) -> &Tensor {
        match self {
            Self::Borrowed(tensor) => tensor,
            Self::Owned(tensor) => tensor,
        }
    }
}

/// A dense tensor with unspecified contents and `len` elements along `axis`, which is otherwise like `model`.
pub(super) fn empty_like(model: &Tensor, axis: usize, len: usize, dtype: DType) -> Result<Tensor> {
    let mut shape = Shape::from_slice(model.shape());
    shape[axis] = len;
    // A broadcast view has no order to keep. Nor has an axis of one element, which may now get more.
    let has_order = model.has_distinct_elements() && model.shape()[axis] > 1;
    let order = if has_order { model.layout().memory_order() } else { layout::axes(shape.len()) };
    Tensor::empty(&shape, &order, dtype, model.device())
}

/// The transform, as a dense tensor of its own. Its length may be 1 too.
pub(super) fn transformed(input: Input, transform: &Transform) -> Result<Tensor> {
    let Transform { axis, len, form, .. } = *transform;
    let whole = input.tensor();
    if whole.is_followed() {
        return super::gradient::transformed_on_tape(whole, *transform);
    }
    let x = &whole.slice(axis, ..whole.shape()[axis].min(transform.input_len()))?;
    let device = x.device();
    let complex = complex_of(x.dtype());
    let dtype = if form == Form::HalfToReal { complex.part() } else { complex };
    let new_output = || empty_like(x, axis, transform.output_len(), dtype);

    if x.is_empty() || len == 1 {
        let output = new_output()?;
        match form {
            _ if x.is_empty() => output.assign(0)?,
            Form::HalfToReal => output.assign(x.real())?,
            _ if transform.conjugates_input != transform.conjugates_output => output.assign(x.conj())?,
            _ => output.assign(x)?,
        }
        return Ok(output);
    }

    let may_overwrite = matches!(input, Input::Owned(_)) && whole.dtype() == dtype && whole.shape()[axis] == len;
    if device.kind() == DeviceKind::Cpu {
        let output = if may_overwrite { whole.clone() } else { new_output()? };
        return run(transform, x, output, Vec::new());
    }
    if len > MAX_LEN {
        return Err(invalid!("a transform of length {len} is too long for {device}, where the limit is 2³¹"));
    }

    plan::log(format_args!("fft of {} {:?}: {transform}", x.dtype(), x.shape()));
    let target = device.queue().target();
    let plan = |output: &Tensor| planner::plan(transform, x.layout(), output.layout(), &target);
    // The first of several passes moves the elements, and so cannot work in place.
    if may_overwrite
        && let Ok(passes) = plan(whole)
        && passes.len() == 1
    {
        return run(transform, x, whole.clone(), passes);
    }
    let output = new_output()?;
    match plan(&output) {
        Ok(passes) => run(transform, x, output, passes),
        Err(detour) => {
            drop(output);
            detours::take(detour, x, transform)
        }
    }
}

/// `output` is new, or is the input and nothing else has it.
fn run(transform: &Transform, input: &Tensor, output: Tensor, passes: Vec<PlannedPass>) -> Result<Tensor> {
    let device = input.device();
    let prepared = passes.iter().map(|pass| tables::for_tile(pass.tile, device)).collect::<Result<Vec<_>>>()?;
    let mut operands = Operands::default();
    let passes = passes.into_iter().zip(&prepared);
    let work = Fourier {
        transform: *transform,
        passes: passes
            .map(|(pass, (schedule, tables))| (pass, schedule.clone(), operands.read(tables).address))
            .collect(),
        input: operands.read(input),
        output: operands.write(&output),
    };
    // SAFETY: the output was made for this transform of this input, and the passes were planned for the two.
    unsafe { operands.run(device, &work) }?;
    Ok(output.clone())
}
