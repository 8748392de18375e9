//! The `#[kernel]` attribute. Use it through `ironwarp_gpu`.

use proc_macro::TokenStream;
use quote::quote;
use syn::{Error, Expr, ItemFn, ReturnType, parse_macro_input, parse_quote};

/// Marks a function as a GPU entry point.
///
/// Compiled to PTX, the function becomes an `.entry` of the same name. Compiled for the host, it stays an ordinary
/// function. It cannot be generic or return a value.
///
/// `#[kernel(max_threads = 256, min_blocks = 2)]` sets launch bounds: the largest block it is launched with, and how
/// many such blocks must fit on one multiprocessor (1 if left out).
#[proc_macro_attribute]
pub fn kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let (mut max_threads, mut min_blocks) = (None::<Expr>, None::<Expr>);
    let parser = syn::meta::parser(|meta| {
        let bound = match &meta.path {
            path if path.is_ident("max_threads") => &mut max_threads,
            path if path.is_ident("min_blocks") => &mut min_blocks,
            _ => return Err(meta.error("expected `max_threads = N` or `min_blocks = N`")),
        };
        *bound = Some(meta.value()?.parse()?);
        Ok(())
    });
    parse_macro_input!(arguments with parser);
    let function = parse_macro_input!(item as ItemFn);
    expand(&function, max_threads, min_blocks).unwrap_or_else(|error| error.to_compile_error().into())
}

fn expand(function: &ItemFn, max_threads: Option<Expr>, min_blocks: Option<Expr>) -> Result<TokenStream, Error> {
    let signature = &function.sig;
    if !signature.generics.params.is_empty() {
        let message = "a kernel cannot be generic: call a generic function from one kernel per type";
        return Err(Error::new_spanned(&signature.generics, message));
    }
    if !matches!(signature.output, ReturnType::Default) {
        return Err(Error::new_spanned(
            &signature.output,
            "a kernel cannot return a value: write it through a pointer",
        ));
    }

    let mut entry = function.clone();
    entry.sig.abi = Some(parse_quote!(extern "ptx-kernel"));
    match (max_threads, min_blocks) {
        (Some(threads), blocks) => {
            let blocks = blocks.unwrap_or_else(|| parse_quote!(1));
            let bounds = parse_quote!(::ironwarp_gpu::device::launch_bounds::<{ #threads }, { #blocks }>(););
            entry.block.stmts.insert(0, bounds);
        }
        (None, Some(blocks)) => return Err(Error::new_spanned(blocks, "`min_blocks` needs `max_threads`")),
        (None, None) => {}
    }

    Ok(quote! {
        #[cfg(target_arch = "nvptx64")]
        #[unsafe(no_mangle)]
        #entry

        #[cfg(not(target_arch = "nvptx64"))]
        #function
    }
    .into())
}
