//! Single values on the host.

use num_complex::Complex;

use super::expr::{Bits, converted};
use super::{Element, Tensor};
use crate::error::{Argument, invalid};
use crate::{DType, DTypeKind, Result};

/// The exact value of an element of any dtype.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// A bool.
    Bool(bool),
    /// A signed or an unsigned integer.
    Integer(i128),
    /// A real float.
    Float(f64),
    /// A complex number.
    Complex(Complex<f64>),
}

impl Number {
    pub(super) fn from_bits(bits: Bits, dtype: DType) -> Self {
        let widened = |to| converted(bits, dtype, to);
        match dtype.kind() {
            DTypeKind::Bool => Self::Bool(widened(DType::U8)[0] as u8 != 0),
            DTypeKind::Unsigned => Self::Integer(widened(DType::U64)[0].into()),
            DTypeKind::Signed => Self::Integer(widened(DType::I64)[0].cast_signed().into()),
            DTypeKind::Float => Self::Float(f64::from_bits(widened(DType::F64)[0])),
            DTypeKind::Complex => {
                let [re, im] = widened(DType::Complex128).map(f64::from_bits);
                Self::Complex(Complex { re, im })
            }
        }
    }

    /// The nearest f64, unless it is complex.
    pub fn to_f64(self) -> Option<f64> {
        match self {
            Self::Bool(value) => Some(value.into()),
            Self::Integer(value) => Some(value as f64),
            Self::Float(value) => Some(value),
            Self::Complex(_) => None,
        }
    }

    /// Its value, if it is an integer or a bool.
    pub fn to_integer(self) -> Option<i128> {
        match self {
            Self::Bool(value) => Some(value.into()),
            Self::Integer(value) => Some(value),
            Self::Float(_) | Self::Complex(_) => None,
        }
    }
}

impl Tensor {
    /// The value of a tensor of one real element, as the nearest f64. [`Tensor::number`] and [`Tensor::item_as`] are exact
    /// for every dtype.
    pub fn item(&self) -> Result<f64> {
        let is_complex = || invalid!("item: the tensor holds {}; read it with `number`", self.dtype());
        self.number()?.to_f64().ok_or_else(|| is_complex().about(Argument::DType))
    }

    /// The exact value of a tensor of one element, of any dtype.
    pub fn number(&self) -> Result<Number> {
        self.check_single()?;
        Ok(Number::from_bits(self.element_bits()?, self.dtype()))
    }

    /// Reads the element of a tensor that has one.
    #[inline]
    pub(super) fn element_bits(&self) -> Result<Bits> {
        let mut bits = Bits::default();
        // SAFETY: the tensor has these bytes.
        unsafe { self.download(0, &mut bytemuck::bytes_of_mut(&mut bits)[..self.dtype().size()]) }?;
        Ok(bits)
    }

    /// The element of a tensor that has one. `T` must be the tensor's type.
    ///
    /// ```
    /// # use ironwarp::{Device, Tensor};
    /// let x = Tensor::from_slice(&[u64::MAX, 1], [2], &Device::best())?;
    /// assert_eq!(x.max(..)?.item_as::<u64>()?, u64::MAX);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn item_as<T: Element>(&self) -> Result<T> {
        self.check_single()?;
        self.check_type::<T>("item_as")?;
        Ok(self.to_vec()?[0])
    }

    pub(super) fn check_single(&self) -> Result<()> {
        match self.len() {
            1 => Ok(()),
            len => Err(invalid!("item: shape {:?} has {len} elements, not one", self.shape())),
        }
    }
}
