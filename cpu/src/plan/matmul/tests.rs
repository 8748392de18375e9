//! The planner's choices for GPUs that the test machine need not have.

use ironwarp_gpu::kernels::matmul::Matrix;
use ironwarp_gpu::math::DType;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::plan::{Grid, TensorMap, Tier};

const fn card(tier: Tier, [capability, multiprocessors, shared_kib, megahertz, bandwidth]: [u32; 5]) -> Target {
    Target { tier, capability, multiprocessors, shared_bytes: shared_kib << 10, megahertz, bandwidth, ..Target::HOST }
}

const H100: Target = card(Tier::Sm90a, [90, 132, 227, 1980, 3352]);
const A100: Target = card(Tier::Sm80, [80, 108, 163, 1410, 1555]);
const RTX_4090: Target = card(Tier::Sm80, [89, 128, 99, 2520, 1008]);
const V100: Target = card(Tier::Sm70, [70, 80, 96, 1530, 900]);
const T4: Target = card(Tier::Sm70, [75, 40, 64, 1590, 320]);

const ORDERS: [[bool; 2]; 4] = [[false, false], [false, true], [true, false], [true, true]];

/// A product of dense matrices. Each factor is stored by rows, or else by columns.
fn product(dtype: DType, [batch, m, n, k]: [u64; 4], by_columns: [bool; 2]) -> Product {
    let dense = |address: u64, rows: u64, cols: u64, by_columns: bool| {
        let (row_stride, col_stride) = if by_columns { (1, rows as i64) } else { (cols as i64, 1) };
        Matrix { address, row_stride, col_stride, batch_stride: if batch > 1 { (rows * cols) as i64 } else { 0 } }
    };
    let (a, b) = (dense(1 << 44, m, k, by_columns[0]), transposed(dense(2 << 44, k, n, by_columns[1])));
    let c = dense(3 << 44, m, n, false);
    Product { dtype, batch, m, n, k, a, b, c, alpha: 1.0, beta: 0.0, precision: Precision::Auto, patches: None }
}

fn cube(dtype: DType, side: u64) -> Product {
    product(dtype, [1, side, side, side], [false; 2])
}

fn panels(product: &Product, target: &Target, workspace: u64) -> Vec<Plan> {
    let mut plans = Vec::new();
    Plan::panels(product, target, workspace, &mut |plan| plans.push(plan));
    plans
}

fn choice(product: &Product, target: &Target) -> String {
    panels(product, target, MAX_WORKSPACE).iter().map(Plan::to_string).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_choice(product: &Product, target: &Target, phrases: &[&str]) {
    let choice = choice(product, target);
    assert!(phrases.iter().all(|phrase| choice.contains(phrase)), "{product:?} takes {choice}");
}

#[test]
fn large_products_run_without_a_copy_in_every_order() {
    for order in ORDERS {
        for side in [2048, 4096, 8192] {
            let of = |dtype| product(dtype, [1, side, side, side], order);
            assert_eq!(choice(&of(DType::BF16), &H100), "wgmma_bf16_128x256, clusters of 2");
            assert_eq!(choice(&of(DType::F16), &H100), "wgmma_f16_128x256, clusters of 2");
            assert_choice(&of(DType::F32), &H100, &["wgmma_split_128x128"]);
            for target in [H100, A100, RTX_4090, V100, T4] {
                for dtype in [DType::F16, DType::BF16, DType::F32, DType::F64] {
                    assert!(!choice(&of(dtype), &target).contains("repacked"), "{dtype} on {target:?}");
                }
            }
        }
    }
}

#[test]
fn each_card_gets_the_units_that_are_fast_on_it() {
    for (target, kernels) in [
        (H100, ["wgmma_bf16", "wgmma_split", "mma_f64"]),
        (A100, ["mma_bf16", "mma_split", "mma_f64"]),
        (RTX_4090, ["mma_bf16", "fma_packets_f32", "fma_f64"]),
        (V100, ["fma_bf16", "fma_packets_f32", "fma_f64"]),
    ] {
        for (dtype, kernel) in [DType::BF16, DType::F32, DType::F64].into_iter().zip(kernels) {
            let choice = choice(&cube(dtype, 4096), &target);
            assert!(choice.starts_with(kernel), "{dtype} on {target:?} takes {choice}");
        }
    }
}

#[test]
fn the_precision_option_keeps_f32_off_the_tensor_cores() {
    for target in [H100, A100] {
        assert_choice(&Product { precision: Precision::Fma, ..cube(DType::F32, 4096) }, &target, &["fma_packets_f32"]);
    }
}

#[test]
fn odd_and_unaligned_operands_are_repacked_for_the_tensor_cores() {
    let aligned = cube(DType::BF16, 4096);
    let shifted = Product { a: Matrix { address: aligned.a.address + 2, ..aligned.a }, ..aligned };
    let stepped = Product { b: Matrix { row_stride: 2, col_stride: 8192, ..aligned.b }, ..aligned };
    for (target, kernel) in [(H100, "wgmma_bf16"), (A100, "mma_bf16")] {
        assert_choice(&cube(DType::BF16, 4097), &target, &[kernel, "A repacked", "B repacked"]);
        assert_choice(&shifted, &target, &[kernel, "A repacked"]);
        assert_choice(&stepped, &target, &[kernel, "B repacked"]);
    }
    assert_choice(&cube(DType::F32, 4097), &H100, &["wgmma_split", "A repacked"]);
}

#[test]
fn skinny_and_batched_shapes_get_their_own_plans() {
    for (dtype, shape, phrases) in [
        (DType::BF16, [1, 256, 256, 65536], &["wgmma_bf16", "parts"][..]),
        (DType::F32, [1, 256, 256, 65536], &["wgmma_split", "parts"]),
        (DType::BF16, [1, 16, 8192, 8192], &["wgmma_bf16_64x"]),
        (DType::F32, [1, 16, 8192, 8192], &["wgmma_split_128x16", "swapped"]),
        (DType::BF16, [1, 1024, 1024, 1024], &["wgmma_bf16_64x128"]),
        (DType::BF16, [4096, 32, 32, 32], &["wgmma_bf16_64x64"]),
        (DType::F32, [4096, 32, 32, 32], &["fma_f32_32x32"]),
        (DType::F32, [1, 1, 8192, 8192], &["gemv_columns_f32", "packets"]),
        (DType::F32, [1, 8192, 1, 8192], &["gemv_rows_f32", "packets"]),
    ] {
        assert_choice(&product(dtype, shape, [false; 2]), &H100, phrases);
    }
}

#[test]
fn the_number_of_multiprocessors_decides_how_k_is_split() {
    let product = product(DType::BF16, [1, 512, 512, 16384], [false; 2]);
    assert_choice(&product, &H100, &["parts"]);
    assert!(!choice(&product, &Target { multiprocessors: 8, ..H100 }).contains("parts"));
}

#[test]
fn a_huge_product_keeps_the_split_method_within_the_cap() {
    let plans = panels(&cube(DType::F32, 32768), &H100, MAX_WORKSPACE);
    assert!(plans.len() > 1);
    assert!(plans.iter().all(|plan| plan.workspace() <= MAX_WORKSPACE && plan.to_string().starts_with("wgmma_split")));
}

#[test]
fn a_long_gram_matrix_keeps_the_split_method() {
    for side in [200, 1024] {
        let plans = panels(&product(DType::F32, [1, side, side, 1 << 20], [true, false]), &H100, MAX_WORKSPACE);
        assert!(plans.iter().all(|plan| plan.to_string().starts_with("wgmma_split")), "{side}");
    }
}

#[test]
fn without_workspace_f32_falls_back_to_plain_arithmetic() {
    let plans = panels(&cube(DType::F32, 4097), &H100, 0);
    assert!(matches!(&plans[..], [plan] if plan.workspace() == 0 && plan.to_string().starts_with("fma_f32")));
}

/// Checks each launch against the driver's documented limits.
struct Limits(Target);

impl Launcher for Limits {
    fn spliced<P>(
        &self,
        kernel: ironwarp_gpu::kernels::Kernel<P>,
        _: Grid,
        _: P,
        _: &crate::plan::Splice,
    ) -> Result<()> {
        panic!("a product launched {}", kernel.name)
    }

    fn launch<P>(&self, _: ironwarp_gpu::kernels::Kernel<P>, grid: Grid, _: P, maps: &[TensorMap]) -> Result<()> {
        assert!((1..1 << 31).contains(&grid.blocks) && grid.blocks.is_multiple_of(grid.cluster), "{grid:?}");
        assert!(grid.shared_bytes <= self.0.shared_bytes, "{grid:?}");
        for map in maps {
            assert!(
                map.address.is_multiple_of(16) && map.shape.iter().all(|len| (1..=1 << 32).contains(len)),
                "{map:?}"
            );
            assert!(map.strides.iter().all(|stride| stride.is_multiple_of(16) && *stride < 1 << 40), "{map:?}");
        }
        Ok(())
    }
}

#[test]
fn panels_cover_any_product_within_every_limit() {
    let mut random = SmallRng::seed_from_u64(3);
    for _ in 0..3000 {
        // Up to 2³³ elements in a matrix, with every order of magnitude as likely.
        let shape @ [batch, m, n, k] = [22.0, 24.0, 24.0, 24.0]
            .map(|bits| random.random_range(-4.0..bits))
            .map(|bits: f64| bits.exp2().ceil() as u64);
        if [m * n, m * k, n * k].iter().any(|len| len.saturating_mul(batch) > 1 << 33) {
            continue;
        }
        let dtype = *[DType::BF16, DType::F32, DType::F64].choose(&mut random).unwrap();
        let target = *[H100, A100, RTX_4090, V100, T4].choose(&mut random).unwrap();
        let workspace = *[MAX_WORKSPACE, 64 << 20, 1 << 20].choose(&mut random).unwrap();
        let mut terms = 0;
        for plan in panels(&product(dtype, shape, random.random()), &target, workspace) {
            assert!(plan.workspace() <= workspace, "{shape:?} {dtype} on {target:?} takes {plan}");
            plan.launch(&Limits(target), &target, 4 << 44).unwrap();
            let part = match &plan {
                Plan::Vector(plan) => plan.product,
                Plan::Tiled(plan) => plan.product,
                Plan::Surveyed(plan) => plan.base.product,
            };
            // Only a long k is cut, and not for a result of 16 bits, which would be rounded after each part.
            assert!(part.k == k || (k > 32_768 && dtype != DType::BF16));
            terms += part.batch * part.m * part.n * part.k;
        }
        assert_eq!(terms, batch * m * n * k, "{shape:?}");
    }
}

#[test]
fn long_plain_sums_go_in_parts_that_add_to_the_first() {
    for dtype in [DType::F32, DType::F64] {
        let whole = Product { precision: Precision::Fma, ..product(dtype, [1, 1024, 1024, 1 << 20], [false; 2]) };
        let plans = panels(&whole, &H100, MAX_WORKSPACE);
        assert!(plans.len() > 1);
        for (index, plan) in plans.iter().enumerate() {
            let Plan::Tiled(plan) = plan else { panic!("{plan}") };
            assert!(plan.product.k <= 32_768 * plan.splits(), "{plan}");
            assert_eq!(plan.product.beta, f64::from(index > 0));
        }
    }
}

#[test]
fn a_survey_comes_first_only_where_it_pays() {
    for (dtype, side, target, method) in [
        (DType::F32, 4096, H100, Some("wgmma_scaled")),
        (DType::F32, 1024, H100, None),
        (DType::F32, 4096, A100, None),
        (DType::F64, 4096, H100, Some("residues on i8_wgmma")),
        (DType::F64, 1024, H100, None),
        (DType::F64, 512, RTX_4090, Some("residues on i8_mma")),
        (DType::F64, 4096, V100, None),
    ] {
        let choice = choice(&cube(dtype, side), &target);
        assert!(method.map_or(!choice.contains("survey"), |method| choice.contains(method)), "{target:?}: {choice}");
    }
    assert!(!choice(&Product { precision: Precision::Fma, ..cube(DType::F64, 4096) }, &RTX_4090).contains("survey"));
}

#[test]
fn residues_keep_to_the_workspace_that_they_are_given() {
    for workspace in [16 << 30, MAX_WORKSPACE, 0] {
        let plans = panels(&cube(DType::F64, 16384), &H100, workspace);
        assert!(plans.iter().all(|plan| plan.workspace() <= workspace));
        assert_eq!(plans.len() == 1, workspace != MAX_WORKSPACE, "{workspace}");
    }
}

#[test]
fn other_cards_get_their_own_tensor_core_kernels() {
    assert_choice(&cube(DType::F16, 4096), &T4, &["wmma_f16"]);
    assert_choice(&cube(DType::BF16, 4096), &RTX_4090, &["mma_bf16_128x256_shallow"]);
}

#[test]
fn a_short_last_round_gets_smaller_tiles() {
    let plans = panels(&product(DType::BF16, [1, 2048, 11008, 4096], [false; 2]), &H100, MAX_WORKSPACE);
    assert!(
        matches!(&plans[..], [head, tail] if head.to_string().contains("128x256") && !tail.to_string().contains("128x256"))
    );
}
