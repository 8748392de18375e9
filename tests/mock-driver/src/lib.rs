//! A stand-in for NVIDIA's driver. It keeps count of memory and runs nothing; downloads give zeros.
//!
//! `MOCK_DRIVER` sets it up with `name=number` pairs, between commas:
//!
//! - `version`, `count`, `capability`, `memory`, `multiprocessors`, `shared`, `megahertz` and `bandwidth` describe the driver
//!   and its cards, which are H100s by default. A launch that such a card would refuse fails.
//! - A function's name makes that function fail with the number, and `fault` is the code of every call after a launch.
//! - `bad_ptx=1` refuses every module, with a log. `slow=N` makes each wait for a stream take so many milliseconds.
//! - `log=1` prints each wait; streams count from 1. `trace=1` prints each launch, each context that is opened, and each call
//!   that would end another library's capture of a graph.
//!
//! If `MOCK_DRIVER_PTX` names a folder, each module is written there. A context's handle is its card's index plus one.

#![allow(non_snake_case, missing_docs, clippy::missing_safety_doc, unsafe_op_in_unsafe_fn)]

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;
use std::{env, fs, thread};

/// The size and the context of each address.
static ALLOCATIONS: Mutex<BTreeMap<u64, (u64, usize)>> = Mutex::new(BTreeMap::new());
static LAUNCHES: AtomicU64 = AtomicU64::new(0);
static STREAMS: AtomicU64 = AtomicU64::new(0);
static MODULES: AtomicU64 = AtomicU64::new(0);

const COOPERATIVE_LAUNCH_TOO_LARGE: u32 = 720;
const INVALID_VALUE: u32 = 1;
const INVALID_CONTEXT: u32 = 201;
const CAPTURE_MODE_RELAXED: u32 = 2;
/// The shared memory that a kernel may have without asking.
const DEFAULT_SHARED_BYTES: u64 = 48 << 10;

thread_local! {
    static CONTEXT: Cell<usize> = const { Cell::new(0) };
    static CAPTURE_MODE: Cell<u32> = const { Cell::new(0) };
}

/// What a `CUfunction` points to.
pub struct Function {
    name: String,
    /// The number of its module's file.
    module: usize,
    context: usize,
    allowed_shared_bytes: u64,
}

/// The start of a `CUlaunchConfig`.
#[repr(C)]
pub struct Launch {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
}

fn setting(name: &str, default: u64) -> u64 {
    let settings = env::var("MOCK_DRIVER").unwrap_or_default();
    settings.split(',').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')?.parse().ok()).unwrap_or(default)
}

fn log(call: std::fmt::Arguments) -> u32 {
    if setting("log", 0) == 1 {
        eprintln!("{call}");
    }
    0
}

fn trace(call: std::fmt::Arguments) -> u32 {
    if setting("trace", 0) == 1 {
        eprintln!("{call}");
    }
    0
}

/// For the calls that the driver refuses while another thread captures a graph, unless this thread's mode is relaxed.
fn unsafe_in_capture(call: &str) {
    if CAPTURE_MODE.get() != CAPTURE_MODE_RELAXED {
        trace(format_args!("ends a capture: {call}"));
    }
}

/// The context of the allocation that has `address`.
fn owner_of(address: u64) -> Option<usize> {
    let allocations = ALLOCATIONS.lock().unwrap();
    let (start, &(bytes, context)) = allocations.range(..=address).next_back()?;
    (address < start + bytes).then_some(context)
}

fn launch(function: &Function, &Launch { grid, block, shared_bytes }: &Launch) -> u32 {
    let threads = block.iter().map(|&side| u64::from(side)).product::<u64>();
    let grid_fits = (1..1 << 31).contains(&grid[0]) && grid[1..].iter().all(|side| (1..1 << 16).contains(side));
    if !grid_fits || !(1..=1024).contains(&threads) || u64::from(shared_bytes) > function.allowed_shared_bytes {
        return INVALID_VALUE;
    }
    if function.context != CONTEXT.get() {
        return INVALID_CONTEXT;
    }
    LAUNCHES.fetch_add(1, SeqCst);
    trace(format_args!("launch {} {} {} {threads} {shared_bytes}", function.name, function.module, grid[0]))
}

fn free_memory() -> u64 {
    setting("memory", 80 << 30) - ALLOCATIONS.lock().unwrap().values().map(|(bytes, _)| bytes).sum::<u64>()
}

/// Each function lists the leading arguments that it uses, and gives its result code.
macro_rules! driver {
    ($($name:ident($($argument:ident: $Type:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $Type),*) -> u32 {
            match setting(stringify!($name), if LAUNCHES.load(SeqCst) > 0 { setting("fault", 0) } else { 0 }) {
                0 => $body,
                code => code as u32,
            }
        }
    )*};
}

unsafe fn give<T>(place: *mut T, value: T) -> u32 {
    place.write(value);
    0
}

driver! {
    cuInit() { if env::var("CUDA_VISIBLE_DEVICES").is_ok_and(|devices| devices != "0") { 100 } else { 0 } }
    cuDriverGetVersion(version: *mut u32) { give(version, setting("version", 13000) as u32) }
    cuDeviceGetCount(count: *mut u32) { give(count, setting("count", 1) as u32) }
    cuDeviceGet(device: *mut u32, index: u32) { give(device, index) }
    cuDeviceGetName(name: *mut [u8; 9]) { give(name, *b"Mock GPU\0") }
    cuDeviceTotalMem_v2(bytes: *mut u64) { give(bytes, setting("memory", 80 << 30)) }
    cuDeviceCanAccessPeer(possible: *mut u32) { give(possible, 1) }
    cuDeviceGetAttribute(value: *mut u32, attribute: u32) {
        let number = match attribute {
            13 => 1000 * setting("megahertz", 1980),
            16 => setting("multiprocessors", 132),
            20 => 0,
            // The memory's clock in kHz, and its bus of 1000 bytes.
            36 => 500 * setting("bandwidth", 3352),
            37 => 8000,
            75 => setting("capability", 90) / 10,
            76 => setting("capability", 90) % 10,
            97 => setting("shared", 227 << 10),
            other => 1000 + u64::from(other),
        };
        give(value, number as u32)
    }
    cuDevicePrimaryCtxRetain(context: *mut usize, card: u32) {
        trace(format_args!("opens card {card}"));
        give(context, card as usize + 1)
    }
    cuDevicePrimaryCtxRelease_v2() { 0 }
    cuCtxGetCurrent(context: *mut usize) { give(context, CONTEXT.get()) }
    cuCtxSetCurrent(context: usize) {
        CONTEXT.set(context);
        0
    }
    cuCtxGetDevice(card: *mut u32) { CONTEXT.get().checked_sub(1).map_or(INVALID_CONTEXT, |index| give(card, index as u32)) }
    cuCtxSynchronize() { trace(format_args!("ends a capture: waiting for the context")) }
    cuThreadExchangeStreamCaptureMode(mode: *mut u32) { give(mode, CAPTURE_MODE.replace(*mode)) }
    cuPointerGetAttribute(card: *mut u32, _attribute: u32, address: u64) {
        owner_of(address).map_or(INVALID_VALUE, |context| give(card, context as u32 - 1))
    }
    cuStreamCreateWithPriority(stream: *mut usize) { give(stream, STREAMS.fetch_add(1, SeqCst) as usize + 1) }
    cuStreamSynchronize(stream: usize) {
        unsafe_in_capture("waiting for a stream");
        thread::sleep(Duration::from_millis(setting("slow", 0)));
        log(format_args!("host waits for {stream}"))
    }
    cuStreamBeginCapture_v2() { 0 }
    cuStreamEndCapture(_stream: usize, graph: *mut usize) { give(graph, 1) }
    cuGraphInstantiate_v2(executable: *mut usize) { give(executable, 1) }
    cuGraphInstantiateWithFlags(executable: *mut usize) { if setting("version", 13000) < 11040 { 500 } else { give(executable, 1) } }
    cuGraphLaunch() { 0 }
    cuGraphDestroy() { 0 }
    cuGraphExecDestroy() { 0 }
    cuStreamDestroy_v2() { 0 }
    cuMemGetInfo_v2(free: *mut u64, total: *mut u64) { give(free, free_memory()) + give(total, setting("memory", 80 << 30)) }
    cuMemAlloc_v2(address: *mut u64, bytes: u64) {
        unsafe_in_capture("allocating");
        if CONTEXT.get() == 0 {
            return INVALID_CONTEXT;
        }
        if bytes > free_memory() {
            return 2;
        }
        let mut allocations = ALLOCATIONS.lock().unwrap();
        let next = allocations.last_key_value().map_or(1 << 40, |(address, (bytes, _))| (address + bytes).next_multiple_of(512));
        allocations.insert(next, (bytes, CONTEXT.get()));
        give(address, next)
    }
    cuMemFree_v2(address: u64) {
        unsafe_in_capture("freeing");
        u32::from(ALLOCATIONS.lock().unwrap().remove(&address).is_none())
    }
    cuMemcpyAsync(to: *mut u8, _from: u64, bytes: usize) {
        let is_on_host = owner_of(to as u64).is_none();
        to.write_bytes(0, if is_on_host { bytes } else { 0 });
        0
    }
    cuMemsetD32Async() { 0 }
    cuMemHostAlloc(address: *mut *mut u128, bytes: usize) { give(address, vec![0u128; bytes.div_ceil(16)].leak().as_mut_ptr()) }
    cuMemFreeHost() { log(format_args!("free pinned")) }
    cuEventCreate(event: *mut *mut usize) { give(event, Box::into_raw(Box::new(0))) }
    cuEventRecord(event: *mut usize, stream: usize) { give(event, stream) }
    cuEventSynchronize() {
        unsafe_in_capture("waiting for an event");
        0
    }
    cuEventDestroy_v2(event: *mut usize) {
        drop(Box::from_raw(event));
        0
    }
    cuStreamWaitEvent(stream: usize, event: *const usize) { log(format_args!("{stream} follows {}", *event)) }
    cuModuleLoadDataEx(module: *mut usize, ptx: *const c_char, _count: u32, _options: usize, values: *const *mut u8) {
        let number = MODULES.fetch_add(1, SeqCst);
        if let Some(folder) = env::var_os("MOCK_DRIVER_PTX") {
            fs::write(Path::new(&folder).join(format!("{number}.ptx")), CStr::from_ptr(ptx).to_bytes()).unwrap();
        }
        if setting("bad_ptx", 0) == 1 {
            return 218 + give((*values).cast(), *b"line 7: no such instruction\0");
        }
        give(module, number as usize + 1)
    }
    cuLibraryLoadData(library: *mut usize, ptx: *const c_char) {
        if setting("version", 13000) < 12000 || setting("bad_ptx", 0) == 1 {
            return 500;
        }
        log(format_args!("library")) + cuModuleLoadDataEx(library, ptx, 0, 0, std::ptr::null())
    }
    cuLibraryGetModule(module: *mut usize, library: usize) { give(module, library) }
    cuLibraryUnload() { 0 }
    cuModuleGetFunction(function: *mut *mut Function, module: usize, name: *const c_char) {
        let name = CStr::from_ptr(name).to_string_lossy().into_owned();
        let new = Function { name, module: module - 1, context: CONTEXT.get(), allowed_shared_bytes: DEFAULT_SHARED_BYTES };
        give(function, Box::into_raw(Box::new(new)))
    }
    cuModuleUnload() { 0 }
    cuModuleGetGlobal_v2(address: *mut u64) { cuMemAlloc_v2(address, 8) }
    cuFuncGetAttribute(value: *mut u32, attribute: u32) { give(value, if attribute == 0 { 640 } else { 1024 }) }
    cuFuncSetAttribute(function: &mut Function, _attribute: u32, bytes: u32) {
        if u64::from(bytes) > setting("shared", 227 << 10) {
            return INVALID_VALUE;
        }
        give(&raw mut function.allowed_shared_bytes, bytes.into())
    }
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut u32, _function: &Function, threads: u32, shared_bytes: usize) {
        give(blocks, (2048 / threads).min((228 << 10) / (shared_bytes as u32 + 1024)))
    }
    cuTensorMapEncodeIm2col() { 0 }
    cuTensorMapEncodeTiled() { 0 }
    cuLaunchKernel(function: &Function, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32, shared_bytes: u32) {
        launch(function, &Launch { grid: [x, y, z], block: [width, height, depth], shared_bytes })
    }
    cuLaunchCooperativeKernel(function: &Function, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32, shared_bytes: u32) {
        if u64::from(x) > setting("multiprocessors", 132) {
            return COOPERATIVE_LAUNCH_TOO_LARGE;
        }
        cuLaunchKernel(function, x, y, z, width, height, depth, shared_bytes)
    }
    cuLaunchKernelEx(config: &Launch, function: &Function) { launch(function, config) }
}
