package tensorwire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"reflect"

	"tensorwire/codecpb"
)

// DocumentOptions say what to make of records.
type DocumentOptions struct {
	// Update, if set, chooses between updates that assign each field and puts: new(true) or
	// new(false). Default: what the mapping says.
	Update *bool
	// Rejects lists the bad rows in the result. Otherwise the first is the call's [RowError].
	Rejects bool
	// Digest, if set, makes the call fail with MAPPING_CHANGED unless the mapping has it.
	Digest string

	// borrows is set if the documents are not kept, so that their memory can serve again.
	borrows bool
}

// EncodeDocuments turns any number of records into documents, by one of the server's mappings.
//
// A record is a struct or a map, whose members are named and written as by encoding/json. A member
// may also be a [Tensor]. Numbers in slices, arrays and maps are not printed, but sent as they are.
func EncodeDocuments[Record any](ctx context.Context, c *Client, records []Record, mapping string, options DocumentOptions) (Documents, error) {
	values := func(yield func(reflect.Value) bool) {
		for i := 0; i < len(records) && yield(reflect.ValueOf(&records[i])); i++ {
		}
	}
	var all Documents
	err := c.withMapping(ctx, mapping, options.Digest, true, func(ctx context.Context, p *pin) error {
		var parts [][]byte
		all = Documents{}
		err := c.eachDocuments(ctx, p, values, options, func(part Documents) error {
			// Joined once, so that the lines are not copied again as they grow.
			parts, part.Lines = append(parts, part.Lines), nil
			all.add(part)
			return nil
		})
		if len(parts) == 1 {
			all.Lines = parts[0]
		} else if err == nil {
			all.Lines = bytes.Join(parts, nil)
		}
		return err
	})
	if err != nil {
		return Documents{}, err
	}
	return all, nil
}

// StreamDocuments is [EncodeDocuments] for more records than memory holds. It gives the documents
// of one message at a time, in order. An error comes last, after the documents before a bad row.
// Each record is copied before the next is asked for, so the iterator may use its buffers again.
func StreamDocuments[Record any](ctx context.Context, c *Client, records iter.Seq[Record], mapping string, options DocumentOptions) iter.Seq2[Documents, error] {
	return func(yield func(Documents, error) bool) {
		err := streamDocuments(ctx, c, records, mapping, options, func(part Documents) error {
			if !yield(part, nil) {
				return errNoMoreWanted
			}
			return nil
		})
		if err != nil && err != errNoMoreWanted {
			yield(Documents{}, err)
		}
	}
}

var errNoMoreWanted = errors.New("tensorwire: the loop has ended")

// WriteDocuments writes the lines of [StreamDocuments] to w. After an error, the report tells of
// those that were written.
func WriteDocuments[Record any](ctx context.Context, c *Client, w io.Writer, records iter.Seq[Record], mapping string, options DocumentOptions) (Report, error) {
	var report Report
	out := writerOutput{w: w}
	options.borrows = true
	err := streamDocuments(ctx, c, records, mapping, options, func(part Documents) error {
		err := out.pass(part.Lines)
		if err == nil {
			report.add(part.Report)
		}
		if part.borrowed != nil {
			packs.Put(part.borrowed)
		}
		return err
	})
	return report, err
}

func streamDocuments[Record any](ctx context.Context, c *Client, records iter.Seq[Record], mapping string, options DocumentOptions, take func(Documents) error) error {
	values := func(yield func(reflect.Value) bool) {
		// One place for all, or else each record would get its own on the heap.
		var current Record
		for current = range records {
			if !yield(reflect.ValueOf(&current)) {
				return
			}
		}
	}
	return c.withMapping(ctx, mapping, options.Digest, false, func(ctx context.Context, p *pin) error {
		return c.eachDocuments(ctx, p, values, options, take)
	})
}

// eachDocuments gives take the documents of each reply, in order.
func (c *Client) eachDocuments(ctx context.Context, p *pin, records iter.Seq[reflect.Value], options DocumentOptions, take func(Documents) error) error {
	send := func(ctx context.Context, s *sheet) ([]Documents, error) {
		return c.sendSheet(ctx, p, s, options)
	}
	var warnings []string
	return inOrder(ctx, sheetsOf(records), send, func(parts []Documents) (bad error) {
		for n := 0; n < len(parts) && bad == nil; n++ {
			part := parts[n]
			if part.Warnings = noteNew(&warnings, part.Warnings); !options.Rejects {
				bad = part.endAtReject()
			}
			if bad == nil || part.Count > 0 {
				if err := take(part); err != nil {
					return err
				}
			}
		}
		return bad
	})
}

// sendSheet returns the documents of each reply, of which there are several if it had to be halved.
func (c *Client) sendSheet(ctx context.Context, p *pin, s *sheet, options DocumentOptions) (parts []Documents, err error) {
	request := func(start, end int) *codecpb.EncodeDocumentsRequest {
		r := &codecpb.EncodeDocumentsRequest{Mapping: p.mapping, Digest: p.digest(), Update: options.Update, FirstRow: uint64(s.firstRow + start)}
		r.Records, r.Columns = s.cut(start, end)
		return r
	}
	keep := func(reply *codecpb.EncodeDocumentsResponse, buffer *[]byte, start, end int) error {
		part, err := documentsOf(reply, s.firstRow+start, end-start)
		part.borrowed = buffer
		if parts = append(parts, part); err != nil {
			return err
		}
		for _, bad := range part.Rejects {
			s.explain(bad)
		}
		return p.check(reply.Digest)
	}
	alone := func(i int) error {
		reply := new(codecpb.EncodeDocumentsResponse)
		if err := c.inPieces(ctx, codecpb.CallInPiecesRequest_CALL_ENCODE_DOCUMENTS, request(i, i+1), reply); tooLarge(err) {
			// No other way is left, and the record is at fault.
			bad := &RowError{Row: s.firstRow + i, Err: err}
			parts = append(parts, Documents{Report: Report{Rejects: []*RowError{bad}, Digest: p.digest()}, firstRow: bad.Row})
			return nil
		} else if err != nil {
			return err
		}
		return keep(reply, nil, i, i+1)
	}
	if s.size > maxMessageInput {
		err = alone(0)
	} else {
		err = halving(0, s.count(), alone, func(start, end int) error {
			var codec documentsCodec
			if options.borrows {
				codec.buffer = packs.Get().(*[]byte)
			}
			reply, err := codec.call(ctx, c, request(start, end))
			if err != nil {
				return err
			}
			return keep(reply, codec.buffer, start, end)
		})
	}
	if err != nil {
		return nil, err
	}
	s.recycle()
	return parts, nil
}
