//! Tables of text, as R, spreadsheets and people save them.

use std::fs;

use ironwarp::io::{Table, TableOptions};
use ironwarp::{DType, Device};

use crate::support::*;
use crate::{HostTests, Result};

pub const TESTS: HostTests = named![
    every_dress_gives_the_same_table,
    names_are_found_or_left_out,
    what_is_unclear_names_its_row_and_column,
    options_settle_what_is_unclear,
    written_tables_read_back_and_hold_no_formulas,
    scrambled_tables_never_panic,
];

fn read_with(bytes: impl AsRef<[u8]>, set: impl FnOnce(&mut TableOptions)) -> ironwarp::Result<Table> {
    let (file, mut options) = (tempfile::NamedTempFile::new().unwrap(), TableOptions::default());
    fs::write(&file, bytes).unwrap();
    set(&mut options);
    Table::load(&file, &options, &Device::cpu())
}

fn read(bytes: impl AsRef<[u8]>) -> ironwarp::Result<Table> {
    read_with(bytes, |_| {})
}

/// The names of the rows and of the columns, and the values, on one line.
fn summary(table: ironwarp::Result<Table>) -> String {
    let describe = |table: Table| {
        let [rows, columns] =
            [table.row_names, table.column_names].map(|names| names.map_or("-".into(), |names| names.join(" ")));
        format!("{rows} / {columns} / {:?}", table.values.to_vec::<f64>().unwrap())
    };
    table.map_or_else(|error| error.to_string(), describe)
}

fn every_dress_gives_the_same_table() -> Result {
    const CLEAN: &str = "gene,a,b\nTP53,1.5,-2\nMYC,,1234.5\n";
    let dresses = [
        CLEAN,
        "\u{feff}gene,a,b\r\nTP53,1.5,-2\r\nMYC,NA,1234.5",
        "gene,a,b\rTP53,15e-1,−2\rMYC,#N/A,\"1,234.5\"\r",
        "\"\",\"a\",\"b\"\n\"TP53\",\"1.5\",\"-2\"\n\"MYC\",\"NaN\",\"1234.5\"\n",
        "a\tb\nTP53\t1.5\t-2\nMYC\t\t1234.5\n",
        "\"a\" \"b\"\n\"TP53\"   1.5 -2\n\"MYC\" NA 1234.5\n",
        "gene;a;b\nTP53;1,5;-2\nMYC;;1.234,5\n;;\n;;\n",
        "sep=;\n\"a\";\"b\"\n\"TP53\";1,5;-2\n\"MYC\";NA;1\u{a0}234,5\n",
        "gene,a,b\nTP53,\"1,5\",-2\nMYC,,\"1234,5\"\n",
        "gene, \"a\", b ,\n\nTP53, 1.5, -2,\n  \n MYC ,n/a, 1234.5,\n\n",
        "Expression, by sample; March 2024\ngene,a,b\nTP53,1.5,-2\nMYC,,1234.5\nTotal,1.5,1232.5\n",
        "Results,,\nSamples:,2,\nBy:,Kim,\n,,\ngene,a,b\nTP53,1.5,-2\nMYC,,1234.5\n",
        ",,,\n,Results,,\n,gene,a,b\n,TP53,1.5,-2\n,MYC,,1234.5\n",
        ",treated,\ngene,a,b\nTP53,1.5,-2\nMYC,,1234.5\n",
        "#1.2\n2\t2\nName\tDescription\ta\tb\nTP53\ttumour protein\t1.5\t-2\nMYC\toncogene\t\t1234.5\n",
        "a,b,gene\n1.5,-2,TP53\n,1234.5,MYC\n",
    ];
    let wide = Vec::from_iter("\u{feff}".encode_utf16().chain(CLEAN.encode_utf16()).flat_map(u16::to_le_bytes));
    for bytes in dresses.map(str::as_bytes).into_iter().chain([&wide[..]]) {
        assert_eq!(summary(read(bytes)), "TP53 MYC / a b / [1.5, -2.0, NaN, 1234.5]", "{}", bytes.escape_ascii());
    }
    assert_eq!(
        read(dresses[10])?.notes,
        ["row 1 is taken for a title, and left out", "row 5, `Total`, adds up the others, and is left out"]
    );
    assert_eq!(
        read(dresses[14])?.annotations,
        [("Description".into(), vec!["tumour protein".into(), "oncogene".into()])]
    );
    Ok(())
}

fn names_are_found_or_left_out() -> Result {
    let cases = [
        ("1,2\n3,4\n", "- / - / [1.0, 2.0, 3.0, 4.0]"),
        ("1,,3\n4,,6\n", "- / - / [1.0, NaN, 3.0, 4.0, NaN, 6.0]"),
        ("Title\n1e0 2 3\n4 5 6\n", "- / - / [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]"),
        ("x\n1.5\n-Inf\n", "- / x / [1.5, -inf]"),
        ("x,y\n1,2\n", "- / x y / [1.0, 2.0]"),
        ("x,y\n1,2,\n3,4,\n", "- / x y / [1.0, 2.0, 3.0, 4.0]"),
        ("x,y\n1,2,3\n2,4,5\n", "1 2 / x y / [2.0, 3.0, 4.0, 5.0]"),
        (",0,6\n0,1.5,2\n1,3,4\n", "0 1 / 0 6 / [1.5, 2.0, 3.0, 4.0]"),
        ("id,x,y,9\n1007_s_at,1,2,3\n\"7,a\"\"\",4,5,6\n", "1007_s_at 7,a\" / x y 9 / [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]"),
        ("g;x\na;1,234\nb;2\n", "a b / x / [1.234, 2.0]"),
        ("g,x\na,1\nb,2\ntotal,9\n", "a b total / x / [1.0, 2.0, 9.0]"),
    ];
    cases.into_iter().for_each(|(text, expected)| assert_eq!(summary(read(text)), expected, "{text:?}"));
    assert!(read("id,x\n7157,1\n4609,2\n1956,3\n")?.notes[0].contains("column `id` is read as values"));
    Ok(())
}

fn what_is_unclear_names_its_row_and_column() -> Result {
    let cases: &[(&[u8], &str)] = &[
        (b"g,x,y\r\n\r\na,1,2\r\nb,3,oops\r\n", "row 4, column 3 (`y`) is `oops`, which is not a number"),
        (b"g,x\r\"two\rlines\",1\rb,#DIV/0!\r", "row 4, column 2 (`x`) is `#DIV/0!`"),
        (b"g,x,y\na,1,12%\nb,2,15%\n", "row 2, column 3 (`y`) is `12%`"),
        (b"g,x,y\na,1,5 mg\nb,2,7 mg\n", "row 2, column 3 (`y`) is `5 mg`"),
        (b"x,y\n1,2\nabout 3,4\n5,6\n", "row 3, column 1 (`x`) is `about 3`"),
        (b"g,x,y\n,mg,mg\na,1,2\n", "row 2, column 2 (`x`) is `mg`"),
        (
            b"g,x,y\na,1,2\nb,3\nc,4,5\n",
            "row 3, which starts with `b`, has 2 cells, and the header in row 1 calls for 3",
        ),
        (b"g,x,y\na,1,2\nb,3,4,5\nc,4,5\n", "row 3, which starts with `b`, has 4 cells"),
        (b"1,2\n3,4,5\n6,7,8\n", "row 1, which starts with `1`, has 2 cells"),
        (b"g,x\na,1\n\"b,2\nc,3\n", "row 3, which starts with `b,2 c,3`, has 1 cell,"),
        (b"g\tx\na\t1,234\nb\t5\n", "row 2, column 2 (`x`) is `1,234`, which may have a decimal mark or thousands"),
        (b"g;x\na;1.234\nb;5\n", "row 2, column 2 (`x`) is `1.234`, which may"),
        (b"g;x\na;1.5\nb;2,125\n", "row 3, column 2 (`x`) is `2,125`, which may"),
        (b"g;x\na;1.5\nb;2,5\n", "is `1.5`, but row 3, column 2 (`x`) is `2,5`"),
        (b"gene,0,6\na,1,2\nb,3,4\n", "row 1, column 1 is `gene`, and the row has numbers too"),
        (b"x\n1,5\n2,5\n", "row 1 has one cell and row 2 has two"),
        (b"g,x\nb\xe9ta,1\n", "row 2 is not text in UTF-8"),
        (b"g,x,y\n", "it has no numbers"),
        (b" \n\n", "the file has no rows"),
        (b"PK\x03\x04", "it is a workbook"),
    ];
    cases.iter().for_each(|(bytes, message)| assert_error(read(bytes), message));
    Ok(())
}

fn options_settle_what_is_unclear() -> Result {
    type Setting = fn(&mut TableOptions);
    let cases: [(&[u8], Setting, &str); 9] = [
        (b"gene,0,6\na,1,2\n", |to| to.header = Some(true), "a / 0 6 / [1.0, 2.0]"),
        (b"a,0,6\nb,1,2\n", |to| to.header = Some(false), "a b / - / [0.0, 6.0, 1.0, 2.0]"),
        (b"id,x\n7157,1\n", |to| to.row_names = Some(true), "7157 / x / [1.0]"),
        (b"x\n1,5\n2,5\n", |to| to.separator = Some(';'), "- / x / [1.5, 2.5]"),
        (b"x\ty\n1,234\t1\n", |to| to.decimal_comma = Some(false), "- / x y / [1234.0, 1.0]"),
        (b"x\ty\n1,234\t1\n", |to| to.decimal_comma = Some(true), "- / x y / [1.234, 1.0]"),
        (b"n,2\r\nx,y\r\n1,2\r\n", |to| to.skip = Some(1), "- / x y / [1.0, 2.0]"),
        (b"x,y,z\n1,2%,3\n", |to| to.ignore = vec!["y".into(), "3".into()], "- / x / [1.0]"),
        (b"g,x\nb\xe9ta,1\n", |to| to.encoding = Some("windows-1252".into()), "béta / x / [1.0]"),
    ];
    cases.into_iter().for_each(|(bytes, set, expected)| assert_eq!(summary(read_with(bytes, set)), expected));
    assert_error(read_with("x\n1\n", |to| to.ignore = vec!["y".into()]), "no column `y` to ignore");
    Ok(())
}

fn written_tables_read_back_and_hold_no_formulas() -> Result {
    let (folder, values) = (tempfile::tempdir()?, [0.1 + 0.2, -0.0, f64::NAN, 1e300, f64::NEG_INFINITY, 100.0]);
    let mut table = Table::new(upload(&values, &[3, 2], DType::F64, &Device::cpu())?)?;
    table.row_names = Some(["=1+1", "a,\"b\"\nc", "'@x"].map(String::from).into());
    table.column_names = Some(["-1", "+cmd"].map(String::from).into());
    for path in ["t.csv", "t.TSV"].map(|name| folder.path().join(name)) {
        table.save(&path)?;
        assert_eq!(summary(read(fs::read(path)?)), summary(Ok(table.clone())));
    }
    let expected = ",-1,'+cmd\n'=1+1,0.30000000000000004,-0\n\"a,\"\"b\"\"\nc\",NA,1e+300\n''@x,-Inf,100\n";
    assert_eq!(fs::read_to_string(folder.path().join("t.csv"))?, expected);
    table.column_names = Some(Vec::new());
    assert_error(table.save(folder.path().join("t.csv")), "there are 0 names for 2 columns");
    assert_eq!(fs::read_to_string(folder.path().join("t.csv"))?, expected);
    Ok(())
}

fn scrambled_tables_never_panic() -> Result {
    let pieces =
        ["1", "2.5", "1,234", "x", "é", "NA", "total", ",", ",", ",", ";", "\t", " ", "\n", "\n", "\r", "\"", "−"];
    let (mut random, mut tables) = (Random::new(1), 0);
    for _ in 0..3000 {
        let text = String::from_iter((0..random.up_to(14)).map(|_| random.pick(&pieces)));
        let [header, row_names] = [(); 2].map(|()| random.pick(&[None, None, Some(true), Some(false)]));
        let skip = random.pick(&[None, None, Some(0), Some(1), Some(usize::MAX)]);
        if let Ok(table) = read_with(&text, |to| (to.header, to.row_names, to.skip) = (header, row_names, skip)) {
            table.write(&mut Vec::new(), b',').map_err(|error| format!("{text:?}: {error}"))?;
            tables += 1;
        }
    }
    assert!(tables > 100, "{tables}");
    Ok(())
}
