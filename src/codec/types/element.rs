//! How one number is stored, by Vespa and by the caller.

/// How Vespa stores a cell. The discriminant is its number in the binary format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellType {
    /// IEEE 754 binary64.
    Double = 0,
    /// IEEE 754 binary32.
    Float = 1,
    /// The top 16 bits of a float.
    BFloat16 = 2,
    /// A signed byte.
    Int8 = 3,
}

impl CellType {
    /// Every cell type, in the order of the binary format.
    pub const ALL: [Self; 4] = [Self::Double, Self::Float, Self::BFloat16, Self::Int8];

    /// The name in a type string.
    pub fn name(self) -> &'static str {
        match self {
            Self::Double => "double",
            Self::Float => "float",
            Self::BFloat16 => "bfloat16",
            Self::Int8 => "int8",
        }
    }

    /// The element type with the same bits.
    pub fn element_type(self) -> ElementType {
        match self {
            Self::Double => ElementType::Float64,
            Self::Float => ElementType::Float32,
            Self::BFloat16 => ElementType::BFloat16,
            Self::Int8 => ElementType::Int8,
        }
    }

    /// Bytes per cell.
    pub fn size(self) -> usize {
        self.element_type().size()
    }

    /// A cell as Vespa's binary and hex forms have it.
    pub(crate) fn layout(self) -> Layout {
        Layout { element_type: self.element_type(), order: ByteOrder::Big }
    }
}

/// How the caller stores an element, named as numpy names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum ElementType {
    Float64,
    Float32,
    Float16,
    BFloat16,
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Bool,
}

use ElementType::*;

impl ElementType {
    /// Every element type.
    pub const ALL: [Self; 13] =
        [Float64, Float32, Float16, BFloat16, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Bool];

    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Float64 => "float64",
            Float32 => "float32",
            Float16 => "float16",
            BFloat16 => "bfloat16",
            Int8 => "int8",
            Int16 => "int16",
            Int32 => "int32",
            Int64 => "int64",
            UInt8 => "uint8",
            UInt16 => "uint16",
            UInt32 => "uint32",
            UInt64 => "uint64",
            Bool => "bool",
        }
    }

    /// Bytes per element.
    pub fn size(self) -> usize {
        match self {
            Float64 | Int64 | UInt64 => 8,
            Float32 | Int32 | UInt32 => 4,
            Float16 | BFloat16 | Int16 | UInt16 => 2,
            Int8 | UInt8 | Bool => 1,
        }
    }

    /// The smallest cell type that holds these elements, or the widest where none does.
    pub(crate) fn default_cell_type(self) -> CellType {
        match self {
            Float32 | Float16 | Int16 | UInt16 | UInt8 => CellType::Float,
            BFloat16 => CellType::BFloat16,
            Int8 | Bool => CellType::Int8,
            Float64 | Int32 | Int64 | UInt32 | UInt64 => CellType::Double,
        }
    }

    /// The least and the greatest value of an integer type; `None` for a floating type.
    pub(crate) fn integer_range(self) -> Option<(i128, i128)> {
        let bits = 8 * self.size();
        match self {
            Float64 | Float32 | Float16 | BFloat16 => None,
            Int8 | Int16 | Int32 | Int64 => Some((-(1 << (bits - 1)), (1 << (bits - 1)) - 1)),
            UInt8 | UInt16 | UInt32 | UInt64 => Some((0, (1 << bits) - 1)),
            Bool => Some((0, 1)),
        }
    }

    /// An element as arrays have it by default: little-endian.
    pub(crate) fn layout(self) -> Layout {
        Layout { element_type: self, order: ByteOrder::Little }
    }
}

/// Which byte of a number comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    /// The least significant.
    Little,
    /// The most significant.
    Big,
}

impl ByteOrder {
    /// The order of this machine's own numbers.
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };
}

/// The bytes of one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    /// Its type.
    pub element_type: ElementType,
    /// Its byte order.
    pub order: ByteOrder,
}

impl Layout {
    /// An `f64` in memory.
    pub const F64: Self = Self { element_type: Float64, order: ByteOrder::NATIVE };

    /// Bytes per number.
    pub fn size(self) -> usize {
        self.element_type.size()
    }
}
