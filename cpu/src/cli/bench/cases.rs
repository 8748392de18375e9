//! What is measured.

use ironwarp::{DType, DeviceKind, Precision, Tier};

use super::arrays::{TASKS, Task};
use super::transfers::Transfer;

#[derive(Clone, Copy)]
pub struct Product {
    pub dtype: DType,
    pub batch: usize,
    /// m, n and k.
    pub size: [usize; 3],
    /// Whether each factor is stored transposed.
    pub transposed: [bool; 2],
    pub precision: Precision,
    pub tier: Tier,
}

#[derive(Clone, Copy)]
pub enum Work {
    /// With the rows and columns of its square shape.
    Array(Task, [usize; 2]),
    /// Theano's loop, by the wall clock.
    Launches(usize),
    /// The same as a graph.
    Replay(usize),
    FirstUse,
    Product(Product),
    /// `A · Bᵀ` of i8 into i32, for square matrices of this side.
    Bytes(usize),
    /// A square matrix of this side, and whether it is column-major.
    Gemv(usize, bool),
    Dot(usize),
    /// The diagonals and the rows.
    Sparse(usize, usize),
    /// Of this many f32.
    Transfer(Transfer, usize),
}

pub struct Case {
    /// The rows whose ratios are summed up together.
    pub group: &'static str,
    pub work: Work,
}

impl Case {
    pub fn name(&self) -> String {
        match self.work {
            Work::Array(task, _) => task.name.to_owned(),
            Work::Replay(count) => format!("exp f32 230400, graph of {count}"),
            Work::FirstUse => "first use of an expression".to_owned(),
            Work::Launches(count) => format!("exp f32 230400, {count} launches"),
            Work::Gemv(side, column_major) => {
                format!("gemv f32 {side}² {}-major", if column_major { "column" } else { "row" })
            }
            Work::Transfer(transfer, _) => transfer.name().to_owned(),
            Work::Sparse(diagonals, _) => format!("dia f32, {diagonals} diagonals"),
            Work::Bytes(side) => format!("i8 {side}³ A·Bᵀ"),
            Work::Dot(len) => format!("dot f32 2^{}", len.ilog2()),
            Work::Product(Product { dtype, batch, size: [m, n, k], transposed, precision, tier }) => {
                let size = if m == n && n == k { format!("{m}³") } else { format!("{m}×{n}×{k}") };
                let size = if batch > 1 { format!("{batch}×({size})") } else { size };
                let [a, b] = transposed.map(|transposed| if transposed { "ᵀ" } else { "" });
                let fma = if precision == Precision::Fma { " FMA" } else { "" };
                let tier = if tier < Tier::Sm90a { format!(" {tier}") } else { String::new() };
                format!("{dtype} {size} A{a}·B{b}{fma}{tier}")
            }
        }
    }
}

/// The host's sides are divided by this, so that a run takes seconds.
fn shrinkage(kind: DeviceKind) -> usize {
    match kind {
        DeviceKind::Cuda => 1,
        DeviceKind::Cpu => 4,
        _ => 64,
    }
}

/// `scale` multiplies the number of elements.
pub fn arrays(kind: DeviceKind, scale: f64) -> Vec<Case> {
    let (side, count) = (16384 / shrinkage(kind), if kind == DeviceKind::Emulator { 10 } else { 1000 });
    let square = [(side as f64 * scale).ceil() as usize, side];
    let arrays = TASKS.iter().map(|&task| Case { group: task.group, work: Work::Array(task, square) });
    let overheads = [Work::Launches(count), Work::Replay(count), Work::FirstUse];
    arrays.chain(overheads.map(|work| Case { group: "overheads", work })).collect()
}

pub fn sparse(kind: DeviceKind) -> Vec<Case> {
    let rows = (4096 / shrinkage(kind)).pow(2);
    [5, 27].map(|diagonals| Case { group: "sparse", work: Work::Sparse(diagonals, rows) }).into()
}

pub fn transfers(kind: DeviceKind, scale: f64) -> Vec<Case> {
    let len = ((16384 / shrinkage(kind)).pow(2) as f64 * scale) as usize;
    Transfer::ALL.map(|transfer| Case { group: "transfers", work: Work::Transfer(transfer, len) }).into()
}

/// Each is a batch, then m, n and k.
const MIXED: [[usize; 4]; 12] = [
    [1, 512, 512, 512],
    [1, 1024, 1024, 1024],
    [1, 1000, 1000, 1000],
    [1, 4097, 4097, 4097],
    [1, 8192, 8192, 256],
    [1, 256, 256, 65536],
    [1, 16, 8192, 8192],
    [1, 1, 8192, 8192],
    [1, 60000, 128, 784],
    [1, 2048, 11008, 4096],
    [64, 512, 512, 512],
    [4096, 32, 32, 32],
];

pub fn matmul(kind: DeviceKind) -> Vec<Case> {
    let (shrinkage, gpu, mut cases) = (shrinkage(kind), kind == DeviceKind::Cuda, Vec::new());
    let product = |dtype, [batch, m, n, k]: [usize; 4], transposed| {
        let (batch, size) = (batch.div_ceil(shrinkage), [m, n, k].map(|len| len.div_ceil(shrinkage)));
        Product { dtype, batch, size, transposed, precision: Precision::Auto, tier: Tier::Sm90a }
    };
    let cube = |dtype, side, transposed| product(dtype, [1, side, side, side], transposed);
    let mut add = |group, product| cases.push(Case { group, work: Work::Product(product) });
    let orders = &[[false, true], [false, false], [true, false], [true, true]][..if gpu { 4 } else { 1 }];
    for (group, dtype, sides) in [
        ("bf16 and f16 squares", DType::BF16, &[2048, 4096, 8192][..]),
        ("bf16 and f16 squares", DType::F16, &[2048, 4096, 8192]),
        ("f32 squares", DType::F32, &[4096, 8192]),
    ] {
        sides.iter().for_each(|&side| orders.iter().for_each(|&order| add(group, cube(dtype, side, order))));
    }
    for (group, dtype) in [("bf16 mixed", DType::BF16), ("f32 mixed", DType::F32)] {
        MIXED.into_iter().for_each(|shape| add(group, product(dtype, shape, [false; 2])));
    }
    add("f64", cube(DType::F64, 4096, [false; 2]));
    if gpu {
        add("plain FMA", Product { precision: Precision::Fma, ..cube(DType::F32, 4096, [false; 2]) });
        add("sm_80 tier", Product { tier: Tier::Sm80, ..cube(DType::BF16, 4096, [false; 2]) });
        add("sm_80 tier", Product { tier: Tier::Sm80, ..cube(DType::F64, 8192, [false; 2]) });
        add("sm_70 tier", Product { tier: Tier::Sm70, ..cube(DType::F16, 4096, [false; 2]) });
        [5000, 8192].into_iter().for_each(|side| add("f64", cube(DType::F64, side, [false; 2])));
    }
    if gpu {
        cases.push(Case { group: "i8", work: Work::Bytes(8192) });
    }
    let side = 16384 / shrinkage;
    let vectors = [Work::Gemv(side, false), Work::Gemv(side, true), Work::Dot(side * side / 2)];
    cases.extend(vectors.map(|work| Case { group: "gemv and dot", work }));
    cases
}
