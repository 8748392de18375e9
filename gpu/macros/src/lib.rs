//! The attributes of kernels and of their helpers, and the format strings of a kernel's `println!`. Use them through
//! `ironwarp_gpu`.

mod emulated;
mod entry;
mod fingerprint;
mod format;
mod instances;
mod launcher;
mod loops;
mod statics;

use std::path::Path;
use std::{env, fs};

use proc_macro::TokenStream;
use proc_macro2::{Delimiter, Group, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{Error, Expr, Ident, Item, ItemFn, ReturnType, parse_macro_input};

use self::instances::Instance;

#[derive(Clone, Default)]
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
/// cannot return a value.
///
/// `#[kernel(max_threads = 256, min_blocks = 2)]` sets launch bounds: the largest block it is launched with, and how
/// many such blocks must fit on one multiprocessor (1 if left out).
///
/// A generic function names its instances, and each of those is a kernel:
/// `#[kernel(instance(scale_f32, T = f32, f = |x| factor * x, factor: f32))]`. After the instance's name come values for
/// generic parameters, values such as closures for the function's own parameters, and further parameters that the
/// closures capture. The host passes those last.
#[proc_macro_attribute]
pub fn kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let function = parse_macro_input!(item as ItemFn);
    let mut options = Options::default();
    let mut instances = Vec::new();
    let parser = syn::meta::parser(|meta| {
        match &meta.path {
            path if path.is_ident("max_threads") => options.max_threads = Some(meta.value()?.parse()?),
            path if path.is_ident("min_blocks") => options.min_blocks = Some(meta.value()?.parse()?),
            path if path.is_ident("instance") => instances.push(Instance::parse(meta.input, &function.sig)?),
            path if path.is_ident("no_launcher") => options.no_launcher = true,
            _ => return Err(meta.error("expected `max_threads = N`, `min_blocks = N` or `instance(name, …)`")),
        }
        Ok(())
    });
    parse_macro_input!(arguments with parser);
    expand(function, &options, &instances).unwrap_or_else(Error::into_compile_error).into()
}

/// Marks a function, an `impl` or an inline module that kernels use, so that it is treated as a kernel's own body is.
///
/// Any function can be called from a kernel without it. With it, the emulator and the CPU give the GPU's bits for float
/// methods such as `exp`, the emulator follows its branches to a barrier, its loops over arrays are unrolled, and it may have `#[address_space(shared)]`
/// statics.
#[proc_macro_attribute]
pub fn device(arguments: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as syn::parse::Nothing);
    for_both_targets(parse_macro_input!(item as Item)).unwrap_or_else(Error::into_compile_error).into()
}

/// Places a static, as rust-cuda's attribute does.
///
/// `#[address_space(shared)] static mut` is in each block's shared memory, and its initial value is ignored. It must be
/// inside a [`kernel`](macro@kernel) or a [`device`](macro@device) item. With `global` or `constant` it is an ordinary static.
#[proc_macro_attribute]
pub fn address_space(space: TokenStream, item: TokenStream) -> TokenStream {
    let space = parse_macro_input!(space as Ident);
    let problem = match space.to_string().as_str() {
        "global" | "constant" => return item,
        // The enclosing attribute removes those that it handles.
        "shared" => "a shared static must be inside a `#[kernel]`, or inside a function or module marked `#[device]`",
        _ => "expected `shared`, `global` or `constant`",
    };
    Error::new(space.span(), problem).into_compile_error().into()
}

/// The statements that add formatted text to a line. `print!` and `println!` call this.
#[doc(hidden)]
#[proc_macro]
pub fn format_into(input: TokenStream) -> TokenStream {
    parse_macro_input!(input as format::Input).expand().unwrap_or_else(|error| error.to_compile_error()).into()
}

/// Its input, with each `[< a _ b >]` joined to the name `a_b`.
#[doc(hidden)]
#[proc_macro]
pub fn join_names(input: TokenStream) -> TokenStream {
    let joined = replace_tokens(input.into(), &|token, _| {
        let TokenTree::Group(group) = token else { return None };
        let text: String = group.stream().to_string().split_whitespace().collect();
        let name = text.strip_prefix('<')?.strip_suffix('>').filter(|_| group.delimiter() == Delimiter::Bracket)?;
        Some(format_ident!("{name}").into_token_stream())
    });
    joined.into()
}

/// Where this crate was compiled from. `ironwarp new` gives a project a copy.
#[doc(hidden)]
#[proc_macro]
pub fn source_dir(_: TokenStream) -> TokenStream {
    env!("CARGO_MANIFEST_DIR").to_token_stream().into()
}

fn expand(function: ItemFn, options: &Options, instances: &[Instance]) -> syn::Result<proc_macro2::TokenStream> {
    let signature = &function.sig;
    if !matches!(signature.output, ReturnType::Default) {
        let message = "a kernel cannot return a value: write it to an `Output`";
        return Err(Error::new_spanned(&signature.output, message));
    }
    if instances.is_empty() && !signature.generics.params.is_empty() {
        let message =
            "a kernel cannot be generic without instances: name each, as in `#[kernel(instance(name, T = f32))]`";
        return Err(Error::new_spanned(&signature.generics, message));
    }
    if instances.is_empty() {
        return entry::write(function, options);
    }
    let mut kernels = proc_macro2::TokenStream::new();
    for instance in instances {
        kernels.extend(entry::write(instance.function(&function)?, &instance.options(options)?)?);
    }
    kernels.extend(for_both_targets(Item::Fn(function))?);
    Ok(kernels)
}

/// An item that kernels use, once for a GPU and once for the host.
fn for_both_targets(item: Item) -> syn::Result<proc_macro2::TokenStream> {
    let item: Item = statics::place(item)?;
    let on_host = emulated::rewrite(item.clone());
    let item = loops::count_turns(item);
    Ok(quote! {
        #[cfg(target_arch = "nvptx64")]
        #item

        #[cfg(not(target_arch = "nvptx64"))]
        #on_host
    })
}

/// The path of `ironwarp_gpu` in the crate that is being compiled. One that was written for rust-cuda calls it `cuda_std`.
fn api() -> proc_macro2::TokenStream {
    let manifest = Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join("Cargo.toml");
    let manifest = fs::read_to_string(manifest).unwrap_or_default();
    let has_key = |name| {
        let keys = manifest.lines().filter_map(|line| line.split(['=', '#']).next());
        keys.flat_map(|key| key.split(['.', '[', ']', '"', ' '])).any(|part| part == name)
    };
    if has_key("cuda_std") && !has_key("ironwarp-gpu") { quote!(::cuda_std) } else { quote!(::ironwarp_gpu) }
}

/// Replaces tokens at any depth. `replacement` is told whether a token follows `.` or `::`, and so names a member.
fn replace_tokens(
    tokens: proc_macro2::TokenStream,
    replacement: &dyn Fn(&TokenTree, bool) -> Option<proc_macro2::TokenStream>,
) -> proc_macro2::TokenStream {
    let mut result = proc_macro2::TokenStream::new();
    let mut last_two = [' '; 2];
    for token in tokens {
        let is_member = last_two == [':', ':'] || last_two[1] == '.' && last_two[0] != '.';
        last_two = [last_two[1], if let TokenTree::Punct(punct) = &token { punct.as_char() } else { ' ' }];
        match (replacement(&token, is_member), token) {
            (Some(new), _) => result.extend(new),
            (None, TokenTree::Group(group)) => {
                let mut new = Group::new(group.delimiter(), replace_tokens(group.stream(), replacement));
                new.set_span(group.span());
                result.extend([TokenTree::Group(new)]);
            }
            (None, token) => result.extend([token]),
        }
    }
    result
}
