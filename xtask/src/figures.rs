//! Writes the docs' tables of speed from the benchmarks' JSON in `docs/figures`.
//!
//! A table lies between `<!-- figures FILE: GROUP; GROUP -->` and `<!-- end -->`. Among the groups, `+mean` asks for a summary of
//! the ratios, and `+errors` for the columns of errors. `<!-- figures headline -->` is the README's table.

use std::fmt::Write as _;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::{Result, chart, root};

const START: &str = "<!-- figures ";
const END: &str = "<!-- end -->";

/// The work and its conditions, the peer, and where the rows are.
const HEADLINE: [(&str, &str, &str); 13] = [
    ("29 CuPy programs of NPBench, unchanged, after a first run", "CuPy", "npbench: NPBench beside CuPy"),
    (
        "f32 products of normal data, 4096³ and 8192³, sustained, with a smaller error",
        "cuBLAS",
        "sustained: f32 squares",
    ),
    ("an f64 product of normal data, 8192³, sustained, with a smaller error", "cuBLAS", "sustained: f64"),
    ("bf16 and f16 products, 8192³, sustained", "cuBLAS", "sustained: bf16 and f16 squares"),
    ("odd, small, skinny and batched products, f32 and bf16, in bursts", "cuBLAS", "products: f32 mixed; bf16 mixed"),
    ("elementwise work and reductions on 1 GiB", "PyTorch or CuPy", "peers: memory; reductions"),
    ("Cholesky, LU and QR in f32 and f64, 1024² to 16384²", "cuSOLVER", "solvers: 1024; 4096; 16384"),
    ("FFTs in single precision: nine shapes of 2²⁴ or 2²⁶ values", "cuFFT", "transforms: Fourier transforms"),
    (
        "convolution in f32 and bf16: five layers, forward and both gradients",
        "cuDNN",
        "convolution: f32 convolution; bf16 convolution",
    ),
    ("attention in bf16, forward and backward", "cuDNN", "attention: attention, forward; attention, backward"),
    ("a training step of GPT-2 124M in bf16", "PyTorch, eager and compiled", "training: GPT-2 124M"),
    ("a training step of ResNet-18, f32 and bf16, each side replaying a graph", "PyTorch", "training: ResNet-18"),
    ("an epoch of three small networks, each side replaying a graph", "PyTorch", "networks: training"),
];

/// One side of a row.
struct Score {
    seconds: f64,
    rate: Option<f64>,
    error: Option<f64>,
}

struct Row {
    name: String,
    unit: Option<String>,
    ours: Score,
    peer: Option<(String, Score)>,
    ratio: Option<f64>,
    note: Option<String>,
}

impl Row {
    fn new(row: &Value) -> Option<Self> {
        let text = |key: &str| row[key].as_str().map(str::to_owned);
        let score = |side: &Value| {
            Some(Score {
                seconds: side["seconds"].as_f64()?,
                rate: side["rate"].as_f64(),
                error: side["error"].as_f64(),
            })
        };
        Some(Self {
            name: text("name")?,
            unit: text("unit"),
            ours: score(&row["ironwarp"])?,
            peer: text("peer_name").zip(score(&row["peer"])),
            ratio: row["ratio"].as_f64(),
            note: text("note"),
        })
    }
}

/// The rows that `FILE: GROUP; GROUP` names.
fn rows_of(source: &str, folder: &Path) -> Result<Vec<Row>> {
    let (file, groups) = source.split_once(": ").ok_or(format!("`{source}` is not `FILE: GROUP`"))?;
    let path = folder.join(format!("{file}.json"));
    let read = || Ok(serde_json::from_slice::<Value>(&fs::read(&path)?)?);
    let report = read().map_err(|error: Box<dyn std::error::Error>| format!("{}: {error}", path.display()))?;
    let mut rows = Vec::new();
    for group in groups.split("; ").filter(|group| !group.starts_with('+')) {
        let own = report["rows"].as_array().into_iter().flatten().filter(|row| row["group"] == group);
        let own: Option<Vec<_>> = own.map(Row::new).collect();
        let own = own.filter(|own| !own.is_empty());
        rows.extend(own.ok_or(format!("{} has no group `{group}`, or a row without its time", path.display()))?);
    }
    Ok(rows)
}

/// With three digits, or all those before the point.
fn number(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 2.0) as usize;
    format!("{value:.decimals$}")
}

fn time(seconds: f64) -> String {
    match seconds {
        ..0.01 => format!("{} µs", number(1e6 * seconds)),
        ..10.0 => format!("{} ms", number(1e3 * seconds)),
        _ => format!("{} s", number(seconds)),
    }
}

/// A name stays text. One that is an expression becomes code.
fn cell(text: &str) -> String {
    let text = text.replace(char::is_control, " ").replace('`', "'").replace('|', "\\|");
    if text.contains(['*', '[', '<', '_', '&']) { format!("`{text}`") } else { text }
}

/// The geometric mean, the median and the lowest of some rows' ratios.
struct Summary<'a> {
    mean: f64,
    median: f64,
    lowest: (f64, &'a str),
    slower: usize,
    count: usize,
}

impl<'a> Summary<'a> {
    fn of(rows: &'a [Row]) -> Result<Self> {
        let mut ratios: Vec<_> = rows.iter().filter_map(|row| Some((row.ratio?, &row.name[..]))).collect();
        ratios.sort_by(|a, b| a.0.total_cmp(&b.0));
        let count = ratios.len();
        Ok(Self {
            lowest: *ratios.first().ok_or("a mean needs a row with a peer")?,
            mean: (ratios.iter().map(|(ratio, _)| ratio.ln()).sum::<f64>() / count as f64).exp(),
            median: (ratios[(count - 1) / 2].0 + ratios[count / 2].0) / 2.0,
            // Those whose ratio is printed as less than 1.
            slower: ratios.iter().filter(|(ratio, _)| *ratio < 0.995).count(),
            count,
        })
    }
}

/// A Markdown table, without the columns that no row has. A column is its heading, whether it holds numbers, and its cells.
fn markdown(columns: Vec<(String, bool, Vec<Option<String>>)>) -> String {
    let columns: Vec<_> = columns.into_iter().filter(|(.., cells)| cells.iter().any(Option::is_some)).collect();
    let line = |cells: Vec<&str>| format!("| {} |\n", cells.join(" | ")).replace("|  |", "| |");
    let mut table = line(columns.iter().map(|(heading, ..)| &heading[..]).collect());
    table += &line(columns.iter().map(|&(_, is_numbers, _)| if is_numbers { "---:" } else { "---" }).collect());
    for row in 0..columns[0].2.len() {
        table += &line(columns.iter().map(|(.., cells)| cells[row].as_deref().unwrap_or_default()).collect());
    }
    table
}

fn table(source: &str, folder: &Path) -> Result<String> {
    let rows = rows_of(source, folder)?;
    let column = |heading: &str, is_numbers: bool, cell: &dyn Fn(&Row) -> Option<String>| {
        (heading.to_owned(), is_numbers, rows.iter().map(cell).collect())
    };
    let mut peers: Vec<_> = rows.iter().filter_map(|row| Some(cell(&row.peer.as_ref()?.0))).collect();
    peers.dedup();
    let only_peer = if let [only] = &peers[..] { Some(only) } else { None };
    let error =
        |score: &Score| score.error.filter(|_| source.contains("; +errors")).map(|error| format!("{error:.1e}"));

    let mut text = markdown(vec![
        column("work", false, &|row| Some(cell(&row.name))),
        column("ironwarp", true, &|row| Some(time(row.ours.seconds))),
        column("rate", true, &|row| Some(format!("{} {}", number(row.ours.rate?), row.unit.as_ref()?))),
        column("peer", false, &|row| row.peer.as_ref().filter(|_| only_peer.is_none()).map(|(name, _)| cell(name))),
        column(only_peer.map_or("its time", |name| name), true, &|row| Some(time(row.peer.as_ref()?.1.seconds))),
        column("ratio", true, &|row| row.ratio.map(number)),
        column("error", true, &|row| error(&row.ours)),
        column("the peer's", true, &|row| error(&row.peer.as_ref()?.1)),
        column("note", false, &|row| row.note.as_deref().map(cell)),
    ]);
    if source.contains("; +mean") {
        let Summary { mean, median, lowest: (lowest, name), slower, count } = Summary::of(&rows)?;
        let [mean, median, lowest] = [mean, median, lowest].map(number);
        writeln!(
            text,
            "\nThe geometric mean is {mean}, the median {median}, and the lowest {lowest}: {}.",
            cell(name)
        )?;
        writeln!(text, "ironwarp is slower on {slower} of the {count} rows.")?;
    }
    Ok(text)
}

fn headline(folder: &Path) -> Result<String> {
    let mut text = "| work | peer | mean | median | lowest row |\n| --- | --- | ---: | ---: | ---: |\n".to_owned();
    for (work, peer, source) in HEADLINE {
        let rows = rows_of(source, folder)?;
        let Summary { mean, median, lowest: (lowest, _), .. } = Summary::of(&rows)?;
        writeln!(text, "| {work} | {peer} | {} × | {} × | {} × |", number(mean), number(median), number(lowest))?;
    }
    Ok(text)
}

/// `page` with each of its tables made anew.
fn refreshed(page: &str, folder: &Path) -> Result<String> {
    let mut parts = page.split(&format!("\n{START}")).map(str::to_owned).collect::<Vec<_>>();
    for part in &mut parts[1..] {
        let (source, rest) = part.split_once(" -->\n").ok_or("a table's comment does not end on its line")?;
        let (_, after) = rest.split_once(END).ok_or(format!("the table of `{source}` has no `{END}`"))?;
        let table = if source == "headline" { headline(folder) } else { table(source, folder) }?;
        *part = format!("{source} -->\n{table}{END}{after}");
    }
    Ok(parts.join(&format!("\n{START}")))
}

/// The pages whose tables are not those of the JSON, each with its right text.
fn stale_pages() -> Result<Vec<(PathBuf, String)>> {
    let docs = root().join("docs");
    let mut paths = fs::read_dir(&docs)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.push(root().join("README.md"));
    let mut stale = Vec::new();
    for path in paths.into_iter().filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
        let page = fs::read_to_string(&path)?.replace("\r\n", "\n");
        let fresh = refreshed(&page, &docs.join("figures")).map_err(|error| format!("{}: {error}", path.display()))?;
        if fresh != page {
            stale.push((path, fresh));
        }
    }
    Ok(stale)
}

pub fn run() -> Result {
    for (path, page) in stale_pages()? {
        ironwarp_builder::write_whole(&path, page.as_bytes())?;
        println!("{}", path.display());
    }
    let docs = root().join("docs");
    chart::run(&docs.join("figures/products.json"), &docs.join("matmul.svg"))?;
    chart::write(&docs.join("figures/npbench.json"), &docs.join("npbench.svg"), chart::programs::draw)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_docs_have_the_figures_of_the_json() {
        let stale: Vec<_> = stale_pages().unwrap().into_iter().map(|(path, _)| path).collect();
        assert!(stale.is_empty(), "{stale:?}: run `cargo xtask figures`");
    }

    #[test]
    fn a_table_has_its_lowest_row_and_its_names_as_text() {
        let row = |name, ratio: f64| {
            let [ours, theirs] = [2e-3, 2e-3 * ratio].map(|seconds| json!({ "seconds": seconds }));
            json!({ "group": "g", "name": name, "ironwarp": ours, "peer_name": "P", "peer": theirs, "ratio": ratio })
        };
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("a.json"), json!({ "rows": [row("<a|b>", 8.0), row("c", 0.5)] }).to_string())
            .unwrap();
        let page = |table| format!("Before\n<!-- figures a: g; +mean -->\n{table}<!-- end -->\nAfter\n");
        let expected = "| work | ironwarp | P | ratio |\n| --- | ---: | ---: | ---: |\n\
            | `<a\\|b>` | 2000 µs | 16.0 ms | 8.00 |\n| c | 2000 µs | 1000 µs | 0.50 |\n\n\
            The geometric mean is 2.00, the median 4.25, and the lowest 0.50: c.\nironwarp is slower on 1 of the 2 rows.\n";
        assert_eq!(refreshed(&page("old\n"), folder.path()).unwrap(), page(expected));
        let missing = refreshed(&page("").replace(": g", ": h"), folder.path()).unwrap_err();
        assert!(missing.to_string().contains("has no group `h`"), "{missing}");
    }
}
