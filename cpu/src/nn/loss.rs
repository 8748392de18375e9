//! Losses. Each is a mean over the examples, and is computed in f32 at least.

use super::during;
use crate::backend::recording;
use crate::error::invalid;
use crate::tensor::tape::{self, Saved};
use crate::{Axes, DType, Expr, Result, Tensor};

/// Checks that there is a label for each of `count` examples, and that each names a class. It waits for the device.
pub(super) fn check_labels(labels: &Tensor, [count, classes]: [usize; 2], other: &Tensor) -> Result<()> {
    other.check_device("the labels", labels)?;
    check_label_shape(labels, &[count])?;
    check_label_range(labels.into(), classes)
}

fn check_label_shape(labels: &Tensor, examples: &[usize]) -> Result<()> {
    if labels.dtype().is_inexact() {
        return Err(invalid!("labels are integers, not {}", labels.dtype()));
    }
    if labels.shape() != examples || labels.is_empty() {
        let count = examples.iter().map(usize::to_string).collect::<Vec<_>>().join(" × ");
        return Err(invalid!(
            "there are {count} examples and labels of shape {:?}: it takes some examples, with a label each",
            labels.shape()
        ));
    }
    Ok(())
}

fn check_label_range(labels: Expr, classes: usize) -> Result<()> {
    match labels.outside(0..classes as i128)? {
        Some(label) => Err(invalid!("label {label} is out of range: there are {classes} classes, from 0 on")),
        None => Ok(()),
    }
}

/// Whether each of the `classes` is each example's label.
pub(super) fn one_hot(labels: &Tensor, classes: &Tensor) -> Result<Expr> {
    Ok(labels.insert_axis(1)?.equal(classes))
}

/// Each example's loss at its label, and zero elsewhere. They are at least f32.
pub(super) fn losses(logits: &Tensor, hot: &Expr) -> Result<Expr> {
    Ok(hot.clone().where_(logits.widened().logsumexp(1)?.insert_axis(1)? - logits.widened(), 0))
}

/// The gradient of the mean loss.
pub(super) fn gradient(logits: &Tensor, hot: &Expr) -> Result<Tensor> {
    let chances = logits.widened().softmax(1)?;
    ((&chances - hot.clone().cast(chances.dtype())) / logits.shape()[0] as f64).cast(logits.dtype()).eval()
}

fn checked_one_hot(logits: &Tensor, labels: &Tensor) -> Result<Expr> {
    logits.check_float("the logits")?;
    let &[count, classes] = logits.shape() else {
        return Err(invalid!(
            "logits have a row for each example and a column for each class, not shape {:?}",
            logits.shape()
        ));
    };
    check_labels(labels, [count, classes], logits)?;
    one_hot(labels, &Tensor::arange(0.0, classes as f64, 1.0, DType::I64, logits.device())?)
}

/// The mean of −log softmax(`logits`) at the `labels`, in the dtype of the logits. [`CrossEntropy::of`] has the rules.
pub fn cross_entropy(logits: &Tensor, labels: &Tensor) -> Result<Tensor> {
    CrossEntropy::new().of(logits, labels)?.to_dtype(logits.dtype())
}

/// The gradient of [`cross_entropy`] with respect to the logits.
pub fn cross_entropy_gradient(logits: &Tensor, labels: &Tensor) -> Result<Tensor> {
    during("cross_entropy's gradient", || gradient(logits, &checked_one_hot(logits, labels)?))
}

/// The options of the softmax cross-entropy.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CrossEntropy {
    ignored: Option<i64>,
    smoothing: f64,
}

impl CrossEntropy {
    /// Every label counts, and is certain.
    pub const fn new() -> Self {
        Self { ignored: None, smoothing: 0.0 }
    }

    /// Leaves out the examples that have this label. The mean is over the others, and is NaN if there are none.
    pub const fn ignore(self, label: i64) -> Self {
        Self { ignored: Some(label), ..self }
    }

    /// Spreads this `share` of each label evenly over all classes.
    pub const fn smoothing(self, share: f64) -> Self {
        Self { smoothing: share, ..self }
    }

    /// The mean loss. The last axis of the `logits` has the classes. The `labels` are integers from 0 on, without that axis, or are
    /// each class's probability, in the logits' shape.
    ///
    /// It waits for the device, to check integers. A graph cannot, so there a label that is out of range gives NaN.
    pub fn of(&self, logits: &Tensor, labels: &Tensor) -> Result<Tensor> {
        during("cross_entropy", || {
            logits.check_float("the logits")?;
            logits.check_device("the labels", labels)?;
            if !(0.0..=1.0).contains(&self.smoothing) {
                return Err(invalid!("the smoothing is {}, and must be from 0 to 1", self.smoothing));
            }
            if logits.ndim() < 2 || logits.shape().last() == Some(&0) {
                return Err(invalid!(
                    "logits have a row for each example and a column for each class, not shape {:?}",
                    logits.shape()
                ));
            }
            if labels.dtype().is_float() && labels.shape() == logits.shape() && !labels.is_empty() {
                self.of_probabilities(logits, labels)
            } else {
                self.of_integers(logits, labels)
            }
        })
    }

    fn of_probabilities(&self, logits: &Tensor, labels: &Tensor) -> Result<Tensor> {
        if self.ignored.is_some() {
            return Err(invalid!("only an integer label can be ignored; give such an example probabilities of 0"));
        }
        let classes = logits.shape()[logits.ndim() - 1];
        let chances =
            labels.cast(logits.dtype().accumulator()) * (1.0 - self.smoothing) + self.smoothing / classes as f64;
        let surprises = logits.widened().logsumexp(Axes::from(-1).keep())? - logits.widened();
        // A class that is ruled out on both sides adds nothing.
        let surprises = (chances.clone().equal(0) & surprises.clone().is_inf()).where_(0, surprises);
        ((chances * surprises).sum(..)? / (logits.len() / classes) as f64).eval()
    }

    fn of_integers(&self, logits: &Tensor, labels: &Tensor) -> Result<Tensor> {
        let (&classes, examples) = logits.shape().split_last().expect("it has axes");
        check_label_shape(labels, examples)?;
        let labels = &labels.insert_axis(examples.len())?;
        let counts = self.ignored.map_or(true.into(), |ignored| labels.not_equal(ignored));
        if !recording::is_open() {
            check_label_range(counts.clone().where_(labels, 0), classes)?;
        }
        let [mut losses, totals] = surprises(logits, labels)?;
        if self.smoothing > 0.0 {
            let of_any_class = totals - logits.widened().mean(Axes::from(-1).keep())?;
            losses = losses * (1.0 - self.smoothing) + of_any_class * self.smoothing;
        }
        if self.ignored.is_none() {
            return losses.mean(..);
        }
        let total = counts.clone().where_(losses, 0).sum(..)?;
        (&total / counts.count(..)?.cast(total.dtype())).eval()
    }
}

/// Each example's loss, and ln Σ eˣ of its logits. Those and the `labels` have a last axis of length 1.
///
/// The rule is one trip over the logits, and rounds once. It is a large part of a language model's step.
fn surprises(logits: &Tensor, labels: &Tensor) -> Result<[Expr; 2]> {
    let last = logits.ndim() - 1;
    let classes = logits.shape()[last];
    let paused = tape::Pause::new();
    let [peaks, totals] = super::logits::peaks_and_totals(logits)?;
    let is_class = labels.greater_equal(0) & labels.less(classes as i64);
    let picked = logits.taken_along(&labels.to_dtype(DType::I64)?, last)?;
    let losses = is_class.where_(&peaks - picked + &totals, f64::NAN).eval()?;
    drop(paused);

    if logits.is_followed() {
        let saved = Saved::all([logits, labels, &peaks, &totals])?;
        tape::record(&[logits], &[&losses, &totals], move |flow| {
            let [logits, labels, peaks, totals] = saved.each_ref().map(Saved::get);
            let of_losses = flow.take(0)?.map_or(0.into(), Expr::from);
            let of_totals = flow.take(1)?.map_or(of_losses.clone(), |own| own + &of_losses);
            flow.give(0, super::logits::gradient([&logits, &labels, &peaks, &totals], of_totals, of_losses)?)
        })?;
    }
    Ok([losses.into(), totals + peaks])
}

/// The values and their targets, in f32 at least.
fn compared(values: &Tensor, targets: &Tensor) -> Result<[Expr; 2]> {
    values.check_float("the values")?;
    if values.shape() != targets.shape() {
        return Err(invalid!("the values have shape {:?}, and the targets {:?}", values.shape(), targets.shape()));
    }
    Ok([values.widened(), targets.cast(values.dtype().accumulator())])
}

/// The mean cross-entropy of sigmoid(`logits`) against `targets` from 0 to 1, of the same shape.
pub fn binary_cross_entropy(logits: &Tensor, targets: &Tensor) -> Result<Tensor> {
    during("binary_cross_entropy", || {
        let [logits, targets] = compared(logits, targets)?;
        (&targets * (-&logits).softplus() + (1 - targets) * logits.softplus()).mean(..)
    })
}

/// The mean square of the differences, for `targets` of the same shape.
pub fn mean_squared_error(values: &Tensor, targets: &Tensor) -> Result<Tensor> {
    during("mean_squared_error", || {
        let [values, targets] = compared(values, targets)?;
        (values - targets).pow(2).mean(..)
    })
}
