//! Sparse matrices of diagonals.

use std::fs;

use ironwarp::io::save_npz;
use ironwarp::sparse::Dia;
use ironwarp::{DType, Device, ErrorKind, Graph, Tensor};

use crate::support::{Random, assert_error, assert_same, assert_sums, counting, download, exact_product, scaled};
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    products_match_f64,
    sampled_products_match_f64,
    operands_may_overlap_be_empty_or_go_unread,
    dense_matrices_and_files_come_back,
    a_tall_matrix_takes_room_by_its_columns,
    matrix_market_as_people_write_it,
    bad_matrices_and_files_are_refused,
];

/// A random matrix, perhaps a transpose, with NaN where a diagonal is outside it; its entries; and which are stored.
fn random_matrix(random: &mut Random, dtype: DType, device: &Device) -> Result<(Dia, Vec<f64>, Vec<bool>)> {
    let most = random.pick(&[5, 70, scaled(device, [70, 1500, 1500])]);
    let ([rows, cols], mut offsets) = ([random.up_to(most), random.up_to(most)], Vec::new());
    for _ in 1..random.up_to(12) {
        offsets.push(random.up_to(rows + cols - 1) as i64 - rows as i64);
    }
    offsets.sort_by_key(|offset| (offset % 3, *offset));
    offsets.dedup();
    let stored = Dia::zeros([rows, cols], &offsets, dtype, device)?;
    stored.values().assign(f64::NAN)?;
    let matrix = if random.pick(&[false, true]) { stored.t() } else { stored };
    let (mut dense, mut kept, cols) = (vec![0.0; rows * cols], vec![false; rows * cols], matrix.shape()[1]);
    for offset in matrix.offsets() {
        let diagonal = matrix.diagonal(offset)?;
        let values = random.values(diagonal.len(), dtype);
        diagonal.assign(Tensor::from_slice(&values, [values.len()], device)?)?;
        for (i, value) in values.into_iter().enumerate() {
            let place = (i + (-offset).max(0) as usize) * cols + i + offset.max(0) as usize;
            (dense[place], kept[place]) = (value, true);
        }
    }
    Ok((matrix, dense, kept))
}

fn blended([sum, size]: [f64; 2], alpha: f64, beta: f64, old: f64) -> [f64; 2] {
    [alpha * sum + beta * old, alpha.abs() * size + (beta * old).abs()]
}

fn products_match_f64(device: &Device) -> Result {
    let mut random = Random::new(1);
    for _ in 0..scaled(device, [40, 60, 200]) {
        let (dtype, depth) =
            (random.pick(&[DType::F32, DType::F64]), random.pick(&[&[][..], &[], &[1], &[3], &[37], &[130]]));
        let (a, dense, _) = random_matrix(&mut random, dtype, device)?;
        let ([m, k], n, (alpha, beta)) = (a.shape(), depth.iter().product(), random.pick(&[(1.0, 0.0), (-0.5, 2.0)]));
        let [y, x] = [m, k].map(|len| {
            let placement = random.placement();
            random.sample(&[&[len], depth].concat(), dtype, placement, device)
        });
        let (x, y, context) = (x?, y?, format!("{a:?} {:?} × {depth:?}", a.offsets()));
        let exact = exact_product(&dense, &x.values, [m, n, k]);
        assert_sums(&download(&a.matmul(&x.view)?)?, &exact, dtype, 12, &context);
        y.view.assign_where(beta == 0.0, f64::NAN)?;
        a.gemm_into(&y.view, alpha, &x.view, beta)?;
        let exact: Vec<_> = exact.iter().zip(&y.values).map(|(&sum, &old)| blended(sum, alpha, beta, old)).collect();
        assert_sums(&y.read()?, &exact, dtype, 12, &context);
    }
    Ok(())
}

fn sampled_products_match_f64(device: &Device) -> Result {
    let mut random = Random::new(2);
    for _ in 0..scaled(device, [30, 30, 100]) {
        let (dtype, k) = (random.pick(&[DType::F32, DType::F64]), random.pick(&[1, 2, 9, 40, 133]));
        let (c, dense, kept) = random_matrix(&mut random, dtype, device)?;
        let ([m, n], (alpha, beta)) = (c.shape(), random.pick(&[(1.0, 0.0), (-0.5, 2.0)]));
        let [a, b] = [[m, k], [k, n]].map(|shape| {
            let placement = random.placement();
            random.sample(&shape, dtype, placement, device)
        });
        let (a, b) = (a?, b?);
        c.values().assign_where(beta == 0.0, f64::NAN)?;
        c.sampled_gemm(alpha, &a.view, &b.view.t(), beta)?;
        let full = exact_product(&a.values, &b.values, [m, n, k]);
        let exact = (0..m * n).map(|i| if kept[i] { blended(full[i], alpha, beta, dense[i]) } else { [0.0; 2] });
        assert_sums(&download(&c.to_dense()?)?, &exact.collect::<Vec<_>>(), dtype, k, &format!("{c:?}, k = {k}"));
    }
    Ok(())
}

fn operands_may_overlap_be_empty_or_go_unread(device: &Device) -> Result {
    let (shift, x) = (Dia::zeros([3000; 2], &[-1], DType::F32, device)?, counting(&[3000], device)?);
    shift.values().assign(1)?;
    let (graph, ()) = Graph::record(device, || shift.gemm_into(&x, 1.0, &x, 0.0))?;
    graph.replay()?;
    assert_same(&download(&x)?, &(0..3000).map(|i| f64::from(i.max(2) - 2)).collect::<Vec<_>>(), "in place");
    let own = shift.values().select(0, 0)?;
    shift.sampled_gemm(1.0, &x, &own, 1.0)?;
    assert_eq!(download(&shift.diagonal(-1)?.slice(0, ..4)?)?, [1.0, 1.0, 2.0, 3.0]);

    let nan = Tensor::full([3000], f64::NAN, DType::F32, device)?;
    shift.gemm_into(&x, 0.0, &nan, 2.0)?;
    assert_eq!(x.at([5])?.item()?, 6.0);
    for ([rows, cols], depth) in [([2, 3], 2), ([0, 3], 2), ([2, 0], 2), ([2, 3], 0)] {
        let (none, x) = (Dia::zeros([rows, cols], &[], DType::F32, device)?, counting(&[cols, depth], device)?);
        assert_eq!(download(&none.matmul(&x)?)?, vec![0.0; rows * depth]);
    }
    Ok(())
}

fn dense_matrices_and_files_come_back(device: &Device) -> Result {
    let (mut random, folder) = (Random::new(3), tempfile::tempdir()?);
    for dtype in [DType::F32, DType::F64].repeat(4) {
        let (a, dense, _) = random_matrix(&mut random, dtype, device)?;
        let (again, mut offsets) = (Dia::from_dense(&a.to_dense()?)?, a.offsets());
        offsets.sort_unstable();
        assert_eq!(again.offsets(), offsets);
        for name in ["a.npz", "a.MTX"] {
            a.save(folder.path().join(name))?;
            let loaded = Dia::load(folder.path().join(name), device)?.copy_to(dtype, &Device::cpu())?;
            [&loaded, &again]
                .into_iter()
                .try_for_each(|a| download(&a.to_dense()?).map(|got| assert_same(&got, &dense, name)))?;
        }
    }
    Ok(())
}

fn a_tall_matrix_takes_room_by_its_columns(device: &Device) -> Result {
    let a = Dia::from_entries([1 << 35, 2], &[((1 << 35) - 1, 1, 7.0)], DType::F32, device)?;
    assert_eq!((a.values().shape(), a.diagonal(2 - (1 << 35))?.to_vec::<f32>()?), (&[1, 2][..], vec![0.0, 7.0]));
    Ok(())
}

fn load_text(text: &str, device: &Device) -> ironwarp::Result<Vec<f64>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Dia::load(&file, device)?.to_dense()?.to_vec()
}

fn matrix_market_as_people_write_it(device: &Device) -> Result {
    for text in [
        "%%MatrixMarket matrix coordinate real general\n2 2 4\n1 1 1\n2 1 -2.5\n1 2 -1.5\n1 2 -1\n",
        "\u{feff}%%MatrixMarket MATRIX Coordinate Real Symmetric \r\n% é\r\n\r\n 2\t2  2\r\n1 1 +1.\r\n%\r\n2 1 -.25D+01",
        "%%MatrixMarket matrix coordinate double symmetric\n2 2 2\n1 2 -2.5\n1 1 1e0\n\n\n",
        "%%MatrixMarket matrix array real symmetric\n2 2\n1\n-2.5\n0\n",
    ] {
        assert_eq!(load_text(text, device)?, [1.0, -2.5, -2.5, 0.0], "{text}");
    }
    assert_eq!(
        load_text("%%MatrixMarket matrix array integer general\n2 2\n1\n2\n3\n4", device)?,
        [1.0, 3.0, 2.0, 4.0]
    );
    assert_eq!(
        load_text("%%MatrixMarket matrix coordinate pattern skew-symmetric\n2 2 1\n2 1", device)?,
        [0.0, -1.0, 1.0, 0.0]
    );
    Ok(())
}

fn bad_matrices_and_files_are_refused(device: &Device) -> Result {
    let zeros = |offsets: &[i64], dtype| Dia::zeros([2, 3], offsets, dtype, device);
    assert_error(zeros(&[3], DType::F32), "a matrix of shape [2, 3] has no diagonal 3");
    assert_error(zeros(&[i64::MIN], DType::F32), "has no diagonal");
    assert_error(zeros(&[1, 1], DType::F32), "diagonal 1 is named twice");
    assert_error(zeros(&[0], DType::BF16), "holds f32 or f64, not bf16");
    let (a, x) = (zeros(&[0], DType::F32)?, counting(&[3], device)?);
    assert_error(a.diagonal(1), "1 is not among those that are stored");
    assert_error(a.t().matmul(&x), "a sparse [3, 2] needs a vector or a matrix of 2 rows, not [3]");
    assert_error(a.matmul(&x.at([0])?), "not []");
    assert_error(a.gemm_into(&x, 1.0, &x, 0.0), "go with [2], not [3]");
    assert_error(a.matmul(&x.to_dtype(DType::F64)?), "f32 and f64");
    assert_error(a.save("a.txt"), "must end in .npz or .mtx");

    let scattered: Vec<_> = (0..1000).map(|i| (i, 1000 * i, 1.0)).collect();
    let error = Dia::from_entries([1_000_000; 2], &scattered, DType::F64, device).unwrap_err();
    assert!(
        error.kind() == ErrorKind::OutOfMemory
            && error.to_string().contains("1000 diagonals, which would take 8000000000 bytes")
    );
    for (rest, message) in [
        ("complex general\n1 1 1\n1 1 1 0", "its entries are complex"),
        ("real general\n", "ends before the line with its sizes"),
        ("real general\n2 2 9999999999999\n1 1 1", "it states 9999999999999 entries, and has 1"),
        ("real general\n2 2 1\n0 1 1", "line 3, \"0 1 1\": it is outside the 2 × 2 matrix, which counts from 1"),
        ("real general\n2 2 1\n1 1 1,5", "`1,5` is no number"),
        ("real general\n2 2 1\n1 1", "it must be a row, a column and a value"),
        ("real symmetric\n2 3 0", "must be square"),
        ("real symmetric\n2 2 2\n1 2 1\n2 1 1", "lists one triangle, and this has entries in both"),
        ("real general\n999999999999 999999999999 1\n1 1 1", "would take 7999999999992 bytes"),
    ] {
        assert_error(load_text(&format!("%%MatrixMarket matrix coordinate {rest}"), device), message);
    }
    assert_error(load_text("%%MatrixMarket matrix array real general\n2 2\n1", device), "cut short, after 1 values");
    assert_error(load_text("1,2\n3,4\n", device), "neither SciPy's .npz nor a banner");
    assert_error(load_text("", device), "the file is empty");
    let folder = tempfile::tempdir()?;
    save_npz(folder.path().join("x.npz"), [("x", &x)])?;
    assert_error(Dia::load(folder.path().join("x.npz"), device), "`scipy.sparse.save_npz` did not write it");
    Ok(())
}
