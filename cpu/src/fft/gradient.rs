//! The rule for a transform along one axis: its adjoint is a transform in the other direction.

use super::line::{Input, transformed};
use crate::plan::fft::{Form, Transform};
use crate::tensor::tape;
use crate::{Expr, Result, Tensor};

fn adjoint(transform: Transform, gradient: &Tensor) -> Result<Expr> {
    let Transform { axis, len, form, .. } = transform;
    let is_inverse = !(transform.conjugates_input || transform.conjugates_output);
    let is_of_reals = form == Form::HalfToReal;
    let opposite = Transform {
        form: if is_of_reals { Form::RealToHalf } else { Form::Whole },
        conjugates_input: is_inverse && !is_of_reals,
        conjugates_output: is_inverse,
        ..transform
    };
    let values = transformed(Input::Borrowed(gradient), &opposite)?;
    if !is_of_reals {
        return Ok(values.into());
    }
    // Each frequency of a half spectrum also stands for its mirror image, unless it is that itself.
    let along: Vec<_> = (axis..values.ndim()).map(|other| if other == axis { len / 2 + 1 } else { 1 }).collect();
    let is_own_image = (Expr::positions(along, values.device()) * 2 % len as i64).equal(0);
    Ok(is_own_image.where_(&values, &values * 2))
}

#[cold]
pub(super) fn transformed_on_tape(x: &Tensor, transform: Transform) -> Result<Tensor> {
    let axis = transform.axis;
    let used = x.shape()[axis].min(transform.input_len());
    let result = tape::paused(|| transformed(Input::Borrowed(x), &transform))?;
    tape::record_result(&[&x.slice(axis, ..used)?], result, move |flow, gradient| {
        flow.give(0, crate::deferral::defer(&adjoint(transform, &gradient)?)?.slice(axis, ..used)?)
    })
}
