//! What the tape promises besides its rules.

pub mod rules;

use std::thread;

use ironwarp::grad::{grad, recompute, stop_gradient, value_and_grad, vjp, with_rule};
use ironwarp::nn::{Dropout, Mode};
use ironwarp::random::Generator;
use ironwarp::{DType, Device, Graph, Norm, Tensor, linalg};
use test_kernels::language::axpy_f64;

use crate::support::{assert_error, test_kernels};
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    only_the_argument_counts,
    corners_have_their_conventions,
    each_gradient_has_memory_of_its_own,
    overwritten_values_are_kept,
    what_has_no_rule_is_an_error,
    a_kernel_gets_a_rule,
    a_recomputed_part_has_the_same_gradient,
    other_threads_are_recorded,
    a_graph_replays_a_gradient,
    a_chain_of_elementwise_steps_fuses,
];

fn vector(values: &[f64], device: &Device) -> Result<Tensor> {
    Ok(Tensor::from_slice(values, [values.len()], device)?)
}

fn values(tensor: &Tensor) -> Vec<f64> {
    tensor.to_vec().unwrap()
}

fn only_the_argument_counts(device: &Device) -> Result {
    let x = vector(&[2.0, 3.0], device)?;
    assert_eq!(values(&grad(&x, |y| (&x * y).sum(..))?), [2.0, 3.0]);
    assert_eq!(values(&grad(&x, |y| (stop_gradient(y) * y).sum(..))?), [2.0, 3.0]);
    let (first, second) = grad(&(x.clone(), x.clone()), |(a, b)| (a * b * b).sum(..))?;
    assert_eq!([values(&first), values(&second)], [[4.0, 9.0], [8.0, 18.0]]);
    // The inner gradient is 1, whatever x is.
    let nested = grad(&x, |x| (x * grad(x, |y| (x + y).sum(..))?).sum(..))?;
    assert_eq!(values(&nested), [1.0, 1.0]);
    let third = grad(&x, |x| grad(x, |x| grad(x, |x| x.pow(4).sum(..))?.sum(..))?.sum(..))?;
    assert_eq!(values(&third), [48.0, 72.0]);
    Ok(())
}

fn corners_have_their_conventions(device: &Device) -> Result {
    let x = vector(&[0.0, 0.0, -1.0], device)?;
    assert_eq!(values(&grad(&x, |x| x.relu().sum(..))?), [0.0; 3]);
    assert_eq!(values(&grad(&x, |x| x.abs().sum(..))?), [0.0, 0.0, -1.0]);
    assert_eq!(values(&grad(&x, |x| x.max(..))?), [0.5, 0.5, 0.0]);
    assert_eq!(values(&grad(&x, |x| x.maximum(x).sum(..))?), [1.0; 3]);
    assert_eq!(values(&grad(&x, |x| x.slice(0, ..2)?.norm(Norm::L2))?), [0.0; 3]);
    assert_eq!(values(&grad(&x, |x| (x.pow(0.0) + x.pow(1.0)).sum(..))?), [1.0; 3]);
    let single = x.to_dtype(DType::F32)?;
    assert_eq!(
        grad(&single, |x| (x.cast(DType::BF16) * x.cast(DType::F64)).sum(..))?.to_vec::<f32>()?,
        [0.0, 0.0, -2.0]
    );
    Ok(())
}

fn each_gradient_has_memory_of_its_own(device: &Device) -> Result {
    let x = vector(&[1.0, 2.0], device)?;
    let [a, b, unused, empty] =
        grad(&[x.clone(), x.clone(), x.clone(), x.slice(0, ..0)?], |x| (&x[0] + &x[1]).sum(..))?;
    a.assign(7)?;
    assert_eq!([values(&a), values(&b), values(&unused)], [[7.0; 2], [1.0; 2], [0.0; 2]]);
    assert_eq!(empty.shape(), [0]);
    let (_, pullback) = vjp(&x, |x| Ok(x.clone()))?;
    pullback.apply(&b)?.assign(0)?;
    assert_eq!(values(&b), [1.0; 2]);
    Ok(())
}

fn overwritten_values_are_kept(device: &Device) -> Result {
    let x = vector(&[1.0, 2.0], device)?;
    let factor = vector(&[3.0, 4.0], device)?;
    let (replay, ()) = Graph::record(device, || factor.assign(&factor + 1))?;
    let writes: [&dyn Fn() -> ironwarp::Result<()>; 4] = [
        &|| factor.assign(&factor * 2),
        &|| factor.copy_from_slice(&[5.0, 6.0]),
        &|| factor.add_at(&ironwarp::key![Tensor::from_slice(&[1], [1], device)?], 1),
        &|| replay.replay(),
    ];
    for write in writes {
        let before = values(&factor);
        let (_, pullback) = vjp(&x, |x| (x * &factor).eval())?;
        write()?;
        assert_ne!(values(&factor), before);
        assert_eq!(values(&pullback.apply(&vector(&[1.0; 2], device)?)?), before);
    }
    let squared_in_place = |x: &Tensor| x.assign(x * x).and_then(|()| x.sum(..));
    assert_eq!(values(&grad(&x.copy()?, squared_in_place)?), [2.0, 4.0]);

    // More views than a write looks through.
    let history = grad(&x, |x| {
        let rows = Tensor::ones([101, 2], DType::F64, device)?;
        (0..100).try_for_each(|step| rows.at([step + 1])?.assign(rows.at([step])? * x))?;
        rows.at([100])?.sum(..)
    })?;
    assert_eq!(values(&history), [100.0, 100.0 * 2f64.powi(99)]);
    Ok(())
}

fn what_has_no_rule_is_an_error(device: &Device) -> Result {
    let x = vector(&[1.0, 2.0, 4.0, 3.0], device)?;
    let then_sum = |work: &dyn Fn(&Tensor) -> ironwarp::Result<()>| grad(&x, |x| work(x).and_then(|()| x.sum(..)));
    assert_error(then_sum(&|x| linalg::lu(&x.reshape([2, 2])?).map(drop)), "lu: this operation has no gradient");
    assert_error(then_sum(&|x| x.sum(..)?.item().map(drop)), "reading an array on the host has no gradient");
    assert_error(then_sum(&|x| x.copy()?.copy_from_slice(&[0.0; 4])), "a copy from the host has no gradient");
    assert_error(then_sum(&|x| x.view(DType::F32)?.sum(..).map(drop)), "a view of f64 as f32");
    assert_error(then_sum(&|_| x.assign(0)), "in two ways");
    assert_error(then_sum(&|x| stop_gradient(x).assign(0)), "in two ways");
    assert_eq!(values(&x), [1.0, 2.0, 4.0, 3.0]);
    let own = x.copy()?;
    assert_error(grad(&own, |y| y.assign(y * 2).and_then(|()| own.sum(..))), "in two ways");
    assert_error(grad(&x, |x| Ok(x.clone())), "must give one float, not f64 of shape [4]");
    assert_error(grad(&x.to_dtype(DType::I32)?, |x| x.sum(..)), "with respect to floats, not i32");
    assert_error(vjp(&x, |x| x.sum(..))?.1.apply(&x), "a gradient has shape [4], and its values have []");

    // Decisions, printing and a stopped array need none.
    then_sum(&|x| {
        assert!(x.greater(3).any(..)?.item_as::<bool>()? && x.argmax(..)?.item()? == 2.0);
        assert_eq!(x.to_string(), "[1. 2. 4. 3.]");
        linalg::lu(&stop_gradient(x).reshape([2, 2])?).map(drop)
    })?;
    Ok(())
}

fn a_kernel_gets_a_rule(device: &Device) -> Result {
    let module = test_kernels(device)?;
    // It gives 3x² + 0.5.
    let kernel = |x: &Tensor| {
        let y = Tensor::zeros(x.shape(), DType::F64, device)?;
        axpy_f64::launch(module.covering(x.len()), &y, 3.0, x)?;
        Ok(y)
    };
    let ruled = |x: &Tensor| with_rule(x, kernel, |x, _, gradient| (6 * x * gradient).eval());
    let x = vector(&[1.0, 2.0], device)?;
    assert_error(grad(&x, |x| kernel(x)?.sum(..)), "has no gradient");
    let (value, first) = value_and_grad(&x, |x| ruled(x)?.sum(..))?;
    assert_eq!((value.item()?, values(&first)), (16.0, vec![6.0, 12.0]));
    assert_eq!(values(&grad(&x, |x| grad(x, |x| ruled(x)?.sum(..))?.sum(..))?), [6.0, 6.0]);

    // What the forward pass captures keeps its own gradient.
    let both = |x: &Tensor| with_rule(x, |own| (own * x).eval(), |_, _, gradient| (gradient * 100).eval())?.sum(..);
    assert_eq!(values(&grad(&x, both)?), [101.0, 102.0]);
    let misshapen = |x: &Tensor| with_rule(x, |x| x.sum(..), |_, _, gradient| Ok(gradient.clone()));
    assert_error(grad(&x, misshapen), "a gradient has shape [], and its values have [2]");
    Ok(())
}

fn a_recomputed_part_has_the_same_gradient(device: &Device) -> Result {
    let x = Generator::new(1, device)?.normal([40], DType::F64)?;
    let part = |(x, dropout): &(Tensor, Dropout)| dropout.forward(&x.sin().eval()?, Mode::Training)?.exp().eval();
    let twice = |run: &dyn Fn(&(Tensor, Dropout)) -> ironwarp::Result<Tensor>| {
        let dropout = Dropout::new(0.5, 7, device)?;
        let gradient = grad(&x, |x| run(&(run(&(x.clone(), dropout.clone()))?, dropout.clone()))?.sum(..))?;
        assert_eq!(dropout.draws.item()?, 2.0);
        Result::Ok(values(&gradient))
    };
    assert_eq!(twice(&|argument| recompute(argument, part))?, twice(&part)?);

    let captured = Dropout::new(0.5, 7, device)?;
    let careless = move |x: &Tensor| captured.forward(x, Mode::Training);
    assert_error(grad(&x, |x| recompute(x, careless)?.sum(..)), "gave other results when it ran again");
    rules::Checker::new(device).check("recompute", &[&[3]], &|x| recompute(&x[0], |x| x.sin().eval()?.cumsum(0)))
}

fn other_threads_are_recorded(device: &Device) -> Result {
    let x = vector(&[1.0, 2.0], device)?;
    let gradient = grad(&x, |x| {
        let [square, cube] = thread::scope(|scope| {
            [2, 3].map(|power| scope.spawn(move || x.pow(power).sum(..))).map(|task| task.join())
        });
        (square.unwrap()? + cube.unwrap()?).eval()
    })?;
    assert_eq!(values(&gradient), [5.0, 16.0]);

    // Two tapes on one array do not meet.
    thread::scope(|scope| {
        for factor in [2.0, 3.0] {
            let x = &x;
            scope.spawn(move || {
                (0..20).for_each(|_| assert_eq!(values(&grad(x, |x| (x * factor).sum(..)).unwrap()), [factor; 2]))
            });
        }
    });
    Ok(())
}

fn a_graph_replays_a_gradient(device: &Device) -> Result {
    let x = vector(&[1.0, 2.0], device)?;
    let indices = Tensor::from_slice(&[1, 1, 0], [3], device)?;
    let function = |x: &Tensor| {
        let y = x.take(&indices, 0)?;
        y.assign(&y * &y)?;
        y.sum(..)
    };
    let (graph, gradient) = Graph::record(device, || grad(&x, function))?;
    assert_eq!(values(&gradient), [2.0, 8.0]);
    x.assign(&x + 10)?;
    indices.assign(0)?;
    graph.replay()?;
    assert_eq!(values(&gradient), [66.0, 0.0]);
    Ok(())
}

fn a_chain_of_elementwise_steps_fuses(device: &Device) -> Result {
    let x = vector(&[0.5; 8], device)?;
    let (y, pullback) = vjp(&x, |x| (0..6).try_fold(x.clone(), |y, _| (y.sin() * 2).eval()))?;
    let (graph, _) = Graph::record(device, || pullback.apply(&y))?;
    assert!(format!("{graph:?}").starts_with("Graph(1 steps"), "{graph:?}");
    Ok(())
}
