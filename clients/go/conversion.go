package tensorwire

import "tensorwire/codecpb"

// Conversion says what happens to a value on its way to another type. By default a
// value that would wrap, turn infinite or lose its fraction is an error.
type Conversion struct {
	Rounding Rounding
	// Saturate clamps values to the target's range.
	Saturate bool
	// Scale, unless zero, multiplies each value first: 127 quantizes unit vectors to int8.
	Scale float64
	// RejectNonFinite makes NaN and infinity errors.
	RejectNonFinite bool
	// Reinterpret says that the numbers already are the cells' bits: uint8, and the numbers
	// 128 to 255, for int8 cells, and 16-bit integers for bfloat16 cells.
	Reinterpret bool
	// Truncate keeps the leading elements of the last axis, as many as the type takes.
	Truncate bool
	// Normalize applies after Truncate and before Scale.
	Normalize Normalize
	// DropZeros leaves out the blocks whose cells all come out as zero. The others keep
	// their labels or numbers.
	DropZeros bool
}

func (c Conversion) message() *codecpb.Conversion {
	if c == (Conversion{}) {
		return nil
	}
	message := &codecpb.Conversion{
		Rounding: c.Rounding, Saturate: c.Saturate, RejectNonFinite: c.RejectNonFinite, Reinterpret: c.Reinterpret,
		Truncate: c.Truncate, Normalize: c.Normalize, DropZeros: c.DropZeros,
	}
	if c.Scale != 0 {
		message.Scale = &c.Scale
	}
	return message
}
