//! `ironwarp eval`: an expression of `.npy` files.

mod parse;
mod subscript;

use std::collections::BTreeMap;
use std::path::Path;

use ironwarp::{DType, Device, Expr, Norm, Tensor};

use self::parse::{Action, Located};
use crate::Result;
use crate::choice::Choice;

type Function = fn(&Machine, Vec<Value>) -> Result<Value>;

/// Each function's name, its number of arguments, and what it does.
const FUNCTIONS: &[(&str, usize, Function)] = &[
    ("exp", 1, |_, x| Ok(Value::Lazy(x[0].expr().exp()))),
    ("dot", 2, |machine, x| machine.of_both(&x, Tensor::dot)),
    ("outer", 2, |machine, x| machine.of_both(&x, Tensor::outer)),
    ("norm", 1, |machine, x| Ok(Value::Ready(machine.tensor(&x[0])?.norm(Norm::L2)?))),
    ("float16", 1, |_, x| Ok(Value::Lazy(x[0].expr().cast(DType::F16)))),
    ("bfloat16", 1, |_, x| Ok(Value::Lazy(x[0].expr().cast(DType::BF16)))),
    ("float32", 1, |_, x| Ok(Value::Lazy(x[0].expr().cast(DType::F32)))),
    ("float64", 1, |_, x| Ok(Value::Lazy(x[0].expr().cast(DType::F64)))),
];

/// Elementwise work stays an expression for as long as it can, so that it runs as one kernel.
enum Value {
    Ready(Tensor),
    Lazy(Expr),
}

impl Value {
    fn expr(&self) -> Expr {
        match self {
            Self::Ready(tensor) => tensor.into(),
            Self::Lazy(expr) => expr.clone(),
        }
    }
}

struct Machine {
    device: Device,
    inputs: BTreeMap<String, Tensor>,
}

impl Machine {
    fn tensor(&self, value: &Value) -> Result<Tensor> {
        Ok(match value {
            Value::Ready(tensor) => tensor.clone(),
            Value::Lazy(expr) => match expr.as_number() {
                Some(number) => Tensor::full([], number, expr.dtype(), &self.device)?,
                None => expr.eval()?,
            },
        })
    }

    /// A product of two values, in the dtype that NumPy would promote them to.
    fn of_both(&self, values: &[Value], product: fn(&Tensor, &Tensor) -> ironwarp::Result<Tensor>) -> Result<Value> {
        let (a, b) = (self.tensor(&values[0])?, self.tensor(&values[1])?);
        let dtype = (&a * &b).dtype();
        Ok(Value::Ready(product(&a.to_dtype(dtype)?, &b.to_dtype(dtype)?)?))
    }

    fn step(&self, action: &Action, stack: &mut Vec<Value>) -> Result<Value> {
        let count = match action {
            Action::Number(_) | Action::Name(_) => 0,
            Action::Binary(_) => 2,
            Action::Call(_, count) => *count,
            _ => 1,
        };
        let x = stack.split_off(stack.len() - count);
        let lazy = |expr: Expr| Ok(Value::Lazy(expr));
        match action {
            Action::Number(number) => Ok(Value::Lazy((*number).into())),
            Action::Name(name) => Ok(Value::Ready(self.inputs[name].clone())),
            Action::Negate => lazy(-x[0].expr()),
            Action::Binary('+') => lazy(x[0].expr() + x[1].expr()),
            Action::Binary('-') => lazy(x[0].expr() - x[1].expr()),
            Action::Binary('*') => lazy(x[0].expr() * x[1].expr()),
            Action::Binary('/') => lazy(x[0].expr() / x[1].expr()),
            Action::Binary(_) => self.of_both(&x, Tensor::matmul),
            Action::Transpose => Ok(Value::Ready(self.tensor(&x[0])?.t())),
            Action::Subscript(indices) => subscript::apply(self.tensor(&x[0])?, indices).map(Value::Ready),
            Action::Call(name, count) => function(name, *count)?(self, x),
        }
    }
}

fn function(name: &str, count: usize) -> std::result::Result<Function, String> {
    let known = || FUNCTIONS.iter().map(|(name, ..)| *name).collect::<Vec<_>>().join(", ");
    match FUNCTIONS.iter().find(|(known, ..)| *known == name) {
        Some(&(_, arity, function)) if arity == count => Ok(function),
        Some((_, arity, _)) => {
            Err(format!("`{name}` takes {arity} argument{}, not {count}", if *arity == 1 { "" } else { "s" }))
        }
        None => Err(format!("there is no function `{name}`: they are {}", known())),
    }
}

/// The message, then the part of the expression around the column, with a mark under it.
fn point_at(expression: &str, (column, message): Located<String>) -> String {
    let skipped = column.saturating_sub(60);
    let shown: String =
        expression.chars().skip(skipped).take(100).map(|c| if c.is_control() { ' ' } else { c }).collect();
    format!("column {}: {message}\n  {shown}\n  {}^", column + 1, " ".repeat(column - skipped))
}

fn files(inputs: &[String]) -> Result<BTreeMap<&str, &str>> {
    let mut files = BTreeMap::new();
    for input in inputs {
        let pair = input.split_once('=').filter(|(name, path)| parse::is_name(name) && !path.is_empty());
        let (name, path) = pair.ok_or_else(|| format!("`{input}` is not NAME=FILE, as in a=data.npy"))?;
        if files.insert(name, path).is_some() {
            return Err(format!("`{name}` is given twice").into());
        }
    }
    Ok(files)
}

pub fn run(expression: &str, inputs: &[String], output: Option<&Path>, choice: Choice) -> Result {
    let at = |column: usize, message: String| point_at(expression, (column, message));
    let (actions, files) = (parse::parse(expression).map_err(|error| point_at(expression, error))?, files(inputs)?);
    let mut used = BTreeMap::new();
    for (column, action) in &actions {
        match action {
            Action::Call(name, count) => drop(function(name, *count).map_err(|message| at(*column, message))?),
            Action::Name(name) => {
                let missing = || at(*column, format!("`{name}` has no file: add {name}=FILE.npy"));
                used.insert(name, *files.get(name.as_str()).ok_or_else(missing)?);
            }
            _ => {}
        }
    }

    let device = choice.open()?;
    let load = |(name, path): (&String, &str)| Tensor::load_npy(path, &device).map(|tensor| (name.clone(), tensor));
    let machine = Machine { inputs: used.into_iter().map(load).collect::<ironwarp::Result<_>>()?, device };
    let mut stack = Vec::new();
    for (column, action) in &actions {
        let value = machine.step(action, &mut stack).map_err(|error| at(*column, error.to_string()))?;
        stack.push(value);
    }
    let result = machine.tensor(&stack[0])?;
    match output {
        Some(path) => result.save_npy(path)?,
        None => say!("{}", result.to_text()?),
    }
    Ok(())
}
