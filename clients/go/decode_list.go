package tensorwire

import (
	"context"
	"math"

	"tensorwire/codecpb"
)

// decodeList is a [list] of tensors to decode.
type decodeList[T Element] struct {
	client  *Client
	items   []Encoded
	options DecodeOptions
}

func (l *decodeList[T]) count() int { return len(l.items) }

func (l *decodeList[T]) size(i int) int { return len(l.items[i].Data) }

func (l *decodeList[T]) fitsRow(i int) bool { return l.items[i].isReadable() }

func (l *decodeList[T]) alike(i, j int) bool {
	a, b := &l.items[i], &l.items[j]
	return a.Format == b.Format && (a.Type == b.Type || l.options.Type != "")
}

func (l *decodeList[T]) rows(ctx context.Context, start int, results []Result[Decoded[T]]) error {
	items := l.items[start : start+len(results)]
	header, err := l.options.header(items[0].Format, items[0].Type, elementTypeOf[T]())
	if err != nil {
		return err
	}
	lengths := make([]uint32, len(items))
	for n := range items {
		lengths[n] = uint32(len(items[n].Data))
	}
	row := func(n int) []byte { return items[n].Data }
	response, err := packed(len(items), row, func(data []byte) (*codecpb.DecodeRowsResponse, error) {
		return unary(ctx, l.client, l.client.stub.DecodeRows, &codecpb.DecodeRowsRequest{Header: header, Data: data, Lengths: lengths})
	})
	if err != nil {
		return err
	}
	if err := markFailed(results, response.GetErrors()); err != nil {
		return err
	}
	return splitRows(response, results)
}

// splitRows gives each row that has not failed its share of the reply. The rows share its memory.
func splitRows[T Element](response *codecpb.DecodeRowsResponse, results []Result[Decoded[T]]) error {
	description, err := describe(response.GetHeader())
	if err != nil {
		return err
	}
	data, counts := elementsOf[T](response.GetData()), response.GetBlockCounts()
	labels, err := splitLabels(response.GetLabelText(), response.GetLabelLengths())
	if err != nil {
		return err
	}
	mapped, blockSize := len(description.Mapped), product(description.Shape, math.MaxInt32)
	if mapped > 0 && len(counts) != len(results) {
		return badReply("%d block counts came for %d rows", len(counts), len(results))
	}
	for n := range results {
		if results[n].Err != nil {
			continue
		}
		row, blocks := withData[T](description, nil), int64(1)
		if mapped > 0 {
			blocks = int64(counts[n])
			row.Shape = append([]int{int(blocks)}, row.Shape...)
		}
		if blocks*blockSize > int64(len(data)) || blocks*int64(mapped) > int64(len(labels)) {
			return badReply("the elements or labels end at row %d of %d", n, len(results))
		}
		row.Data, row.Labels = cutOff(&data, int(blocks*blockSize)), cutOff(&labels, int(blocks)*mapped)
		results[n].Value = row
	}
	if len(data) > 0 || len(labels) > 0 {
		return badReply("%d elements and %d labels follow the last row", len(data), len(labels))
	}
	return nil
}

func splitLabels(text []byte, lengths []uint32) ([]string, error) {
	if sum(lengths) != int64(len(text)) {
		return nil, badReply("the labels' lengths come to %d bytes, and their text to %d", sum(lengths), len(text))
	}
	labels, rest := make([]string, len(lengths)), string(text)
	for i, length := range lengths {
		labels[i], rest = rest[:length], rest[length:]
	}
	return labels, nil
}

func (l *decodeList[T]) request(i int) (*codecpb.DecodeRequest, error) {
	item, err := l.items[i].readable(l.options.Type)
	if err != nil {
		return nil, err
	} else if !item.fitsUnary() {
		return nil, errNeedsStream
	}
	return l.options.request(item, elementTypeOf[T]())
}

func (l *decodeList[T]) batch(ctx context.Context, requests []*codecpb.DecodeRequest) ([]Result[Decoded[T]], error) {
	response, err := unary(ctx, l.client, l.client.stub.DecodeBatch, &codecpb.DecodeBatchRequest{Requests: requests})
	results := make([]Result[Decoded[T]], len(response.GetResults()))
	for n, item := range response.GetResults() {
		if results[n].Err = itemError(item.GetError()); results[n].Err == nil {
			results[n] = resultOf(decodedOf[T](item.GetResponse()))
		}
	}
	return results, err
}

func (l *decodeList[T]) alone(ctx context.Context, i int) (Decoded[T], error) {
	return Decode[T](ctx, l.client, l.items[i], l.options)
}
