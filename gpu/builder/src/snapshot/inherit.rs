//! Gives a tier the kernels of the families that it was compiled without.
//!
//! Most families need nothing of the higher tiers, so those inherit them from a lower one. Two edits of that text give what
//! rustc would have written for Hopper.

use super::TIERS;
use crate::Arch;
use crate::ptx::{ON_HOPPER, high_half_move};

/// The arguments with which `gpu/` leaves out the families that `tier` inherits.
pub(super) fn arguments(tier: Arch) -> impl Iterator<Item = String> {
    let lower_tiers = TIERS.into_iter().take_while(move |&lower| lower != tier);
    lower_tiers.map(|lower| format!("--cfg=inherits=\"{}\"", lower.name()))
}

/// The text of a kernel for `tier`, from its text for that tier or a lower one.
pub(super) fn for_tier(kernel: &str, tier: Arch) -> String {
    let is_hopper = tier == Arch::Sm90a;
    let mut text = String::with_capacity(kernel.len());
    for line in kernel.split_inclusive('\n') {
        if line.trim_start().starts_with(ON_HOPPER) {
            if is_hopper {
                text += &line.replacen(ON_HOPPER, "", 1);
            }
        } else if is_hopper && let Some([high, whole]) = high_half_move(line) {
            text += &format!("\tmov.b64 \t{{_, {high}}}, {whole};\n");
        } else {
            text += line;
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_hopper_gets_its_instructions() {
        let old_move = "\t{ .reg .b32 tmp; mov.b64 {tmp, %r1}, %rd2; }\n";
        let kernel = format!("\t{ON_HOPPER}griddepcontrol.wait;\n{old_move}");
        assert_eq!(for_tier(&kernel, Arch::Sm80), old_move);
        assert_eq!(for_tier(&kernel, Arch::Sm90a), "\tgriddepcontrol.wait;\n\tmov.b64 \t{_, %r1}, %rd2;\n");
    }
}
