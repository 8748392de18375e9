//! The `#[kernel]` attribute, and the format strings of a kernel's `println!`. Use them through `ironwarp_gpu`.

mod format;
mod launcher;

use proc_macro::TokenStream;
use quote::{ToTokens, quote};
use syn::{Error, Expr, ItemFn, ReturnType, parse_macro_input, parse_quote};

#[derive(Default)]
struct Options {
    max_threads: Option<Expr>,
    min_blocks: Option<Expr>,
    /// For ironwarp's own kernels, which its planners launch.
    no_launcher: bool,
}

/// Marks a function as a GPU entry point.
///
/// Compiled to PTX, the function becomes an `.entry` of the same name. Compiled for the host, it stays an ordinary
/// function, and gains a typed launcher: `name::launch(grid, arguments…)`, which is `unsafe` if the kernel is. A kernel
/// cannot be generic or return a value.
///
/// `#[kernel(max_threads = 256, min_blocks = 2)]` sets launch bounds: the largest block it is launched with, and how
/// many such blocks must fit on one multiprocessor (1 if left out).
#[proc_macro_attribute]
pub fn kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut options = Options::default();
    let parser = syn::meta::parser(|meta| {
        match &meta.path {
            path if path.is_ident("max_threads") => options.max_threads = Some(meta.value()?.parse()?),
            path if path.is_ident("min_blocks") => options.min_blocks = Some(meta.value()?.parse()?),
            path if path.is_ident("no_launcher") => options.no_launcher = true,
            _ => return Err(meta.error("expected `max_threads = N` or `min_blocks = N`")),
        }
        Ok(())
    });
    parse_macro_input!(arguments with parser);
    let function = parse_macro_input!(item as ItemFn);
    expand(&function, &options).unwrap_or_else(|error| error.to_compile_error().into())
}

/// The statements that add formatted text to a line. `print!` and `println!` call this.
#[doc(hidden)]
#[proc_macro]
pub fn format_into(input: TokenStream) -> TokenStream {
    parse_macro_input!(input as format::Input).expand().unwrap_or_else(|error| error.to_compile_error()).into()
}

/// Where this crate was compiled from. `ironwarp new` gives a project a copy.
#[doc(hidden)]
#[proc_macro]
pub fn source_dir(_: TokenStream) -> TokenStream {
    env!("CARGO_MANIFEST_DIR").to_token_stream().into()
}

/// FNV-1a of the function's tokens. Compilers differ in how they space those.
fn fingerprint(function: &ItemFn) -> u64 {
    let source = format!("{}{}", function.sig.to_token_stream(), function.block.to_token_stream());
    let bytes = source.bytes().filter(|byte| !byte.is_ascii_whitespace());
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

fn expand(function: &ItemFn, options: &Options) -> Result<TokenStream, Error> {
    let signature = &function.sig;
    if !signature.generics.params.is_empty() {
        let message = "a kernel cannot be generic: call a generic function from one kernel per type";
        return Err(Error::new_spanned(&signature.generics, message));
    }
    if !matches!(signature.output, ReturnType::Default) {
        let message = "a kernel cannot return a value: write it to an `Output`";
        return Err(Error::new_spanned(&signature.output, message));
    }

    let mut entry = function.clone();
    entry.sig.abi = Some(parse_quote!(extern "ptx-kernel"));
    match (&options.max_threads, &options.min_blocks) {
        (Some(threads), blocks) => {
            let blocks = blocks.clone().unwrap_or_else(|| parse_quote!(1));
            let bounds = parse_quote!(::ironwarp_gpu::device::launch_bounds::<{ #threads }, { #blocks }>(););
            entry.block.stmts.insert(0, bounds);
        }
        (None, Some(blocks)) => return Err(Error::new_spanned(blocks, "`min_blocks` needs `max_threads`")),
        (None, None) => {}
    }
    let launcher = (!options.no_launcher).then(|| {
        let source = fingerprint(function);
        entry.block.stmts.insert(0, parse_quote!(::ironwarp_gpu::device::fingerprint::<#source>();));
        launcher::write(function, source, options.max_threads.as_ref())
    });

    Ok(quote! {
        #[cfg(target_arch = "nvptx64")]
        #[unsafe(no_mangle)]
        #[allow(improper_ctypes_definitions)]
        #entry

        #[cfg(not(target_arch = "nvptx64"))]
        #function

        #launcher
    }
    .into())
}
