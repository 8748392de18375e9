//! What a kernel was compiled from. The host and the PTX each record it, and a launch is refused where they differ.

use std::collections::BTreeSet;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{ItemFn, Signature};

use crate::instances::parameters;

pub(crate) struct Fingerprint {
    /// A hash of the kernel's own tokens.
    kernel: u64,
    build: &'static Build,
}

/// The compilation of a kernel crate. A hash of 0 stands for what could not be learned, and is not compared.
#[derive(Default)]
struct Build {
    sources: u64,
    features: u64,
    dependencies: u64,
    /// What the hashes were made from.
    files: BTreeSet<PathBuf>,
}

impl Fingerprint {
    pub fn of(function: &ItemFn) -> Self {
        static BUILD: OnceLock<Build> = OnceLock::new();
        let source = format!("{}{}", function.sig.to_token_stream(), function.block.to_token_stream());
        Self { kernel: hash([source]), build: BUILD.get_or_init(|| Build::current().unwrap_or_default()) }
    }

    /// The constants of `ironwarp_gpu::launch::Kernel::fingerprint`. Only the compiler knows the parameters' layouts.
    pub fn parts(&self, signature: &Signature) -> Vec<TokenStream> {
        let api = crate::api();
        let types = parameters(signature).into_iter().map(|(_, passed)| passed);
        let layouts = quote!({
            #[allow(unused_imports)]
            use #api::layout::ByValue as _;
            #api::layout::mix(&[#(#api::layout::Parameter::<#types>::LAYOUT),*])
        });
        let kernel = self.kernel;
        let Build { sources, features, dependencies, .. } = self.build;
        vec![quote!(#kernel), quote!(#sources), quote!(#features), quote!(#dependencies), layouts]
    }

    /// Has Cargo compile the crate again when a hashed file changes, even one that only the other target uses.
    pub fn depend_on_files(&self) -> TokenStream {
        let files = self.build.files.iter().filter_map(|file| file.to_str());
        quote!(#(const _: &[u8] = ::core::include_bytes!(#files);)*)
    }
}

/// FNV-1a, without white space. Compilers differ in how they space tokens.
fn hash(texts: impl IntoIterator<Item = String>) -> u64 {
    let bytes = texts.into_iter().flat_map(String::into_bytes).filter(|byte| !byte.is_ascii_whitespace());
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

impl Build {
    /// A macro runs inside rustc, whose arguments name the crate's root and its features. An editor has no such arguments.
    fn current() -> Option<Self> {
        let arguments: Vec<String> = env::args_os().filter_map(|argument| argument.into_string().ok()).collect();
        let root = arguments.iter().find(|argument| argument.ends_with(".rs") && Path::new(argument).is_file())?;
        let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR")?);
        let features = arguments.iter().filter_map(|argument| argument.strip_prefix("feature=\"")?.strip_suffix('"'));
        let features: BTreeSet<&str> = features.filter(|&feature| feature != "default").collect();
        let features = Vec::from_iter(features).join(",");

        let mut build = Self::default();
        build.sources = build.hash_crate(&path::absolute(root).ok()?);
        build.dependencies = build.hash_dependencies(&package, &features).unwrap_or(0);
        build.features = hash([features]);
        Some(build)
    }

    /// Hashes the version of each crate that the package needs on a GPU, and the sources of those that it takes by path.
    fn hash_dependencies(&mut self, package: &Path, features: &str) -> Option<u64> {
        let mut cargo = Command::new(env::var_os("CARGO")?);
        cargo.args(["tree", "--frozen", "--color=never", "--prefix=none", "--edges=normal", "--prune=ironwarp-gpu"]);
        cargo.args(["--target=nvptx64-nvidia-cuda", "--features", features]);
        let output = cargo.arg("--manifest-path").arg(package.join("Cargo.toml")).output().ok()?;
        let tree = String::from_utf8(output.stdout).ok().filter(|_| output.status.success())?;
        self.files.extend(package.ancestors().map(|folder| folder.join("Cargo.lock")).find(|lock| lock.is_file()));

        // The device API has the version of this crate.
        let mut crates = BTreeSet::from([env!("CARGO_PKG_VERSION").to_owned()]);
        // The first line is the package itself. The others read `name v1.2.3`, or `name v1.2.3 (origin)`.
        for line in tree.lines().skip(1).filter(|line| !line.ends_with(" (*)")) {
            let line = line.replacen(" (proc-macro)", "", 1);
            match line.strip_suffix(')').and_then(|line| line.split_once(" (")) {
                Some((name, folder)) if Path::new(folder).is_dir() => {
                    crates.insert(format!("{name}:{}", self.hash_crate(&Path::new(folder).join("src/lib.rs"))))
                }
                _ => crates.insert(line),
            };
        }
        Some(hash(crates))
    }

    fn hash_crate(&mut self, root: &Path) -> u64 {
        let mut sources = Sources::default();
        sources.read(root, root.parent().unwrap_or(root));
        self.files.extend(sources.files);
        hash(sources.texts)
    }
}

/// The files of a crate, for any target and features.
#[derive(Default)]
struct Sources {
    files: BTreeSet<PathBuf>,
    /// The tokens of each, so that comments, formatting and line ends do not count.
    texts: Vec<String>,
}

impl Sources {
    /// Reads a file, if it is there, and those that it names. Its modules are in `folder`.
    fn read(&mut self, file: &Path, folder: &Path) {
        let Ok(file) = fs::canonicalize(file) else { return };
        if !self.files.insert(file.clone()) {
            return;
        }
        let Some(tokens) = fs::read_to_string(&file).ok().and_then(|text| text.replace("\r\n", "\n").parse().ok())
        else {
            return;
        };
        self.texts.push(TokenStream::to_string(&tokens));
        self.follow(tokens, file.parent().unwrap_or(&file), folder);
    }

    /// Reads the modules that these tokens declare. `#[path]` and `include!` name a file from `own_folder`.
    fn follow(&mut self, tokens: TokenStream, own_folder: &Path, folder: &Path) {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        for (index, token) in tokens.iter().enumerate() {
            let module = match &tokens[..index] {
                [.., TokenTree::Ident(keyword), TokenTree::Ident(name)] if keyword == "mod" => {
                    Some(folder.join(name.to_string().trim_start_matches("r#")))
                }
                _ => None,
            };
            match (token, module) {
                (TokenTree::Punct(_), Some(module)) => {
                    self.read(&module.with_extension("rs"), &module);
                    self.read(&module.join("mod.rs"), &module);
                }
                (TokenTree::Group(body), Some(module)) if body.delimiter() == Delimiter::Brace => {
                    self.follow(body.stream(), own_folder, &module);
                }
                (TokenTree::Group(group), _) => self.follow(group.stream(), own_folder, folder),
                (TokenTree::Literal(literal), _) if literal.to_string().ends_with(".rs\"") => {
                    let file = own_folder.join(literal.to_string().trim_matches('"'));
                    self.read(&file, file.parent().unwrap_or(own_folder));
                }
                _ => {}
            }
        }
    }
}
