//! Printing a tensor as NumPy's `print` does.

use std::fmt;

use half::{bf16, f16};

use super::{Element, Tensor};
use crate::plan::layout::{Shape, Strides};
use crate::{Complex, DType, DTypeKind, Result};

/// A tensor with more elements than this shows only the `EDGE` first and last indices of each axis.
const THRESHOLD: usize = 1000;
const EDGE: usize = 3;
const LINE_WIDTH: usize = 75;
/// The most digits after the point.
const PRECISION: usize = 8;

impl Tensor {
    fn is_shortened(&self, axis: usize) -> bool {
        self.len() > THRESHOLD && self.shape()[axis] > 2 * EDGE
    }

    /// The view of the elements that are printed. Only those leave the device.
    fn shown(&self) -> Self {
        let mut shape = Shape::new();
        let mut strides = Strides::new();
        for (axis, (&len, &stride)) in self.shape().iter().zip(self.strides()).enumerate() {
            if self.is_shortened(axis) {
                shape.extend([2, EDGE]);
                strides.extend([(len - EDGE) as isize * stride, stride]);
            } else if len != 1 {
                shape.push(len);
                strides.push(stride);
            }
        }
        self.viewed(|view| (view.shape, view.strides) = (shape, strides))
    }

    /// Appends one bracketed block along `axis`.
    fn write_block(&self, axis: usize, words: &mut impl Iterator<Item = String>, text: &mut String) {
        let count = if self.is_shortened(axis) { 2 * EDGE + 1 } else { self.shape()[axis] };
        let inner = self.ndim() - axis - 1;
        let new_line = format!("{}{}", "\n".repeat(inner.max(1)), " ".repeat(axis + 1));
        text.push('[');
        for index in 0..count {
            let gap = self.is_shortened(axis) && index == EDGE;
            let word = if gap {
                Some("...".to_owned())
            } else if inner == 0 {
                words.next()
            } else {
                None
            };
            let column = text.len() - text.rfind('\n').map_or(0, |end| end + 1);
            if index > 0 && (inner > 0 || column + 1 + word.as_ref().map_or(0, String::len) > LINE_WIDTH - self.ndim())
            {
                text.truncate(text.trim_end().len());
                text.push_str(&new_line);
            } else if index > 0 {
                text.push(' ');
            }
            match word {
                Some(word) => text.push_str(&word),
                None => self.write_block(axis + 1, words, text),
            }
        }
        text.push(']');
    }
}

/// The shortest decimal number that rounds to `value` in `dtype`.
fn shortest(value: f64, dtype: DType) -> f64 {
    let rounds_back = |&decimal: &f64| match dtype {
        DType::F16 => f16::from_f64(decimal).to_f64() == value,
        DType::BF16 => bf16::from_f64(decimal).to_f64() == value,
        DType::F32 => f64::from(decimal as f32) == value,
        _ => decimal == value,
    };
    (0..17).filter_map(|digits| format!("{value:.digits$e}").parse().ok()).find(rounds_back).unwrap_or(value)
}

/// The parts of a finite number's text: before the point, after it, and the exponent.
fn parts(value: f64, dtype: DType, scientific: bool) -> (String, String, i32) {
    let split = |text: String| {
        let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        (whole.to_owned(), fraction.trim_end_matches('0').to_owned(), exponent.parse().unwrap_or_default())
    };
    let short = if !scientific && value.fract() == 0.0 { value } else { shortest(value, dtype) };
    let parts = split(if scientific { format!("{short:e}") } else { format!("{short}") });
    if parts.1.len() <= PRECISION {
        return parts;
    }
    split(if scientific { format!("{value:.PRECISION$e}") } else { format!("{value:.PRECISION$}") })
}

/// The size from which values are written with an exponent.
fn large(dtype: DType) -> f64 {
    match dtype {
        DType::F64 => 1e8,
        DType::F32 => 1e6,
        _ => 1e3,
    }
}

/// Which numbers are written with a sign.
#[derive(Clone, Copy, PartialEq)]
enum Sign {
    IfNegative,
    Always,
}

impl Sign {
    fn put_before(self, number: String) -> String {
        if self == Self::Always && !number.starts_with('-') { format!("+{number}") } else { number }
    }
}

/// Pads the words on the left to one width.
fn aligned(words: Vec<String>) -> Vec<String> {
    let width = words.iter().map(String::len).max().unwrap_or(0);
    words.iter().map(|word| format!("{word:>width$}")).collect()
}

/// The values as words of one width, whose points are in line.
fn float_words(values: &[f64], dtype: DType, sign: Sign) -> Vec<String> {
    let finite = || values.iter().copied().filter(|value| value.is_finite());
    let sizes = || finite().map(f64::abs).filter(|&size| size > 0.0);
    let least = sizes().fold(f64::INFINITY, f64::min);
    let most = sizes().fold(0.0, f64::max);
    let scientific = most >= large(dtype) || shortest(least, dtype) < 1e-4 || most / least > 1000.0;
    let all: Vec<_> = finite().map(|value| parts(value, dtype, scientific)).collect();
    let widest = |width: fn(&(String, String, i32)) -> usize| all.iter().map(width).max().unwrap_or(0);
    let after = widest(|parts| parts.1.len());
    let exponent_width = 1 + widest(|parts| parts.2.unsigned_abs().to_string().len()).max(2);
    let word = |&value: &f64| match parts(value, dtype, scientific) {
        _ if !value.is_finite() => value.to_string().to_lowercase(),
        _ if scientific => {
            let text = format!("{value:#.after$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or_default();
            let exponent = exponent.parse::<i32>().unwrap_or_default();
            let point = if after == 0 { "." } else { "" };
            format!("{digits}{point}e{exponent:+0exponent_width$}")
        }
        (whole, fraction, _) => format!("{whole}.{fraction:<after$}"),
    };
    aligned(values.iter().map(|value| sign.put_before(word(value))).collect())
}

/// The real parts and the imaginary parts are each formatted as an array of their own.
fn complex_words(values: &[Complex<f64>], part: DType) -> Vec<String> {
    let real: Vec<_> = values.iter().map(|value| value.re).collect();
    let imaginary: Vec<_> = values.iter().map(|value| value.im).collect();
    let real = float_words(&real, part, Sign::IfNegative);
    let imaginary = float_words(&imaginary, part, Sign::Always);
    let word = |(real, imaginary): (&String, &String)| {
        let (digits, padding) = imaginary.split_at(imaginary.trim_end().len());
        format!("{real}{digits}j{padding}")
    };
    real.iter().zip(&imaginary).map(word).collect()
}

/// The value of a tensor without axes, with all the digits that tell it from its neighbours.
fn lone_float(value: f64, dtype: DType) -> String {
    let short = shortest(value, dtype);
    let large = if dtype == DType::F64 { 1e16 } else { large(dtype) };
    if !value.is_finite() || value == 0.0 || (1e-4..large).contains(&value.abs()) {
        return format!("{short:?}").to_lowercase();
    }
    let text = format!("{short:e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or_default())
}

/// The value of a complex tensor without axes, as Python writes it: `(1.5-2j)`, or `2j` if the real part is +0.
fn lone_complex(value: Complex<f64>, part: DType) -> String {
    let [real, imaginary] = [value.re, value.im].map(|value| lone_float(value, part).trim_end_matches(".0").to_owned());
    if value.re == 0.0 && value.re.is_sign_positive() {
        return format!("{imaginary}j");
    }
    format!("({real}{}j)", Sign::Always.put_before(imaginary))
}

impl Tensor {
    /// The elements in row-major order, converted to `T`.
    fn values_as<T: Element>(&self) -> Result<Vec<T>> {
        self.to_dtype(T::DTYPE)?.to_vec()
    }

    /// The text of each element that is printed, all of one width.
    fn words(&self) -> Result<Vec<String>> {
        let shown = self.shown();
        let dtype = self.dtype();
        let is_lone = self.ndim() == 0;
        Ok(match dtype.kind() {
            DTypeKind::Bool => {
                shown.to_vec()?.iter().map(|&value| if value { " True" } else { "False" }.into()).collect()
            }
            DTypeKind::Unsigned => aligned(shown.values_as()?.iter().map(u64::to_string).collect()),
            DTypeKind::Signed => aligned(shown.values_as()?.iter().map(i64::to_string).collect()),
            DTypeKind::Float if is_lone => vec![lone_float(shown.item()?, dtype)],
            DTypeKind::Float => float_words(&shown.values_as()?, dtype, Sign::IfNegative),
            DTypeKind::Complex if is_lone => vec![lone_complex(shown.values_as()?[0], dtype.part())],
            DTypeKind::Complex => complex_words(&shown.values_as()?, dtype.part()),
        })
    }

    /// The elements as NumPy's `print` shows them: in full up to 1000, and otherwise the corners. Unlike `Display`, this
    /// reports a device that fails.
    pub fn to_text(&self) -> Result<String> {
        let _paused = super::tape::Pause::new();
        if self.is_empty() {
            return Ok("[]".to_owned());
        }
        let words = self.words()?;
        if self.ndim() == 0 {
            return Ok(words[0].trim_start().to_owned());
        }
        let mut text = String::new();
        self.write_block(0, &mut words.into_iter(), &mut text);
        Ok(text)
    }
}

/// [`Tensor::to_text`], or its error in angle brackets.
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_text().unwrap_or_else(|error| format!("<{error}>")))
    }
}

/// The dtype, layout and device, without reading the elements.
impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor({}, shape {:?}, strides {:?}, {})", self.dtype(), self.shape(), self.strides(), self.device)
    }
}
