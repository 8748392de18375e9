//! Says in a kernel author's words what a GPU cannot do, where the compiler says nothing or gives no place.

use std::fs;
use std::path::Path;

use crate::CudaBuilderError;
use crate::ptx::Module;

/// The local memory that a thread may have.
const MAX_LOCAL_BYTES: u64 = 512 << 10;

/// Refuses a function whose local arrays no GPU has room for. They would overflow the emulator's stack too.
pub(crate) fn check_local_memory(ptx: &str) -> Result<(), CudaBuilderError> {
    for item in Module::parse(ptx).items {
        let depot = item.text.lines().find(|line| line.trim_start().starts_with(".local"));
        let bytes = depot.and_then(|line| line.split(['[', ']']).nth(1)?.parse().ok()).unwrap_or(0u64);
        if bytes > MAX_LOCAL_BYTES {
            let name = item.name;
            return Err(CudaBuilderError::BuildFailed(format!(
                "`{name}` has {bytes} bytes of local arrays, and a thread may have {MAX_LOCAL_BYTES}: pass a tensor for them"
            )));
        }
    }
    Ok(())
}

/// Adds the cause to LLVM's messages, if they are about a conversion that it has no code for.
pub(crate) fn explained(messages: String) -> String {
    let is_conversion = ["__floatunti", "__floatti", "__fixunsdfti", "__fixunssfti", "__fixdfti", "__fixsfti"];
    if is_conversion.iter().any(|name| messages.contains(name)) || messages.contains("unsupported library call") {
        return messages
            + "note: a GPU cannot convert between floats and 128-bit integers. Look for an `as` between them, and convert the \
               two 64-bit halves";
    }
    messages
}

/// A warning for each public static below `path` that the host could change. The PTX would not see that.
pub(crate) fn changeable_statics(path: &Path) -> Vec<String> {
    if let Ok(entries) = fs::read_dir(path) {
        return entries.flatten().flat_map(|entry| changeable_statics(&entry.path())).collect();
    }
    let is_rust = path.extension().is_some_and(|extension| extension == "rs");
    let source = if is_rust { fs::read_to_string(path).unwrap_or_default() } else { String::new() };
    let mut warnings = Vec::new();
    let mut above = "";
    for (number, line) in (1..).zip(source.lines()) {
        let declaration = line.trim_start().strip_prefix("pub static ").and_then(|rest| rest.split('=').next());
        let can_change = |own: &str| own.starts_with("mut ") || own.contains("Atomic") || own.contains("Cell<");
        if declaration.is_some_and(can_change) && !above.contains("address_space(shared)") {
            warnings.push(format!(
                "{}:{number}: a GPU has its own copy of this static, and never sees what the host writes to it, though the \
                 emulator does: pass a parameter, such as a `ConstantArray`",
                path.display()
            ));
        }
        above = line;
    }
    warnings
}
