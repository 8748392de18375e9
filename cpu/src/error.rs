//! The one error type.

use std::fmt;

/// The result of an operation that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Shapes, dtypes, devices or other arguments that do not fit the operation.
    InvalidArgument,
    /// The device has too little memory. It can still be used.
    OutOfMemory,
    /// There is no GPU that ironwarp can use.
    NoGpu,
    /// The driver refused a call.
    Driver,
    /// A kernel faulted. A GPU cannot be used again in this process after that.
    KernelFault,
    /// A file could not be read or written.
    Io,
    /// A file's contents are damaged, or are of a kind that ironwarp does not read.
    Format,
    /// The function given to [`interrupt_when`](crate::hooks::interrupt_when) asked long work to stop.
    Interrupted,
}

/// What is wrong with an [invalid argument](ErrorKind::InvalidArgument), for the cases that NumPy has an exception of its own for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Argument {
    /// The operation is not for this dtype: NumPy's `TypeError`.
    DType,
    /// A plain integer is outside its dtype's range: `OverflowError`.
    Range,
    /// An index is out of range or does not fit the array: `IndexError`.
    Index,
    /// The array has no such axis: `AxisError`.
    Axis,
    /// A matrix is singular, is not positive definite, or cannot be factorised for its shape or its values: `LinAlgError`.
    Matrix,
}

/// An error. Its message names the operation, the values and, where there is one, the cure.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    argument: Option<Argument>,
    driver_code: Option<u32>,
    place: Option<[u32; 2]>,
    message: Box<str>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, argument: None, driver_code: None, place: None, message: message.into().into() }
    }

    pub(crate) fn with_code(self, code: u32) -> Self {
        Self { driver_code: Some(code), ..self }
    }

    pub(crate) fn about(self, argument: Argument) -> Self {
        Self { argument: Some(argument), ..self }
    }

    pub(crate) fn at(self, place: [usize; 2]) -> Self {
        let [row, column] = place.map(|index| u32::try_from(index).ok());
        Self { place: row.zip(column).map(Into::into), ..self }
    }

    pub(crate) fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// Puts what was being done in front of the message.
    pub(crate) fn during(self, action: impl fmt::Display) -> Self {
        Self { message: format!("{action}: {}", self.message).into(), ..self }
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What is wrong with an invalid argument, if it is one of the cases that [`Argument`] lists.
    pub fn argument(&self) -> Option<Argument> {
        self.argument
    }

    /// The two points, counted from 0, whose distance a [`linkage`](crate::stats::linkage) refused. A caller that has names for
    /// them can use those in its own message.
    pub fn place(&self) -> Option<[usize; 2]> {
        self.place.map(|place| place.map(|index| index as usize))
    }

    /// The `CUresult` behind the error, if the driver reported it.
    pub fn driver_code(&self) -> Option<u32> {
        self.driver_code
    }
}

/// An [`ErrorKind::InvalidArgument`] with a formatted message.
macro_rules! invalid {
    ($($message:tt)*) => { $crate::Error::new($crate::ErrorKind::InvalidArgument, format!($($message)*)) };
}
pub(crate) use invalid;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// `unwrap` and `main` print this, so it leads with the message.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({:?})", self.message, self.kind)
    }
}

impl std::error::Error for Error {}
