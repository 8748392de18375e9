//! Transforms that are composed of `rustfft`'s accurate ones, with twiddle factors of our own.
//!
//! `rustfft` forms an angle as a multiple of the rounded 2π/n. In f64 that gives many lengths two to five times NumPy's
//! error, and its method for primes adds to it. Its powers of two and its small butterflies are accurate, so a length is
//! cut into those here, by Cooley and Tukey's method.

use std::f64::consts::FRAC_PI_2;
use std::sync::Arc;

use num_complex::Complex;
use rustfft::{Fft, FftNum, FftPlanner};

/// `rustfft` has a butterfly for each prime up to this.
const MAX_BUTTERFLY_PRIME: usize = 31;
/// The one whose rounded angles give it twice NumPy's error.
const INACCURATE_BUTTERFLY: usize = 13;
/// Up to this prime the definition is more accurate than Bluestein's method, and not much slower.
const MAX_DIRECT_PRIME: usize = 127;
/// A transposition reads so many rows at a time, which stay in the cache.
const STRIP: usize = 16;

pub(super) fn nearest<T: FftNum>(value: f64) -> T {
    T::from_f64(value).expect("it is a float")
}

/// exp(−2πi · `count` / `steps`). Whole quarters of a turn are split off in integers, so that the angle is small.
fn root<T: FftNum>(count: usize, steps: usize) -> Complex<T> {
    let count = count % steps;
    let quarters = (4 * count + steps / 2) / steps;
    let rest = (4 * count) as f64 - (quarters * steps) as f64;
    let (sin, cos) = (rest / steps as f64 * FRAC_PI_2).sin_cos();
    let [cos, sin] = [[cos, sin], [-sin, cos], [-cos, -sin], [sin, -cos]][quarters % 4];
    Complex::new(nearest(cos), nearest(-sin))
}

/// The odd primes of `len`, with pairs of threes as nines, and then its whole power of two.
fn factors(len: usize) -> Vec<usize> {
    let binary = 1 << len.trailing_zeros();
    let mut rest = len / binary;
    let mut factors = Vec::new();
    for factor in [9].into_iter().chain((3..).step_by(2)) {
        while rest.is_multiple_of(factor) {
            factors.push(factor);
            rest /= factor;
        }
        if factor != 9 && factor * factor > rest {
            break;
        }
    }
    factors.extend([rest, binary].into_iter().filter(|&factor| factor > 1));
    factors
}

/// The transform of one factor.
enum Method<T> {
    Library(Arc<dyn Fft<T>>),
    /// Sums from the definition. It has a row for each input j from 1 to half the length, with root j · k in column k.
    Direct(Vec<Complex<T>>),
    /// A convolution with a chirp, by transforms of a power of two.
    Bluestein {
        chirp: Vec<Complex<T>>,
        spectrum: Vec<Complex<T>>,
        inner: Arc<dyn Fft<T>>,
    },
}

impl<T: FftNum> Method<T> {
    fn new(len: usize, planner: &mut FftPlanner<T>) -> Self {
        if len.is_power_of_two() || (len <= MAX_BUTTERFLY_PRIME && len != INACCURATE_BUTTERFLY) {
            return Self::Library(planner.plan_fft_forward(len));
        }
        if len <= MAX_DIRECT_PRIME {
            return Self::Direct((1..=len / 2).flat_map(|j| (0..=len / 2).map(move |k| root(j * k, len))).collect());
        }
        let padded = (2 * len - 1).next_power_of_two();
        let inner = planner.plan_fft_forward(padded);
        let square = |j: usize| ((j as u128).pow(2) % (2 * len as u128)) as usize;
        let chirp: Vec<Complex<T>> = (0..len).map(|j| root(square(j), 2 * len)).collect();
        let mut spectrum = vec![Complex::from(T::zero()); padded];
        for (j, value) in chirp.iter().enumerate() {
            spectrum[j] = value.conj() * nearest::<T>(1.0 / padded as f64);
            spectrum[(padded - j) % padded] = spectrum[j];
        }
        inner.process(&mut spectrum);
        Self::Bluestein { chirp, spectrum, inner }
    }

    fn scratch_len(&self, len: usize) -> usize {
        match self {
            Self::Library(plan) => plan.get_inplace_scratch_len(),
            Self::Direct(_) => len + 1,
            Self::Bluestein { inner, .. } => inner.len() + inner.get_inplace_scratch_len(),
        }
    }

    /// Transforms each row of `len` in place.
    #[inline(always)]
    fn run(&self, rows: &mut [Complex<T>], len: usize, scratch: &mut [Complex<T>]) {
        match self {
            Self::Library(plan) => plan.process_with_scratch(rows, scratch),
            Self::Direct(roots) => {
                for row in rows.chunks_exact_mut(len) {
                    sum_directly(row, roots, scratch);
                }
            }
            Self::Bluestein { chirp, spectrum, inner } => {
                let (padded, scratch) = scratch.split_at_mut(inner.len());
                for row in rows.chunks_exact_mut(len) {
                    padded.iter_mut().zip(row.iter().zip(chirp)).for_each(|(to, (value, chirp))| *to = value * chirp);
                    padded[len..].fill(T::zero().into());
                    inner.process_with_scratch(padded, scratch);
                    // The way back is a forward transform too, so it works on conjugates.
                    padded.iter_mut().zip(spectrum).for_each(|(value, factor)| *value = (*value * factor).conj());
                    inner.process_with_scratch(padded, scratch);
                    row.iter_mut()
                        .zip(padded.iter().zip(chirp))
                        .for_each(|(to, (value, chirp))| *to = value.conj() * chirp);
                }
            }
        }
    }
}

/// Inputs j and n − j of an odd length n have the same cosines and opposite sines, and so have outputs k and n − k.
#[inline(always)]
fn sum_directly<T: FftNum>(row: &mut [Complex<T>], roots: &[Complex<T>], scratch: &mut [Complex<T>]) {
    let len = row.len();
    let half = len / 2 + 1;
    let (even, odd) = scratch[..2 * half].split_at_mut(half);
    even.fill(row[0]);
    odd.fill(T::zero().into());
    for (j, roots) in (1..half).zip(roots.chunks_exact(half)) {
        let sum = row[j] + row[len - j];
        let difference = row[j] - row[len - j];
        for ((even, odd), root) in even.iter_mut().zip(odd.iter_mut()).zip(roots) {
            *even = *even + sum * root.re;
            *odd = *odd + difference * root.im;
        }
    }
    row[0] = even[0];
    for k in 1..half {
        row[k] = even[k] + times_i(odd[k]);
        row[len - k] = even[k] - times_i(odd[k]);
    }
}

#[inline(always)]
fn times_i<T: FftNum>(value: Complex<T>) -> Complex<T> {
    Complex::new(-value.im, value.re)
}

/// Moves the highest digit of the index to the lowest place, multiplies with the twiddle factors, and transforms that digit.
struct Step<T> {
    len: usize,
    method: Method<T>,
    /// A row of `len` for each combination of the digits that the earlier steps have transformed.
    twiddles: Vec<Complex<T>>,
}

impl<T: FftNum> Step<T> {
    #[inline(always)]
    fn run(&self, from: &[Complex<T>], to: &mut [Complex<T>], scratch: &mut [Complex<T>]) {
        let rows = from.len() / self.len;
        for start in (0..self.len).step_by(STRIP) {
            let strip = start..self.len.min(start + STRIP);
            let mut number = 0;
            for block in to.chunks_exact_mut(self.twiddles.len()) {
                for (row, twiddles) in block.chunks_exact_mut(self.len).zip(self.twiddles.chunks_exact(self.len)) {
                    for digit in strip.clone() {
                        row[digit] = from[digit * rows + number] * twiddles[digit];
                    }
                    number += 1;
                }
            }
        }
        self.method.run(to, self.len, scratch);
    }
}

/// A forward transform of complex numbers.
pub(super) struct Composed<T> {
    len: usize,
    steps: Vec<Step<T>>,
    /// The steps leave the digits of the frequency in reverse order. This is the lowest frequency of each of the last one's rows.
    frequencies: Vec<usize>,
}

impl<T: FftNum> Composed<T> {
    /// `len` must be at least 2.
    pub fn new(len: usize) -> Self {
        let mut planner = FftPlanner::new();
        let mut steps: Vec<Step<T>> = Vec::new();
        let mut frequencies = vec![0];
        for factor in factors(len) {
            if let Some(before) = steps.last() {
                let weight = frequencies.len();
                frequencies =
                    frequencies.iter().flat_map(|low| (0..before.len).map(move |digit| low + digit * weight)).collect();
            }
            let done = frequencies.len() * factor;
            let twiddles =
                frequencies.iter().flat_map(|k| (0..factor).map(move |digit| root(k * digit, done))).collect();
            steps.push(Step { len: factor, method: Method::new(factor, &mut planner), twiddles });
        }
        Self { len, steps, frequencies }
    }

    pub fn scratch_len(&self) -> usize {
        self.len + self.steps.iter().map(|step| step.method.scratch_len(step.len)).fold(0, usize::max)
    }

    /// Transforms one line in place.
    #[inline(always)]
    pub fn run(&self, line: &mut [Complex<T>], scratch: &mut [Complex<T>]) {
        let (spare, scratch) = scratch.split_at_mut(self.len);
        if let [only] = &self.steps[..] {
            return only.method.run(line, self.len, scratch);
        }
        // The steps go back and forth, and the last must end in the spare line.
        let mut from = &mut *line;
        let mut to = &mut *spare;
        if self.steps.len().is_multiple_of(2) {
            to.copy_from_slice(from);
            (from, to) = (to, from);
        }
        for step in &self.steps {
            step.run(from, to, scratch);
            (from, to) = (to, from);
        }
        let rows = self.frequencies.len();
        let row_len = self.len / rows;
        for start in (0..row_len).step_by(STRIP) {
            for (row, low) in spare.chunks_exact(row_len).zip(&self.frequencies) {
                for digit in start..row_len.min(start + STRIP) {
                    line[digit * rows + low] = row[digit];
                }
            }
        }
    }
}

/// A transform between a real line and the first half of its spectrum.
///
/// For an even length, neighbouring real numbers are taken as the parts of a complex one, as a GPU's kernels do it.
pub(super) struct ComposedReal<T> {
    len: usize,
    complex: Composed<T>,
    /// For an even length, the roots of its first quarter turn.
    roots: Vec<Complex<T>>,
}

impl<T: FftNum> ComposedReal<T> {
    /// `len` must be at least 3.
    pub fn new(len: usize) -> Self {
        if len % 2 == 1 {
            return Self { len, complex: Composed::new(len), roots: Vec::new() };
        }
        Self { len, complex: Composed::new(len / 2), roots: (0..=len / 4).map(|k| root(k, len)).collect() }
    }

    pub fn scratch_len(&self) -> usize {
        self.complex.len + self.complex.scratch_len()
    }

    #[inline(always)]
    pub fn forward(&self, real: &[T], half: &mut [Complex<T>], scratch: &mut [Complex<T>]) {
        let m = self.complex.len;
        let (line, scratch) = scratch.split_at_mut(m);
        if m == self.len {
            line.iter_mut().zip(real).for_each(|(to, &value)| *to = value.into());
        } else {
            line.iter_mut().zip(real.as_chunks().0).for_each(|(to, &[re, im])| *to = Complex::new(re, im));
        }
        self.complex.run(line, scratch);
        if m == self.len {
            half.copy_from_slice(&line[..half.len()]);
            half[0].im = T::zero();
        }
        for (k, root) in self.roots.iter().enumerate() {
            let near = line[k] * nearest::<T>(0.5);
            let far = line[if k == 0 { 0 } else { m - k }].conj() * nearest::<T>(0.5);
            let odd = times_i((near - far) * root);
            half[k] = near + far - odd;
            half[m - k] = (near + far + odd).conj();
        }
    }

    /// It has the sign of an inverse transform, and no scale. The elements that must be real must be so.
    #[inline(always)]
    pub fn inverse(&self, half: &[Complex<T>], real: &mut [T], scratch: &mut [Complex<T>]) {
        let m = self.complex.len;
        let (line, scratch) = scratch.split_at_mut(m);
        if m == self.len {
            line[0] = half[0];
            for k in 1..half.len() {
                line[k] = half[k].conj();
                line[m - k] = half[k];
            }
        }
        for (k, root) in self.roots.iter().enumerate() {
            let near = half[k].conj();
            let far = half[m - k];
            let odd = times_i((near - far) * root);
            line[k] = near + far + odd;
            if k != 0 {
                line[m - k] = (near + far - odd).conj();
            }
        }
        self.complex.run(line, scratch);
        if m == self.len {
            real.iter_mut().zip(line).for_each(|(to, value)| *to = value.re);
        } else {
            real.as_chunks_mut().0.iter_mut().zip(line).for_each(|(to, value)| *to = [value.re, value.im]);
        }
    }
}
