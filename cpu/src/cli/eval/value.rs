//! What an expression's parts stand for.

use std::rc::Rc;

use ironwarp::{DType, Device, Expr, Tensor};

use super::files::Source;
use crate::cli::Result;

#[derive(Clone)]
pub enum Value {
    Ready(Tensor),
    /// A plain number, or elementwise work, which waits for as long as it can so that it runs as one kernel.
    Lazy(Expr),
    Tuple(Vec<Value>),
    List(Vec<Value>),
    Dict(Vec<(String, Value)>),
    Archive(Rc<Source>),
    Slice([Option<i64>; 3]),
    Text(String),
    DType(DType),
    Ellipsis,
    None,
}

/// NumPy's name for each dtype, and then Python's.
const DTYPES: [(&str, DType); 12] = [
    ("bool", DType::Bool),
    ("uint8", DType::U8),
    ("int8", DType::I8),
    ("int32", DType::I32),
    ("uint32", DType::U32),
    ("int64", DType::I64),
    ("float16", DType::F16),
    ("bfloat16", DType::BF16),
    ("float32", DType::F32),
    ("float64", DType::F64),
    ("int", DType::I64),
    ("float", DType::F64),
];

/// The dtypes of NumPy that ironwarp lacks.
pub const ABSENT_DTYPES: [&str; 5] = ["int16", "uint16", "uint64", "complex64", "complex128"];

pub fn dtype_named(name: &str) -> Option<DType> {
    DTYPES.iter().find(|(known, _)| *known == name).map(|&(_, dtype)| dtype)
}

pub fn dtype_name(dtype: DType) -> String {
    DTYPES.iter().find(|(_, known)| *known == dtype).map_or_else(|| dtype.to_string(), |(name, _)| (*name).to_owned())
}

pub fn no_dtype(name: &str) -> String {
    let names: Vec<_> = DType::ALL.iter().copied().map(dtype_name).collect();
    format!("there is no dtype `{name}`: they are {}", names.join(", "))
}

impl Value {
    /// What a name means if no input has it. A bare `e` is more likely an input that was left out.
    pub fn constant(name: &str) -> Option<Self> {
        Some(match without_module(name) {
            "True" => true.into(),
            "False" => false.into(),
            "None" | "newaxis" => Self::None,
            "pi" => std::f64::consts::PI.into(),
            "e" if name != "e" => std::f64::consts::E.into(),
            "inf" => f64::INFINITY.into(),
            "nan" => f64::NAN.into(),
            other => Self::DType(dtype_named(other)?),
        })
    }

    pub fn unfit<T>(&self, wanted: &str) -> Result<T> {
        let found = match self {
            Self::Lazy(expr) if let Some(number) = expr.as_number() => match expr.dtype() {
                DType::Bool => "a bool".to_owned(),
                dtype if dtype.is_float() => format!("{number:?}"),
                _ => expr.to_string(),
            },
            Self::Lazy(expr) => format!("an array of {} with shape {:?}", expr.dtype(), expr.shape()?),
            Self::Ready(tensor) => format!("an array of {} with shape {:?}", tensor.dtype(), tensor.shape()),
            Self::Tuple(_) => "a tuple".to_owned(),
            Self::List(_) => "a list".to_owned(),
            Self::Dict(_) => "a dict".to_owned(),
            Self::Archive(_) => "an archive".to_owned(),
            Self::Slice(_) => "a slice".to_owned(),
            Self::Text(text) => format!("{text:?}"),
            Self::DType(_) => "a dtype".to_owned(),
            Self::Ellipsis => "`...`".to_owned(),
            Self::None => "None".to_owned(),
        };
        Err(format!("expected {wanted}, found {found}").into())
    }

    /// Itself, if it is a number with no tensor in it.
    pub fn plain(&self) -> Option<&Expr> {
        if let Self::Lazy(expr) = self { expr.as_number().map(|_| expr) } else { None }
    }

    pub fn items(&self) -> Option<&[Self]> {
        if let Self::Tuple(items) | Self::List(items) = self { Some(items) } else { None }
    }

    pub fn expr(&self, device: &Device) -> Result<Expr> {
        if let Self::Lazy(expr) = self { Ok(expr.clone()) } else { self.tensor(device).map(Expr::from) }
    }

    /// As [`Self::expr`], but a number becomes a tensor.
    pub fn array(&self, device: &Device) -> Result<Expr> {
        if self.plain().is_some() { self.tensor(device).map(Expr::from) } else { self.expr(device) }
    }

    pub fn tensor(&self, device: &Device) -> Result<Tensor> {
        Ok(match self {
            Self::Ready(tensor) => tensor.clone(),
            Self::Lazy(expr) if self.plain().is_some() => Tensor::full([], expr, expr.dtype(), device)?,
            Self::Lazy(expr) => expr.eval()?,
            Self::Tuple(items) | Self::List(items) => Self::stacked(items, device)?,
            Self::Archive(source) => source.only(device)?,
            _ => return self.unfit("an array or a number"),
        })
    }

    fn stacked(items: &[Self], device: &Device) -> Result<Tensor> {
        let Some(numbers) = items.iter().map(Self::plain).collect::<Option<Vec<_>>>() else {
            let tensors: Result<Vec<_>> = items.iter().map(|item| item.tensor(device)).collect();
            return Ok(Tensor::stack(&tensors?, 0)?);
        };
        // One copy to the device for the whole line.
        let dtype = numbers.iter().map(|number| number.dtype());
        let dtype = dtype.reduce(|a, b| (Expr::from(0).cast(a) * Expr::from(0).cast(b)).dtype()).unwrap_or(DType::F64);
        let line = match numbers.iter().map(|number| number.as_integer()).collect::<Option<Vec<_>>>() {
            Some(integers) => Tensor::from_slice(&integers, [items.len()], device),
            None => {
                Tensor::from_slice(&Vec::from_iter(numbers.iter().flat_map(|n| n.as_number())), [items.len()], device)
            }
        };
        Ok(line?.to_dtype(dtype)?)
    }

    /// A number, or the value of an array without axes, as a plain number of its kind.
    fn scalar(&self) -> Result<Option<Expr>> {
        let tensor = match self {
            _ if let Some(number) = self.plain() => return Ok(Some(number.clone())),
            Self::Ready(tensor) if tensor.ndim() == 0 => tensor.clone(),
            Self::Lazy(expr) if expr.shape()?.is_empty() => expr.eval()?,
            _ => return Ok(None),
        };
        Ok(Some(match tensor.dtype() {
            DType::Bool => (tensor.item()? != 0.0).into(),
            dtype if dtype.is_float() => tensor.item()?.into(),
            _ => tensor.to_dtype(DType::I64)?.to_vec::<i64>()?[0].into(),
        }))
    }

    /// Its value if it is one integer, and no bool.
    pub fn as_integer(&self) -> Result<Option<i64>> {
        Ok(self.scalar()?.filter(|scalar| scalar.dtype() != DType::Bool).and_then(|scalar| scalar.as_integer()))
    }

    pub fn integer(&self) -> Result<i64> {
        self.as_integer()?.map_or_else(|| self.unfit("an integer"), Ok)
    }

    /// One integer, or a sequence of them.
    pub fn integers(&self) -> Result<Vec<i64>> {
        self.items().unwrap_or(std::slice::from_ref(self)).iter().map(Self::integer).collect()
    }

    pub fn count(&self) -> Result<usize> {
        self.integer()?.try_into().or_else(|_| self.unfit("an integer that is not negative"))
    }

    pub fn shape(&self) -> Result<Vec<usize>> {
        self.items().unwrap_or(std::slice::from_ref(self)).iter().map(Self::count).collect()
    }

    pub fn number(&self) -> Result<f64> {
        self.scalar()?.and_then(|scalar| scalar.as_number()).map_or_else(|| self.unfit("a number"), Ok)
    }

    pub fn flag(&self) -> Result<bool> {
        let integer = self.scalar()?.and_then(|scalar| scalar.as_integer());
        integer.map_or_else(|| self.unfit("True or False"), |integer| Ok(integer != 0))
    }

    pub fn dtype(&self) -> Result<DType> {
        match self {
            Self::DType(dtype) => Ok(*dtype),
            Self::Text(name) => Ok(dtype_named(name).ok_or_else(|| no_dtype(name))?),
            _ => self.unfit("a dtype"),
        }
    }

    /// One of `rank` axes, which counts from the end if it is negative.
    pub fn axis(&self, rank: usize) -> Result<usize> {
        let (axis, rank) = (self.integer()?, rank as i64);
        if !(-rank..rank).contains(&axis) {
            return Err(format!("axis {axis} is out of bounds for {rank} axes").into());
        }
        Ok(axis.rem_euclid(rank) as usize)
    }

    /// One axis or a sequence of different ones. `None` stands for all.
    pub fn axes(&self, rank: usize) -> Result<Vec<usize>> {
        if let Self::None = self {
            return Ok((0..rank).collect());
        }
        let mut axes = Vec::new();
        for item in self.items().unwrap_or(std::slice::from_ref(self)) {
            match item.axis(rank)? {
                axis if axes.contains(&axis) => return Err(format!("axis {axis} is named twice").into()),
                axis => axes.push(axis),
            }
        }
        Ok(axes)
    }
}

/// `sum` for `np.sum`.
pub fn without_module(name: &str) -> &str {
    name.strip_prefix("np.").or_else(|| name.strip_prefix("numpy.")).unwrap_or(name)
}

impl From<Tensor> for Value {
    fn from(tensor: Tensor) -> Self {
        Self::Ready(tensor)
    }
}

macro_rules! lazy {
    ($($Type:ty),*) => {$(
        impl From<$Type> for Value {
            fn from(value: $Type) -> Self {
                Self::Lazy(value.into())
            }
        }
    )*};
}

lazy!(Expr, bool, i64, f64);

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        (count as i64).into()
    }
}
