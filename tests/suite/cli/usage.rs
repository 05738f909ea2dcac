//! Help, completions, and flags that do not suit the job.

use super::sandbox::{Sandbox, floats, npy};

#[test]
fn bad_usage_exits_with_2_and_writes_nothing() {
    let sandbox = Sandbox::with("a.npy", npy("<f4", "(1,)", &floats(&[1.0])));
    sandbox.write("scalar.npy", npy("<f4", "()", &floats(&[1.0])));
    sandbox.write("a.literal", "tensor(x[1]):[1]");
    sandbox.write("a.hex", "01");
    let before = sandbox.list("");
    for (line, phrase) in [
        ("convert a.npy", "<OUTPUT>"),
        ("convert a.npy b.bin", "format of b.bin; give it with --to"),
        ("convert a.npy -", "standard output; give it with --to"),
        ("convert - b.tbf", "standard input; give it with --from"),
        ("convert a.npy b.npz", "read but not written"),
        ("convert a.npy b.bin --to fvecs", "possible values"),
        ("convert a.npy b.tbf --first-line names", "apply only where text"),
        ("convert a.npy b.tbf --source-type int8", "only to --from raw"),
        ("convert a.npy b.tbf --exclude w", "output is a folder"),
        ("inspect a.npy --decimal comma", "apply only where text"),
        ("convert a.npy folder/", "only a safetensors file"),
        ("convert a.hex b.tbf", "a.hex: --type is required"),
        ("convert a.npy b.tbf --type tensor(x[", "not a tensor type"),
        ("convert a.npy b.tbf --type tensor(x[1]) --cell-type float", "different cell types"),
        ("convert a.npy b.npy --type tensor(x[1])", "--type applies only"),
        ("convert a.npy b.tbf --tensor w", "--tensor applies only"),
        ("convert a.npy b.safetensors --tensor __metadata__", "keeps for itself"),
        ("convert a.npy b.tbf --element-type int8", "use --cell-type"),
        ("convert a.literal b.npy --cell-type int8", "use --element-type"),
        ("convert a.npy b.tbf --cell-type float16", "bfloat16"),
        ("convert scalar.npy b.tbf --cell-type int8", "cannot apply to a scalar"),
        ("convert a.npy b.npy --element-type bfloat16", "cannot hold bfloat16"),
        ("convert a.npy b.json --precision 3", "--precision applies only"),
        ("convert a.npy b.tbf --scale nan", "finite"),
        ("convert a.npy b.tbf --drop-zeros", "--drop-zeros needs a mapped dimension"),
        ("convert a.npy b.npy --drop-zeros", "--drop-zeros applies only"),
        ("convert a.npy b.tbf --truncate", "--type"),
        ("convert a.npy b.tbf --pack-bits --cell-type float", "makes int8 cells"),
        ("convert a.npy b.tbf --pack-bits --saturate", "cannot be used with"),
        ("convert scalar.npy b.tbf --pack-bits", "--pack-bits needs"),
        ("convert a.npy b.tbf --unpack-bits", "--unpack-bits applies only"),
        ("convert a.literal b.npy --unpack-bits", "--unpack-bits needs int8"),
        ("inspect a.npy --tensor w", "--tensor applies only"),
        ("inspect a.npy --type tensor(x[1])", "--type applies only"),
        ("completions dos", "bash"),
    ] {
        sandbox.run(line).fails(2, &[phrase]);
        assert_eq!(sandbox.list(""), before, "{line}");
    }
}

#[test]
fn the_examples_in_the_help_run() {
    let sandbox = Sandbox::with("weights.npy", npy("<f4", "(2, 384)", &floats(&[0.5; 768])));
    sandbox.shell(
        "cp weights.npy embedding.npy; cp weights.npy unit.npy
        \"$0\" convert weights.npy model.safetensors --tensor pooler.dense.bias",
    );
    for command in ["convert", "inspect"] {
        let help = sandbox.run(&format!("{command} --help")).text();
        let examples = help.split_once("Examples:\n").unwrap().1.split("\n\n").next().unwrap();
        assert!(examples.lines().count() >= 5, "{help}");
        sandbox.shell(&format!("exec > /dev/null\n{}", examples.replace("tensorwire", "\"$0\"")));
    }
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Sandbox::new().run(&format!("completions {shell}")).text();
        assert!(script.contains("cell-type") && script.contains("nearest-even"), "{shell}");
    }
}
