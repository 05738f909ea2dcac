package tensorwire

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"tensorwire/codecpb"
)

// encodeList is a [list] of arrays to encode.
type encodeList[T Element] struct {
	client  *Client
	items   Rows[T]
	options EncodeOptions
}

func (l *encodeList[T]) count() int { return l.items.count }

func (l *encodeList[T]) size(i int) int { return l.items.at(i).inputSize() }

// mapped counts a tensor's mapped dimensions. In a type, only those have braces.
func (l *encodeList[T]) mapped(t Tensor[T]) int {
	return cmp.Or(len(t.Mapped), strings.Count(l.options.Type, "{"))
}

func (l *encodeList[T]) hasIndexed(t Tensor[T]) bool {
	return len(t.Indexed) > 0 || strings.Contains(l.options.Type, "[")
}

const noLength = -1

// length counts the elements of a dense row, or those along the last axis of a mixed one that has any.
func (l *encodeList[T]) length(i int) int {
	switch t := l.items.at(i); {
	case l.mapped(t) == 0:
		return len(t.Data)
	case l.hasIndexed(t) && len(t.Shape) > 1 && len(t.Data) > 0:
		return t.Shape[len(t.Shape)-1]
	default:
		return noLength
	}
}

// Rows have no lengths of their own, so elements or labels too many would pass for the next row's.
func (l *encodeList[T]) fitsRow(i int) bool {
	t := l.items.at(i)
	mapped := l.mapped(t)
	if mapped == 0 {
		return len(t.Labels) == 0 && (len(t.Shape) == 0 || t.fillsShape())
	}
	// Without its axis 0, such a shape would count as left out.
	if len(t.Shape) == 1 && l.hasIndexed(t) {
		return false
	}
	return len(t.Shape) > 0 && t.fillsShape() && (len(t.Labels) == 0 || len(t.Labels) == t.Shape[0]*mapped)
}

func (l *encodeList[T]) alike(i, j int) bool {
	a, b := l.items.at(i), l.items.at(j)
	if !slices.Equal(a.Indexed, b.Indexed) || !slices.Equal(a.Mapped, b.Mapped) {
		return false
	}
	if l.mapped(a) == 0 {
		return len(a.Data) == len(b.Data) && slices.Equal(a.Shape, b.Shape)
	}
	return slices.Equal(a.Shape[1:], b.Shape[1:]) &&
		(a.Shape[0] == 0 || b.Shape[0] == 0 || (len(a.Labels) == 0) == (len(b.Labels) == 0))
}

// rowsRequest is the request without its elements.
func (l *encodeList[T]) rowsRequest(start, count int) (*codecpb.EncodeRowsRequest, error) {
	first := l.items.at(start)
	layout, mapped := first.layout(), l.mapped(first) > 0
	if mapped {
		layout.Shape = layout.Shape[1:]
	}
	header, err := l.options.header(layout)
	if err != nil {
		return nil, err
	}
	request := &codecpb.EncodeRowsRequest{Header: header, RowCount: uint32(count)}
	for n := 0; mapped && n < count; n++ {
		t := l.items.at(start + n)
		request.BlockCounts = append(request.BlockCounts, uint32(t.Shape[0]))
		if err := checkUTF8("label", t.Labels); err != nil {
			return nil, err
		}
		for _, label := range t.Labels {
			request.LabelText = append(request.LabelText, label...)
			request.LabelLengths = append(request.LabelLengths, uint32(len(label)))
		}
	}
	return request, nil
}

func (l *encodeList[T]) rows(ctx context.Context, start int, results []Result[Encoded]) error {
	request, err := l.rowsRequest(start, len(results))
	if err != nil {
		return err
	}
	row := func(n int) []byte { return bytesOf(l.items.at(start + n).Data) }
	response, err := packed(len(results), row, func(data []byte) (*codecpb.EncodeRowsResponse, error) {
		request.Data = data
		return unary(ctx, l.client, l.client.stub.EncodeRows, request)
	})
	if err != nil {
		return err
	}
	data, lengths := response.GetData(), response.GetLengths()
	if len(lengths) != len(results) || sum(lengths) != int64(len(data)) {
		return badReply("%d lengths of %d bytes came for %d rows of %d bytes", len(lengths), sum(lengths), len(results), len(data))
	}
	for n, length := range lengths {
		results[n].Value = encodedOf(l.options.Format, cutOff(&data, int(length)), response.GetType())
	}
	return markFailed(results, response.GetErrors())
}

func (l *encodeList[T]) request(i int) (*codecpb.EncodeRequest, error) {
	t := l.items.at(i)
	return l.options.request(t.layout(), bytesOf(t.Data))
}

func (l *encodeList[T]) batch(ctx context.Context, requests []*codecpb.EncodeRequest) ([]Result[Encoded], error) {
	response, err := unary(ctx, l.client, l.client.stub.EncodeBatch, &codecpb.EncodeBatchRequest{Requests: requests})
	results := make([]Result[Encoded], len(response.GetResults()))
	for n, item := range response.GetResults() {
		if results[n].Err = itemError(item.GetError()); results[n].Err == nil {
			results[n].Value = encodedIn(item.GetResponse(), l.options.Format)
		}
	}
	return results, err
}

func (l *encodeList[T]) alone(ctx context.Context, i int) (Encoded, error) {
	return Encode(ctx, l.client, l.items.at(i), l.options)
}
