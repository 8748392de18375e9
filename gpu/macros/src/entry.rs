//! One kernel: its entry point for a GPU, and its function and launcher for the host.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Error, FnArg, Item, ItemFn, Pat, Type, parse_quote};

use crate::fingerprint::Fingerprint;
use crate::{Options, api, emulated, launcher, loops, statics};

pub(crate) fn write(function: ItemFn, options: &Options) -> syn::Result<TokenStream> {
    let api = api();
    let fingerprint = (!options.no_launcher).then(|| Fingerprint::of(&function));
    let function = statics::place(function)?;

    let mut entry = function.clone();
    entry.sig.abi = Some(parse_quote!(extern "ptx-kernel"));
    note_slices_as_global(&mut entry);
    leave_parameters_in_place(&mut entry);
    match (&options.max_threads, &options.min_blocks) {
        (Some(threads), blocks) => {
            let blocks = blocks.clone().unwrap_or_else(|| parse_quote!(1));
            entry.block.stmts.insert(0, parse_quote!(#api::device::launch_bounds::<{ #threads }, { #blocks }>();));
        }
        (None, Some(blocks)) => return Err(Error::new_spanned(blocks, "`min_blocks` needs `max_threads`")),
        (None, None) => {}
    }

    let (on_host, launcher) = match fingerprint {
        Some(fingerprint) => {
            let parts = fingerprint.parts(&entry.sig);
            entry.block.stmts.insert(0, parse_quote!(#api::device::fingerprint::<#({ #parts }),*>();));
            let launcher = launcher::write(&function, &fingerprint.parts(&function.sig), options.max_threads.as_ref());
            let dependencies = fingerprint.depend_on_files();
            (emulated::rewrite(Item::Fn(function)), quote!(#launcher #dependencies))
        }
        None => (Item::Fn(function), TokenStream::new()),
    };

    // The library's own kernels are written so that they need no help.
    let entry = if options.no_launcher { Item::Fn(entry) } else { loops::count_turns(Item::Fn(entry)) };
    Ok(quote! {
        #[cfg(target_arch = "nvptx64")]
        #[unsafe(no_mangle)]
        #[allow(improper_ctypes_definitions)]
        #entry

        #[cfg(not(target_arch = "nvptx64"))]
        #on_host

        #launcher
    })
}

/// Has the entry point take the bytes of each `ConstantArray` and `MatrixInput`, and gives the body their address.
///
/// rustc would copy them to local memory in every thread, once an index is not a constant or their address is taken.
fn leave_parameters_in_place(entry: &mut ItemFn) {
    let api = api();
    // PTX has no parameter for a value of no size.
    let mut position = quote!(0);
    for (index, input) in entry.sig.inputs.iter_mut().enumerate() {
        let FnArg::Typed(parameter) = input else { continue };
        let name = last_name(&parameter.ty);
        if name == "ConstantArray" || name == "MatrixInput" {
            let bytes = format_ident!("__passed_{index}");
            let argument = (name == "MatrixInput").then_some(&bytes);
            let (pattern, declared) = (&parameter.pat, &parameter.ty);
            let binding =
                parse_quote!(let #pattern = unsafe { <#declared>::of_parameter::<{ #position }>(#argument) };);
            entry.block.stmts.insert(0, binding);
            *parameter.ty = parse_quote!(<#declared as #api::layout::PassedAs>::Values);
            *parameter.pat = parse_quote!(#bytes);
        }
        let passed = &parameter.ty;
        position.extend(quote!(+ (::core::mem::size_of::<#passed>() > 0) as usize));
    }
}

/// Tells the compiler that each slice lies in global memory. Its loads would otherwise be generic, which takes longer.
fn note_slices_as_global(entry: &mut ItemFn) {
    let api = api();
    for input in &entry.sig.inputs {
        if let FnArg::Typed(parameter) = input
            && let (Pat::Ident(binding), Type::Reference(reference)) = (&*parameter.pat, &*parameter.ty)
            && matches!(*reference.elem, Type::Slice(_))
        {
            let name = &binding.ident;
            entry.block.stmts.insert(0, parse_quote!(unsafe { #api::device::assume_global(#name.as_ptr()) };));
        }
    }
}

/// The name of a type, without its path or its arguments.
fn last_name(parameter: &Type) -> String {
    match parameter {
        Type::Group(group) => last_name(&group.elem),
        Type::Path(path) => path.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default(),
        _ => String::new(),
    }
}
