//! The instances of a generic kernel. Each is an ordinary kernel that calls the generic function.

use std::collections::BTreeMap;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::parse::ParseStream;
use syn::{Error, Expr, FnArg, GenericParam, Ident, ItemFn, Pat, Safety, Signature, Token, Type, parenthesized};

use crate::{Options, replace_tokens};

/// `instance(name, T = f32, N = 4, f = |x| factor * x, factor: f32)`.
pub(crate) struct Instance {
    name: Ident,
    /// The types and constants that it gives generic parameters.
    generics: BTreeMap<Ident, TokenStream>,
    /// The values that it gives the function's parameters.
    values: BTreeMap<Ident, Expr>,
    /// Parameters of its own, which those values may use.
    captures: Vec<TokenStream>,
}

/// The name and the type of each parameter. One that is a pattern gets a name from its position.
pub(crate) fn parameters(signature: &Signature) -> Vec<(Ident, &Type)> {
    let mut parameters = Vec::new();
    for (index, input) in signature.inputs.iter().enumerate() {
        let FnArg::Typed(parameter) = input else { continue };
        let name = match &*parameter.pat {
            Pat::Ident(pattern) => pattern.ident.clone(),
            _ => format_ident!("argument_{index}"),
        };
        parameters.push((name, &*parameter.ty));
    }
    parameters
}

impl Instance {
    /// Reads what follows `instance`, for a function with this signature.
    pub fn parse(input: ParseStream, signature: &Signature) -> syn::Result<Self> {
        let list;
        parenthesized!(list in input);
        let name = list.parse()?;
        let mut instance = Self { name, generics: BTreeMap::new(), values: BTreeMap::new(), captures: Vec::new() };
        while !list.is_empty() {
            list.parse::<Token![,]>()?;
            if !list.is_empty() {
                instance.parse_setting(&list, signature)?;
            }
        }
        Ok(instance)
    }

    fn parse_setting(&mut self, list: ParseStream, signature: &Signature) -> syn::Result<()> {
        let name: Ident = list.parse()?;
        if list.parse::<Option<Token![:]>>()?.is_some() {
            let captured: Type = list.parse()?;
            self.captures.push(quote!(#name: #captured));
            return Ok(());
        }
        list.parse::<Token![=]>()?;
        if signature.generics.type_params().any(|parameter| parameter.ident == name) {
            // The group keeps the type in one piece wherever it is put.
            let given = Group::new(Delimiter::None, list.parse::<Type>()?.into_token_stream());
            self.generics.insert(name, given.into_token_stream());
        } else if signature.generics.const_params().any(|parameter| parameter.ident == name) {
            let given: Expr = list.parse()?;
            self.generics.insert(name, quote!({ #given }));
        } else if parameters(signature).iter().any(|(parameter, _)| *parameter == name) {
            self.values.insert(name, list.parse()?);
        } else {
            return Err(Error::new(name.span(), format!("`{}` has no parameter `{name}`", signature.ident)));
        }
        Ok(())
    }

    /// These tokens, with the instance's types and constants for the generic parameters.
    fn substitute(&self, tokens: impl ToTokens) -> TokenStream {
        replace_tokens(tokens.into_token_stream(), &|token, is_member| match token {
            TokenTree::Ident(name) if !is_member => self.generics.get(name).cloned(),
            _ => None,
        })
    }

    /// Launch bounds may depend on generic parameters.
    pub fn options(&self, generic: &Options) -> syn::Result<Options> {
        let substitute =
            |bound: &Option<Expr>| bound.as_ref().map(|bound| syn::parse2(self.substitute(bound))).transpose();
        let max_threads = substitute(&generic.max_threads)?;
        let min_blocks = substitute(&generic.min_blocks)?;
        Ok(Options { max_threads, min_blocks, ..*generic })
    }

    /// The kernel that calls `generic`.
    pub fn function(&self, generic: &ItemFn) -> syn::Result<ItemFn> {
        let mut inputs = Vec::new();
        let mut arguments = Vec::new();
        for (name, passed) in parameters(&generic.sig) {
            if let Some(value) = self.values.get(&name) {
                arguments.push(value.to_token_stream());
            } else {
                inputs.push(quote!(#name: #passed));
                arguments.push(name.into_token_stream());
            }
        }
        inputs.extend(self.captures.iter().cloned());

        let generic_names = generic.sig.generics.params.iter().filter_map(|parameter| match parameter {
            GenericParam::Type(parameter) => Some(&parameter.ident),
            GenericParam::Const(parameter) => Some(&parameter.ident),
            GenericParam::Lifetime(_) => None,
        });
        // A closure's type has no name, and is inferred.
        let generics = generic_names.map(|name| self.generics.get(name).cloned().unwrap_or_else(|| quote!(_)));
        let (name, callee, visibility) = (&self.name, &generic.sig.ident, &generic.vis);
        let safety = matches!(generic.sig.safety, Safety::Unsafe(_)).then(|| quote!(unsafe));
        let call = quote!(#callee::<#(#generics),*>(#(#arguments),*));
        let body = if safety.is_some() { quote!(unsafe { #call }) } else { call };
        let attributes = generic.attrs.iter().filter(|attribute| !attribute.path().is_ident("inline"));
        syn::parse2(self.substitute(quote! {
            #(#attributes)*
            #visibility #safety fn #name(#(#inputs),*) { #body }
        }))
    }
}
