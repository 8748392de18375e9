//! The kernels that some PTX declares, whichever compiler wrote it.

/// A kernel's declaration.
#[derive(Debug, PartialEq)]
pub(crate) struct Signature {
    pub name: String,
    /// The bytes of each parameter.
    pub sizes: Vec<u32>,
    /// The hashes of what it was compiled from, if `#[kernel]` made it. PTX from an earlier release has only the first.
    pub fingerprint: Vec<u64>,
}

impl Signature {
    /// What differs between the PTX and a kernel of the host that has this fingerprint, and the cure.
    #[inline]
    pub fn mismatch(&self, of_host: &[u64; 5]) -> Option<&'static str> {
        const OTHER_SOURCE: &str = "from another source than this kernel's; rebuild it";
        const FAULTS: [&str; 5] = [
            OTHER_SOURCE,
            "from other sources of the kernel's crate; rebuild it",
            "with other features of the kernel's crate; give the builder and the host's dependency the same ones",
            "with other dependencies of the kernel's crate; rebuild it",
            "with parameters whose types have another layout; they must not depend on the target",
        ];
        if self.fingerprint.is_empty() {
            return Some(OTHER_SOURCE);
        }
        // A hash of zero stands for what could not be learned.
        let differs = |(&own, &theirs): (&u64, &u64)| own != theirs && own != 0 && theirs != 0;
        self.fingerprint.iter().zip(of_host).position(differs).map(|part| FAULTS[part])
    }
}

/// `ptx` without its comments and strings, but for the comments that hold a source's hash.
fn code(mut ptx: &str) -> String {
    let mut code = String::with_capacity(ptx.len());
    while let Some(at) = ptx.find(['/', '"']) {
        code.extend([&ptx[..at], " "]);
        let after = |start: usize, end: &str| ptx[at + start..].split_once(end).map_or("", |(_, rest)| rest);
        ptx = match &ptx[at..] {
            rest if rest.starts_with("// source ") => &rest[2..],
            rest if rest.starts_with("//") => after(2, "\n"),
            rest if rest.starts_with("/*") => after(2, "*/"),
            rest if rest.starts_with('"') => after(1, "\""),
            rest => &rest[1..],
        };
    }
    code + ptx
}

/// The bytes of `.param .align 8 .b8 name[24]` or `.param .u64 .ptr .global name`.
fn size(parameter: &str) -> Option<u32> {
    let bits = |word: &str| word.strip_prefix(['b', 'u', 's', 'f'])?.parse::<u32>().ok();
    let mut directives = parameter.split('.').skip(1).filter_map(|part| part.split_whitespace().next());
    let count = parameter.split(['[', ']']).nth(1).map_or(Some(1), |count| count.trim().parse().ok())?;
    (directives.find_map(bits)? / 8).checked_mul(count)
}

/// A parameter of a type that has no plain size, such as a texture's reference, gets 0, which no argument fits.
pub(crate) fn signatures(ptx: &str) -> Vec<Signature> {
    let signature = |declaration: &str| {
        let header = declaration.strip_prefix(char::is_whitespace)?.split_once('{')?.0;
        // A kernel that is only declared ends at a semicolon, so what follows it is no part of it.
        header.split_once(')').is_none_or(|(_, rest)| !rest.trim_start().starts_with(';')).then_some(())?;
        let name = header.split(|c: char| c == '(' || c.is_whitespace()).find(|word| !word.is_empty())?;
        let (parameters, rest) = header.split_once('(').and_then(|(_, rest)| rest.split_once(')')).unwrap_or(("", ""));
        let parameters = parameters.split(',').filter(|parameter| !parameter.trim().is_empty());
        let hashes = rest.split_once(" source ").map_or("", |(_, hashes)| hashes);
        let fingerprint = hashes.split_whitespace().map_while(|hash| hash.parse().ok()).collect();
        let sizes = parameters.map(|parameter| size(parameter).unwrap_or(0)).collect();
        Some(Signature { name: name.to_owned(), sizes, fingerprint })
    };
    code(ptx).split(".entry").skip(1).filter_map(signature).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_are_read_however_they_are_laid_out() {
        let ptx = "// .entry not_this() {\r\n.file 1 \"a//.entry b{\"\n/* .entry nor_this { */\n\
            .extern .entry declared(.param .u32 x);\n\
            .visible .entry one(\r\n\t.param .u64 .ptr .global .align 4 f32, // .param .u8 gone,\r\n\
            \t.param.align 8 .b8 s[ 24 ],.param .f32 u8)\n.maxntid 64, 1, 1\n// source 77 5\n{ ret; }\n.entry two { ret; }";
        let one = Signature { name: "one".to_owned(), sizes: vec![8, 24, 4], fingerprint: vec![77, 5] };
        assert_eq!(
            signatures(ptx),
            [one, Signature { name: "two".to_owned(), sizes: Vec::new(), fingerprint: Vec::new() }]
        );
    }
}
