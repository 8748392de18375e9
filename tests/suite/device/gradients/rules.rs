//! Every rule, to the first and the second order, against central differences in f64.

use ironwarp::fft::{self, Scaling};
use ironwarp::linalg::{self, Diagonal, Extent, MatrixNorm, Tolerance, Triangle};
use ironwarp::nn::{self, Attention, Conv2d, Pool, ResponseNorm};
use ironwarp::sparse::{Csr, Dia};
use ironwarp::{Axes, DType, Device, DeviceKind, Expr, Extreme, Function, Norm, QuantileMethod, Tensor, grad, key};

use crate::support::{Placement, Random, scaled, upload};
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    every_function_of_the_registry_has_a_rule_or_a_reason,
    functions_of_complex_numbers,
    views_and_joins,
    gathers_and_scatters,
    random_programs_that_write_in_place,
    reductions_scans_and_sorts,
    products,
    solvers_and_factorisations,
    fourier_transforms,
    convolution_pooling_and_attention,
];

type Subject<'a> = &'a dyn Fn(&[Tensor]) -> ironwarp::Result<Tensor>;

pub struct Checker {
    pub random: Random,
    pub device: Device,
    /// Whether second derivatives are checked too.
    pub nests: bool,
}

/// A float that depends on each element in its own way, and not in a line.
fn loss(y: &Tensor) -> ironwarp::Result<Tensor> {
    let weights = (Expr::positions(y.shape(), y.device()) * 0.7 + 0.3).cos();
    ((y.real() + y.imag() * 0.6) * weights).sin().sum(..)
}

fn dot(a: &[Tensor], b: &[Tensor]) -> ironwarp::Result<Tensor> {
    Tensor::stack(&a.iter().zip(b).map(|(a, b)| (a * b).sum(..)).collect::<ironwarp::Result<Vec<_>>>()?, 0)?.sum(..)
}

impl Checker {
    pub fn new(device: &Device) -> Self {
        Self { random: Random::new(19), device: device.clone(), nests: true }
    }

    /// A view with any strides, of values from −1 to 1.
    pub fn sample(&mut self, shape: &[usize]) -> Result<Tensor> {
        Ok(self.random.sample(shape, DType::F64, Placement::Any, &self.device)?.view)
    }

    fn integers(&self, values: &[i64], shape: &[usize]) -> Result<Tensor> {
        Ok(Tensor::from_slice(values, shape, &self.device)?)
    }

    pub fn check(&mut self, name: &str, shapes: &[&[usize]], subject: Subject) -> Result {
        let inputs = shapes.iter().map(|shape| self.sample(shape)).collect::<Result<_>>()?;
        self.check_at(name, inputs, subject)
    }

    pub fn check_at(&mut self, name: &str, inputs: Vec<Tensor>, subject: Subject) -> Result {
        let first = |x: &[Tensor]| loss(&subject(x)?);
        self.compare(name, &inputs, &first).map_err(|error| format!("{name}: {error}"))?;
        if self.nests {
            let direction = self.direction(&inputs)?;
            let slope = |x: &[Tensor]| dot(&grad::grad(&x.to_vec(), |x| first(x))?, &direction);
            let name = format!("{name}, twice");
            self.compare(&name, &inputs, &slope).map_err(|error| format!("{name}: {error}"))?;
        }
        Ok(())
    }

    fn direction(&mut self, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        inputs
            .iter()
            .map(|x| upload(&self.random.values(x.len(), DType::F64), x.shape(), DType::F64, x.device()))
            .collect()
    }

    fn compare(&mut self, name: &str, inputs: &Vec<Tensor>, function: Subject) -> Result {
        const STEP: f64 = 1e-6;
        let gradients = grad::grad(inputs, |x| function(x))?;
        let direction = self.direction(inputs)?;
        let at = |step: f64| {
            let moved = inputs.iter().zip(&direction).map(|(x, direction)| (x + direction * step).eval());
            function(&moved.collect::<ironwarp::Result<Vec<_>>>()?)?.item()
        };
        let expected = (at(STEP)? - at(-STEP)?) / (2.0 * STEP);
        let slope = dot(&gradients, &direction)?.item()?;
        assert!((slope - expected).abs() < 1e-6 * (1.0 + expected.abs()), "{name}: {slope}, not {expected}");
        assert!(gradients.iter().zip(inputs).all(|(gradient, x)| gradient.shape() == x.shape()), "{name}");
        Ok(())
    }
}

fn every_function_of_the_registry_has_a_rule_or_a_reason(device: &Device) -> Result {
    let mut checker = Checker::new(device);
    for function in Function::all() {
        let name = function.name();
        let call = |x: &[Tensor]| {
            let mut arguments: Vec<_> = x.iter().map(Expr::from).collect();
            match name {
                "sqrt" | "log" | "log2" | "log10" | "pow" | "float_power" | "acosh" => arguments[0] += 2.5,
                "asin" | "acos" | "atanh" | "log1p" => arguments[0] *= 0.8,
                "reciprocal" | "cbrt" => arguments[0] -= 1.5,
                "divide" | "remainder" | "fmod" | "floor_divide" => arguments[1] = &arguments[1] * 0.1 + 0.3,
                "ldexp" => arguments[1] = (&arguments[1] * 3).cast(DType::I32),
                "where" => arguments[0] = x[0].greater(0),
                _ => {}
            }
            function.call(arguments).eval()
        };
        let shapes = &[&[2, 3][..], &[3], &[2, 1]][..function.parameters().len()];
        let inputs = shapes.iter().map(|shape| checker.sample(shape)).collect::<Result<Vec<_>>>()?;
        match call(&inputs) {
            // These are the two reasons.
            Err(error) => assert!(name.starts_with("bitwise"), "{name}: {error}"),
            Ok(result) if result.dtype() == DType::Bool => {}
            Ok(_) => checker.check_at(name, inputs, &call)?,
        }
    }
    for exponent in [-1.0, -0.5, 0.0, 0.5, 1.5, 2.0, 3.0, 4.0, 2.7] {
        checker.check(&format!("power {exponent}"), &[&[4]], &|x| (&x[0] + 1.5).pow(exponent).eval())?;
    }
    let zeros = || Result::Ok(vec![Tensor::zeros([2], DType::F64, device)?; 2]);
    checker.check_at("sinc at 0", zeros()?, &|x| x[0].sinc().eval())?;
    checker.check_at("equal terms", zeros()?, &|x| (x[0].logaddexp(&x[1]) + x[0].logaddexp2(&x[1])).eval())?;
    checker.check("a long chain", &[&[3]], &|x| (0..150).fold(Expr::from(&x[0]), |y, _| y.sin() + &x[0] * 0.01).eval())
}

fn functions_of_complex_numbers(device: &Device) -> Result {
    let mut checker = Checker::new(device);
    for function in Function::all().iter().filter(|function| function.name() != "where") {
        let call =
            |x: &[Tensor]| function.call(x.chunks(2).map(|parts| (&parts[0] * 0.5 + 0.8).complex(&parts[1]))).eval();
        let inputs = (0..2 * function.parameters().len()).map(|_| checker.sample(&[3])).collect::<Result<Vec<_>>>()?;
        if call(&inputs).is_ok_and(|result| result.dtype().is_inexact()) {
            checker.check_at(function.name(), inputs, &call)?;
        }
    }
    checker.check("parts", &[&[2, 3], &[3]], &|x| {
        let z = x[0].complex(&x[1]).eval()?;
        let [real, imaginary] = z.parts()?;
        imaginary.assign(&real * &imaginary)?;
        (z.view_as_real()?.sum(-1)? * z.prod(0)? + z.sum(..)? + z.cumsum(1)? + z.matmul(&z.t())?.max(..)?).eval()
    })
}

fn views_and_joins(device: &Device) -> Result {
    let mut checker = Checker::new(device);
    let cases: [(&str, Subject); 9] = [
        ("itself", &|x| Ok(x[0].clone())),
        ("a permutation", &|x| x[0].exp().eval()?.permute([2, 0, 1])?.reshape([6, 4])),
        ("slices", &|x| (x[0].slice(2, 1..)? * x[0].slice_step(2, ..3, -1)? + x[0].slice(2, ..1)?).eval()),
        ("many slices", &|x| {
            Tensor::stack(
                &(0..12)
                    .map(|i| x[0].at([i % 2, i % 3])?.pow(i as i64 % 4).eval())
                    .collect::<ironwarp::Result<Vec<_>>>()?,
                1,
            )
        }),
        ("parts that fill it", &|x| {
            let y = x[0].sin().eval()?;
            (y.slice(2, ..2)? * y.slice(2, 2..)?).eval()
        }),
        ("a broadcast", &|x| x[0].select(1, 1)?.insert_axis(0)?.broadcast_to([3, 2, 4])),
        ("diagonals", &|x| x[0].diagonals(1)?.flip(1)),
        ("a join", &|x| {
            Tensor::concatenate(&[x[0].clone(), x[0].slice(1, ..0)?, x[0].slice(1, 1..)?.exp().eval()?], 1)
        }),
        ("another device", &|x| x[0].to_device(&Device::cpu())?.exp().eval()?.to_device(x[0].device())),
    ];
    cases.iter().try_for_each(|(name, subject)| checker.check(name, &[&[2, 3, 4]], subject))?;
    let repeated = checker.sample(&[3])?.broadcast_to([2, 3])?;
    checker.check_at("a broadcast input", vec![repeated], &|x| x[0].cumsum(0))
}

fn gathers_and_scatters(device: &Device) -> Result {
    let mut checker = Checker::new(device);
    let repeats = checker.integers(&[2, 0, -1, 2], &[4])?;
    let pairs = checker.integers(&[1, 0], &[2, 1])?;
    let lines = checker.integers(&[0, 0, 3, 1, 2, 1], &[1, 3, 2])?;
    let written = |x: &Tensor, write: &dyn Fn(&Tensor) -> ironwarp::Result<()>| {
        let y = x.sin().eval()?;
        let before = (&y * &y).eval()?;
        write(&y)?;
        (y + before).eval()
    };
    let cases: [(&str, Subject); 11] = [
        ("take", &|x| x[0].take(&repeats, 1)),
        ("two arrays", &|x| x[0].index(&key![&pairs, .., &repeats])),
        ("a mask", &|x| x[0].index(&key![x[0].greater(0).eval()?])),
        ("along an axis", &|x| x[0].take_along_axis(&lines, 2)),
        ("from a broadcast", &|x| x[1].broadcast_to([5, 4, 4])?.take(&repeats, 1)),
        ("a roll", &|x| ironwarp::deferral::roll(&x[0], &[0, 1, 3])),
        ("the last wins", &|x| written(&x[0], &|y| y.assign_at(&key![.., &repeats], x[1].exp()))),
        ("a number", &|x| written(&x[0], &|y| y.assign_at(&key![&pairs, 1..], 0.5))),
        ("add_at", &|x| written(&x[0], &|y| y.flip(2)?.add_at(&key![.., &repeats], &x[1] * y.slice(1, ..1)?))),
        ("put", &|x| written(&x[0], &|y| y.put_along_axis(&lines, x[1].slice(0, ..3)?.slice(1, ..2)?, 2))),
        ("into zeros", &|x| {
            let y = Tensor::zeros([3, 4], DType::F64, x[0].device())?;
            y.add_at(&key![&repeats], &x[1])?;
            y.assign_at(&key![y.less(-0.3).eval()?], x[0].at([0, 1, 2])?)?;
            Ok(y)
        }),
    ];
    for _ in 0..scaled(device, [1, 6, 2]) {
        cases.iter().try_for_each(|(name, subject)| checker.check(name, &[&[2, 3, 4], &[4, 4]], subject))?;
    }
    Ok(())
}

fn random_programs_that_write_in_place(device: &Device) -> Result {
    let mut checker = Checker::new(device);
    for seed in 0..scaled(device, [6, 150, 10]) {
        checker.check(&format!("program {seed}"), &[&[4, 4], &[4, 4]], &|x| {
            let mut random = Random::new(seed);
            let arrays = [x[0].copy()?, x[1].exp().eval()?, Tensor::ones([4, 4], DType::F64, x[0].device())?];
            for _ in 0..10 {
                let side = random.up_to(4);
                let mut view = || {
                    let mut view = arrays[random.up_to(3) - 1].clone();
                    for axis in 0..2 {
                        let start = random.up_to(5 - side) - 1;
                        view = view.slice_step(axis, start..start + side, random.pick(&[1, 1, -1]))?;
                    }
                    ironwarp::Result::Ok(if random.pick(&[true, false]) { view.t() } else { view })
                };
                let [target, a, b] = [view()?, view()?, view()?];
                match random.up_to(7) {
                    1 => target.assign(a.sin() * &b),
                    2 => target.assign(&target + a.tanh()),
                    3 => target.assign(0.3),
                    4 => target.assign(ironwarp::deferral::defer(&(a * b).sigmoid())?),
                    5 => target.gemm(0.3, &a, &b, 0.5),
                    6 => Tensor::assign_all(&[(&target, a.cos()), (&a, b.sin())]),
                    _ => target.at([0, 0])?.assign(a.mean(..)? * b.at([0, 0])?),
                }?;
            }
            Tensor::stack(&arrays, 0)
        })?;
    }
    Ok(())
}

fn reductions_scans_and_sorts(device: &Device) -> Result {
    let mut checker = Checker::new(device);
    for _ in 0..scaled(device, [1, 8, 2]) {
        let shape = [3, 4, 7].map(|most| 1 + checker.random.up_to(most));
        let axis = checker.random.up_to(3) - 1;
        let axes = || if shape[0] % 2 == 0 { Axes::from(axis).keep() } else { Axes::from([2, 0]) };
        let cases: [(&str, Subject); 18] = [
            ("sum", &|x| (&x[0] * &x[1]).sum(axes())),
            ("mean", &|x| (&x[0] + &x[1]).mean(axes())),
            ("prod", &|x| (&x[0] + 1).prod(axes())),
            ("var", &|x| x[0].var(axes(), 1)),
            ("std", &|x| x[0].std(axes(), 0)),
            ("extremes", &|x| (x[0].max(axes())? * (&x[0] * &x[1]).min(axes())?).eval()),
            ("logsumexp", &|x| x[0].logsumexp(axes())),
            ("softmax", &|x| (&x[0] - &x[1]).softmax(axis)),
            ("norms", &|x| Tensor::stack(&[x[0].norm(Norm::L1)?, x[0].norm(Norm::L2)?, x[0].norm(Norm::Max)?], 0)),
            ("a norm of order 3", &|x| x[0].vector_norm(3.0, axes())),
            ("cumsum", &|x| x[0].cumsum(axis)),
            ("cumprod", &|x| x[0].cumprod(axis)),
            ("cummax", &|x| x[0].cummax(axis)),
            ("sort", &|x| x[0].sort(axis)),
            ("top_k", &|x| Ok(x[0].top_k(2, axis, Extreme::Largest)?.0)),
            ("median", &|x| x[0].median([axis])),
            ("quantiles", &|x| x[0].quantiles(&[0.2, 0.9], [axis], QuantileMethod::Linear)),
            ("positions", &|x| (x[0].argmax(axes())? * x[0].greater(0).count(axes())? * x[1].sum(..)? / 99).eval()),
        ];
        cases.iter().try_for_each(|(name, subject)| checker.check(name, &[&shape, &shape[2..]], subject))?;
    }
    for factors in [[2.0, 0.0, 3.0], [0.0, 0.0, 3.0]] {
        checker
            .check_at("a product with zeros", vec![Tensor::from_slice(&factors, [3], device)?], &|x| x[0].prod(..))?;
    }
    Ok(())
}

fn products(device: &Device) -> Result {
    let mut checker = Checker::new(device);
    let shapes: [[&[usize]; 2]; 9] = [
        [&[3, 4], &[4, 2]],
        [&[4], &[4]],
        [&[4], &[2, 4, 3]],
        [&[2, 3, 4], &[4]],
        [&[2, 3, 4], &[4, 5]],
        [&[3, 4], &[2, 2, 4, 5]],
        [&[2, 1, 3, 4], &[3, 4, 2]],
        [&[1, 1], &[1, 3]],
        [&[3, 0], &[0, 2]],
    ];
    for shapes in shapes.repeat(scaled(device, [1, 4, 1])) {
        checker.check(&format!("{shapes:?}"), &shapes, &|x| x[0].matmul(&x[1]))?;
    }
    checker.check("einsum", &[&[2, 3, 3], &[3, 4], &[2]], &|x| Tensor::einsum("bii,ij,b->jb", x))?;

    let dense = checker.sample(&[4, 3])?;
    let csr = Csr::from_dense(&dense.greater(0).where_(&dense, 0).eval()?)?;
    checker.check("CSR", &[&[3, 2]], &|x| csr.t().matmul(&csr.matmul(&x[0])?))?;
    let dia = Dia::zeros([4, 3], &[-1, 0, 2], DType::F64, device)?;
    dia.values().assign(checker.sample(dia.values().shape())?)?;
    checker.check("diagonals", &[&[3]], &|x| dia.t().matmul(&dia.matmul(&x[0])?))
}

fn solvers_and_factorisations(device: &Device) -> Result {
    let mut checker = Checker::new(device);
    checker.nests = device.kind() != DeviceKind::Emulator;
    let eye = Tensor::eye(3, 3, DType::F64, device)?;
    let regular = |a: &Tensor| (a * 0.7 + &eye * Expr::positions([3], device) + &eye * 2).eval();
    let square: &[usize] = &[2, 3, 3];
    for right in [&[3][..], &[3, 2], &[2, 1, 3, 1]] {
        checker.check("solve", &[square, right], &|x| linalg::solve(&regular(&x[0])?, &x[1]))?;
    }
    checker.check("inv", &[square], &|x| linalg::inv(&regular(&x[0])?))?;
    checker.check("det", &[square], &|x| (linalg::det(&regular(&x[0])?)? / 20).eval())?;
    checker.check("slogdet", &[square], &|x| Ok(linalg::slogdet(&regular(&x[0])?)?.1))?;
    for (triangle, diagonal) in [(Triangle::Lower, Diagonal::Stored), (Triangle::Upper, Diagonal::Ones)] {
        checker.check("a triangle", &[square, &[3, 2]], &|x| {
            linalg::solve_triangular(&regular(&x[0])?, &x[1], triangle, diagonal)
        })?;
        checker.check("cholesky", &[square], &|x| linalg::cholesky(&regular(&x[0])?, triangle))?;
        checker.check("eigvalsh", &[square], &|x| linalg::eigvalsh(&regular(&x[0])?, triangle))?;
        checker.check("eigh", &[square], &|x| {
            let eigh = linalg::eigh(&regular(&x[0])?, triangle)?;
            (eigh.vectors.pow(2) * eigh.values.insert_axis(1)?).eval()
        })?;
    }
    for shape in [square, &[4, 2], &[1, 2, 4]] {
        checker.check("svd", &[shape], &|x| {
            let svd = linalg::svd(&x[0], Extent::Reduced)?;
            (&svd.u * svd.s.sin().eval()?.insert_axis(svd.s.ndim() - 1)?).eval()?.matmul(&svd.vh)
        })?;
        checker.check("a nuclear norm", &[shape], &|x| linalg::matrix_norm(&x[0], MatrixNorm::Nuclear))?;
    }
    checker.check("pinv", &[&[5, 2]], &|x| linalg::pinv(&x[0], &Tolerance::Rounding))?;
    checker.check("qr", &[&[2, 5, 3]], &|x| {
        let qr = linalg::qr(&x[0], Extent::Reduced)?;
        Tensor::concatenate(&[qr.q, qr.r], 1)
    })
}

fn fourier_transforms(device: &Device) -> Result {
    type Transform = fn(&Tensor, Option<usize>, isize, Scaling) -> ironwarp::Result<Tensor>;
    let mut checker = Checker::new(device);
    let of_complex: [Transform; 4] = [fft::fft, fft::ifft, fft::irfft, fft::hfft];
    let of_reals: [Transform; 3] = [fft::rfft, fft::ihfft, fft::fft];
    for len in [None, Some(1), Some(3), Some(12)] {
        let scaling = checker.random.pick(&[Scaling::Backward, Scaling::Ortho, Scaling::Forward]);
        let axis = checker.random.pick(&[0, -1]);
        for (index, transform) in of_complex.iter().enumerate() {
            let name = format!("complex transform {index} of {len:?}");
            checker.check(&name, &[&[5, 4], &[4]], &|x| transform(&x[0].complex(&x[1]).eval()?, len, axis, scaling))?;
        }
        for (index, transform) in of_reals.iter().enumerate() {
            checker.check(&format!("real transform {index} of {len:?}"), &[&[5, 4]], &|x| {
                transform(&x[0], len, axis, scaling)
            })?;
        }
    }
    checker.check("a circular convolution", &[&[4, 6], &[4, 6]], &|x| {
        let spectrum = |x| fft::rfft2(x, None, Scaling::Ortho);
        fft::irfft2(&(spectrum(&x[0])? * spectrum(&x[1])?).eval()?, None, Scaling::Ortho)
    })
}

fn convolution_pooling_and_attention(device: &Device) -> Result {
    let mut checker = Checker::new(device);
    let images: &[usize] = &[2, 4, 5, 6];
    let conv = Conv2d::new().stride([2, 1]).padding([1, 2]).dilation([1, 2]).groups(2);
    checker.check("conv2d", &[images, &[2, 2, 3, 2], &[2]], &|x| conv.forward(&x[0], &x[1], Some(&x[2])))?;
    checker.check("its transpose", &[images, &[4, 1, 3, 2]], &|x| conv.transposed(&x[0], &x[1], [1, 0]))?;
    for pool in [Pool::max([3, 2]), Pool::average([3, 2])] {
        checker.check("a pool", &[images], &|x| pool.stride([2, 1]).padding([1, 1]).forward(&x[0]))?;
    }
    for norm in [ResponseNorm::across_channels(2), ResponseNorm::within_channels(3)] {
        checker.check("a response norm", &[images], &|x| norm.constants(0.5, 0.75, 1.0).forward(&x[0]))?;
    }
    checker.check("maxout", &[images], &|x| nn::maxout(&x[0], 2))?;
    checker.check("upscale", &[&[1, 2, 2, 3]], &|x| nn::upscale(&x[0], 2))?;
    checker.check("contrast", &[images], &|x| nn::normalize_contrast(&x[0], 3, 2.0, 0.5))?;

    let mask = Tensor::from_slice(&[false, true, true, false, true, true, true, true], [2, 4], device)?;
    checker.check("attention", &[&[2, 2, 4, 3], &[2, 1, 4, 3], &[2, 1, 4, 2]], &|x| {
        Ok(Attention::new().causal(true).forward(&x[0], &x[1], &x[2], Some(&mask))?.output().clone())
    })
}
