//! The flags that shape a conversion, and which of them go together.

use crate::cli::failure::{Failure, Result, refuse};
use crate::cli::knobs::{Conversions, Given};
use crate::cli::{flags, reading};
use crate::codec::{CellType, Conversion, ElementType, Rounding, TensorType};
use crate::documents;
use crate::files::{FileFormat, Reading, safetensors};

#[derive(Clone, clap::Args)]
pub struct Options {
    /// The tensor to read from a safetensors or .npz file, or its name in safetensors that is written
    #[arg(long, value_name = "NAME")]
    pub tensor: Option<String>,
    /// The tensor's type. It names an array's axes in order, and is needed for text that has no type
    #[arg(long = "type", value_name = "TYPE")]
    pub ty: Option<TensorType>,
    /// The cells of a Vespa tensor that is written [default: unchanged, or what suits the array]
    #[arg(long, value_name = "TYPE", value_parser = flags::cell_type())]
    pub cell_type: Option<CellType>,
    /// The elements of an array that is written [default: unchanged; float32 for bfloat16 in .npy]
    #[arg(long, value_name = "TYPE", value_parser = flags::element_type(), conflicts_with = "pack-bits")]
    pub element_type: Option<ElementType>,
    /// Write eight elements of 0 or 1 for each int8 cell
    #[arg(long, conflicts_with_all = ["reject-non-finite", "pack-bits"])]
    pub unpack_bits: bool,
    /// Digits after the point, with --to text, csv or tsv [default: the fewest that are exact]
    #[arg(long, value_name = "DIGITS")]
    pub precision: Option<u8>,

    #[command(flatten)]
    values: Given<Conversions>,
    #[command(flatten)]
    reading: reading::Args,
}

impl Options {
    /// [`check`](Self::check) has refused any value that is wrong.
    pub fn conversion(&self) -> Conversion {
        self.try_conversion().unwrap_or_default()
    }

    fn try_conversion(&self) -> documents::Result<Conversion> {
        let mut options = documents::Options::default();
        self.values.iter().try_for_each(|(name, value)| options.set(name, value))?;
        options.conversion().check()?;
        Ok(options.conversion())
    }

    pub fn reading(&self) -> Reading<'_> {
        let mut reading = self.reading.with(self.tensor.as_deref(), self.ty.as_ref());
        let cells = self.cell_type.or(self.ty.as_ref().map(TensorType::cell_type));
        let written = self.element_type.or(cells.map(CellType::element_type));
        let conversion = self.conversion();
        let is_computed = conversion.scale.is_some() || conversion.normalize.is_some();
        reading.packs_bits = conversion.pack_bits;
        reading.text.is_single = !is_computed
            && matches!(
                (written, conversion.rounding),
                (Some(ElementType::Float32), Rounding::Vespa | Rounding::NearestEven)
                    | (Some(ElementType::BFloat16), Rounding::Vespa)
            );
        reading
    }

    /// Refuses every flag that could have no effect between these formats.
    pub fn check(&self, from: FileFormat, to: FileFormat) -> Result {
        use FileFormat::{Npy, Raw, Safetensors};
        self.reading.check(from)?;
        let conversion =
            self.try_conversion().map_err(|error| Failure::Usage(format!("--{}", error.problem)))?;
        let (reads_array, writes_array) = (from.encoded().is_none(), to.encoded().is_none());
        let stated = self.ty.as_ref().map(TensorType::cell_type).filter(|_| reads_array);
        let rules = [
            (
                conversion.truncate && self.ty.is_none(),
                "--truncate needs --type, which says how much to keep",
            ),
            (
                self.tensor.is_some() && !from.has_names() && to != Safetensors,
                "--tensor applies only where a safetensors or .npz file is read, or safetensors is written",
            ),
            (
                to == Safetensors && self.tensor.as_deref() == Some(safetensors::METADATA_KEY),
                "--tensor cannot be __metadata__, which safetensors keeps for itself",
            ),
            (
                self.ty.is_some() && reads_array && writes_array && !conversion.truncate && from != Raw,
                "--type applies only where a Vespa tensor is read or written; between arrays, use --element-type",
            ),
            (
                self.cell_type.is_some() && writes_array,
                "--cell-type applies only where a Vespa tensor is written; for an array, use --element-type",
            ),
            (
                self.element_type.is_some() && !writes_array,
                "--element-type applies only where an array is written; for a Vespa tensor, use --cell-type",
            ),
            (
                stated.zip(self.cell_type).is_some_and(|(stated, chosen)| stated != chosen),
                "--cell-type and --type name different cell types; a type with no <...> has double cells",
            ),
            (
                to == Npy && self.element_type == Some(ElementType::BFloat16),
                "an .npy file cannot hold bfloat16; use --element-type float32, or write safetensors",
            ),
            (
                conversion.drop_zeros && writes_array,
                "--drop-zeros applies only where a Vespa tensor is written",
            ),
            (
                conversion.pack_bits
                    && self.cell_type.or(stated).is_some_and(|cells| cells != CellType::Int8),
                "--pack-bits makes int8 cells, so --cell-type and --type cannot name others",
            ),
            (self.unpack_bits && !writes_array, "--unpack-bits applies only where an array is written"),
            (
                self.precision.is_some() && to.separator().is_none(),
                "--precision applies only to --to text, csv or tsv",
            ),
            (
                conversion.truncate && from == Raw,
                "--truncate cannot apply to raw bytes, whose shape --type must give; convert them to .npy first",
            ),
        ];
        rules.into_iter().try_for_each(|(wrong, message)| refuse(wrong, message))
    }
}
