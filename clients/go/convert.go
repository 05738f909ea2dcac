package tensorwire

import (
	"context"

	"tensorwire/codecpb"
)

// ConvertOptions say what to make of an encoded tensor.
type ConvertOptions struct {
	Format Format
	// CellType is unchanged by default.
	CellType   CellType
	Conversion Conversion
}

// Convert changes the format or the cell type of a tensor of any size.
func (c *Client) Convert(ctx context.Context, encoded Encoded, to ConvertOptions) (Encoded, error) {
	if err := checkType(encoded.Type); err != nil {
		return Encoded{}, err
	}
	if readCost(encoded, cellSize(to.Format)).fits() {
		request := &codecpb.ConvertRequest{
			Format: encoded.Format, Type: encoded.Type,
			ToFormat: to.Format, ToCellType: to.CellType, Conversion: to.Conversion.message(),
		}
		request.Encoded, request.Text = encoded.fields()
		response, err := unary(ctx, c, c.stub.Convert, request)
		if err == nil {
			return encodedOf(to.Format, response.GetEncoded(), response.GetText(), response.GetType()), nil
		} else if !tooLarge(err) {
			return Encoded{}, err
		}
	}
	return c.convertInTwoSteps(ctx, encoded, to)
}

// convertInTwoSteps stands in for a streaming Convert, which the service lacks. The first
// step does all the converting, so that a number in text is rounded as Convert rounds it.
func (c *Client) convertInTwoSteps(ctx context.Context, encoded Encoded, to ConvertOptions) (Encoded, error) {
	cells := &sliceOutput[byte]{trusted: int64(len(encoded.Data))}
	decode := func(element ElementType) (Description, error) {
		return c.decodeStream(ctx, cells, sliceInput(encoded.Data), encoded.Format, encoded.Type, element, DecodeOptions{Conversion: to.Conversion})
	}
	description, err := decode(elementOfCell[to.CellType])
	// A scalar is a double whatever was asked for.
	if err == nil && len(description.Shape) == 0 {
		description, err = decode(ElementFloat64)
	}
	if err != nil {
		return Encoded{}, err
	}
	return c.encode(ctx, description.Layout, cells.data, EncodeOptions{Format: to.Format, CellType: to.CellType})
}

var elementOfCell = map[CellType]ElementType{
	CellDouble: ElementFloat64, CellFloat: ElementFloat32, CellBFloat16: ElementBFloat16, CellInt8: ElementInt8,
}
