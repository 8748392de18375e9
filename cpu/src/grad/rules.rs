//! Functions whose gradient is the user's own, or is found by running them again.

use super::{Form, check_count};
use crate::backend::recording;
use crate::error::invalid;
use crate::model::{Scope, listed, refilled};
use crate::tensor::tape::{self, OpenTape, Saved};
use crate::{Model, Norm, Result, Tensor};

/// What a backward pass has of one call.
struct Call {
    /// All tensors of the argument, as they were before the call.
    inputs: Vec<Tensor>,
    /// Whether each needs a gradient.
    are_wanted: Vec<bool>,
    outputs: Vec<Tensor>,
    gradients: Vec<Tensor>,
}

type Backward = dyn Fn(Call) -> Result<Vec<Option<Tensor>>> + Send + Sync;

/// Runs `forward` out of the tapes' sight, and records one step for it.
///
/// Only the argument is hidden. What `forward` captures may have a gradient too, and that flows as it would without the rule.
fn as_one_step<M: Model, R: Model>(
    argument: &M,
    forward: impl FnOnce(&M) -> Result<R>,
    backward: impl FnOnce(&R) -> Box<Backward>,
) -> Result<R> {
    let inputs = listed(argument, Scope::All);
    if !inputs.iter().any(Tensor::is_followed) {
        return forward(argument);
    }
    let saved_inputs = inputs.iter().map(Saved::new).collect::<Result<_>>()?;
    let hidden: Vec<_> =
        inputs.iter().map(|input| if input.is_followed() { input.stopped() } else { input.clone() }).collect();
    let results = forward(&refilled(argument, Scope::All, &hidden))?;
    let outputs = record(&inputs, saved_inputs, &results.tensors(), backward(&results))?;
    Ok(refilled(&results, Scope::Parameters, &outputs))
}

/// Returns the `results` under new aliases, since one may be an input, or be followed already.
fn record(
    inputs: &[Tensor],
    saved_inputs: Vec<Saved>,
    results: &[Tensor],
    backward: Box<Backward>,
) -> Result<Vec<Tensor>> {
    let own = |result: &Tensor| {
        Ok(if result.has_distinct_elements() { result.unlinked() } else { result.copy()?.unlinked() })
    };
    let outputs = results.iter().map(own).collect::<Result<Vec<_>>>()?;
    let saved_outputs = outputs.iter().map(Saved::new).collect::<Result<Vec<_>>>()?;
    let count = inputs.len();
    tape::record(
        &inputs.iter().chain(results).collect::<Vec<_>>(),
        &outputs.iter().collect::<Vec<_>>(),
        move |flow| {
            let inputs: Vec<_> = saved_inputs.iter().map(Saved::get).collect();
            let outputs: Vec<_> = saved_outputs.iter().map(Saved::get).collect();
            let mut gradients = Vec::new();
            for (index, output) in outputs.iter().enumerate() {
                let gradient = flow.take(index)?;
                gradient.iter().try_for_each(|gradient| flow.give(count + index, gradient))?;
                gradients.push(gradient.map_or_else(|| Form::of(output).zeros(), Ok)?);
            }
            let forms: Vec<_> = inputs.iter().map(Form::of).collect();
            let are_wanted = (0..count).map(|input| flow.wants(input)).collect();
            let found = backward(Call { inputs, are_wanted, outputs, gradients })?;
            for (input, (gradient, form)) in found.into_iter().zip(forms).enumerate() {
                if let Some(gradient) = gradient.filter(|_| flow.wants(input)) {
                    form.check(&gradient)?;
                    flow.give(input, gradient)?;
                }
            }
            Ok(())
        },
    )?;
    Ok(outputs)
}

/// Runs `forward`, and has `backward` give its gradient. That is how a kernel of your own gets one.
///
/// `backward` takes the argument, the results and their gradients, which it must not write to. It returns the argument's gradient.
///
/// ```
/// use ironwarp::{Device, Tensor, grad};
///
/// // Rounding, through which the gradient passes unchanged.
/// let rounded = |x: &Tensor| grad::with_rule(x, |x| x.round().eval(), |_, _, gradient| Ok(gradient.clone()));
/// let x = Tensor::from_slice(&[1.25], [], &Device::best())?;
/// assert_eq!(grad::grad(&x, |x| rounded(x)?.pow(2).eval())?.item()?, 2.0);
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub fn with_rule<M, R>(
    argument: &M,
    forward: impl FnOnce(&M) -> Result<R>,
    backward: impl Fn(&M, &R, &R) -> Result<M> + Send + Sync + 'static,
) -> Result<R>
where
    M: Model + Send + Sync + 'static,
    R: Model + Send + Sync + 'static,
{
    as_one_step(argument, forward, |results| {
        let argument = argument.clone();
        let results = results.clone();
        Box::new(move |call| {
            let as_results = |tensors: &[Tensor]| refilled(&results, Scope::Parameters, tensors);
            // A gradient may be broadcast, and a kernel's slice cannot be.
            let gradients = call.gradients.iter().map(Tensor::contiguous).collect::<Result<Vec<_>>>()?;
            let argument = refilled(&argument, Scope::All, &call.inputs);
            let found = listed(&backward(&argument, &as_results(&call.outputs), &as_results(&gradients))?, Scope::All);
            check_count(found.len(), call.inputs.len())?;
            Ok(found.into_iter().map(Some).collect())
        })
    })
}

/// Runs `function`, but keeps only its argument and its results. The backward pass runs it again, which saves memory.
///
/// Put all that it changes into the argument, such as a model with dropout. A second run that gives other results is an error, and
/// that check waits for the device, unless a graph is being recorded.
pub fn recompute<M, R>(argument: &M, function: impl Fn(&M) -> Result<R> + Clone + Send + Sync + 'static) -> Result<R>
where
    M: Model + Send + Sync + 'static,
    R: Model,
{
    let again = function.clone();
    let model = argument.clone();
    as_one_step(argument, function, |_| {
        Box::new(move |call| run_again(call, &|inputs| Ok(again(&refilled(&model, Scope::All, inputs))?.tensors())))
    })
}

fn run_again(call: Call, function: &dyn Fn(&[Tensor]) -> Result<Vec<Tensor>>) -> Result<Vec<Option<Tensor>>> {
    let mut tape = OpenTape::new();
    let watched = |(input, &is_wanted): (&Tensor, &bool)| if is_wanted { tape.watch(input) } else { Ok(input.clone()) };
    let inputs = call.inputs.iter().zip(&call.are_wanted).map(watched).collect::<Result<Vec<_>>>()?;
    let outputs = function(&inputs)?;
    let reverse = tape.close(&outputs)?;
    if !tape::paused(|| are_alike(&call.outputs, &outputs))? {
        return Err(invalid!(
            "recompute: the function gave other results when it ran again; pass it what it changes or draws from as an argument"
        ));
    }
    let mut found = reverse.run(&call.gradients)?.into_iter();
    Ok(call.are_wanted.iter().map(|&is_wanted| if is_wanted { found.next() } else { None }).collect())
}

/// Under a tape some operations take another way, so the last bits may differ.
fn are_alike(first: &[Tensor], second: &[Tensor]) -> Result<bool> {
    if !first.iter().map(Tensor::shape).eq(second.iter().map(Tensor::shape)) {
        return Ok(false);
    }
    for (first, second) in
        first.iter().zip(second).filter(|(first, _)| first.dtype().is_inexact() && !recording::is_open())
    {
        let tolerance = if first.dtype().size() == 2 { 2e-2 } else { 1e-4 };
        let size = first.is_finite().where_(first, 0).norm(Norm::Max)?;
        if (first - second).abs().greater(size * tolerance).any(..)?.item_as()? {
            return Ok(false);
        }
    }
    Ok(true)
}
