//! `ironwarp cor`, `dist`, `cluster`, `lm` and `denoise`, and `eval` on tables.

use std::fs;
use std::process::Command;

use ironwarp::io::{Table, TableOptions};
use ironwarp::random::Generator;
use ironwarp::{DType, Device, Tensor, image};
use tempfile::TempDir;

use super::{expect, ironwarp, on_each_device};
use crate::device::statistics::{LONGLEY, LONGLEY_COEFFICIENTS, assert_close};
use crate::support::*;
use crate::{HostTests, Result};

pub const TESTS: HostTests = named![
    results_keep_their_names_on_every_device,
    correlations_come_with_counts_and_scores,
    cluster_takes_a_matrix_of_distances,
    the_heat_map_keeps_names_as_text,
    lm_fits_longley,
    denoise_keeps_alpha_and_depth,
    eval_reads_and_writes_tables,
    mistakes_are_refused_before_the_work,
];

/// A folder with `t.csv`, as a spreadsheet saves it in German.
fn folder() -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("t.csv"), "\u{feff}Versuch 3;;\r\ngene;x;y\r\n=a;0;0\r\n<b>&;1,5;2\r\nc;6;8\r\n")?;
    Ok(folder)
}

pub fn command(folder: &TempDir, line: &str) -> Result<Command> {
    let mut command = ironwarp(None, &["--device=cpu"])?;
    command.args(line.split(' ')).current_dir(folder);
    Ok(command)
}

pub fn saved(folder: &TempDir, name: &str) -> Result<Vec<f64>> {
    download(&Table::load(folder.path().join(name), &TableOptions::default(), &Device::cpu())?.values)
}

fn results_keep_their_names_on_every_device() -> Result {
    let cases = [
        ("dist t.csv", "|'=a|<b>&|c\n'=a|0|2.5|10\n<b>&|2.5|0|7.5\nc|10|7.5|0\n"),
        ("dist t.csv --transpose --metric manhattan --f32", "|x|y\nx|0|2.5\ny|2.5|0\n"),
        ("cor t.csv --method kendall", "|x|y\nx|1|1\ny|1|1\n"),
        (
            "cluster t.csv --method average",
            "left|right|height|size|left_name|right_name\n0|1|2.5|2|'=a|<b>&\n2|3|8.75|3|c|\n",
        ),
        ("cluster t.csv --groups 2", "|group\n'=a|1\n<b>&|1\nc|2\n"),
    ];
    let folder = folder()?;
    for (line, expected) in cases {
        for mut command in on_each_device(&Vec::from_iter(line.split(' ')))? {
            let printed = expect(command.current_dir(&folder), 0, &["t.csv: row 1 is taken for a title"])?;
            assert_eq!(printed.replace('\t', "|"), expected, "{command:?}");
        }
    }
    Ok(())
}

fn correlations_come_with_counts_and_scores() -> Result {
    let folder = folder()?;
    fs::write(folder.path().join("r.tsv"), "x\ty\na\t1\t1\nb\t2\t3\nc\tNA\t9\nd\t3\t2\n")?;
    expect(&mut command(&folder, "cor r.tsv -o r.npy --counts n.csv --t-scores s.tsv")?, 0, &[])?;
    assert_close(&saved(&folder, "r.npy")?, &[1.0, 0.5, 0.5, 1.0], [1e-15, 1.0], "coefficients");
    assert_eq!(fs::read_to_string(folder.path().join("n.csv"))?, ",x,y\nx,3,3\ny,3,4\n");
    assert_close(&saved(&folder, "s.tsv")?[..2], &[f64::INFINITY, 3f64.sqrt().recip()], [1e-15, 1.0], "scores");
    Ok(())
}

fn cluster_takes_a_matrix_of_distances() -> Result {
    let folder = folder()?;
    expect(&mut command(&folder, "dist t.csv -o d.csv")?, 0, &[])?;
    expect(&mut command(&folder, "cluster d.csv")?, 0, &["taken as points", "--distances"])?;
    expect(&mut command(&folder, "cluster d.csv --distances --plot d.svg -o tree.npy")?, 0, &[])?;
    assert_eq!(saved(&folder, "tree.npy")?, [0.0, 1.0, 2.5, 2.0, 2.0, 3.0, 10.0, 3.0]);
    expect(&mut command(&folder, "cluster t.csv --distances")?, 1, &["must be a square matrix"]).map(drop)
}

fn the_heat_map_keeps_names_as_text() -> Result {
    let (folder, cpu) = (folder()?, Device::cpu());
    expect(&mut command(&folder, "cluster t.csv --plot t.svg -o tree.npy")?, 0, &[])?;
    assert_eq!(saved(&folder, "tree.npy")?, [0.0, 1.0, 2.5, 2.0, 2.0, 3.0, 10.0, 3.0]);
    let svg = fs::read_to_string(folder.path().join("t.svg"))?;
    let places =
        [">c</text>", ">=a</text>", ">&lt;b&gt;&amp;</text>", ">x</text>", ">y</text>"].map(|label| svg.find(label));
    assert!(places[0].is_some() && places.is_sorted() && !svg.contains("<b>"), "{svg}");
    // Rows 28 pixels apart: the first merge joins the last two, at a quarter of the depth.
    assert!(svg.contains("M42.0 0.0V-37.5H70.0V0.0M14.0 0.0V-150.0H56.0V-37.5"), "{svg}");

    Generator::new(1, &cpu)?.normal([1300, 3], DType::F32)?.save_npy(folder.path().join("tall.npy"))?;
    expect(&mut command(&folder, "cluster tall.npy --plot t.svg --keep-columns -o tree.npy")?, 0, &[])?;
    assert!(
        fs::read_to_string(folder.path().join("t.svg"))?.contains("1300 rows, 100 labelled, averaged into 1200 pixels")
    );
    Ok(())
}

fn lm_fits_longley() -> Result {
    let (folder, lines) = (folder()?, LONGLEY.map(|row| row.map(|value| value.to_string()).join(",")));
    fs::write(folder.path().join("l.csv"), format!("Employed,a,b,c,d,e,year\n{}\n1,,2,3,4,5,6\n", lines.join("\n")))?;
    for mut command in on_each_device(&["lm", "l.csv", "--response=employed", "-o=fit.csv", "--residuals=rest.npy"])? {
        let phrases =
            ["(Intercept)", "-3482258.635", "16 rows, rank 7, R² 0.995479", "304.854 on 9 degrees", "missing value: 1"];
        expect(command.current_dir(&folder), 0, &phrases)?;
        let estimates = Vec::from_iter(saved(&folder, "fit.csv")?.into_iter().step_by(3));
        assert_close(&estimates, &LONGLEY_COEFFICIENTS, [1e-11, 0.0], "estimates");
        assert_eq!(saved(&folder, "rest.npy")?.iter().position(|value| value.is_nan()), Some(16));
    }
    Ok(())
}

fn denoise_keeps_alpha_and_depth() -> Result {
    let (folder, cpu) = (folder()?, Device::cpu());
    let noisy = (Generator::new(2, &cpu)?.normal([12, 20, 4], DType::F32)? * 900 + 30_000).cast(DType::U32).eval()?;
    image::save(folder.path().join("noisy.png"), &noisy)?;
    for method in ["nl-means", "bilateral"] {
        for mut command in on_each_device(&["denoise", "noisy.png", "-o=clean.png", "--search=3", "--method", method])?
        {
            expect(command.current_dir(&folder), 0, &["the noise is about"])?;
            let clean = image::load(folder.path().join("clean.png"), &cpu)?;
            assert_eq!(clean.select(2, 3)?.to_vec::<u32>()?, noisy.select(2, 3)?.to_vec::<u32>()?);
            let left = (clean.slice(2, ..3)?.cast(DType::F64) - 30_000).pow(2).mean(..)?.item()?.sqrt();
            assert!(left < 600.0, "{command:?} leaves {left}");
        }
    }
    Ok(())
}

fn eval_reads_and_writes_tables() -> Result {
    expect(&mut ironwarp(None, &["eval", "1", "--skip=1"])?, 0, &["the options for one have no effect"])?;
    let folder = folder()?;
    assert_eq!(expect(&mut command(&folder, "eval sum(t),t.dtype t=t.csv")?, 0, &[])?, "(17.5, float64)\n");
    expect(&mut command(&folder, "eval t.T*2 t=t.csv --ignore y -o out.csv --text")?, 0, &[])?;
    assert_eq!(fs::read_to_string(folder.path().join("out.csv"))?, "0,3,12\n");
    // Without that flag the name does not make it a table, and it is read as what it is.
    expect(&mut command(&folder, "eval zeros((2,3,4)) -o out.csv")?, 0, &["will be a .npy file"])?;
    assert_eq!(expect(&mut command(&folder, "eval t.shape t=out.csv")?, 0, &[])?, "(2, 3, 4)\n");
    fs::write(folder.path().join("genes.csv"), "PKM,PKLR\n1,2\n")?;
    assert_eq!(expect(&mut command(&folder, "eval t.shape t=genes.csv")?, 0, &[])?, "(1, 2)\n");
    Ok(())
}

fn mistakes_are_refused_before_the_work() -> Result {
    let folder = folder()?;
    fs::write(folder.path().join("f.csv"), "y,x,sex\n1,2,f\n2,5,m\n4,6,f\n")?;
    Tensor::zeros([3_000_000], DType::U8, &Device::cpu())?.save_npy(folder.path().join("long.npy"))?;
    let cases = [
        ("cor absent.csv -o r.xlsx", "cannot save r.xlsx: its name must end in .csv or .tsv or .npy"),
        ("dist t.csv -o absent/r.csv", "there is no folder absent"),
        ("cor t.csv -o r.csv --counts r.csv", "two results would be saved as r.csv"),
        ("cluster t.csv --plot r.pdf", "must end in .svg or .png"),
        ("cluster t.csv --groups 4 -o r.csv", "from 1 to the 3 rows"),
        ("dist long.npy -o r.csv", "3000000"),
        ("lm t.csv --response z", "no column of numbers is called `z`: they are x, y"),
        ("lm f.csv --response y", "column `sex` is text: code it as columns of 0 and 1, or give --ignore 'sex'"),
        ("denoise t.csv -o r.png", "it is neither PNG nor JPEG"),
    ];
    for (line, message) in cases {
        expect(&mut command(&folder, line)?, 1, &[message])?;
    }
    assert_eq!(fs::read_dir(&folder)?.count(), 3);
    Ok(())
}
