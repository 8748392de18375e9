//! `#[address_space(shared)] static mut`.
//!
//! rustc cannot put a static in shared memory. So each becomes a function that gives its address, and each use of its name
//! becomes the place at that address.

use proc_macro2::{Span, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::parse::Parse;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Ident, Item, parse_quote};

use crate::{api, replace_tokens};

/// Places the shared statics inside an item.
pub(crate) fn place<T: Parse + ToTokens>(original: T) -> syn::Result<T> {
    let mut item: Item = syn::parse2(original.to_token_stream())?;
    let mut found = Statics(Vec::new());
    visit_mut::visit_item_mut(&mut found, &mut item);
    if found.0.is_empty() {
        return Ok(original);
    }
    let item = replace_tokens(item.into_token_stream(), &|token, is_member| match token {
        TokenTree::Ident(name) if !is_member && found.0.contains(name) => {
            let address = address_of(name);
            Some(quote!((*#address())))
        }
        _ => None,
    });
    // The source had a static there, and no pointer.
    syn::parse2(quote!(#[allow(dangerous_implicit_autorefs, clippy::deref_addrof)] #item))
}

fn address_of(name: &Ident) -> Ident {
    format_ident!("__address_of_{}", name, span = Span::call_site())
}

fn is_shared(attribute: &Attribute) -> bool {
    attribute.path().segments.last().is_some_and(|segment| segment.ident == "address_space")
        && attribute.parse_args::<Ident>().is_ok_and(|space| space == "shared")
}

/// The names of the statics that it has replaced.
struct Statics(Vec<Ident>);

impl VisitMut for Statics {
    fn visit_item_mut(&mut self, item: &mut Item) {
        let Item::Static(declared) = item else { return visit_mut::visit_item_mut(self, item) };
        let Some(marker) = declared.attrs.iter().find(|attribute| is_shared(attribute)) else { return };
        let (api, address, values, initial) = (api(), address_of(&declared.ident), &declared.ty, &declared.expr);
        let others = declared.attrs.iter().filter(|attribute| !is_shared(attribute));
        let attribute = marker.path();
        self.0.push(declared.ident.clone());
        *item = parse_quote! {
            #(#others)*
            #[inline(always)]
            #[track_caller]
            #[allow(non_snake_case)]
            fn #address() -> *mut #values {
                // This uses the imports that the declaration did.
                #[#attribute(global)]
                const _: #values = #initial;

                struct ThisStatic;
                #api::shared::address_of_static::<ThisStatic, #values>()
            }
        };
    }
}
