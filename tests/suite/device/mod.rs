//! The tests that run on every device.

mod applied_dtypes;
mod archives;
mod attention;
mod blas;
mod boltzmann;
mod clustering;
mod complex;
mod convolution;
mod creation;
mod csr;
mod deep_boltzmann;
mod deferral;
mod dia;
mod expressions;
mod fft;
mod formulas;
mod functions;
mod fusion;
mod gradients;
mod graphs;
mod images;
mod indexing;
mod integers;
pub mod interop;
mod intrinsics;
pub mod language;
mod large;
mod launches;
mod layers;
mod linalg;
mod matmul;
mod model;
mod networks;
mod npy;
mod ordering;
mod outputs;
mod printing;
mod promotion;
mod random;
mod reductions;
mod scan;
mod sort;
mod split;
pub mod statistics;
mod streams;
mod surveyed;
mod tensors;
pub mod tiles;
mod variates;
mod vision;

pub const ALL: &[(&str, crate::DeviceTests)] = &[
    ("tensors", tensors::TESTS),
    ("expressions", expressions::TESTS),
    ("promotion", promotion::TESTS),
    ("functions", functions::TESTS),
    ("fusion", fusion::TESTS),
    ("deferral", deferral::TESTS),
    ("creation", creation::TESTS),
    ("indexing", indexing::TESTS),
    ("outputs", outputs::TESTS),
    ("integers", integers::TESTS),
    ("complex", complex::TESTS),
    ("formulas", formulas::TESTS),
    ("reductions", reductions::TESTS),
    ("graphs", graphs::TESTS),
    ("matmul", matmul::TESTS),
    ("split", split::TESTS),
    ("surveyed", surveyed::TESTS),
    ("blas", blas::TESTS),
    ("linalg", linalg::TESTS),
    ("fft", fft::TESTS),
    ("csr", csr::TESTS),
    ("dia", dia::TESTS),
    ("convolution", convolution::TESTS),
    ("attention", attention::TESTS),
    ("gradients", gradients::TESTS),
    ("gradients::rules", gradients::rules::TESTS),
    ("layers", layers::TESTS),
    ("networks", networks::TESTS),
    ("boltzmann", boltzmann::TESTS),
    ("deep_boltzmann", deep_boltzmann::TESTS),
    ("random", random::TESTS),
    ("scan", scan::TESTS),
    ("sort", sort::TESTS),
    ("ordering", ordering::TESTS),
    ("variates", variates::TESTS),
    ("statistics", statistics::TESTS),
    ("images", images::TESTS),
    ("vision", vision::TESTS),
    ("clustering", clustering::TESTS),
    ("applied_dtypes", applied_dtypes::TESTS),
    ("npy", npy::TESTS),
    ("archives", archives::TESTS),
    ("printing", printing::TESTS),
    ("launches", launches::TESTS),
    ("intrinsics", intrinsics::TESTS),
    ("language", language::TESTS),
    ("tiles", tiles::TESTS),
    ("streams", streams::TESTS),
    ("interop", interop::TESTS),
    ("large", large::TESTS),
];

/// What also runs on the emulator of each tier that has tensor cores: modules, or single tests.
pub const ON_EMULATED_TENSOR_CORES: &[&str] = &[
    "attention",
    "convolution::images_too_large_to_split_match_f64",
    "convolution::wide_convolutions_match_f64",
    "integers::bytes_multiply_to_i32",
    "layers::bf16_has_the_gradients_of_f32",
    "matmul::a_few_rows_times_a_wide_matrix_are_right",
    "matmul::every_kernel_is_right_in_every_order",
    "matmul::every_kernel_reuses_its_stages",
    "matmul::random_products_match_f64",
    "split::huge_values_overflow_only_where_plain_arithmetic_does",
    "split::infinities_and_nan_spread_as_in_plain_arithmetic",
    "split::rows_of_any_scale_keep_their_digits",
    "split::small_integers_are_exact",
    "split::the_identity_changes_nothing",
    "surveyed",
    "tiles",
];

/// These count fused launches. A process has one limit on its pending results, so other tests' work could split them.
pub const ALONE: &[&str] = &["gradients::a_chain_of_elementwise_steps_fuses"];
