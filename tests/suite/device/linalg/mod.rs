//! Factorisations, judged as LAPACK's tests judge them. `tests/python` compares their values with NumPy's and SciPy's.

mod matrices;

use ironwarp::linalg::{self, Diagonal, Extent, Tolerance, Triangle};
use ironwarp::{Argument, DType, Device, Graph, Norm, Tensor};

use self::matrices::{DTYPES, Judge, Kind, Maker, adjoint, is_upper, norms, wide};
use crate::support::{assert_error, scaled, upload};
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    lu_is_backward_stable,
    cholesky_is_backward_stable,
    systems_have_small_residuals,
    stacks_of_small_systems_match_the_cpu,
    qr_is_backward_stable,
    tall_matrices_are_factorised_in_pieces,
    eigenvectors_are_orthonormal_and_fit,
    glued_and_torn_tridiagonals_are_solved,
    singular_vectors_are_orthonormal_and_fit,
    a_bad_matrix_is_named,
    nan_ends_every_factorisation,
    empty_matrices_work,
    a_graph_repeats_factorisations_on_new_values,
];

/// Calls `check` with hard matrices in each dtype. The `small` shapes get every kind. A `large` one gets a few, and other ones for
/// each dtype.
fn for_each_case(
    device: &Device,
    [small, large]: [&[[usize; 2]]; 2],
    kinds: &[Kind],
    hermitian: bool,
    check: impl Fn(&Tensor, &Judge, &Maker) -> Result,
) -> Result {
    for (index, dtype) in DTYPES.into_iter().enumerate() {
        let maker = Maker::new(index as u64, dtype)?;
        let few: Vec<_> =
            kinds.iter().copied().skip(index).step_by(DTYPES.len()).take(scaled(device, [1, 3, 3])).collect();
        let cases = small.iter().map(|&shape| (shape, kinds)).chain(large.iter().map(|&shape| (shape, &few[..])));
        for (shape, kinds) in cases {
            let a = maker.on(device, &maker.stack(kinds, shape, hermitian)?)?;
            check(&a, &Judge { kinds, dtype, shape }, &maker)?;
        }
    }
    Ok(())
}

fn lu_is_backward_stable(device: &Device) -> Result {
    let small = [[1, 1], [3, 3], [7, 2], [2, 7], [32, 32], [37, 45]];
    let large: &[_] =
        scaled(device, [&[[300, 35], [600, 3]], &[[300, 300], [600, 70]], &[[700, 700], [3000, 70], [70_000, 33]]]);
    for_each_case(device, [&small, large], &Kind::ALL, false, |a, judge, _| {
        let factors = linalg::lu(a)?;
        let (l, u) = (factors.l()?, factors.u()?);
        judge.product("L U", &a.take_along_axis(&factors.order.insert_axis(2)?, 1)?, [&l, &u])?;
        assert!(is_upper(&u)? && is_upper(&adjoint(&l)?)?);
        // A complex pivot is the largest by |re| + |im|.
        assert!(l.norm(Norm::Max)?.item()? <= if judge.dtype.is_complex() { 1.42 } else { 1.0 });
        let replayed = linalg::Lu::new(&factors.packed, &factors.pivots)?;
        assert_eq!(replayed.order.to_vec::<i32>()?, factors.order.to_vec::<i32>()?);
        Ok(())
    })
}

const DEFINITE: [Kind; 7] =
    [Kind::Random, Kind::Clustered, Kind::Graded, Kind::GradedUpwards, Kind::Diagonal, Kind::Tiny, Kind::Huge];

fn cholesky_is_backward_stable(device: &Device) -> Result {
    let large: &[_] = scaled(device, [&[[140, 140]], &[[300, 300]], &[[128, 128], [515, 515]]]);
    for_each_case(device, [&[[1, 1], [5, 5], [33, 33]], large], &DEFINITE, true, |a, judge, _| {
        let l = linalg::cholesky(a, Triangle::Lower)?;
        judge.product("L Lᴴ", a, [&l, &adjoint(&l)?])?;
        let u = linalg::cholesky(a, Triangle::Upper)?;
        assert!(is_upper(&u)? && is_upper(&adjoint(&l)?)?);
        judge.product("Uᴴ U", a, [&adjoint(&u)?, &u])
    })
}

fn systems_have_small_residuals(device: &Device) -> Result {
    let kinds = [Kind::Random, Kind::IllConditioned, Kind::Clustered, Kind::Graded, Kind::Tiny, Kind::Huge];
    let large: &[_] = scaled(device, [&[[135, 135]], &[[300, 300]], &[[600, 600]]]);
    for_each_case(device, [&[[1, 1], [6, 6], [33, 33]], large], &kinds, false, |a, judge, maker| {
        let [side, _] = judge.shape;
        for columns in scaled(device, [&[5][..], &[1, 70], &[1, 70]]) {
            let b = maker.on(device, &wide(a)?.matmul(&maker.normal(&[side, *columns])?)?)?;
            judge.solution("solve", [a, &linalg::solve(a, &b)?, &b])?;
        }
        // The triangles of LU are not the usual ones of random matrices, whose inverses overflow.
        let factors = linalg::lu(a)?;
        for (full, triangle, diagonal) in
            [(factors.l()?, Triangle::Lower, Diagonal::Ones), (factors.u()?, Triangle::Upper, Diagonal::Stored)]
        {
            let b = maker.on(device, &wide(&full)?.matmul(&maker.normal(&[side, 3])?)?)?;
            let x = linalg::solve_triangular(&factors.packed, &b, triangle, diagonal)?;
            judge.solution("solve_triangular", [&full, &x, &b])?;
        }
        if side <= scaled(device, [6, 1000, 1000]) {
            judge.solution("inv", [a, &linalg::inv(a)?, &Tensor::eye(side, side, judge.dtype, device)?])?;
        }
        Ok(())
    })
}

/// Several of these matrices share a warp, and the last warp is not full.
fn stacks_of_small_systems_match_the_cpu(device: &Device) -> Result {
    let sides: &[usize] =
        scaled(device, [&[2, 4, 5, 13, 17], &[2, 17], &[1, 2, 3, 4, 5, 8, 9, 13, 16, 17, 29, 31, 32]]);
    for (dtype, &side) in DTYPES.into_iter().flat_map(|dtype| sides.iter().map(move |side| (dtype, side))) {
        let count = scaled(device, [1 + 40 / side, 9, 1001]);
        let judge = Judge { kinds: &vec![Kind::Random; count], dtype, shape: [side; 2] };
        let maker = Maker::new(side as u64, dtype)?;
        let row_major = maker.on(device, &maker.normal(&[count, side, side])?)?;
        let b = maker.on(device, &maker.normal(&[count, 5, side])?)?.transpose(1, 2)?;
        for a in [row_major.transpose(1, 2)?.flip(1)?, row_major.clone()] {
            judge.solution("solve", [&a, &linalg::solve(&a, &b)?, &b])?;
            let factors = linalg::lu(&a)?;
            let expected = linalg::lu(&a.to_device(&Device::cpu())?)?;
            assert_eq!(factors.pivots.to_vec::<i32>()?, expected.pivots.to_vec::<i32>()?);
            assert_eq!(factors.order.to_vec::<i32>()?, expected.order.to_vec::<i32>()?);
            assert_eq!(wide(&factors.packed)?.not_equal(wide(&expected.packed)?).count(..)?.item()?, 0.0);
        }
        judge.solution("inv", [&row_major, &linalg::inv(&row_major)?, &Tensor::eye(side, side, dtype, device)?])?;

        // One matrix serves every system, and an error names it and not a system.
        let shared = row_major.select(0, 1)?;
        let repeated = shared.broadcast_to([count, side, side])?;
        judge.solution("solve with one matrix", [&repeated, &linalg::solve(&shared, &b)?, &b])?;
        shared.select(1, side - 1)?.assign(0)?;
        assert_error(linalg::solve(&shared, &b), "the matrix is singular");
        assert_error(linalg::solve(&row_major, &b), "matrix [1] of the stack is singular");
    }
    Ok(())
}

fn check_qr(a: &Tensor, judge: &Judge, extent: Extent) -> Result {
    let factors = linalg::qr(a, extent)?;
    let [rows, columns] = judge.shape;
    assert_eq!(factors.q.shape()[2], if extent == Extent::Complete { rows } else { rows.min(columns) });
    assert!(is_upper(&factors.r)?);
    judge.orthonormal_columns("Q", &factors.q)?;
    judge.product("Q R", a, [&factors.q, &factors.r])
}

fn qr_is_backward_stable(device: &Device) -> Result {
    let small: &[_] = scaled(
        device,
        [&[[1, 1], [7, 2], [2, 7], [18, 17]], &[[1, 1], [7, 2], [2, 7], [45, 37]], &[[1, 1], [7, 2], [2, 7], [45, 37]]],
    );
    let large: &[_] =
        scaled(device, [&[[36, 40], [530, 10]], &[[330, 300], [270, 600]], &[[700, 600], [270, 600], [9000, 70]]]);
    for_each_case(device, [small, large], &Kind::ALL, false, |a, judge, _| {
        if judge.shape[0] > judge.shape[1] && judge.shape[0] < scaled(device, [100, 1000, 1000]) {
            check_qr(a, judge, Extent::Complete)?;
        }
        check_qr(a, judge, Extent::Reduced)
    })
}

fn tall_matrices_are_factorised_in_pieces(device: &Device) -> Result {
    let large: &[_] = scaled(device, [&[], &[[17_000, 5]], &[[100_001, 5], [17_000, 70]]]);
    if large.is_empty() {
        skip!("it would take the emulator too long");
    }
    for_each_case(device, [&[], large], &Kind::ALL, false, |a, judge, maker| {
        check_qr(a, judge, Extent::Reduced)?;
        let b = maker.on(device, &wide(a)?.matmul(&maker.normal(&[judge.shape[1], 2])?)?)?;
        let nothing_is_cut = Tolerance::Relative(crate::support::epsilon(judge.dtype.part()).into());
        judge.solution("lstsq", [a, &linalg::lstsq(a, &b, &nothing_is_cut)?.x, &b])
    })
}

fn check_eigh(a: &Tensor, judge: &Judge) -> Result {
    let linalg::Eigh { values, vectors, .. } = linalg::eigh(a, Triangle::Lower)?;
    judge.orthonormal_columns("eigenvectors", &vectors)?;
    let scaled_vectors = (wide(&vectors)? * wide(&values)?.insert_axis(1)?).eval()?;
    judge.product("V Λ Vᴴ", a, [&scaled_vectors, &adjoint(&vectors)?])?;
    assert_eq!(values.sort(1)?.not_equal(&values).count(..)?.item()?, 0.0);
    Ok(())
}

fn eigenvectors_are_orthonormal_and_fit(device: &Device) -> Result {
    let small: &[_] = scaled(
        device,
        [&[[1, 1], [2, 2], [9, 9]], &[[1, 1], [2, 2], [40, 40]], &[[1, 1], [2, 2], [32, 32], [33, 33], [100, 100]]],
    );
    let large: &[_] = scaled(device, [&[[35, 35]], &[[210, 210]], &[[521, 521]]]);
    for_each_case(device, [small, large], &Kind::ALL, true, |a, judge, _| {
        check_eigh(a, judge)?;
        if judge.shape[0] > scaled(device, [9, 1000, 1000]) {
            return Ok(());
        }
        // The values alone, of the other triangle, and of an indefinite matrix.
        let values = wide(&linalg::eigh(a, Triangle::Lower)?.values)?;
        let negated = wide(&linalg::eigvalsh(&(-a).eval()?, Triangle::Upper)?)?.flip(1)?;
        judge.small("eigvalsh", (values + negated).eval()?.insert_axis(1)?, &norms(wide(a)?)?)
    })
}

/// Wilkinson's matrices have pairs of eigenvalues that agree to many digits, and copies of them that are barely joined have many.
fn glued_and_torn_tridiagonals_are_solved(device: &Device) -> Result {
    let side = scaled(device, [66, 100, 420]);
    for (dtype, glue) in [(DType::F32, 1e-4), (DType::F64, 1e-9), (DType::F64, 0.0)] {
        let mut values = vec![0.0; side * side];
        for row in 0..side {
            values[row * side + row] = (row % 21).abs_diff(10) as f64;
            if row > 0 {
                let coupling = if row % 21 == 0 { glue } else { 1.0 };
                (values[row * side + row - 1], values[(row - 1) * side + row]) = (coupling, coupling);
            }
        }
        check_eigh(
            &upload(&values, &[1, side, side], dtype, device)?,
            &Judge { kinds: &[Kind::Clustered], dtype, shape: [side; 2] },
        )?;
    }
    Ok(())
}

fn singular_vectors_are_orthonormal_and_fit(device: &Device) -> Result {
    let small: &[_] = scaled(
        device,
        [
            &[[1, 1], [5, 5], [7, 2], [2, 7]],
            &[[1, 1], [7, 2], [2, 7], [40, 33]],
            &[[1, 1], [7, 2], [2, 7], [32, 32], [63, 63], [130, 101]],
        ],
    );
    let large: &[_] = scaled(device, [&[], &[[210, 230]], &[[400, 430]]]);
    let check = |a: &Tensor, judge: &Judge, extent| -> Result {
        let linalg::Svd { u, s, vh, .. } = linalg::svd(a, extent)?;
        judge.orthonormal_columns("U", &u)?;
        judge.orthonormal_columns("V", &adjoint(&vh)?)?;
        let short = s.shape()[1];
        let scaled_vectors = (wide(&u)?.slice(2, ..short)? * wide(&s)?.insert_axis(1)?).eval()?;
        judge.product("U S Vᴴ", a, [&scaled_vectors, &vh.slice(1, ..short)?])?;
        assert_eq!(s.abs().eval()?.sort(1)?.flip(1)?.not_equal(&s).count(..)?.item()?, 0.0);
        Ok(())
    };
    for_each_case(device, [small, large], &Kind::ALL, false, |a, judge, _| {
        check(a, judge, if judge.dtype.size() == 8 { Extent::Complete } else { Extent::Reduced })?;
        let values = wide(&linalg::svd(a, Extent::Reduced)?.s)?;
        judge.small("svdvals", (values - wide(&linalg::svdvals(a)?)?).eval()?.insert_axis(1)?, &norms(wide(a)?)?)
    })?;
    // This is the smallest matrix that takes the polar decomposition in the emulator.
    let (kinds, shape, maker) = ([Kind::IllConditioned], [37, 37], Maker::new(7, DType::Complex128)?);
    check(
        &maker.on(device, &maker.stack(&kinds, shape, false)?)?,
        &Judge { kinds: &kinds, dtype: maker.dtype, shape },
        Extent::Reduced,
    )
}

/// A stack of shape [2, 3] of multiples of the identity.
fn identities(side: usize, device: &Device) -> Result<Tensor> {
    Ok(Tensor::full([2, 3, side, side], Tensor::eye(side, side, DType::F32, device)? * 3, DType::F32, device)?)
}

fn a_bad_matrix_is_named(device: &Device) -> Result {
    for side in [2, scaled(device, [5, 150, 150])] {
        let a = identities(side, device)?;
        let b = Tensor::ones([side], DType::F32, device)?;
        // Two equal rows cancel exactly, though 49 times its reciprocal is not 1.
        a.at([1, 1])?.slice(0, side - 2..)?.slice(1, side - 2..)?.assign(49)?;
        assert_error(linalg::solve(&a, &b), "solve: matrix [1, 1] of the stack is singular");
        assert_error(linalg::inv(&a.at([1, 1])?), "inv: the matrix is singular");
        assert_eq!(linalg::det(&a)?.at([1, 1])?.item()?.to_bits(), 0);
        a.at([0, 2, 1, 1])?.assign(0)?;
        assert_error(
            linalg::solve_triangular(&a, &b, Triangle::Upper, Diagonal::Stored),
            "matrix [0, 2] of the stack is singular",
        );
        let error = linalg::cholesky(&a, Triangle::Lower).unwrap_err();
        assert_eq!(error.to_string(), "cholesky: matrix [0, 2] of the stack is not positive definite");
        assert_eq!(error.argument(), Some(Argument::Matrix));
        assert_error(linalg::inv(&a.slice(3, 1..)?), "it takes square matrices");
        assert_error(linalg::solve(&a, &b.slice(0, 1..)?), "the numbers of rows differ");
        assert_error(linalg::svd(&b, Extent::Reduced), "it takes a matrix or a stack of them");
    }
    Ok(())
}

fn nan_ends_every_factorisation(device: &Device) -> Result {
    for side in [3, scaled(device, [4, 140, 140])] {
        for bad in [f64::NAN, f64::INFINITY] {
            let a = identities(side, device)?;
            a.at([1, 0, 2, 1])?.assign(bad)?;
            let message = "matrix [1, 0] of the stack has an infinity or NaN";
            assert_error(linalg::eigh(&a, Triangle::Lower), message);
            assert_error(linalg::svd(&a, Extent::Reduced), message);
            assert_error(linalg::cholesky(&a, Triangle::Lower), "matrix [1, 0]");
            assert_eq!(linalg::eigvalsh(&a, Triangle::Upper)?.not_equal(3).count(..)?.item()?, 0.0);
            for factor in [linalg::lu(&a)?.packed, linalg::qr_r(&a)?] {
                assert_eq!(factor.is_finite().all([2, 3])?.to_vec::<bool>()?, [true, true, true, false, true, true]);
            }
        }
    }
    Ok(())
}

fn empty_matrices_work(device: &Device) -> Result {
    for [count, rows, columns] in [[2, 0, 0], [0, 3, 3], [0, 200, 200], [2, 0, 3], [2, 3, 0]] {
        let a = Tensor::zeros([count, rows, columns], DType::F64, device)?;
        let b = Tensor::ones([rows, 2], DType::F64, device)?;
        let factors = linalg::svd(&a, Extent::Complete)?;
        assert_eq!([factors.u.shape(), factors.vh.shape()], [[count, rows, rows], [count, columns, columns]]);
        let q = linalg::qr(&a, Extent::Complete)?.q;
        for unitary in [q, factors.u] {
            assert_eq!(unitary.not_equal(Tensor::eye(rows, rows, DType::F64, device)?).count(..)?.item()?, 0.0);
        }
        assert_eq!(linalg::lu(&a)?.p()?.shape(), [count, rows, rows]);
        assert_eq!(linalg::pinv(&a, &Tolerance::Rounding)?.shape(), [count, columns, rows]);
        assert_eq!(linalg::matrix_rank(&a, &Tolerance::Rounding)?.to_vec::<i64>()?, vec![0; count]);
        assert_eq!(linalg::lstsq(&a, &b, &Tolerance::Rounding)?.x.to_vec::<f64>()?, vec![0.0; count * columns * 2]);
        if rows == columns {
            assert_eq!(linalg::det(&a)?.to_vec::<f64>()?, vec![1.0; count]);
            assert_eq!(linalg::solve(&a, &b)?.shape(), [count, rows, 2]);
            for result in
                [linalg::inv(&a)?, linalg::cholesky(&a, Triangle::Lower)?, linalg::eigh(&a, Triangle::Lower)?.vectors]
            {
                assert_eq!(result.shape(), a.shape());
            }
        }
    }
    Ok(())
}

fn a_graph_repeats_factorisations_on_new_values(device: &Device) -> Result {
    let side = scaled(device, [5, 70, 600]);
    let maker = Maker::new(3, DType::F32)?;
    let new_values = || maker.on(device, &maker.stack(&[Kind::Random, Kind::Clustered], [side; 2], true)?);
    let a = new_values()?;
    let work = || -> ironwarp::Result<_> {
        Ok([
            linalg::inv(&a)?,
            linalg::cholesky(&a, Triangle::Lower)?,
            linalg::qr(&a, Extent::Reduced)?.q,
            linalg::eigh(&a, Triangle::Lower)?.vectors,
            linalg::svd(&a, Extent::Reduced)?.u,
            linalg::slogdet(&a)?.1,
        ])
    };
    let (graph, results) = Graph::record(device, work)?;
    a.assign(new_values()?)?;
    graph.replay()?;
    for (replayed, direct) in results.iter().zip(work()?) {
        assert_eq!(replayed.to_vec::<f32>()?, direct.to_vec::<f32>()?);
    }
    // A graph cannot fail, so a bad matrix gives NaN, and leaves the other alone.
    a.select(0, 1)?.assign(0)?;
    graph.replay()?;
    for result in &results[..2] {
        assert_eq!(result.is_nan().count([1, 2])?.to_vec::<i64>()?, [0, (side * side) as i64]);
    }
    Ok(())
}
