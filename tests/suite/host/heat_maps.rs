//! `--log2` and `--scale`, the inputs and outputs of `ironwarp cluster`, and the names in their messages.

use std::fs;

use ironwarp::{Device, image};
use tempfile::TempDir;

use super::analysis::{command, saved};
use super::{expect, on_each_device};
use crate::device::statistics::assert_close;
use crate::{HostTests, Result};

pub const TESTS: HostTests = named![
    logarithms_and_z_scores_keep_their_names,
    unequal_columns_get_a_note,
    annotations_are_text_or_numbers_in_any_column,
    a_png_has_the_cells_the_strip_and_the_labels,
    triangles_and_rounded_distances_are_taken,
    messages_name_rows_and_columns,
];

/// The logarithms of `g.csv`'s columns are 0, 1, 2 and 6, 2, 4, so their z-scores are −1, 0, 1 and 1, −1, 0.
fn folder(files: &[(&str, &str)]) -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    for (name, text) in files.iter().chain(&[("g.csv", "gene,x,y\na b,1,64\nb,2,4\nc,4,16\n")]) {
        fs::write(folder.path().join(name), text)?;
    }
    Ok(folder)
}

fn read(folder: &TempDir, name: &str) -> Result<String> {
    Ok(fs::read_to_string(folder.path().join(name))?)
}

/// What the command writes to stderr, without the progress that a slow machine shows.
fn notes(folder: &TempDir, line: &str) -> Result<String> {
    let output = command(folder, line)?.output()?;
    assert!(output.status.success(), "{line}: {output:?}");
    Ok(String::from_utf8(output.stderr)?.split_inclusive('\n').filter(|line| !line.ends_with("%\n")).collect())
}

fn logarithms_and_z_scores_keep_their_names() -> Result {
    let folder = folder(&[("counts.csv", "gene,x,y\na,0,7\nb,3,0\n")])?;
    for mut command in on_each_device(&["dist", "g.csv", "--log2", "--scale=columns", "--metric=manhattan"])? {
        let printed = expect(command.current_dir(&folder), 0, &[])?;
        assert_eq!(printed.replace('\t', "|"), "|a b|b|c\na b|0|3|3\nb|3|0|2\nc|3|2|0\n", "{command:?}");
    }
    // Scaling follows the transposition.
    expect(&mut command(&folder, "dist g.csv --transpose --log2 --scale rows --metric maximum")?, 0, &["x\t0\t2\n"])?;
    expect(&mut command(&folder, "cor g.csv --log2 -o r.csv")?, 0, &[])?;
    assert_close(&saved(&folder, "r.csv")?, &[1.0, -0.5, -0.5, 1.0], [1e-15, 1.0], "correlations");
    expect(&mut command(&folder, "dist counts.csv --log2 --pseudocount 1 --metric manhattan")?, 0, &["a\t0\t5\n"])?;
    let line = "cluster g.csv --log2 --scale columns --metric manhattan --newick t.nwk --plot t.svg";
    expect(&mut command(&folder, line)?, 0, &[])?;
    assert_eq!(read(&folder, "t.nwk")?, "('a b':1.5,(b:1.0,c:1.0):0.5);\n");
    let svg = read(&folder, "t.svg")?;
    assert!([">column z-score of log2<", ">≤ -1<", ">0<", ">≥ 1<"].iter().all(|text| svg.contains(text)), "{svg}");
    Ok(())
}

fn unequal_columns_get_a_note() -> Result {
    let folder = folder(&[])?;
    for line in ["cluster g.csv", "dist g.csv"] {
        assert!(
            notes(&folder, line)?.contains("column `y` varies 21 times as much as the median one. --scale columns")
        );
    }
    for line in ["cluster g.csv --scale columns", "dist g.csv --log2", "dist g.csv --metric canberra", "cor g.csv"] {
        assert_eq!(notes(&folder, line)?, "", "{line}");
    }
    Ok(())
}

fn annotations_are_text_or_numbers_in_any_column() -> Result {
    let files = [("first.csv", "kind,x,dose,site\n=p,0,10,n\n=p,1,500,s\n<q>,9,10,e\n")];
    let folder = folder(&files)?;
    let line =
        "cluster first.csv --annotation kind --annotation dose --annotation site --groups 2 --plot t.svg -o t.tsv";
    assert_eq!(notes(&folder, line)?, "");
    assert_eq!(
        read(&folder, "t.tsv")?.replace('\t', "|"),
        "group|kind|dose|site\n1|'=p|10|n\n1|'=p|500|s\n2|<q>|10|e\n"
    );
    let svg = read(&folder, "t.svg")?;
    assert!([">kind<", ">&lt;q&gt;<", ">500<", "3 rows; 1 columns"].iter().all(|text| svg.contains(text)), "{svg}");
    expect(&mut command(&folder, "cluster first.csv --annotation genus")?, 1, &["no column `genus`"])?;
    Ok(())
}

fn a_png_has_the_cells_the_strip_and_the_labels() -> Result {
    // The z-scores reach far less below zero than above it.
    let rows = String::from_iter((0..20).map(|row| format!("r{row},{},{}\n", u8::from(row == 0), u8::from(row < 5))));
    let folder = folder(&[("t.csv", &format!("name,TNF-α,kind\n{rows}")), ("c.csv", "name,x\n猫,1\nb,2\n")])?;
    assert_eq!(notes(&folder, "cluster t.csv --scale columns --annotation kind --plot t.png")?, "");
    let picture = image::load(folder.path().join("t.png"), &Device::cpu())?;
    let (pixels, width) = (picture.to_vec::<u8>()?, picture.shape()[1]);
    let pixels = pixels.as_chunks::<3>().0;
    // The first column of pixels in which a colour fills so many rows, each of which is 56 pixels high.
    let place = |colour: [u8; 3], rows: usize| {
        (0..width).find(|&x| pixels[x..].iter().step_by(width).filter(|&&pixel| pixel == colour).count() == 56 * rows)
    };
    // The strip's two colours, and the diverging palette's red.
    let [common, rare, red] = [place([230, 159, 0], 15), place([0, 158, 115], 5), place([165, 20, 38], 1)];
    assert!(common.is_some() && common == rare && common < red, "{common:?} {rare:?} {red:?}");
    // Each row has its label beside the cells.
    let labels = red.unwrap() + 56..red.unwrap() + 100;
    let is_inked =
        Vec::from_iter(pixels.chunks(width).map(|line| line[labels.clone()].iter().any(|pixel| pixel[0] < 99)));
    let map_top = pixels[common.unwrap()..].iter().step_by(width).position(|&pixel| pixel == [0, 158, 115]).unwrap();
    assert_eq!(is_inked[map_top..][..20 * 56].chunk_by(|a, b| a == b).filter(|run| run[0]).count(), 20);
    assert!(notes(&folder, "cluster c.csv --plot c.png")?.contains("lacks `猫`"));
    Ok(())
}

fn triangles_and_rounded_distances_are_taken() -> Result {
    let files = [
        ("lower.csv", ",a,b,c\na,0,,\nb,2,0,\nc,6,4,NA\n"),
        ("rounded.csv", ",a,b,c\na,-2e-16,2,6\nb,2.0000000000000004,0,4\nc,6,4,1e-16\n"),
    ];
    let folder = folder(&files)?;
    for (name, _) in files {
        expect(&mut command(&folder, &format!("cluster {name} --distances --newick t.nwk --plot t.png"))?, 0, &[])?;
        assert_eq!(read(&folder, "t.nwk")?, "(c:3.0,(a:1.0,b:1.0):2.0);\n", "{name}");
    }
    Ok(())
}

fn messages_name_rows_and_columns() -> Result {
    let files = [
        ("flat.csv", "gene,x,y,z\nTP53,1,5,0\nACTB,0,0,0\nMYC,3,2,0\n"),
        ("gaps.csv", "gene,x,y\nTP53,1,NA\nACTB,Inf,2\nMYC,NA,3\n"),
        ("apart.csv", "gene,x,y\nTP53,1,NA\nMYC,NA,-3\n"),
        ("d.csv", ",a,b\na,0,1\nb,2,0\n"),
    ];
    let folder = folder(&files)?;
    let cases = [
        (
            "cluster flat.csv --metric spearman",
            1,
            "rows `TP53` and `ACTB` have no finite distance: row `ACTB` is constant",
        ),
        ("dist flat.csv --metric correlation", 0, "row `ACTB` is constant"),
        ("cluster flat.csv --scale rows", 0, "what is constant: row `ACTB`"),
        ("dist flat.csv --scale columns", 0, "what is constant: column `z`"),
        ("cor flat.csv", 0, "has no correlations: column `z`"),
        ("cor flat.csv --log2", 1, "row `TP53`, column `z` is 0: for counts, add --pseudocount 1"),
        ("cor apart.csv --log2", 1, "row `MYC`, column `y` is -3: the values may be logarithms already"),
        ("cluster gaps.csv", 1, "row `ACTB`, column `x` is inf"),
        ("dist gaps.csv --scale rows", 1, "row `ACTB`, column `x` is inf, and --scale takes finite values"),
        ("cluster apart.csv", 1, "rows `TP53` and `MYC` have no finite distance: no column has a value for both"),
        ("cluster d.csv --distances", 1, "row `a`, column `b` is 1, and row `b`, column `a` is 2"),
        ("cluster d.csv --distances --scale rows", 2, "cannot be used with"),
        ("cluster g.csv --newick t.csv", 1, "must end in .nwk"),
    ];
    for (line, status, message) in cases {
        expect(&mut command(&folder, line)?, status, &[message])?;
    }
    Ok(())
}
