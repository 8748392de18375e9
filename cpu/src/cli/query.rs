//! `ironwarp query`: what NVIDIA's deviceQuery reports.

use ironwarp::Device;
use ironwarp::driver::{self, GpuInfo, Version};
use serde_json::{Map, Value, json};

use crate::cli::Result;
use crate::cli::choice::{self, Choice};

enum Kind {
    /// With its unit.
    Number(&'static str),
    Flag,
}

use Kind::{Flag, Number};

/// Each property's JSON key, label and kind, and the `CUdevice_attribute`s that it is made of.
const PROPERTIES: &[(&str, &str, Kind, &[u32])] = &[
    ("clock_khz", "GPU max clock rate", Number(" kHz"), &[13]),
    ("memory_clock_khz", "Memory clock rate", Number(" kHz"), &[36]),
    ("memory_bus_bits", "Memory bus width", Number(" bits"), &[37]),
    ("l2_cache_bytes", "L2 cache size", Number(" bytes"), &[38]),
    ("max_texture_1d", "Maximum 1D texture size", Number(""), &[21]),
    ("max_texture_2d", "Maximum 2D texture size (x, y)", Number(""), &[22, 23]),
    ("max_texture_3d", "Maximum 3D texture size (x, y, z)", Number(""), &[24, 25, 26]),
    ("max_layered_texture_1d", "Maximum layered 1D texture size (x, layers)", Number(""), &[42, 43]),
    ("max_layered_texture_2d", "Maximum layered 2D texture size (x, y, layers)", Number(""), &[27, 28, 29]),
    ("constant_memory_bytes", "Constant memory", Number(" bytes"), &[9]),
    ("shared_memory_per_block_bytes", "Shared memory per block", Number(" bytes"), &[8]),
    ("shared_memory_per_block_opt_in_bytes", "Shared memory per block, on request", Number(" bytes"), &[97]),
    ("shared_memory_per_multiprocessor_bytes", "Shared memory per multiprocessor", Number(" bytes"), &[81]),
    ("registers_per_block", "Registers per block", Number(""), &[12]),
    ("warp_size", "Warp size", Number(""), &[10]),
    ("max_threads_per_multiprocessor", "Maximum threads per multiprocessor", Number(""), &[39]),
    ("max_threads_per_block", "Maximum threads per block", Number(""), &[1]),
    ("max_block_size", "Maximum block size (x, y, z)", Number(""), &[2, 3, 4]),
    ("max_grid_size", "Maximum grid size (x, y, z)", Number(""), &[5, 6, 7]),
    ("max_pitch_bytes", "Maximum memory pitch", Number(" bytes"), &[11]),
    ("texture_alignment_bytes", "Texture alignment", Number(" bytes"), &[14]),
    ("concurrent_copy_and_kernel", "Concurrent copy and kernel execution", Flag, &[15]),
    ("copy_engines", "Copy engines", Number(""), &[40]),
    ("kernel_time_limit", "Run time limit on kernels", Flag, &[17]),
    ("integrated", "Integrated GPU sharing host memory", Flag, &[18]),
    ("maps_host_memory", "Maps page-locked host memory", Flag, &[19]),
    ("surface_alignment_bytes", "Alignment requirement for surfaces", Number(" bytes"), &[30]),
    ("ecc", "ECC enabled", Flag, &[32]),
    ("tcc_driver", "TCC driver mode (Windows)", Flag, &[35]),
    ("unified_addressing", "Unified addressing (UVA)", Flag, &[41]),
    ("managed_memory", "Managed memory", Flag, &[83]),
    ("compute_preemption", "Compute preemption", Flag, &[90]),
    ("cooperative_launch", "Cooperative kernel launch", Flag, &[95]),
    ("cooperative_multi_device_launch", "Cooperative launch on several devices", Flag, &[96]),
    ("pci", "PCI domain, bus and location", Number(""), &[50, 33, 34]),
];

/// The driver does not report this. An unknown generation is taken to be like the latest.
fn cores_per_multiprocessor(capability: Version) -> i32 {
    match (capability.major, capability.minor) {
        (3, _) => 192,
        (6, 0) | (7, _) | (8, 0) => 64,
        _ => 128,
    }
}

/// A JSON key, a label, the value, and its text.
type Row = (&'static str, &'static str, Value, String);

fn rows(gpu: &GpuInfo, all: &[GpuInfo], index: usize) -> Result<Vec<Row>> {
    let (capability, memory, multiprocessors) = (gpu.capability()?, gpu.total_memory()?, gpu.attribute(16)?);
    let cores = cores_per_multiprocessor(capability);
    let text = |key, label, text: String| (key, label, json!(text), text);
    let count = |key, label, count: i32| (key, label, json!(count), count.to_string());
    let mut rows = vec![
        text("capability", "Compute capability", capability.to_string()),
        ("memory_bytes", "Global memory", json!(memory), format!("{} MiB ({memory} bytes)", memory >> 20)),
        count("multiprocessors", "Multiprocessors", multiprocessors),
        count("cores_per_multiprocessor", "CUDA cores per multiprocessor", cores),
        count("cores", "CUDA cores", cores * multiprocessors),
    ];
    for (key, label, kind, attributes) in PROPERTIES {
        let values = attributes.iter().map(|&attribute| gpu.attribute(attribute)).collect::<ironwarp::Result<Vec<_>>>();
        let (value, text) = match (kind, values.as_deref()) {
            (_, Err(_)) => (Value::Null, "not reported".to_owned()),
            (Flag, Ok(values)) => (json!(values != [0]), if values == [0] { "no" } else { "yes" }.to_owned()),
            (Number(unit), Ok([value])) => (json!(value), format!("{value}{unit}")),
            (Number(_), Ok(values)) => {
                (json!(values), values.iter().map(i32::to_string).collect::<Vec<_>>().join(", "))
            }
        };
        rows.push((key, label, value, text));
    }
    let mode = ["default", "exclusive", "prohibited", "exclusive process"].get(gpu.attribute(20)? as usize);
    rows.push(text("compute_mode", "Compute mode", mode.unwrap_or(&"unknown").to_string()));
    let peers: Vec<_> =
        (0..all.len()).filter(|&peer| peer != index && gpu.can_access(&all[peer]).unwrap_or(false)).collect();
    rows.push((
        "peers",
        "Peer access to devices",
        json!(peers),
        if peers.is_empty() { "none".into() } else { format!("{peers:?}") },
    ));
    let tier = gpu.tier().map(|tier| tier.to_string());
    rows.push((
        "tier",
        "ironwarp's kernels",
        json!(tier.as_ref().ok()),
        tier.unwrap_or_else(|error| format!("none: {error}")),
    ));
    Ok(rows)
}

fn print_gpus(gpus: &[GpuInfo], only: Option<usize>, as_json: bool) -> Result {
    if let Some(index) = only.filter(|&index| index >= gpus.len()) {
        return Err(format!("there is no cuda:{index}: the last GPU is cuda:{}", gpus.len() - 1).into());
    }
    let (version, mut devices) = (driver::version()?.to_string(), Vec::new());
    let mut text = format!("CUDA driver version {version} (ironwarp uses no runtime), devices: {}", gpus.len());
    for (index, gpu) in gpus.iter().enumerate().filter(|(index, _)| only.is_none_or(|only| only == *index)) {
        let mut fields =
            Map::from_iter([("device".into(), json!(format!("cuda:{index}"))), ("name".into(), json!(gpu.name()?))]);
        text += &format!("\n\nDevice {index}: {:?}", gpu.name()?);
        for (key, label, value, shown) in rows(gpu, gpus, index)? {
            fields.insert(key.into(), value);
            text += &format!("\n  {:48}{shown}", format!("{label}:"));
        }
        devices.push(fields);
    }
    say!("{}", if as_json { format!("{:#}", json!({ "driver_version": version, "devices": devices })) } else { text });
    Ok(())
}

fn print_host(device: &Device, as_json: bool) -> Result {
    let fields =
        json!({ "driver_version": null, "devices": [{ "device": device.to_string(), "name": device.name() }] });
    say!("{}", if as_json { format!("{fields:#}") } else { format!("Device {device}: {}", device.name()) });
    Ok(())
}

/// Lists the GPUs without opening them, so that those which are too old or too busy show too.
pub fn run(choice: Choice, as_json: bool) -> Result {
    match choice {
        Choice::Cpu | Choice::Emulator => print_host(&choice.open()?, as_json),
        Choice::Cuda(only) => print_gpus(&driver::gpus().map_err(choice::with_advice)?, only, as_json),
        Choice::Auto => match driver::gpus() {
            Ok(gpus) => {
                note!("using cuda");
                print_gpus(&gpus, None, as_json)
            }
            Err(error) => print_host(&choice::fall_back(error), as_json),
        },
    }
}
