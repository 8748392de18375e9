//! A stand-in for NVIDIA's driver. It keeps count of memory and runs nothing; downloads give zeros.
//!
//! `MOCK_DRIVER` sets it up with `name=number` pairs, between commas: `version`, `capability`, `count` and `memory`
//! describe it, a function's name makes that function fail with the number, and `fault` is the code of every call after
//! a launch. `bad_ptx=1` refuses every module, with a log. `log=1` prints each wait; streams count from 1.
//! If `MOCK_DRIVER_PTX` names a folder, each module is written there.

#![allow(non_snake_case, missing_docs, clippy::missing_safety_doc, unsafe_op_in_unsafe_fn)]

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::{env, fs};

static ALLOCATIONS: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());
static LAUNCHES: AtomicU64 = AtomicU64::new(0);
static STREAMS: AtomicU64 = AtomicU64::new(0);
static MODULES: AtomicU64 = AtomicU64::new(0);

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

fn free_memory() -> u64 {
    setting("memory", 80 << 30) - ALLOCATIONS.lock().unwrap().values().sum::<u64>()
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
            16 => 132,
            20 => 0,
            75 => setting("capability", 90) / 10,
            76 => setting("capability", 90) % 10,
            97 => 227 << 10,
            other => 1000 + u64::from(other),
        };
        give(value, number as u32)
    }
    cuDevicePrimaryCtxRetain(context: *mut usize) { give(context, 1) }
    cuDevicePrimaryCtxRelease_v2() { 0 }
    cuCtxSetCurrent() { 0 }
    cuStreamCreateWithPriority(stream: *mut usize) { give(stream, STREAMS.fetch_add(1, SeqCst) as usize + 1) }
    cuStreamSynchronize(stream: usize) { log(format_args!("host waits for {stream}")) }
    cuStreamDestroy_v2() { 0 }
    cuMemGetInfo_v2(free: *mut u64, total: *mut u64) { give(free, free_memory()) + give(total, setting("memory", 80 << 30)) }
    cuMemAlloc_v2(address: *mut u64, bytes: u64) {
        if bytes > free_memory() {
            return 2;
        }
        let mut allocations = ALLOCATIONS.lock().unwrap();
        let next = allocations.last_key_value().map_or(1 << 40, |(address, bytes)| (address + bytes).next_multiple_of(512));
        allocations.insert(next, bytes);
        give(address, next)
    }
    cuMemFree_v2(address: u64) { u32::from(ALLOCATIONS.lock().unwrap().remove(&address).is_none()) }
    cuMemcpyAsync(to: *mut u8, _from: u64, bytes: usize) {
        let is_on_host = ALLOCATIONS.lock().unwrap().range(..=to as u64).next_back().is_none_or(|(at, len)| to as u64 >= at + len);
        to.write_bytes(0, if is_on_host { bytes } else { 0 });
        0
    }
    cuMemsetD32Async() { 0 }
    cuMemHostAlloc(address: *mut *mut u128, bytes: usize) { give(address, vec![0u128; bytes.div_ceil(16)].leak().as_mut_ptr()) }
    cuMemFreeHost() { log(format_args!("free pinned")) }
    cuEventCreate(event: *mut *mut usize) { give(event, Box::into_raw(Box::new(0))) }
    cuEventRecord(event: *mut usize, stream: usize) { give(event, stream) }
    cuEventSynchronize() { 0 }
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
        give(module, 1)
    }
    cuModuleGetFunction(function: *mut usize) { give(function, 1) }
    cuModuleUnload() { 0 }
    cuModuleGetGlobal_v2(address: *mut u64) { cuMemAlloc_v2(address, 8) }
    cuFuncGetAttribute(value: *mut u32, attribute: u32) { give(value, if attribute == 0 { 640 } else { 1024 }) }
    cuFuncSetAttribute() { 0 }
    cuTensorMapEncodeIm2col() { 0 }
    cuTensorMapEncodeTiled() { 0 }
    cuLaunchKernel() {
        LAUNCHES.fetch_add(1, SeqCst);
        0
    }
    cuLaunchKernelEx() { cuLaunchKernel() }
}
