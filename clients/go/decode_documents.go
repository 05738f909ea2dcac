package tensorwire

import (
	"bytes"
	"context"
	"encoding/json"
	"iter"

	"tensorwire/codecpb"
)

// DecodedDocuments are the hits of a result, or the documents of a page or a visit.
type DecodedDocuments struct {
	// IDs has each document's id, or the hit's own where its summary has none.
	IDs []string
	// Relevance has each one's score, or NaN for a document that is no hit.
	Relevance []float64
	// Fields has an object for each, with its fields that are no tensors, for [json.Unmarshal].
	Fields []json.RawMessage
	// Tensors has the tensor fields, and the features under names such as "matchfeatures.bm25(title)".
	Tensors map[string]*TensorField
	// Incomplete is set if a result's coverage is degraded, or the last page has a continuation token.
	Incomplete bool
	Warnings   []string
	// Digest is the mapping's.
	Digest string
}

// DecodeDocuments takes a body of any size as Vespa sent it: a result, pages of /document/v1 or
// the lines of a visit. The first bad document fails the call.
func (c *Client) DecodeDocuments(ctx context.Context, body []byte, mapping string, options MappingOptions) (DecodedDocuments, error) {
	var all DecodedDocuments
	err := c.withMapping(ctx, mapping, options.Digest, true, func(ctx context.Context, p *pin) (err error) {
		all, err = c.decodeParts(ctx, p, body)
		return err
	})
	if err != nil {
		return DecodedDocuments{}, err
	}
	return all, nil
}

func (c *Client) decodeParts(ctx context.Context, p *pin, body []byte) (DecodedDocuments, error) {
	send := func(ctx context.Context, part bodyPart) (*codecpb.DecodeDocumentsResponse, error) {
		request := &codecpb.DecodeDocumentsRequest{Mapping: p.mapping, Digest: p.digest(), FirstRow: uint64(part.linesBefore), Body: part.text}
		reply, err := ofAnySize(ctx, c, c.documents.DecodeDocuments, codecpb.CallInPiecesRequest_CALL_DECODE_DOCUMENTS, request, len(part.text))
		if err != nil {
			return nil, err
		}
		return reply, p.check(reply.Digest)
	}
	all := DecodedDocuments{Tensors: map[string]*TensorField{}}
	var degraded, continues bool
	err := inOrder(ctx, partsOfBody(body), send, func(reply *codecpb.DecodeDocumentsResponse) error {
		if degraded = degraded || reply.Degraded; reply.Continues != nil {
			continues = *reply.Continues
		}
		return all.add(reply)
	})
	all.Incomplete = degraded || continues
	return all, err
}

type bodyPart struct {
	text        []byte
	linesBefore int
}

// partsOfBody cuts a long body between its objects.
func partsOfBody(body []byte) iter.Seq[bodyPart] {
	return func(yield func(bodyPart) bool) {
		joint, lines := []byte("}\n{"), 0
		for isLong := len(body) > maxWholeBody; isLong && len(body) > maxMessageInput; {
			end := bytes.LastIndex(body[:maxMessageInput], joint)
			if end < 0 {
				end = bytes.Index(body, joint)
			}
			if end < 0 {
				break
			}
			text := cutOff(&body, end+2)
			if !yield(bodyPart{text, lines}) {
				return
			}
			lines += bytes.Count(text, []byte("\n"))
		}
		yield(bodyPart{body, lines})
	}
}

func (d *DecodedDocuments) add(reply *codecpb.DecodeDocumentsResponse) error {
	before := len(d.IDs)
	d.IDs, d.Relevance, d.Digest = append(d.IDs, reply.Ids...), append(d.Relevance, reply.Relevance...), reply.Digest
	for line := range bytes.Lines(reply.Fields) {
		d.Fields = append(d.Fields, line[:len(line)-1:len(line)-1])
	}
	if len(d.Relevance) != len(d.IDs) || len(d.Fields) != len(d.IDs) {
		return badReply("%d scores and %d objects came for %d documents", len(d.Relevance), len(d.Fields), len(d.IDs))
	}
	noteNew(&d.Warnings, reply.Warnings)
	for _, message := range reply.Tensors {
		field := d.Tensors[message.Name]
		if field == nil {
			var err error
			if field, err = newTensorField(message); err != nil {
				return err
			}
			d.Tensors[message.Name] = field
		}
		field.lackUpTo(before)
		if err := field.add(message, len(reply.Ids)); err != nil {
			return err
		}
	}
	// A feature is only in the parts that have a hit with it.
	for _, field := range d.Tensors {
		field.lackUpTo(len(d.IDs))
	}
	return nil
}
