//! Sorts the tiers' modules into one text for each family, and puts the modules together again.
//!
//! A family's text has its kernels, after the variables and functions that they need. Each of these items follows a line
//! such as `// tiers: sm_70 sm_80`, so one that is the same in several tiers is there once.

use std::collections::{BTreeMap, HashSet};

use super::compile::Compiled;
use super::{SHARED, inherit, numbering};
use crate::Arch;
use crate::ptx::{Item, Module};

/// The text of each family, by its name.
pub(super) type Families = BTreeMap<String, String>;

const MARKER: &str = "// tiers: ";

/// One text of an item, and the tiers that have it.
struct Variant {
    text: String,
    tiers: Vec<&'static str>,
}

/// The items of one family. An item's variants stay side by side, where they also compress best.
#[derive(Default)]
struct Family<'a> {
    /// Headers, variables and functions. They keep the module's order, since PTX declares a name before its use.
    support: Vec<(SupportKey<'a>, Vec<Variant>)>,
    /// Sorted by name, since the order in which rustc writes them may depend on the rest of the crate.
    kernels: BTreeMap<&'a str, Vec<Variant>>,
}

/// A name, and whether the item has a body. That tells a function from its forward declaration.
type SupportKey<'a> = (&'a str, bool);

impl<'a> Family<'a> {
    fn add(&mut self, item: &Item<'a>, tier: Arch) {
        let variants = if item.is_entry() { self.kernels.entry(item.name).or_default() } else { self.support(item) };
        let text = numbering::remove_function_number(&inherit::for_tier(item.text, tier));
        match variants.iter_mut().find(|variant| variant.text == text) {
            Some(variant) if variant.tiers.contains(&tier.name()) => {}
            Some(variant) => variant.tiers.push(tier.name()),
            None => variants.push(Variant { text, tiers: vec![tier.name()] }),
        }
    }

    fn support(&mut self, item: &Item<'a>) -> &mut Vec<Variant> {
        let key = (item.name, item.has_body());
        let position = self.support.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
            self.support.push((key, Vec::new()));
            self.support.len() - 1
        });
        &mut self.support[position].1
    }

    fn text(&self) -> String {
        let items = self.support.iter().map(|(_, variants)| variants).chain(self.kernels.values());
        items.flatten().map(|variant| format!("{MARKER}{}\n{}", variant.tiers.join(" "), variant.text)).collect()
    }
}

/// Returns a text for each of the `names`, which include [`SHARED`]. Drops what no kernel needs.
///
/// The `tiers` rise. One that lacks a family gets the kernels of the nearest one below it.
pub(super) fn split<'a>(names: impl Iterator<Item = &'a str>, tiers: &[Compiled]) -> Families {
    let texts: Vec<String> = tiers.iter().map(|compiled| numbering::name_constants(&compiled.ptx)).collect();
    let mut families: BTreeMap<&str, Family> = names.map(|name| (name, Family::default())).collect();
    for (compiled, text) in tiers.iter().zip(&texts) {
        let module = Module::parse(text);
        families.entry(SHARED).or_default().add(&Item { name: "", text: module.header }, compiled.tier);

        let mut kernels: Vec<_> = module.items.iter().filter(|item| item.is_entry()).collect();
        kernels.sort_by_key(|kernel| kernel.name);
        for kernel in kernels {
            let owner = compiled.owners.get(kernel.name).map(String::as_str);
            let owner = owner.filter(|name| families.contains_key(name)).unwrap_or(SHARED);
            let family = families.entry(owner).or_default();
            let needs = module.dependencies(kernel);
            for receiver in receivers(compiled, owner, tiers) {
                for item in needs.iter().chain([&kernel]) {
                    family.add(item, receiver);
                }
            }
        }
    }
    families.into_iter().map(|(name, family)| (name.to_owned(), family.text())).collect()
}

/// The tiers that get the kernels of `family` from `compiled`.
fn receivers(compiled: &Compiled, family: &str, tiers: &[Compiled]) -> Vec<Arch> {
    let lacks_it = |other: &&Compiled| family != SHARED && !other.owners.values().any(|owner| owner == family);
    let higher = tiers.iter().skip_while(|other| other.tier != compiled.tier).skip(1);
    [compiled].into_iter().chain(higher.take_while(lacks_it)).map(|receiver| receiver.tier).collect()
}

/// The whole module of one tier.
pub(super) fn join(families: &Families, tier: Arch) -> String {
    // The shared family goes first, since it has the header.
    let others = families.iter().filter(|(name, _)| *name != SHARED).map(|(_, text)| text);
    let records = families.get(SHARED).into_iter().chain(others).flat_map(|text| text.split(MARKER));

    let mut module = String::new();
    // Several families may need the same variable, and a module must declare it once.
    let mut seen = HashSet::new();
    for (tiers, text) in records.filter_map(|record| record.split_once('\n')) {
        if tiers.split(' ').any(|name| name == tier.name()) && seen.insert(text) {
            module += &numbering::add_function_number(text);
        }
    }
    module
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABLE: &str = ".global .b8 table[1] = {1};\n";

    fn kernel(name: &str, number: u32, instruction: &str) -> String {
        format!(".visible .entry {name}()\n{{\n$L__BB{number}_1:\n\t{instruction};\n\tbra $L__BB{number}_1;\n}}\n")
    }

    /// Each kernel is of the family that its name starts with.
    fn compiled(tier: Arch, kernels: &[(&str, &str)]) -> Compiled {
        let mut ptx = format!(".target {}\n.address_size 64\n{TABLE}.global .u32 unused;\n", tier.name());
        ptx.extend(kernels.iter().zip(0..).map(|((name, instruction), number)| kernel(name, number, instruction)));
        let owner = |(name, _): &(&str, &str)| Some((name.to_string(), name.split_once('_')?.0.to_owned()));
        Compiled { tier, ptx, owners: kernels.iter().filter_map(owner).collect() }
    }

    fn families(tiers: &[Compiled]) -> Families {
        split(["scan", SHARED, "sort"].into_iter(), tiers)
    }

    #[test]
    fn a_portable_kernel_is_stored_once() {
        let volta = compiled(Arch::Sm70, &[("sort_a", "add"), ("sort_b", "mul")]);
        let ampere = compiled(Arch::Sm80, &[("scan_a", "sub"), ("sort_a", "add"), ("sort_b", "mma")]);
        let families = families(&[volta, ampere]);
        assert_eq!(families["sort"].matches("sort_a").count(), 1);
        assert_eq!(families["sort"].matches("sort_b").count(), 2);

        let volta = join(&families, Arch::Sm70);
        assert!(volta.starts_with(".target sm_70\n") && volta.contains("add;") && volta.contains("mul;"), "{volta}");
        assert!(!volta.contains("mma;") && !volta.contains("scan_a"), "{volta}");
    }

    #[test]
    fn a_tier_that_lacks_a_family_inherits_it() {
        let volta = compiled(Arch::Sm70, &[("scan_a", "ld table"), ("sort_a", "add"), ("sort_b", "sub")]);
        let ampere = compiled(Arch::Sm80, &[("sort_a", "mma")]);
        let families = families(&[volta, ampere, compiled(Arch::Sm90a, &[])]);
        for tier in [Arch::Sm80, Arch::Sm90a] {
            let ptx = join(&families, tier);
            let names: Vec<_> = Module::parse(&ptx).items.iter().map(|item| item.name).collect();
            assert_eq!(names, ["table", "scan_a", "sort_a"]);
            assert!(ptx.contains("mma;") && !ptx.contains("add;"), "{ptx}");
        }
    }

    #[test]
    fn a_new_kernel_changes_only_its_family() {
        let before = families(&[compiled(Arch::Sm70, &[("scan_a", "sub"), ("sort_a", "ld table")])]);
        let after =
            families(&[compiled(Arch::Sm70, &[("scan_a", "sub"), ("scan_b", "ld table"), ("sort_a", "ld table")])]);
        let changed: Vec<_> = before.keys().filter(|&name| before[name] != after[name]).collect();
        assert_eq!(changed, ["scan"]);
    }

    #[test]
    fn a_module_has_every_kernel_and_each_variable_once() {
        let kernels = [("scan_a", "ld table"), ("sort_a", "ld table"), ("stray", "add")];
        let ptx = join(&families(&[compiled(Arch::Sm70, &kernels)]), Arch::Sm70);
        let names: Vec<_> = Module::parse(&ptx).items.iter().map(|item| item.name).collect();
        assert_eq!(names, ["stray", "table", "scan_a", "sort_a"]);
    }
}
