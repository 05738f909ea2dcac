package tensorwire

import (
	"context"
	"encoding/json"
	"reflect"

	"tensorwire/codecpb"
)

// EncodeQuery turns values, which are a struct or a map as a record is, into the inputs of a query.
// Each is under its key in the query's body, such as "input.query(q)": a string of hex for a dense
// tensor, and otherwise a [json.RawMessage]. A value that fills no input is an error.
func (c *Client) EncodeQuery(ctx context.Context, values any, mapping string, options MappingOptions) (map[string]any, error) {
	var r record
	if r.read(reflect.ValueOf(values)); len(r.faults) > 0 {
		return nil, invalid("%v", r.faults[0])
	}
	s := newSheet(0)
	s.add(&r)
	request := &codecpb.EncodeQueryRequest{Mapping: mapping, Digest: options.Digest}
	request.Values, request.Columns = s.cut(0, 1)
	var response *codecpb.EncodeQueryResponse
	err := c.withMapping(ctx, mapping, options.Digest, false, func(ctx context.Context, _ *pin) (err error) {
		response, err = ofAnySize(ctx, c, c.documents.EncodeQuery, codecpb.CallInPiecesRequest_CALL_ENCODE_QUERY, request, s.size)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.recycle()
	inputs := make(map[string]any, len(response.Inputs))
	for _, input := range response.Inputs {
		if text := input.GetJson(); text != "" {
			inputs[input.Name] = json.RawMessage(text)
		} else {
			inputs[input.Name] = input.GetHex()
		}
	}
	return inputs, nil
}
