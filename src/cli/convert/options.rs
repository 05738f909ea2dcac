//! The flags that shape a conversion, and which of them go together.

use crate::cli::failure::{Result, refuse};
use crate::cli::{flags, reading};
use crate::codec::{CellType, Conversion, ElementType, Normalize, Rounding, TensorType};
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
    #[arg(long, value_name = "TYPE", value_parser = flags::element_type())]
    pub element_type: Option<ElementType>,
    /// Store one bit per element along the last axis: 1 if it is above zero
    #[arg(long, conflicts_with_all = ["unpack_bits", "element_type", "rounding", "saturate"])]
    pub pack_bits: bool,
    /// Write eight elements of 0 or 1 for each int8 cell
    #[arg(long, conflicts_with = "reject_non_finite")]
    pub unpack_bits: bool,
    /// Digits after the point, with --to text, csv or tsv [default: the fewest that are exact]
    #[arg(long, value_name = "DIGITS")]
    pub precision: Option<u8>,

    /// For a value that the output cannot hold exactly. The default, vespa, rounds between floating
    /// types as Vespa does, and is exact to and from integers
    #[arg(long, value_name = "MODE", value_parser = flags::rounding(), help_heading = "Values")]
    rounding: Option<Rounding>,
    /// Clamp values that are out of range, which are otherwise refused
    #[arg(long, help_heading = "Values")]
    saturate: bool,
    /// Multiply each value by this first: 127 turns unit vectors into int8
    #[arg(long, value_name = "FACTOR", value_parser = flags::finite, allow_hyphen_values = true, help_heading = "Values")]
    scale: Option<f64>,
    /// Refuse NaN and infinity
    #[arg(long, help_heading = "Values")]
    reject_non_finite: bool,
    /// The numbers are the cells' bits: uint8 or 128 to 255 for int8, and 16-bit integers for bfloat16
    #[arg(long, conflicts_with_all = ["rounding", "saturate", "scale", "normalize", "pack_bits"], help_heading = "Values")]
    reinterpret: bool,
    /// Keep the leading elements of the last axis, as many as --type takes
    #[arg(long, requires = "ty", help_heading = "Values")]
    truncate: bool,
    /// Divide each vector along the last axis by its length or its greatest magnitude, before --scale
    #[arg(long, value_name = "BY", value_parser = flags::normalize(), help_heading = "Values")]
    normalize: Option<Normalize>,
    /// Leave out the blocks whose cells all come out as zero
    #[arg(long, help_heading = "Values")]
    drop_zeros: bool,

    #[command(flatten)]
    reading: reading::Args,
}

impl Options {
    pub fn conversion(&self) -> Conversion {
        Conversion::default()
            .with_rounding(self.rounding.unwrap_or_default())
            .with_saturate(self.saturate)
            .with_scale(self.scale)
            .with_reject_non_finite(self.reject_non_finite)
            .with_reinterpret(self.reinterpret)
            .with_truncate(self.truncate)
            .with_normalize(self.normalize)
            .with_pack_bits(self.pack_bits)
            .with_drop_zeros(self.drop_zeros)
    }

    pub fn reading(&self) -> Reading<'_> {
        let mut reading = self.reading.with(self.tensor.as_deref(), self.ty.as_ref());
        let cells = self.cell_type.or(self.ty.as_ref().map(TensorType::cell_type));
        let written = self.element_type.or(cells.map(CellType::element_type));
        let is_computed = self.scale.is_some() || self.normalize.is_some();
        reading.packs_bits = self.pack_bits;
        reading.text.is_single = !is_computed
            && matches!(
                (written, self.rounding.unwrap_or_default()),
                (Some(ElementType::Float32), Rounding::Vespa | Rounding::NearestEven)
                    | (Some(ElementType::BFloat16), Rounding::Vespa)
            );
        reading
    }

    /// Refuses every flag that could have no effect between these formats.
    pub fn check(&self, from: FileFormat, to: FileFormat) -> Result {
        use FileFormat::{Npy, Raw, Safetensors};
        self.reading.check(from)?;
        let (reads_array, writes_array) = (from.encoded().is_none(), to.encoded().is_none());
        let stated = self.ty.as_ref().map(TensorType::cell_type).filter(|_| reads_array);
        let rules = [
            (
                self.tensor.is_some() && !from.has_names() && to != Safetensors,
                "--tensor applies only where a safetensors or .npz file is read, or safetensors is written",
            ),
            (
                to == Safetensors && self.tensor.as_deref() == Some(safetensors::METADATA_KEY),
                "--tensor cannot be __metadata__, which safetensors keeps for itself",
            ),
            (
                self.ty.is_some() && reads_array && writes_array && !self.truncate && from != Raw,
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
            (self.drop_zeros && writes_array, "--drop-zeros applies only where a Vespa tensor is written"),
            (
                self.pack_bits && self.cell_type.or(stated).is_some_and(|cells| cells != CellType::Int8),
                "--pack-bits makes int8 cells, so --cell-type and --type cannot name others",
            ),
            (self.unpack_bits && !writes_array, "--unpack-bits applies only where an array is written"),
            (
                self.precision.is_some() && to.separator().is_none(),
                "--precision applies only to --to text, csv or tsv",
            ),
            (
                self.truncate && from == Raw,
                "--truncate cannot apply to raw bytes, whose shape --type must give; convert them to .npy first",
            ),
        ];
        rules.into_iter().try_for_each(|(wrong, message)| refuse(wrong, message))
    }
}
