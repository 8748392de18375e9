//! Convolutions in which each channel has a filter of its own. They are bound by memory, and tensor cores would multiply mostly zeros.
//!
//! Everything is dense, with the channels last and in whole packets, of which there are fewer than 2³¹. A thread has one packet of channels, and takes a few
//! neighbouring windows and taps at a time. Where windows and taps are one pixel apart, it loads each of their pixels once.

use core::array::from_fn;

use super::lanes::{Lanes, lanes, narrowed, widened, write_wide};
use super::{Items, kernels};
use crate::device::afresh;
use crate::device::memory::Global;
use crate::math::{Divisor, Element, Real, SmallDivisor};

/// The windows of a line, and the taps of a line of the window, that a thread takes at once.
pub const RUN: usize = 4;
pub const TAPS: usize = 3;
/// The blocks that a multiprocessor has registers for.
pub const RESIDENT_BLOCKS: u32 = 2;

#[inline(always)]
fn add_products<T: Element>(sums: &mut Lanes<T>, a: &Lanes<T>, b: &Lanes<T>) {
    (0..lanes::<T>()).for_each(|lane| sums[lane] = a[lane].fma(b[lane], sums[lane]));
}

/// Windows over images. Pairs give the vertical value first.
///
/// Tap `t` of window `w` is at `(origin + w · step + t · dilation) / spacing`, if that is a whole number. So a `spacing` puts zeros
/// between the pixels, as the gradient of a strided convolution needs.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Windows {
    pub images: u64,
    pub size: [u32; 2],
    pub windows: [SmallDivisor; 2],
    pub taps: [u32; 2],
    pub origin: [i32; 2],
    pub step: [i32; 2],
    pub dilation: [i32; 2],
    pub spacing: [SmallDivisor; 2],
    /// The packets of a pixel.
    pub packets: Divisor,
}

impl Windows {
    /// The pixel that a tap meets along an axis, and whether there is one.
    #[inline(always)]
    fn position(&self, axis: usize, window: u32, tap: u32) -> (u32, bool) {
        let spaced = self.origin[axis] + window as i32 * self.step[axis] + tap as i32 * self.dilation[axis];
        let (pixel, rest) = self.spacing[axis].divide(spaced.max(0) as u32);
        (pixel, (spaced >= 0) & (rest == 0) & (pixel < self.size[axis]))
    }

    /// A packet of a pixel, by its number among all those of the dense images at `address`.
    #[inline(always)]
    fn packet<T: Element>(&self, address: u64, pixel: u32, packet: u32) -> Global<T::Packet> {
        Global::at(address).offset(pixel.wrapping_mul(self.packets.value as u32).wrapping_add(packet).into())
    }

    /// Starts bringing a packet of each pixel in a run to the L2 cache. The run starts at `first` in a line of `width` pixels.
    #[inline(always)]
    unsafe fn prefetch_run<T: Element>(&self, address: u64, [line, width]: [u32; 2], first: u32, packet: u32) {
        // A sector holds two packets, so neighbouring threads take turns.
        for pair in 0..RUN as u32 / 2 {
            let x = first.wrapping_add(2 * pair + packet % 2);
            if x < width {
                self.packet::<T>(address, line * width + x, packet).prefetch();
            }
        }
    }

    /// Calls `visit` with the numbers of a window and a tap, counted from `first`, and the values where they meet. The
    /// `line` is that of all the images.
    #[inline(always)]
    unsafe fn for_each_meeting<T: Element>(
        &self,
        [line, packet]: [u32; 2],
        [first_window, first_tap]: [u32; 2],
        mut visit: impl FnMut(usize, usize, &Lanes<T>),
    ) {
        let first_pixel = line.wrapping_mul(self.size[1]);
        let read = |x: u32, wanted: bool| {
            self.packet::<T>(self.images, first_pixel.wrapping_add(x), packet).read_or_zero(wanted)
        };
        let has_tap = |tap: usize| first_tap + (tap as u32) < self.taps[1];
        if (self.step[1] == 1) & (self.dilation[1] == 1) & (self.spacing[1].value == 1) & has_tap(TAPS - 1) {
            let first = (first_window + first_tap).wrapping_add_signed(self.origin[1]);
            let pixels: [T::Packet; RUN + TAPS - 1] = from_fn(|i| {
                let x = first.wrapping_add(i as u32);
                read(x, x < self.size[1])
            });
            unrolled!(RUN + TAPS - 1, |i| {
                let values = widened::<T>(pixels[i]);
                for tap in 0..TAPS {
                    if tap <= i && i < tap + RUN {
                        visit(i - tap, tap, &values);
                    }
                }
            });
            return;
        }
        unrolled!(TAPS, |tap| {
            if has_tap(tap) {
                let pixels: [T::Packet; RUN] = from_fn(|i| {
                    let (x, exists) = self.position(1, first_window + i as u32, first_tap + tap as u32);
                    read(x, exists)
                });
                (0..RUN).for_each(|i| visit(i, tap, &widened::<T>(pixels[i])));
            }
        });
    }
}

/// Each window's product with its channel's filter. An item is a packet of a run of windows.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Depthwise {
    pub from: Windows,
    /// By line, column and channel.
    pub filters: u64,
    pub result: u64,
    /// The runs of a line.
    pub runs: SmallDivisor,
    pub count: u64,
}

impl Items for Depthwise {
    #[inline(always)]
    fn count(&self) -> u64 {
        self.count
    }

    #[inline(always)]
    unsafe fn work<T: Element>(&self, index: u64) {
        let p = &self.from;
        let (rest, packet) = p.packets.divide_small(index as u32);
        let (result_line, run) = self.runs.divide(rest);
        let (image, down) = p.windows[0].divide(result_line);
        let first = run * RUN as u32;

        let mut sums: [Lanes<T>; RUN] = [[Real::ZERO; _]; _];
        let mut tap = [0, 0];
        while tap[0] < p.taps[0] {
            let (y, exists) = p.position(0, down, tap[0]);
            if exists {
                let weights: [T::Packet; TAPS] = from_fn(|i| {
                    let x = tap[1] + i as u32;
                    p.packet::<T>(self.filters, tap[0] * p.taps[1] + x, packet).read_or_zero(x < p.taps[1])
                });
                p.for_each_meeting::<T>(
                    [image * p.size[0] + y, packet],
                    [first, tap[1]],
                    #[inline(always)]
                    |window, tap, values| add_products::<T>(&mut sums[window], values, &widened::<T>(weights[tap])),
                );
            }
            let next = tap[1] + TAPS as u32;
            tap = if next < p.taps[1] { [tap[0], next] } else { [tap[0] + 1, 0] };
        }

        unrolled!(RUN, |i| {
            let x = first + i as u32;
            p.packet::<T>(self.result, result_line * p.windows[1].value + x, packet)
                .write_if(x < p.windows[1].value, narrowed::<T>(sums[i]));
        });
    }

    kernels!(Depthwise, RESIDENT_BLOCKS: depthwise_f16, depthwise_bf16, depthwise_f32, depthwise_f64);
}

/// The filters' gradient, as a sum for each part of the windows. An item is a packet of a few taps in one part.
///
/// A *strip* is one run in each of some consecutive lines, and the strips are dealt to the parts in turn. A thread goes down its strip, so
/// the L1 cache still has the pixels that its neighbours read for the line before.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Correlate {
    pub from: Windows,
    /// That of the result.
    pub gradient: u64,
    /// Unrounded: by part, line, column and channel.
    pub sums: u64,
    /// The lines of the window, and the runs of taps in each.
    pub tap_runs: [SmallDivisor; 2],
    /// The runs of windows in a line.
    pub runs: SmallDivisor,
    /// The lines of windows in all images, and in a strip.
    pub lines: u32,
    pub lines_per_strip: u32,
    pub strips: u32,
    pub parts: u32,
    /// How many lines ahead it prefetches. With zero it does not.
    ///
    /// With a constant here, ptxas starts one of f32's loads late, and the kernel takes a quarter longer.
    pub ahead: u32,
    pub count: u64,
}

impl Correlate {
    /// Adds the terms of the run that starts at window `first` of `own_line`, which is a line of all the images.
    #[inline(always)]
    unsafe fn add_run<T: Element>(
        &self,
        sums: &mut [Lanes<T>; TAPS],
        [own_line, first]: [u32; 2],
        [tap_line, first_tap]: [u32; 2],
        packet: u32,
    ) {
        let p = &self.from;
        let width = p.windows[1].value;
        let (image, down) = p.windows[0].divide(own_line);
        let (y, exists) = p.position(0, down, tap_line);
        if !exists {
            return;
        }
        let line = image * p.size[0] + y;

        // A thread has too few registers to load ahead, so it asks the L2 cache to.
        if self.ahead > 0 && tap_line == 0 && own_line + self.ahead < self.lines {
            p.prefetch_run::<T>(self.gradient, [own_line + self.ahead, width], first, packet);
        }
        if self.ahead > 0 && tap_line + 1 == p.taps[0] && y + self.ahead < p.size[0] {
            p.prefetch_run::<T>(p.images, [line + self.ahead, p.size[1]], first.wrapping_mul(p.step[1] as u32), packet);
        }

        let has_window = |window: usize| first + (window as u32) < width;
        // These are widened only as they are used, so that the pixels' loads need not wait for them.
        let gradients: [T::Packet; RUN] = from_fn(|i| {
            p.packet::<T>(self.gradient, own_line * width + first + i as u32, packet).read_or_zero(has_window(i))
        });
        p.for_each_meeting::<T>(
            [line, packet],
            [first, first_tap],
            #[inline(always)]
            |window, tap, values| {
                if has_window(window) {
                    add_products::<T>(&mut sums[tap], values, &widened::<T>(gradients[window]));
                }
            },
        );
    }
}

impl Items for Correlate {
    #[inline(always)]
    fn count(&self) -> u64 {
        self.count
    }

    #[inline(always)]
    unsafe fn work<T: Element>(&self, index: u64) {
        let p = &self.from;
        let (rest, packet) = p.packets.divide_small(index as u32);
        let (filter_line, tap_run) = self.tap_runs[1].divide(rest);
        let (part, tap_line) = self.tap_runs[0].divide(filter_line);
        let first_tap = tap_run * TAPS as u32;

        let mut sums: [Lanes<T>; TAPS] = [[Real::ZERO; _]; _];
        let mut strip = part;
        while strip < self.strips {
            let (band, run) = self.runs.divide(strip);
            let first_line = band * self.lines_per_strip;
            for own_line in first_line..self.lines.min(first_line + self.lines_per_strip) {
                // If all that follows from the run were kept, it would take registers from the sums.
                self.add_run::<T>(&mut sums, [own_line, afresh(run) * RUN as u32], [tap_line, first_tap], packet);
            }
            strip += self.parts;
        }

        unrolled!(TAPS, |tap| {
            let x = first_tap + tap as u32;
            if x < p.taps[1] {
                let pixel = u64::from(filter_line) * u64::from(p.taps[1]) + u64::from(x);
                write_wide::<T>(self.sums, pixel * p.packets.value + u64::from(packet), sums[tap]);
            }
        });
    }

    kernels!(Correlate, RESIDENT_BLOCKS: correlate_f16, correlate_bf16, correlate_f32, correlate_f64);
}
