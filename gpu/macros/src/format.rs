//! Takes a format string apart into calls that need no `core::fmt`.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, Ident, LitStr, Result, Token};

/// The path of `ironwarp_gpu`, the line to add to, and then what `format!` takes.
pub(crate) struct Input {
    library: TokenTree,
    line: Ident,
    as_written: TokenStream,
    format: LitStr,
    arguments: Vec<(Option<Ident>, Expr)>,
    /// The argument that the next `{}` takes.
    next: usize,
}

impl Parse for Input {
    fn parse(input: ParseStream) -> Result<Self> {
        let (library, _, line, _) =
            (input.parse()?, input.parse::<Token![,]>()?, input.parse()?, input.parse::<Token![,]>()?);
        let (as_written, format, mut arguments) = (input.fork().parse()?, input.parse()?, Vec::new());
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            let named = input.peek(Ident) && input.peek2(Token![=]) && !input.peek2(Token![==]);
            let name = if named { Some((input.parse()?, input.parse::<Token![=]>()?).0) } else { None };
            arguments.push((name, input.parse()?));
        }
        Ok(Self { library, line, as_written, format, arguments, next: 0 })
    }
}

fn binding(index: usize) -> Ident {
    Ident::new(&format!("argument{index}"), Span::mixed_site())
}

/// Removes `prefix` if `text` starts with it.
fn eat(text: &mut &str, prefix: char) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

impl Input {
    pub(crate) fn expand(mut self) -> Result<TokenStream> {
        let (text, line) = (self.format.value(), self.line.clone());
        let (mut rest, mut steps) = (&text[..], Vec::new());
        while let Some(at) = rest.find(['{', '}']) {
            let doubled = rest[at + 1..].starts_with(&rest[at..=at]);
            let plain = &rest[..at + usize::from(doubled)];
            steps.extend((!plain.is_empty()).then(|| quote!(#line.text(#plain);)));
            rest = match rest[at + 1..].split_once('}') {
                _ if doubled => &rest[at + 2..],
                Some((inside, rest)) if text[text.len() - rest.len() - inside.len() - 2..].starts_with('{') => {
                    steps.push(self.placeholder(inside.trim_end())?);
                    rest
                }
                _ => return Err(self.error("a brace has no partner: write `{{` or `}}` to print one")),
            };
        }
        let (as_written, bindings) = (&self.as_written, (0..self.arguments.len()).map(binding));
        let values = self.arguments.iter().map(|(_, value)| value);
        Ok(quote! {{
            // The compiler's own checks of the format string.
            if false {
                _ = ::core::format_args!(#as_written);
            }
            match (#(&(#values),)*) {
                (#(#bindings,)*) => {
                    #(#steps)*
                    #line.text(#rest);
                }
            }
        }})
    }

    fn error(&self, message: &str) -> Error {
        Error::new(self.format.span(), message)
    }

    /// A reference to the argument with this name or number, or to the next one.
    fn argument(&mut self, name: &str) -> Result<TokenStream> {
        let named = self.arguments.iter().position(|(own, _)| own.as_ref().is_some_and(|own| own == name));
        let index = match named.or(name.parse().ok()) {
            Some(index) => index,
            None if name.is_empty() => (self.next, self.next += 1).0,
            None => {
                let mut variable: Ident =
                    syn::parse_str(name).map_err(|_| self.error("an argument's name is wrong"))?;
                variable.set_span(self.format.span());
                return Ok(quote!(&#variable));
            }
        };
        let binding = binding(index);
        if index < self.arguments.len() { Ok(quote!(#binding)) } else { Err(self.error("an argument is missing")) }
    }

    /// Takes a width or a precision off the start of `spec`.
    fn count(&mut self, spec: &mut &str) -> Result<Option<TokenStream>> {
        let span = |is_part: fn(char) -> bool| spec.split_at(spec.find(|c| !is_part(c)).unwrap_or(spec.len()));
        let ((word, after_word), (digits, after_digits)) =
            (span(|c| c.is_alphanumeric() || c == '_'), span(|c| c.is_ascii_digit()));
        if let Some(rest) = after_word.strip_prefix('$').or_else(|| spec.strip_prefix('*')) {
            *spec = rest;
            return self.argument(word).map(|argument| Some(quote!(*#argument)));
        }
        *spec = after_digits;
        Ok(digits.parse::<usize>().ok().map(|count| quote!(#count)))
    }

    fn placeholder(&mut self, inside: &str) -> Result<TokenStream> {
        let (name, mut spec) = inside.split_once(':').unwrap_or((inside, ""));
        let (fill, align, taken) = match spec.chars().take(2).collect::<Vec<_>>()[..] {
            [fill, align @ ('<' | '^' | '>')] => (fill, align, fill.len_utf8() + 1),
            [align @ ('<' | '^' | '>'), ..] => (' ', align, 1),
            _ => (' ', '\0', 0),
        };
        spec = &spec[taken..];
        let (plus, _, alternate) = (eat(&mut spec, '+'), eat(&mut spec, '-'), eat(&mut spec, '#'));
        let zeros = !spec.starts_with("0$") && eat(&mut spec, '0');
        let width = self.count(&mut spec)?.unwrap_or_else(|| quote!(0));
        let precision = if eat(&mut spec, '.') { self.count(&mut spec)? } else { None };
        let precision = precision
            .map_or_else(|| quote!(::core::option::Option::None), |n| quote!(::core::option::Option::Some(#n)));
        if spec == "p" {
            return Err(self.error("a kernel prints an address as a number: `{:#x}` with `pointer as usize`"));
        }
        let (kind, value) = (spec.chars().next().unwrap_or('\0'), self.argument(name)?);
        let (library, line) = (&self.library, &self.line);
        Ok(quote! {
            #library::text::Print::print(#value, #line, &#library::text::Spec {
                fill: #fill, align: #align, plus: #plus, alternate: #alternate, zeros: #zeros,
                width: #width, precision: #precision, kind: #kind,
            });
        })
    }
}
