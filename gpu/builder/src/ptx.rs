//! Finishes rustc's PTX, and takes a module apart into its functions.
//!
//! Both rely on LLVM's layout: a function's braces, and nothing else's, stand alone in the first column.

use std::collections::HashSet;
use std::path::PathBuf;

/// Device code asks for what rustc has no attribute for with one of these lines of inline assembly.
const DIRECTIVE: &str = "// ironwarp directive: ";
const PARAMETER: &str = "// ironwarp parameter: ";
const VARIABLE: &str = "// ironwarp variable: ";
/// A comment with an instruction that one of ironwarp's kernels gets when Hopper inherits it from a lower tier.
pub(crate) const ON_HOPPER: &str = "// ironwarp on Hopper: ";

/// Moves the requested directives and parameters into each kernel's header, and the variables into the module's. Drops
/// other comments and blank lines, and [avoids a fault of ptxas](shift_products).
pub(crate) fn finish(assembly: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    let (mut body_start, mut header_end) = (0, 0);
    for line in assembly.lines() {
        if line.starts_with(".address_size") {
            header_end = lines.len();
        }
        if line == "{" {
            body_start = lines.len();
        }
        let code = if line.contains('"') { line } else { line.split("//").next().unwrap_or_default() }.trim_end();
        if let Some(directive) = line.trim().strip_prefix(DIRECTIVE) {
            lines[body_start - 1] += &format!("\n{directive}");
        } else if let Some(parameter) = line.trim().strip_prefix(PARAMETER) {
            let parameters = &mut lines[body_start - 2];
            if !parameters.ends_with(parameter) {
                *parameters += &format!(",\n\t{parameter}");
            }
        } else if let Some(variable) = line.trim().strip_prefix(VARIABLE) {
            if !lines[header_end].contains(variable) {
                lines[header_end] += &format!("\n{variable}");
            }
        } else if line.trim_start().starts_with(ON_HOPPER) {
            lines.push(line.to_owned());
        } else if !code.is_empty() {
            lines.push(code.to_owned());
        }
    }
    shift_products(&(lines.join("\n") + "\n"))
}

/// Gives each kernel's own name to the parameters that its assembly refers to as `ironwarp_kernel_param_N`. One that it calls
/// `ironwarp_aligned_param_N` is a tensor map, and gets the 64-byte alignment that rustc cannot give.
pub(crate) fn name_parameters(ptx: &str) -> String {
    const ALIGNED: &str = "ironwarp_aligned_param_";
    let module = Module::parse(ptx);
    let named = |item: &Item| {
        let own = format!("{}_param_", item.name);
        let mut text = item.text.replace("ironwarp_kernel_param_", &own).replace(ALIGNED, &own);
        for position in item.text.split(ALIGNED).skip(1).filter_map(|rest| rest.split(';').next()) {
            text = text.replace(&format!(".align 8 .b8 {own}{position}["), &format!(".align 64 .b8 {own}{position}["));
        }
        text
    };
    [module.header, &module.items.iter().map(named).collect::<String>(), module.trailer].concat()
}

/// Bounds the registers of each kernel that prints and has no launch bounds, so that it still fits the largest block.
pub(crate) fn bound_printers(ptx: &str) -> String {
    let module = Module::parse(ptx);
    let bounded = |item: &Item| {
        let prints = || module.dependencies(item).iter().any(|need| need.name == "vprintf");
        match item.is_entry() && !item.text.contains("\n.maxntid") && prints() {
            true => item.text.replacen("\n{\n", "\n.maxntid 1024, 1, 1\n{\n", 1),
            false => item.text.to_owned(),
        }
    };
    [module.header, &module.items.iter().map(bounded).collect::<String>(), module.trailer].concat()
}

/// Takes the halves of each 64-bit product apart with a shift, where LLVM unpacks them with a move.
///
/// ptxas 13.0 takes the high half from such a move for the product itself. In a loop over `i` it then turns `high(i · m) · k`
/// into `i · high(m · k)`, which is wrong. Division by a reciprocal has that form.
fn shift_products(ptx: &str) -> String {
    let mut result = String::with_capacity(ptx.len());
    for function in ptx.split_inclusive("\n}\n") {
        let is_product = |line: &&str| ["mul.", "mad."].iter().any(|name| line.trim_start().starts_with(name));
        let results = function.lines().filter(is_product).filter_map(|line| line.split_whitespace().nth(1));
        let products: HashSet<_> = results.map(|register| register.trim_end_matches(',')).collect();
        for line in function.split_inclusive('\n') {
            let Some([low, high, whole]) = unpacked(line).filter(|[.., whole]| products.contains(whole)) else {
                result += line;
                continue;
            };
            if low != "_" {
                result += &format!("\tcvt.u32.u64 {low}, {whole};\n");
            }
            if high != "_" {
                result += &format!("\t{{ .reg .b64 top; shr.u64 top, {whole}, 32; cvt.u32.u64 {high}, top; }}\n");
            }
        }
    }
    result
}

/// The operands of a move that takes the high half of a register, in the form that LLVM gives it before PTX 7.1.
pub(crate) fn high_half_move(line: &str) -> Option<[&str; 2]> {
    let operands = line.trim().strip_prefix("{ .reg .b32 tmp; mov.b64 {tmp, ")?.strip_suffix("; }")?;
    operands.split_once("}, ").map(Into::into)
}

/// The three operands of `mov.b64 {low, high}, whole;`. A half that is dropped is `_`.
fn unpacked(line: &str) -> Option<[&str; 3]> {
    if let Some([high, whole]) = high_half_move(line) {
        return Some(["_", high, whole]);
    }
    let operands = line.trim().strip_prefix("mov.b64")?.trim_start().strip_prefix('{')?.strip_suffix(';')?;
    let (halves, whole) = operands.split_once("}, ")?;
    let (low, high) = halves.split_once(", ")?;
    (!high.contains(',')).then_some([low, high, whole])
}

/// Gives code that was inlined from `libraries` to the line of the user's own source before it. LLVM writes only the
/// innermost line, which would be that of `*` for every product.
pub(crate) fn keep_own_lines(assembly: &str, libraries: &[PathBuf]) -> String {
    let library_file = |line: &'_ str| {
        let (number, path) = line.trim().strip_prefix(".file")?.trim().split_once(' ')?;
        let path = PathBuf::from(path.trim_matches('"').replace("\\\\", "\\"));
        libraries.iter().any(|library| path.starts_with(library)).then(|| number.to_owned())
    };
    let foreign: HashSet<String> = assembly.lines().filter_map(library_file).collect();
    let is_own = |line: &&str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [".loc", file, line, ..] => line != "0" && !foreign.contains(file),
        _ => true,
    };
    assembly.split_inclusive('\n').filter(is_own).collect()
}

/// A kernel, a function or a variable of a module.
#[derive(Debug)]
pub struct Item<'a> {
    /// Its symbol.
    pub name: &'a str,
    /// Its whole text.
    pub text: &'a str,
}

impl Item<'_> {
    /// Whether this is a kernel.
    pub fn is_entry(&self) -> bool {
        self.text.starts_with(".visible .entry")
    }

    /// Whether this is a kernel or a function, with its body.
    pub fn has_body(&self) -> bool {
        self.text.ends_with("\n}\n")
    }
}

/// A module written by [`CudaBuilder`](crate::CudaBuilder).
#[derive(Debug)]
pub struct Module<'a> {
    /// The `.version`, `.target` and `.address_size` lines.
    pub header: &'a str,
    /// The kernels, functions and variables, in order.
    pub items: Vec<Item<'a>>,
    /// What follows the last of them.
    pub trailer: &'a str,
}

impl<'a> Module<'a> {
    /// Splits a module into its items.
    pub fn parse(ptx: &'a str) -> Self {
        let mut module = Self { header: "", items: Vec::new(), trailer: "" };
        let (mut start, mut end, mut in_body) = (0, 0, false);
        for line in ptx.split_inclusive('\n') {
            end += line.len();
            in_body = (in_body || line == "{\n") && line != "}\n";
            let text = &ptx[start..end];
            if line.starts_with(".address_size") {
                module.header = text;
            } else if line == "}\n" || (!in_body && line.ends_with(";\n")) {
                module.items.push(Item { name: declared_name(text), text });
            } else {
                continue;
            }
            start = end;
        }
        Self { trailer: &ptx[start..], ..module }
    }

    /// The other items that `item` needs, directly or not, in the module's order.
    pub fn dependencies(&self, item: &Item<'a>) -> Vec<&Item<'a>> {
        // A build script is not optimised, and there a search for each of a few names is far quicker than a look at every word.
        let mut unmentioned: Vec<_> = self.items.iter().filter(|other| !other.is_entry()).collect();
        let mut needed = HashSet::new();
        let mut unread = vec![item.text];
        while let Some(text) = unread.pop() {
            for other in unmentioned.extract_if(.., |other| has_word(text, other.name)) {
                needed.insert(other.name);
                unread.push(other.text);
            }
        }
        self.items.iter().filter(|other| other.name != item.name && needed.contains(other.name)).collect()
    }
}

/// Whether a name, a number or an instruction may have this character.
pub(crate) fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '.' | '%')
}

fn has_word(text: &str, word: &str) -> bool {
    let is_whole = |at: usize| !text[..at].ends_with(is_in_word) && !text[at + word.len()..].starts_with(is_in_word);
    text.match_indices(word).any(|(at, _)| is_whole(at))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_word(c)).filter(|word| !word.is_empty())
}

/// The first word of a declaration that is no directive, number or return value.
pub(crate) fn declared_name(text: &str) -> &str {
    let is_name = |word: &&str| !word.starts_with(|c: char| c == '.' || c.is_ascii_digit()) && *word != "func_retval0";
    words(text).find(is_name).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ASSEMBLY: &str = "// LLVM\n.version 6.0\n.target sm_70\n.address_size 64\n\n\
        .global .align 4 .b8 table[4] = {1, 2, 3, 4};\n.global .u32 unused;\n\
        .func  (.param .b32 func_retval0) helper()\n{\n\tmov.u64 %rd1, table;\n}\n\
        .visible .entry main(\n\t.param .u64 main_param_0\n)\n{\n\
        \t// ironwarp directive: .maxntid 64, 1, 1\n\t// ironwarp parameter: .param .u64 extra\n\
        \t// ironwarp parameter: .param .u64 extra\n\tcall helper; // why\n}\n";

    #[test]
    fn requests_move_into_the_header() {
        let entry =
            "main(\n\t.param .u64 main_param_0,\n\t.param .u64 extra\n)\n.maxntid 64, 1, 1\n{\n\tcall helper;\n}\n";
        assert!(finish(ASSEMBLY).ends_with(entry), "{}", finish(ASSEMBLY));
    }

    #[test]
    fn only_products_are_unpacked_by_a_shift() {
        let moves = "\tmov.b64 \t{_, %r1}, %rd3;\n\tmov.b64 \t{%r2, %r3}, %rd3;\n";
        let other = format!("{{\n\tadd.s64 \t%rd3, %rd1, %rd2;\n{moves}}}\n");
        let product = "{\n\tmul.lo.s64 \t%rd3, %rd1, %rd2;\n";
        let shift = |half| format!("\t{{ .reg .b64 top; shr.u64 top, %rd3, 32; cvt.u32.u64 {half}, top; }}\n");
        let expected = format!("{product}{}\tcvt.u32.u64 %r2, %rd3;\n{}}}\n{other}", shift("%r1"), shift("%r3"));
        assert_eq!(shift_products(&format!("{product}{moves}}}\n{other}")), expected);
    }

    #[test]
    fn the_lower_tiers_products_are_unpacked_by_a_shift_too() {
        let function = |line: &str| format!("{{\n\tmul.lo.s64 \t%rd3, %rd1, %rd2;\n\t{line}\n}}\n");
        let moved = function("{ .reg .b32 tmp; mov.b64 {tmp, %r1}, %rd3; }");
        assert_eq!(shift_products(&moved), function("{ .reg .b64 top; shr.u64 top, %rd3, 32; cvt.u32.u64 %r1, top; }"));
    }

    #[test]
    fn only_the_users_lines_stay() {
        let files = "\t.file\t1 \"/own/lib.rs\"\n\t.file\t2 \"/core/ops.rs\"\n";
        let kept = keep_own_lines(&format!("\t.loc\t1 4 2\n\t.loc\t2 9 1\n\t.loc\t1 0 2\n{files}"), &["/core".into()]);
        assert_eq!(kept, format!("\t.loc\t1 4 2\n{files}"));
    }

    #[test]
    fn a_kernel_brings_only_what_it_needs() {
        let ptx = finish(ASSEMBLY);
        let module = Module::parse(&ptx);
        assert_eq!(module.header, ".version 6.0\n.target sm_70\n.address_size 64\n");
        let kernel = module.items.iter().find(|item| item.is_entry()).unwrap();
        let names: Vec<_> = module.dependencies(kernel).iter().map(|item| item.name).collect();
        assert_eq!((kernel.name, names), ("main", vec!["table", "helper"]));
    }
}
