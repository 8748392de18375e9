//! Values that are made of named tensors.

use std::fmt::{Display, Write};

use crate::nn::Named;
use crate::{Result, Tensor};

/// A tensor, or a struct, tuple, list or option of models. [Gradients](crate::grad) are taken with respect to one, and have its type.
///
/// [`model!`](crate::model) implements it. As with a tensor, a clone shares the parameters.
///
/// ```
/// use ironwarp::{DType, Device, Model, Tensor};
///
/// #[derive(Clone)]
/// struct Line {
///     slope: Tensor,
///     offsets: Vec<Tensor>,
/// }
/// ironwarp::model!(Line: slope, offsets);
///
/// let zero = || Tensor::zeros([], DType::F32, &Device::cpu());
/// let line = Line { slope: zero()?, offsets: vec![zero()?] };
/// let names: Vec<_> = line.parameters().into_iter().map(|(name, _)| name).collect();
/// assert_eq!(names, ["slope", "offsets.0"]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub trait Model: Clone {
    /// Shows each of its parts to the visitor, always in the same order.
    fn visit(&mut self, visitor: &mut Visitor);

    /// The tensors that are trained, under names such as `blocks.0.weight`.
    fn parameters(&self) -> Named {
        named(self, Scope::Parameters)
    }

    /// What a checkpoint needs: the parameters, and such tensors as running means.
    fn state(&self) -> Named {
        named(self, Scope::All)
    }

    /// The parameters without their names, as [`Optimizer::step`](crate::nn::Optimizer::step) takes their gradients.
    fn tensors(&self) -> Vec<Tensor> {
        listed(self, Scope::Parameters)
    }

    /// A clone whose tensors have all been through `change`, as in `model.map_tensors(|tensor| tensor.to_device(&gpu))`.
    fn map_tensors(&self, change: impl FnMut(&Tensor) -> Result<Tensor>) -> Result<Self> {
        let tensors = listed(self, Scope::All).iter().map(change).collect::<Result<Vec<_>>>()?;
        Ok(refilled(self, Scope::All, &tensors))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    Parameters,
    All,
}

/// Walks through a [`Model`].
pub struct Visitor<'a> {
    scope: Scope,
    /// The name of the present part, with a dot before each of its pieces.
    path: String,
    each: &'a mut dyn FnMut(&str, &mut Tensor),
}

impl Visitor<'_> {
    /// Visits a part, whose tensors' names start with `name`.
    pub fn part(&mut self, name: impl Display, part: &mut impl Model) {
        let len = self.path.len();
        _ = write!(self.path, ".{name}");
        part.visit(self);
        self.path.truncate(len);
    }

    /// The same for a part that is not trained.
    pub fn state(&mut self, name: impl Display, part: &mut impl Model) {
        if self.scope == Scope::All {
            self.part(name, part);
        }
    }
}

/// A clone, after `each` has had its tensors.
fn visited<M: Model>(model: &M, scope: Scope, each: &mut dyn FnMut(&str, &mut Tensor)) -> M {
    let mut clone = model.clone();
    clone.visit(&mut Visitor { scope, path: String::new(), each });
    clone
}

fn named(model: &impl Model, scope: Scope) -> Named {
    let mut list = Vec::new();
    visited(model, scope, &mut |name, tensor| list.push((name.to_owned(), tensor.clone())));
    list
}

pub(crate) fn listed(model: &impl Model, scope: Scope) -> Vec<Tensor> {
    let mut list = Vec::new();
    visited(model, scope, &mut |_, tensor| list.push(tensor.clone()));
    list
}

/// A clone with these `tensors` in place of those that [`listed`] gives.
pub(crate) fn refilled<M: Model>(model: &M, scope: Scope, tensors: &[Tensor]) -> M {
    let mut rest = tensors.iter();
    visited(model, scope, &mut |_, tensor| rest.next().into_iter().for_each(|new| tensor.clone_from(new)))
}

/// Implements [`Model`] for a struct, from the fields that are models. Those after `; state:` are not trained.
#[macro_export]
macro_rules! model {
    ($Struct:ty: $($part:ident),* $(; state: $($state:ident),*)?) => {
        impl $crate::Model for $Struct {
            fn visit(&mut self, visitor: &mut $crate::Visitor) {
                $(visitor.part(stringify!($part), &mut self.$part);)*
                $($(visitor.state(stringify!($state), &mut self.$state);)*)?
            }
        }
    };
}

impl Model for Tensor {
    fn visit(&mut self, visitor: &mut Visitor) {
        (visitor.each)(visitor.path.get(1..).unwrap_or_default(), self);
    }
}

impl<M: Model> Model for Option<M> {
    fn visit(&mut self, visitor: &mut Visitor) {
        self.iter_mut().for_each(|model| model.visit(visitor));
    }
}

impl<M: Model> Model for Box<M> {
    fn visit(&mut self, visitor: &mut Visitor) {
        M::visit(self, visitor);
    }
}

impl<M: Model> Model for Vec<M> {
    fn visit(&mut self, visitor: &mut Visitor) {
        self.iter_mut().enumerate().for_each(|(index, model)| visitor.part(index, model));
    }
}

impl<M: Model, const N: usize> Model for [M; N] {
    fn visit(&mut self, visitor: &mut Visitor) {
        self.iter_mut().enumerate().for_each(|(index, model)| visitor.part(index, model));
    }
}

macro_rules! tuples {
    ($(($($M:ident $index:tt),*))*) => {$(
        impl<$($M: Model),*> Model for ($($M,)*) {
            fn visit(&mut self, visitor: &mut Visitor) {
                $(visitor.part($index, &mut self.$index);)*
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
