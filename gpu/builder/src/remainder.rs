//! Makes `%` of floats exact.
//!
//! LLVM computes `x % y` as `x − trunc(x / y) · y`, which is wrong once the quotient has more digits than the type. Nothing else
//! gives a bare `cvt.rzi` from a float to itself, since the device API puts its own in braces. So the instruction that subtracts
//! such a result is a remainder, and becomes a call of the device API's exact function.

use std::collections::HashSet;

use crate::ptx::{Item, Module};

const FUNCTION: &str = "ironwarp_remainder_";

fn call(float: &str, result: &str, [x, y]: [&str; 2]) -> String {
    let bits = &float[1..];
    format!(
        "\t{{ .param .b{bits} x; .param .b{bits} y; .param .b{bits} rest; st.param.{float} [x], {x}; st.param.{float} [y], {y};\n\
         \tcall (rest), {FUNCTION}{float}, (x, y); ld.param.{float} {result}, [rest]; }}\n"
    )
}

fn with_calls(function: &str) -> String {
    // The registers that hold a truncated quotient, or its negative.
    let mut quotients = HashSet::new();
    let mut text = String::with_capacity(function.len());
    for line in function.split_inclusive('\n') {
        let words: Vec<_> = line.split([' ', '\t', ',', ';', '\n']).filter(|word| !word.is_empty()).collect();
        let float = words.first().and_then(|name| name.rsplit('.').next()).unwrap_or_default();
        let remainder = match words[..] {
            ["cvt.rzi.f32.f32" | "cvt.rzi.f64.f64", result, _] => {
                quotients.insert(result);
                None
            }
            ["neg.f32" | "neg.f64", result, value] if quotients.contains(value) => {
                quotients.insert(result);
                None
            }
            // The divisor's sign does not matter.
            ["fma.rn.f32" | "fma.rn.f64", result, a, y, x] if quotients.contains(a) => Some((result, [x, y])),
            ["fma.rn.f32" | "fma.rn.f64", result, y, b, x] if quotients.contains(b) => Some((result, [x, y])),
            [name, result, x, whole] if name.starts_with("sub.") && quotients.contains(whole) => {
                Some((result, [x, "1.0"]))
            }
            _ => None,
        };
        match remainder {
            Some((result, operands)) => text += &call(float, result, operands),
            None => text += line,
        }
    }
    text
}

/// Puts the calls in. The functions go before their callers, or are dropped if they have none.
pub(crate) fn make_exact(ptx: &str) -> String {
    let module = Module::parse(ptx);
    let (exact, others): (Vec<&Item>, Vec<_>) = module.items.iter().partition(|item| item.name.starts_with(FUNCTION));
    let body: String =
        others.iter().map(|item| if exact.is_empty() { item.text.to_owned() } else { with_calls(item.text) }).collect();
    let used: String = exact.iter().filter(|item| body.contains(item.name)).map(|item| item.text).collect();
    [module.header, &used, &body, module.trailer].concat()
}
