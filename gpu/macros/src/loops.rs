//! Has a GPU's `for` loops count their turns, where the iterator's length is a constant.
//!
//! LLVM unrolls a loop only if it sees the count. Most iterators hide that behind a branch on each `Option`, which jump threading
//! would remove. That pass must stay off, since it copies barriers. An array in a loop that is not unrolled lives in local memory.

use proc_macro2::Span;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprForLoop, Ident, Item, parse_quote};

pub(crate) fn count_turns(mut item: Item) -> Item {
    Rewriter.visit_item_mut(&mut item);
    item
}

struct Rewriter;

impl VisitMut for Rewriter {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        visit_mut::visit_expr_mut(self, expression);
        let Expr::ForLoop(ExprForLoop { attrs, label, pat, expr, body, .. }) = expression else { return };
        let api = crate::api();
        let [iterator, turns] = ["iterator", "turns"].map(|name| Ident::new(name, Span::mixed_site()));
        *expression = parse_quote! {
            #(#attrs)*
            match ::core::iter::IntoIterator::into_iter(#expr) {
                mut #iterator => {
                    let mut #turns = #api::device::turns::Turns::of(&#iterator);
                    #label loop {
                        if #turns.have_run_out() {
                            #api::device::turns::Turns::check_end(&mut #iterator);
                            break;
                        }
                        #turns.take_one();
                        let ::core::option::Option::Some(#pat) = ::core::iter::Iterator::next(&mut #iterator) else { break };
                        #body
                    }
                }
            }
        };
    }
}
