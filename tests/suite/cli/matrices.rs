//! Matrices as text, from this command, numpy, pandas, R and spreadsheets.

use super::compressed::gzip;
use super::sandbox::{Outcome, Sandbox, floats, npy};

const MATRIX: &str = "2 3\n0.5 -2.0 1234.5\n4.25 1e-9 6.0\n";

fn read(format: &str, text: impl AsRef<[u8]>, flags: &str) -> Outcome {
    Sandbox::new().pipe(&format!("convert - - --from {format} --to text {flags}"), text.as_ref())
}

#[test]
fn our_own_text_comes_back_bit_for_bit() {
    let mut random = fastrand::Rng::with_seed(14);
    // The first two are the float whose shortest digits come out wrong by way of a double.
    let mut singles = vec![7.038531e-26, 7.038531e-26, -0.0, f32::INFINITY, f32::NAN, f32::MAX, 1e-45];
    singles.extend(
        std::iter::repeat_with(|| f32::from_bits(random.u32(..))).filter(|x| x.is_finite()).take(59_993),
    );
    let doubles: Vec<_> = (0..6).flat_map(|_| (random.u64(..) & !(1 << 52)).to_le_bytes()).collect();
    let signed = [i64::MIN, i64::MAX, 0, -1, (1 << 53) + 1, 7].map(i64::to_le_bytes).concat();
    let unsigned = [u64::MAX, 3, 0, 9, 1, 7].map(u64::to_le_bytes).concat();
    let sandbox = Sandbox::new();
    for (array, flags) in [
        (npy("<f4", "(200, 300)", &floats(&singles)), "--element-type float32"),
        // One line that is longer than any buffer.
        (npy("<f4", "(1, 60000)", &floats(&singles)), "--element-type float32"),
        (npy("<f8", "(3, 2)", &doubles), ""),
        (npy("<i8", "(2, 3)", &signed), ""),
        (npy("<u8", "(2, 3)", &unsigned), ""),
        (npy("<f2", "(1, 3)", &[1, 0, 0xFF, 0x7B, 0x55, 0x35]), "--element-type float16"),
    ] {
        sandbox.write("a.npy", &array);
        for name in ["a.txt", "a.csv", "a.tsv.gz"] {
            sandbox.run(&format!("convert a.npy {name}")).bytes();
            assert!(
                sandbox.run(&format!("convert {name} - --to npy {flags}")).bytes() == array,
                "{name} {flags}"
            );
        }
    }
    for (ty, cells) in [
        ("tensor<bfloat16>(x[3])", "[0.1, 3e38, -7]"),
        ("tensor(x[2],y[1])", "[[1],[2]]"),
        ("tensor()", "{0.1}"),
    ] {
        sandbox.write("a.literal", format!("{ty}:{cells}"));
        sandbox.run("convert a.literal a.txt").bytes();
        let back = sandbox.run(&format!("convert a.txt - --to tbf --type {ty}")).bytes();
        assert_eq!(back, sandbox.run("convert a.literal - --to tbf").bytes(), "{ty}");
    }
}

#[test]
fn one_matrix_is_read_however_it_was_saved() {
    let plain = "0.5,-2,1234.5\n4.25,1e-9,6\n";
    let utf16: Vec<_> =
        format!("\u{FEFF}{}", plain.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read("text", utf16, "").text(), MATRIX);
    assert_eq!(read("csv", [b"gr\xF6\xDFe,b,c\n", plain.as_bytes()].concat(), "").text(), MATRIX);
    for text in [
        MATRIX,
        plain,
        plain.trim_end(),
        &plain.replace('\n', "\r"),
        &plain.replace(',', " , "),
        &plain.replace(',', ",\t"),
        &format!("a,b,c\n{plain}").replace('\n', ",\n"),
        &format!("\u{FEFF}a,b,c\r\n{}\r\n\r\n", plain.replace('\n', "\r\n")),
        &format!("Weights of run 7\n\n\"a, \"\"b\"\"\nc\",d2,_e\n{plain}"),
        &format!("sep=;\n{}", plain.replace(',', ";")),
        "# x y z, \"unclosed\n5.000000000000000000e-01 -2.0e+00 1.2345E3\n\n  # more\n4.25 1e-9 +6. # last\n# footer",
        "\t0.5  -2   1234.5  \n \t\n  4.25  1e-9 6\n",
        "0.5,-2,1234.5 # first, of two\n4.25,1e-9,6\n",
        "\"0.5\",\"-2\",\"1234.5\"\n\"4.25\",\"1e-9\",\"6\"\n",
        // Decimal commas.
        "a;b;c\n0,5;-2;1234,5\n4,25;1E-09;6\n",
        "0,5\t-2\t1234,5\n4,25\t1e-9\t6\n",
        "\"0,5\",-2,\"1234,5\"\n\"4,25\",1e-9,6\n",
        // An index from pandas or R.
        ",0,1,2\n0,0.5,-2.0,1234.5\n1,4.25,1e-09,6.0\n",
        "\ta\tb\tc\n0\t0.5\t-2.0\t1234.5\n1\t4.25\t1e-09\t6.0\n",
        "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",0.5,-2,1234.5\n\"2\",4.25,1e-09,6\n",
    ] {
        let outcome = read("text", text, "");
        assert_eq!((&*outcome.stderr, &*String::from_utf8_lossy(&outcome.stdout)), ("", MATRIX), "{text:?}");
    }
}

#[test]
fn what_may_be_missing_values_is_left_out_but_not_in_silence() {
    let outcome = read("csv", "0.5,-2,1234.5\r\n,,\r\n4.25,1e-9,6\r\n,,\r\n", "");
    outcome.fails(0, &["note: standard input: line 2 has only empty fields", "1 more"]);
    assert_eq!(outcome.stdout, MATRIX.as_bytes());
    for (text, note) in [
        ("1.5\n\n2.5\n", "line 2 is blank"),
        ("w\npending\n1.5\n2.5\n", "up to 2 are text"),
        ("1.5,2.5,\n", "empty fields at the rows' ends"),
    ] {
        let outcome = read("csv", text, "");
        outcome.fails(0, &["note: ", note]);
        assert_eq!(outcome.stdout, b"1 2\n1.5 2.5\n");
    }
}

#[test]
fn a_column_is_a_vector_unless_the_type_says_otherwise() {
    let sandbox = Sandbox::with("v.txt", "1.5\n2.5\n");
    assert_eq!(sandbox.run("convert v.txt - --to literal").text(), "tensor(d0[2]):[1.5, 2.5]\n");
    let matrix = sandbox.run("convert v.txt - --to literal --type tensor(x[],y[])");
    assert_eq!(matrix.text(), "tensor(x[2],y[1]):[[1.5], [2.5]]\n");
    assert!(sandbox.run("inspect v.txt").text().starts_with("array     float64 [2]\n"));
    assert_eq!(read("text", "1 2\n3 4\n5 6\n", "").text(), "3 2\n1 2\n3 4\n5 6\n");
}

#[test]
fn where_two_readings_fit_the_flag_is_named_and_gives_each() {
    const NAMES: &str = "--first-line names";
    const ROW: &str = "--first-line values";
    const SIZE: &str = "--first-line size";
    const INDEX: &str = "--first-column index";
    const COLUMN: &str = "--first-column values";
    let cases: &[(&str, &[(&str, &str)])] = &[
        ("0,1,2\n7.5,8.5,9.5\n", &[(NAMES, "1 3\n7.5 8.5 9.5\n"), (ROW, "2 3\n0.0 1.0 2.0\n7.5 8.5 9.5\n")]),
        ("0,1\n7,8\n", &[(NAMES, "1 2\n7 8\n"), (ROW, "2 2\n0 1\n7 8\n")]),
        ("0,1,2\n", &[(ROW, "1 3\n0 1 2\n")]),
        ("0\n7.5\n", &[(NAMES, "1 1\n7.5\n"), (ROW, "1 2\n0.0 7.5\n")]),
        ("2025,2026\n7.5,8.5\n", &[(NAMES, "1 2\n7.5 8.5\n")]),
        ("2 2\n1 5\n7 4\n", &[(SIZE, "2 2\n1 5\n7 4\n"), (ROW, "3 2\n2 2\n1 5\n7 4\n")]),
        // Our own text, cut short.
        ("3 2\n1.5 2.5\n", &[(ROW, "2 2\n3.0 2.0\n1.5 2.5\n")]),
        (
            "0,7.5,8\n1,9,6\n",
            &[(INDEX, "2 2\n7.5 8.0\n9.0 6.0\n"), (COLUMN, "2 3\n0.0 7.5 8.0\n1.0 9.0 6.0\n")],
        ),
        ("id,a\n1,5\n2,6\n3,7\n", &[(INDEX, "1 3\n5 6 7\n"), (COLUMN, "3 2\n1 5\n2 6\n3 7\n")]),
        (",a,b\n7,1,2\n3,4,5\n", &[(INDEX, "2 2\n1 2\n4 5\n")]),
        ("7,1.5,2.5\n3,4.5,5.5\n", &[(INDEX, "2 2\n1.5 2.5\n4.5 5.5\n")]),
        ("\"a\" \"b\"\n\"1\" 7 8\n\"2\" 9 6\n", &[(INDEX, "2 2\n7 8\n9 6\n")]),
        ("# words\nplay,1,2\n##ing,4,5\n", &[(INDEX, "2 2\n1 2\n4 5\n")]),
        ("1,250;2,500\n", &[("--decimal comma", "1 2\n1.25 2.5\n")]),
        ("1.250;2.500\n", &[("--decimal point", "1 2\n1.25 2.5\n")]),
        ("7,5\n-0,25\n", &[("--decimal comma", "1 2\n7.5 -0.25\n"), ("--decimal point", "2 2\n7 5\n0 25\n")]),
        ("weight\n7,5\n3,25\n", &[("--decimal comma", "1 2\n7.5 3.25\n")]),
    ];
    for (text, readings) in cases {
        for (flag, expected) in *readings {
            read("text", text, "").fails(2, &[flag]);
            let outcome = read("text", text, flag);
            assert_eq!(
                (&*outcome.stderr, &*String::from_utf8_lossy(&outcome.stdout)),
                ("", *expected),
                "{text:?}"
            );
        }
    }
}

#[test]
fn a_fault_is_given_with_its_line_and_its_cause() {
    for (text, cause) in [
        ("", "is empty"),
        ("# nothing\n\n", "is empty"),
        ("a,b\n", "no row of numbers"),
        ("5,2,3\r\n\r\n# c\r\n4,5\r\n", "line 4 has 2 values, and line 1 has 3"),
        ("5,2\n4,5,6\n", "line 2 has 3 values, and line 1 has 2"),
        ("5,2,3\n4,,6\n", "line 2, column 2: the field is empty"),
        ("5,2,3\n,5,6\n", "line 2, column 1: the field is empty"),
        ("a,b,c\n5,2,\n4,5,\n", "line 1 names 3 columns"),
        ("NA,NA\n4,5\n", "line 1, column 1: \"NA\" is no number; a tensor has no missing values"),
        ("5,2\n#N/A,5\n", "line 2, column 1: \"#N/A\""),
        ("5,2\n7,#DIV/0!\n", "line 2, column 2: \"#DIV/0!\""),
        ("\u{2212}1.5\n2.5\n", "line 1, column 1"),
        ("w\n０．５\n2.5\n", "line 2, column 1"),
        ("1.5,x,3\n4,5,6\n", "--first-line names"),
        ("1.5,2\nTotal,2\n", "line 2, column 1: \"Total\" is not a number"),
        ("1.234,5;2,5\n", "separators of thousands"),
        ("0.5;2,5\n", "--decimal"),
        ("1.5,1e999\n", "out of range"),
        ("0.5,9007199254740993\n", "float64, which the others need, cannot hold"),
        ("3 3\n1 2 3\n4 5 6\n", "gives the size as 3 by 3, and 2 rows of 3 follow"),
        ("5,2\n3,\"4\n", "line 2 has a quote that is never closed"),
        ("\u{0}\u{1}", "not text"),
    ] {
        let outcome = read("text", text, "");
        outcome.fails(1, &["standard input: ", cause]);
        assert_eq!(outcome.stdout, b"", "{text:?}");
    }
    read("text", "a 1\nb \"2\nc 3\"\n", "--first-column index").fails(1, &["line 2 has a quote"]);
    read("text", "[[1, 2], [3, 4]]", "").fails(2, &["--from json"]);
}

#[test]
fn word_vectors_are_read_with_the_flags_that_are_advised() {
    let (flags, plain) =
        ("--first-line size --first-column index", read("text", "0.5 1.5\n2.5 3.5\n", "").bytes());
    for [first, second] in [["fox", "owl"], ["\"", "\"a"], ["a\"", "\"b c\""], ["#", "7"], ["'s", "\"\"\""]] {
        let rows = format!("{first} 0.5 1.5\n{second} 2.5 3.5\n");
        assert_eq!(read("text", format!("2 2\n{rows}"), flags).bytes(), plain, "{rows}");
    }
    let text = "2 2\nfox 0.5 1.5\n\" 2.5 3.5\n";
    read("text", text, "").fails(2, &[flags]);
    read("text", text, "--first-line size").fails(2, &["--first-column index"]);
    read("text", text.replacen('2', "3", 1), flags).fails(1, &["cut short"]);
}

#[test]
fn a_long_pipe_is_kept_aside_and_a_compressed_file_is_not() {
    let row = format!("{}\n", ["0.25"; 10].map(|value| format!("{value:>500}")).join(","));
    let text = row.repeat(1000);
    let expected = npy("<f4", "(1000, 10)", &floats(&[0.25; 10_000]));
    let sandbox = Sandbox::with("a.csv.gz", gzip(text.as_bytes()));
    assert!(
        sandbox.pipe("convert - - --from csv --to npy --element-type float32", text.as_bytes()).bytes()
            == expected
    );
    sandbox.write("a.csv", text);
    sandbox.shell(
        "export TMPDIR=absent; \"$0\" convert a.csv.gz a.npy --element-type float32
        cat a.csv | \"$0\" convert - b.npy --from csv 2> log || test $? = 1; grep -q 'set TMPDIR' log",
    );
    assert!(sandbox.read("a.npy") == expected);
}
