//! The `cu*` symbols that `cust` links to, and a few that it lacks. Each forwards to the driver that
//! [`loader`](super::loader) opened, so a program starts without one.
//!
//! All that `cust` names are here, since they also serve a program's own calls to `cust`. They are hidden from the
//! dynamic linker, which would otherwise bind a shared library's calls to any `libcuda` that was loaded globally before it.

#![allow(non_snake_case, clippy::too_many_arguments)]

use std::ffi::c_void;
use std::sync::OnceLock;

use super::{loader, status};

/// Any pointer or handle.
type P = *mut c_void;

macro_rules! forward {
    (@named $name:ident($($argument:ident: $Type:ty,)*)) => {
        #[unsafe(no_mangle)]
        pub(super) unsafe extern "C" fn $name($($argument: $Type),*) -> u32 {
            // SAFETY: this is a directive, and no instruction.
            #[cfg(target_os = "linux")]
            unsafe { std::arch::asm!(concat!(".hidden ", stringify!($name)), options(nomem, nostack, preserves_flags)) };
            static REAL: OnceLock<Result<unsafe extern "C" fn($($Type),*) -> u32, u32>> = OnceLock::new();
            // SAFETY: the type is the driver's for this name, and the caller vouches for the arguments.
            status::record(unsafe { REAL.get_or_init(|| loader::symbol(stringify!($name))).map_or_else(|code| code, |real| real($($argument),*)) })
        }
    };
    // Each round makes a new `argument`, which hygiene keeps apart from the others.
    (@named $name:ident($($named:tt)*) $Type:ty, $($rest:tt)*) => {
        forward!(@named $name($($named)* argument: $Type,) $($rest)*);
    };
    ($($name:ident($($Type:ty),*);)*) => {
        $(forward!(@named $name() $($Type,)*);)*
    };
}

forward! {
    cuArray3DCreate_v2(P, P);
    cuArray3DGetDescriptor_v2(P, P);
    cuArrayDestroy(P);
    cuCtxCreate_v2(P, u32, i32);
    cuCtxDestroy_v2(P);
    cuCtxGetApiVersion(P, P);
    cuCtxGetCacheConfig(P);
    cuCtxGetCurrent(P);
    cuCtxGetDevice(P);
    cuCtxGetFlags(P);
    cuCtxGetLimit(P, u32);
    cuCtxGetSharedMemConfig(P);
    cuCtxGetStreamPriorityRange(P, P);
    cuCtxPopCurrent_v2(P);
    cuCtxPushCurrent_v2(P);
    cuCtxSetCacheConfig(u32);
    cuCtxSetCurrent(P);
    cuCtxSetLimit(u32, usize);
    cuCtxSetSharedMemConfig(u32);
    cuCtxSynchronize();
    cuDestroyExternalMemory(P);
    cuDeviceCanAccessPeer(P, i32, i32);
    cuDeviceGet(P, i32);
    cuDeviceGetAttribute(P, u32, i32);
    cuDeviceGetCount(P);
    cuDeviceGetName(P, i32, i32);
    cuDevicePrimaryCtxRelease_v2(i32);
    cuDevicePrimaryCtxReset_v2(i32);
    cuDevicePrimaryCtxRetain(P, i32);
    cuDevicePrimaryCtxSetFlags_v2(i32, u32);
    cuDeviceTotalMem_v2(P, i32);
    cuDriverGetVersion(P);
    cuEventCreate(P, u32);
    cuEventDestroy_v2(P);
    cuEventElapsedTime(P, P, P);
    cuEventQuery(P);
    cuEventRecord(P, P);
    cuEventSynchronize(P);
    cuExternalMemoryGetMappedBuffer(P, P, P);
    cuFuncGetAttribute(P, u32, P);
    cuFuncSetAttribute(P, u32, i32);
    cuFuncSetCacheConfig(P, u32);
    cuFuncSetSharedMemConfig(P, u32);
    cuGetErrorName(u32, P);
    cuGetErrorString(u32, P);
    cuGraphAddKernelNode(P, P, P, usize, P);
    cuGraphCreate(P, u32);
    cuGraphDebugDotPrint(P, P, u32);
    cuGraphDestroy(P);
    cuGraphExecDestroy(P);
    cuGraphGetEdges(P, P, P, P);
    cuGraphGetNodes(P, P, P);
    cuGraphInstantiateWithFlags(P, P, u64);
    cuGraphInstantiate_v2(P, P, P, P, usize);
    cuGraphKernelNodeGetParams(P, P);
    cuGraphLaunch(P, P);
    cuGraphNodeGetType(P, P);
    cuImportExternalMemory(P, P);
    cuInit(u32);
    cuLaunchHostFunc(P, P, P);
    cuLaunchCooperativeKernel(P, u32, u32, u32, u32, u32, u32, u32, P, P);
    cuLaunchKernel(P, u32, u32, u32, u32, u32, u32, u32, P, P, P);
    cuLaunchKernelEx(P, P, P, P);
    cuLibraryGetModule(P, P);
    cuLibraryLoadData(P, P, P, P, u32, P, P, u32);
    cuLibraryUnload(P);
    cuLinkAddData_v2(P, u32, P, usize, P, u32, P, P);
    cuLinkComplete(P, P, P);
    cuLinkCreate_v2(u32, P, P, P);
    cuLinkDestroy(P);
    cuMemAdvise(u64, usize, u32, i32);
    cuMemAllocAsync(P, usize, P);
    cuMemAllocHost_v2(P, usize);
    cuMemAllocManaged(P, usize, u32);
    cuMemAlloc_v2(P, usize);
    cuMemFreeAsync(u64, P);
    cuMemFreeHost(P);
    cuMemFree_v2(u64);
    cuMemGetInfo_v2(P, P);
    cuMemHostAlloc(P, usize, u32);
    cuMemPrefetchAsync(u64, usize, i32, P);
    cuMemcpy2D_v2(P);
    cuMemcpyAsync(u64, u64, usize, P);
    cuMemcpyAtoH_v2(P, P, usize, usize);
    cuMemcpyDtoDAsync_v2(u64, u64, usize, P);
    cuMemcpyDtoD_v2(u64, u64, usize);
    cuMemcpyDtoHAsync_v2(P, u64, usize, P);
    cuMemcpyDtoH_v2(P, u64, usize);
    cuMemcpyHtoA_v2(P, usize, P, usize);
    cuMemcpyHtoDAsync_v2(u64, P, usize, P);
    cuMemcpyHtoD_v2(u64, P, usize);
    cuMemsetD16Async(u64, u16, usize, P);
    cuMemsetD16_v2(u64, u16, usize);
    cuMemsetD32Async(u64, u32, usize, P);
    cuMemsetD32_v2(u64, u32, usize);
    cuMemsetD8Async(u64, u8, usize, P);
    cuMemsetD8_v2(u64, u8, usize);
    cuModuleGetFunction(P, P, P);
    cuModuleGetGlobal_v2(P, P, P, P);
    cuModuleLoad(P, P);
    cuModuleLoadData(P, P);
    cuModuleLoadDataEx(P, P, u32, P, P);
    cuModuleUnload(P);
    cuOccupancyAvailableDynamicSMemPerBlock(P, P, i32, i32);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(P, P, i32, usize);
    cuOccupancyMaxPotentialBlockSize(P, P, P, P, usize, i32);
    cuPointerGetAttribute(P, u32, u64);
    cuStreamBeginCapture_v2(P, u32);
    cuStreamCreateWithPriority(P, u32, i32);
    cuStreamDestroy_v2(P);
    cuStreamEndCapture(P, P);
    cuStreamGetFlags(P, P);
    cuStreamGetPriority(P, P);
    cuStreamSynchronize(P);
    cuStreamWaitEvent(P, P, u32);
    cuSurfObjectCreate(P, P);
    cuSurfObjectDestroy(u64);
    cuSurfObjectGetResourceDesc(P, u64);
    cuTensorMapEncodeIm2col(P, u32, u32, P, P, P, P, P, u32, u32, P, u32, u32, u32, u32);
    cuTensorMapEncodeTiled(P, u32, u32, P, P, P, P, P, u32, u32, u32, u32);
    cuTexObjectCreate(P, P, P, P);
    cuTexObjectDestroy(u64);
    cuTexObjectGetResourceDesc(P, u64);
    cuTexObjectGetResourceViewDesc(P, u64);
    cuThreadExchangeStreamCaptureMode(P);
}
