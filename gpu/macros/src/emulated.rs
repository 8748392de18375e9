//! What device code needs on the host to behave as it does on a GPU.
//!
//! - `x.exp()` would call the platform's library, since `std`'s own methods win over any trait's. It gets the GPU's formula.
//! - Each arm of a branch says that it was taken. So the emulator can tell two calls of a helper that has a barrier apart.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, ExprMethodCall, Ident, Item, Signature, Stmt, UnOp, parse_quote};

/// The float methods whose results IEEE 754 does not fix: those with no argument, and those with one.
const INEXACT: [&[&str]; 2] = [
    &[
        "exp", "exp2", "exp_m1", "ln", "ln_1p", "log2", "log10", "cbrt", "sin", "cos", "tan", "sin_cos", "asin",
        "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
    ],
    &["powi", "powf", "log", "hypot", "atan2"],
];

pub(crate) fn rewrite(mut item: Item) -> Item {
    Rewriter { api: crate::api() }.visit_item_mut(&mut item);
    item
}

struct Rewriter {
    api: TokenStream,
}

impl Rewriter {
    /// A macro does not know the receiver's type, so the call is written both ways, and the type picks one.
    fn with_gpu_formula(&self, call: &ExprMethodCall) -> Expr {
        let api = &self.api;
        let ExprMethodCall { receiver, method, args, .. } = call;
        let [kind, value] = ["kind", "value"].map(|name| Ident::new(name, Span::mixed_site()));
        let on = |place: TokenStream| {
            quote!({
                let #kind = #api::device::receiver::Receiver::UNKNOWN;
                if false {
                    #kind.has_type_of(&#place);
                    ::core::unreachable!()
                }
                if #kind.is_float() { #kind.float(&#place).#method(#args) } else { #place.#method(#args) }
            })
        };
        // A place must not be moved from. Anything else is named once, or a chain of calls would grow exponentially.
        let either = if is_place(receiver) {
            on(quote!(#receiver))
        } else {
            let body = on(quote!(#value));
            quote!(match #receiver { #[allow(unused_mut)] mut #value => #body })
        };
        Expr::Verbatim(quote!((#either)))
    }

    /// The statement that marks the rest of its block as this arm.
    fn enter_arm(&self, arm: Span) -> Stmt {
        let api = &self.api;
        // The call reports where its own tokens are.
        let enter = quote_spanned!(arm=> Arm::enter());
        let guard = Ident::new("_arm", Span::mixed_site());
        parse_quote!(let #guard = { use #api::device::emulation::Arm; #enter };)
    }

    fn mark_arms(&self, expression: &mut Expr) {
        let mark_block = |block: &mut syn::Block| {
            if Calls::within(|calls| calls.visit_block_mut(block)) {
                block.stmts.insert(0, self.enter_arm(block.brace_token.span.open()));
            }
        };
        match expression {
            Expr::If(branch) => {
                mark_block(&mut branch.then_branch);
                if let Some((_, otherwise)) = &mut branch.else_branch
                    && let Expr::Block(otherwise) = &mut **otherwise
                {
                    mark_block(&mut otherwise.block);
                }
            }
            Expr::Match(choice) => {
                for arm in &mut choice.arms {
                    if Calls::within(|calls| calls.visit_expr_mut(&mut arm.body)) {
                        let (enter, body) = (self.enter_arm(arm.fat_arrow_token.span()), &arm.body);
                        *arm.body = parse_quote!({ #enter #body });
                    }
                }
            }
            _ => {}
        }
    }
}

fn is_place(expression: &Expr) -> bool {
    match expression {
        Expr::Paren(inner) => is_place(&inner.expr),
        Expr::Group(inner) => is_place(&inner.expr),
        Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)),
        other => matches!(other, Expr::Path(_) | Expr::Field(_) | Expr::Index(_)),
    }
}

/// Whether a function is evaluated while compiling, or has an attribute that rewrites it.
fn is_left_alone(attributes: &[Attribute], signature: &Signature) -> bool {
    let mut names = attributes.iter().filter_map(|attribute| attribute.path().segments.last());
    signature.constness.is_some() || names.any(|name| name.ident == "kernel" || name.ident == "device")
}

impl VisitMut for Rewriter {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        self.mark_arms(expression);
        match expression {
            Expr::Const(_) => {}
            Expr::Repeat(array) => self.visit_expr_mut(&mut array.expr),
            _ => visit_mut::visit_expr_mut(self, expression),
        }
        match expression {
            Expr::MethodCall(call) if call.turbofish.is_none() => {
                let names = INEXACT.get(call.args.len()).copied().unwrap_or_default();
                if names.iter().any(|name| call.method == name) {
                    *expression = self.with_gpu_formula(call);
                }
            }
            Expr::Path(path) if path.qself.is_none() && path.path.segments.len() == 2 => {
                let [float, method] = [0, 1].map(|index| &path.path.segments[index].ident);
                if (float == "f32" || float == "f64") && INEXACT.concat().iter().any(|name| method == name) {
                    let api = &self.api;
                    *expression = parse_quote!(<#float as #api::GpuFloat>::#method);
                }
            }
            _ => {}
        }
    }

    fn visit_item_fn_mut(&mut self, function: &mut syn::ItemFn) {
        if !is_left_alone(&function.attrs, &function.sig) {
            self.visit_block_mut(&mut function.block);
        }
    }

    fn visit_impl_item_fn_mut(&mut self, function: &mut syn::ImplItemFn) {
        if !is_left_alone(&function.attrs, &function.sig) {
            self.visit_block_mut(&mut function.block);
        }
    }

    // The expressions in all of these are constants.
    fn visit_attribute_mut(&mut self, _: &mut Attribute) {}
    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}
    fn visit_generics_mut(&mut self, _: &mut syn::Generics) {}
    fn visit_impl_item_const_mut(&mut self, _: &mut syn::ImplItemConst) {}
    fn visit_item_const_mut(&mut self, _: &mut syn::ItemConst) {}
    fn visit_item_enum_mut(&mut self, _: &mut syn::ItemEnum) {}
    fn visit_item_static_mut(&mut self, _: &mut syn::ItemStatic) {}
    fn visit_trait_item_const_mut(&mut self, _: &mut syn::TraitItemConst) {}
    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
}

/// Whether some code calls a function or a method.
struct Calls(bool);

impl Calls {
    fn within(visit: impl FnOnce(&mut Self)) -> bool {
        let mut calls = Self(false);
        visit(&mut calls);
        calls.0
    }
}

impl VisitMut for Calls {
    fn visit_expr_call_mut(&mut self, _: &mut syn::ExprCall) {
        self.0 = true;
    }

    fn visit_expr_method_call_mut(&mut self, _: &mut ExprMethodCall) {
        self.0 = true;
    }
}
