//! A kernel's typed launcher.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr, Ident, ItemFn, Safety};

use crate::instances::parameters;

/// A type with the kernel's name, and a function `launch`.
///
/// Types and functions have separate names. The type comes in through a glob, so a module or type of that name wins.
pub(crate) fn write(function: &ItemFn, fingerprint: &[TokenStream], max_threads: Option<&Expr>) -> TokenStream {
    let (name, visibility) = (&function.sig.ident, &function.vis);
    let (text, module) = (name.unraw().to_string(), format_ident!("__launcher_{}", name));
    let api = crate::api();
    let (names, types): (Vec<_>, Vec<_>) = parameters(&function.sig).into_iter().unzip();
    let texts = names.iter().map(|name| name.unraw().to_string());
    let generics: Vec<_> = (0..names.len()).map(|index| format_ident!("Argument{index}")).collect();
    let indices = 0..names.len();

    let [grid, call, arguments] = ["grid", "call", "arguments"].map(|name| Ident::new(name, Span::mixed_site()));
    let safety = matches!(function.sig.safety, Safety::Unsafe(_)).then(|| quote!(unsafe));
    let max_threads = max_threads
        .map_or_else(|| quote!(::core::option::Option::None), |most| quote!(::core::option::Option::Some(#most)));
    let place = quote_spanned!(name.span()=> ::core::concat!(::core::file!(), ":", ::core::line!()));
    let summary = format!("Starts [`{text}`](fn@{text}) on a grid. It is as safe to call as the kernel is.");
    quote! {
        #[cfg(not(target_arch = "nvptx64"))]
        #[doc(hidden)]
        #[allow(non_camel_case_types, non_snake_case, dead_code, unreachable_pub)]
        mod #module {
            /// The launcher of the kernel of this name.
            pub enum #name {}
        }

        #[cfg(not(target_arch = "nvptx64"))]
        #[allow(unused_imports, ambiguous_glob_reexports, hidden_glob_reexports)]
        #visibility use #module::*;

        #[cfg(not(target_arch = "nvptx64"))]
        #api::export_kernel!(#text, #module::#name::KERNEL, #([#types])*);

        #[cfg(not(target_arch = "nvptx64"))]
        #[allow(dead_code, deprecated, private_bounds, unused_unsafe, non_snake_case, non_local_definitions)]
        #[allow(clippy::too_many_arguments, clippy::missing_safety_doc, clippy::type_complexity)]
        #[allow(clippy::undocumented_unsafe_blocks)]
        impl #module::#name {
            #[doc(hidden)]
            pub const KERNEL: &'static #api::launch::Kernel = &#api::launch::Kernel {
                name: #text,
                fingerprint: [#(#fingerprint),*],
                place: #place,
                parameters: &[#(#texts),*],
                max_threads: #max_threads,
                thread: |#arguments| unsafe { #name(#(::core::ptr::read_unaligned(#arguments[#indices].cast())),*) },
                entry_points: #api::device::emulation::ENTRY_POINTS,
            };

            #[doc = #summary]
            #[inline]
            pub #safety fn launch<OnGrid: #api::launch::Launcher, #(#generics),*>(
                #grid: OnGrid,
                #(#names: #generics),*
            ) -> <OnGrid::Call as #api::launch::Call>::Outcome
            where
                #(OnGrid::Call: #api::launch::Takes<fn(#types), #generics>),*
            {
                let mut #call = #grid.begin(Self::KERNEL);
                #(#api::launch::Takes::<fn(#types), #generics>::take(&mut #call, #names);)*
                unsafe { #api::launch::Call::finish(&mut #call) }
            }
        }
    }
}
