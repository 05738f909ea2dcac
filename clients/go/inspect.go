package tensorwire

import (
	"context"

	"tensorwire/codecpb"
)

// Summary describes a tensor without its cells.
type Summary struct {
	Type                                  string
	Cells, Blocks, NaNs, Infinites, Zeros uint64
	// Min, Max and Sum are over the finite cells, and nil if there are none.
	Min, Max, Sum *float64
	// Trace is nil unless the tensor is a square dense matrix.
	Trace *float64
}

// Inspect validates and describes a tensor of any size. For one in memory, pass
// [Encoded.Source]. Retries are as in [Client.EncodeStream].
func (c *Client) Inspect(ctx context.Context, source Source) (Summary, error) {
	ctx, err := c.conn.hold(ctx)
	if err != nil {
		return Summary{}, err
	}
	defer c.conn.release()
	if err := checkType(source.Type); err != nil {
		return Summary{}, err
	}
	in := readerInput(source.Reader)
	produce := headerAndChunks(&codecpb.InspectRequest{Format: source.Format, Type: source.Type}, in, func(chunk []byte) *codecpb.InspectRequest {
		return &codecpb.InspectRequest{Chunk: chunk}
	})
	var summary Summary
	consume := func(r *codecpb.InspectResponse) error {
		summary = Summary{
			Type: r.Type, Cells: r.CellCount, Blocks: r.BlockCount,
			NaNs: r.NanCount, Infinites: r.InfiniteCount, Zeros: r.ZeroCount,
			Min: r.Min, Max: r.Max, Sum: r.Sum, Trace: r.Trace,
		}
		return nil
	}
	if err := c.retry.run(ctx, in.rewind, func() error { return exchange(ctx, c.conn, opener(c.stub.Inspect), produce, consume) }); err != nil {
		return Summary{}, err
	}
	return summary, nil
}
