//! The matrix that makes a convolution a product. It is never stored: the kernels gather it from the images.

use crate::device::memory::Global;
use crate::math::SmallDivisor;

/// A row for each *pixel* at which a window is put: by image, line and column. A column for each *tap* of the window: by
/// line, column and channel. Pairs give the vertical value first. What lies outside the images is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Patches {
    pub address: u64,
    /// In elements: of an image, a line, a column and a channel.
    pub strides: [i64; 4],
    pub size: [u32; 2],
    /// Of one group. The next group's follow.
    pub channels: u32,
    /// Where the first pixel's first tap is, and how far the next pixel and the next tap are.
    pub origin: [i32; 2],
    pub step: [i32; 2],
    pub dilation: [i32; 2],
    /// The pixels of an image, and of a line.
    pub area: SmallDivisor,
    pub width: SmallDivisor,
    /// The taps of a line of the window, and of a column in it. Those past its `columns` and `channels` are zero.
    pub line: SmallDivisor,
    pub span: SmallDivisor,
    pub columns: u32,
}

/// What a pixel or a tap adds to an element's position.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub offset: i64,
    pub at: [i32; 2],
}

impl Patches {
    /// A pixel's image, and the position of its first tap.
    #[inline(always)]
    pub fn locate_pixel(&self, pixel: u32) -> (u32, [i32; 2]) {
        let (image, rest) = self.area.divide(pixel);
        let (y, x) = self.width.divide(rest);
        (image, [self.origin[0] + y as i32 * self.step[0], self.origin[1] + x as i32 * self.step[1]])
    }

    /// A tap's channel, its position in the window, and whether it is more than padding.
    #[inline(always)]
    pub fn locate_tap(&self, tap: u32) -> (u32, [i32; 2], bool) {
        let (y, rest) = self.line.divide(tap);
        let (x, channel) = self.span.divide(rest);
        let at = [(y as i32).wrapping_mul(self.dilation[0]), (x as i32).wrapping_mul(self.dilation[1])];
        (channel, at, (x < self.columns) & (channel < self.channels))
    }

    #[inline(always)]
    fn place(&self, offset: i64, at: [i32; 2]) -> Place {
        Place { offset: offset + i64::from(at[0]) * self.strides[1] + i64::from(at[1]) * self.strides[2], at }
    }

    #[inline(always)]
    pub fn pixel(&self, group: u32, pixel: u32) -> Place {
        let (image, at) = self.locate_pixel(pixel);
        self.place(i64::from(image) * self.strides[0] + i64::from(group * self.channels) * self.strides[3], at)
    }

    #[inline(always)]
    pub fn tap(&self, tap: u32) -> Place {
        let (channel, at, real) = self.locate_tap(tap);
        let place = self.place(i64::from(channel) * self.strides[3], at);
        Place { at: [if real { at[0] } else { i32::MIN / 2 }, at[1]], ..place }
    }

    /// Whether a pixel and a tap, in either order, meet inside an image.
    #[inline(always)]
    pub fn holds(&self, a: Place, b: Place) -> bool {
        let within = |axis: usize| (a.at[axis].wrapping_add(b.at[axis]) as u32) < self.size[axis];
        within(0) & within(1)
    }

    /// The element where they meet, or zero if it is not `wanted`.
    #[inline(always)]
    pub(crate) unsafe fn read<T: Copy>(&self, a: Place, b: Place, wanted: bool) -> T {
        Global::at(self.address).offset(a.offset + b.offset).read_or_zero(wanted & self.holds(a, b))
    }
}
